"""Runs with a release's code on the path, and prints what that code offers as JSON."""

import ast
import enum
import hashlib
import inspect
import itertools
import json
import re
import sys
from importlib import import_module
from pathlib import Path

import django
from django.core.management import BaseCommand, get_commands, load_command_class
from django.urls import URLResolver, get_resolver, resolve, reverse
from django.utils.regex_helper import normalize
from pydantic import BaseModel

# Beside this file's folder, since `tests` is the release's own here.
sys.path.append(str(Path(__file__).parents[1]))
from environment import SAMPLES, imports, settings_changed_by
from names import is_literal, offers, signature_of, write_signature

PACKAGES = ("portal", "delivery", "billing")
ROOT = Path(import_module("portal").__file__).parents[1]
SOURCES = sorted(path for package in PACKAGES for path in (ROOT / package).rglob("*.py"))
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)

# For a flag or a positional that takes a value and has no choices, by its name.
ARGUMENT_SAMPLES = {
    "file": "sample.csv",
    "host": "127.0.0.1",
    "month": "2027-04",
    "path": "sample.zip",
    "placements": "3",
    "port": "8123",
    "reason": "sample",
    "series": "B",
    "since": "2027-04-01T09:00",
}
# For a part of an address: the first that fits.
PART_SAMPLES = ["1", "00000000-0000-4000-8000-000000000001", "0" * 64, "advertisers/1/metrics"]


def names():
    for path in SOURCES:
        parts = path.relative_to(ROOT).with_suffix("").parts
        if "migrations" in parts or parts[-1] == "__main__":
            continue
        module = import_module(".".join(parts).removesuffix(".__init__"))
        yield module.__name__
        exported = getattr(module, "__all__", ())
        own = {name for name in exported if not inspect.ismodule(getattr(module, name))}
        lines = _lines(module, ast.parse(path.read_text()), also=own)
        yield from (f"  {line}" for line in lines)


def _lines(owner, node, *, also=(), prefix=""):
    defined = dict.fromkeys(also) | dict(_defined_in(node))
    for name, definition in sorted(defined.items()):
        # Meta is read by Django alone, which takes it off most classes.
        if name.startswith("_") or name == "Meta" or not offers(owner, name):
            continue
        found = getattr(owner, name, None)
        if isinstance(found, enum.Enum) and type(found) is owner:
            yield f"{prefix}{name} = {found.value!r}"
        elif (definition or not prefix) and _has_own_signature(found):
            yield prefix + name + write_signature(signature_of(owner, name))
        else:
            yield prefix + name
        if isinstance(definition, ast.ClassDef):
            stored = _stored_on_self(definition)
            yield from _lines(found, definition, also=stored, prefix=f"{prefix}{name}.")


def _defined_in(node):
    for child in ast.iter_child_nodes(node):
        if isinstance(child, DEFINITIONS):
            yield child.name, child
        elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
            yield child.id, None
        elif not isinstance(child, ast.comprehension | ast.Lambda):
            yield from _defined_in(child)


def _stored_on_self(definition):
    methods = (each for each in definition.body if isinstance(each, ast.FunctionDef))
    return {
        node.attr
        for method in methods
        for node in ast.walk(method)
        if isinstance(node, ast.Attribute)
        and isinstance(node.ctx, ast.Store)
        and ast.unparse(node.value) == "self"
    }


def _has_own_signature(found):
    """A constructor that comes whole from a library is that library's promise."""
    if not inspect.isclass(found):
        return callable(found) and _is_ours(found) and inspect.isroutine(inspect.unwrap(found))
    if issubclass(found, enum.Enum) or getattr(found, "_is_protocol", False):
        return False
    ours = [each for each in found.__mro__ if _is_ours(each)]
    made_here = any({"__init__", "__new__"} & vars(each).keys() for each in ours)
    return made_here or (bool(ours) and issubclass(found, BaseModel))


def _is_ours(found):
    return (getattr(found, "__module__", None) or "").partition(".")[0] in PACKAGES


def commands():
    djangos = {action.dest for action in BaseCommand().create_parser("keiji", "")._actions}
    for name, app in sorted(get_commands().items()):
        if app.partition(".")[0] in PACKAGES:
            parser = load_command_class(app, name).create_parser("keiji", name)
            yield name, [_argument(each) for each in parser._actions if each.dest not in djangos]


def _argument(action):
    """`dest` is the name under which `call_command` takes it."""
    found = {"dest": action.dest, "flags": action.option_strings, "required": action.required}
    if action.choices:
        found["values"] = list(action.choices)
    elif action.nargs != 0:
        found["values"] = [ARGUMENT_SAMPLES[action.dest]]
    if not action.required and is_literal(action.default):
        found["default"] = action.default
    return found


def variables():
    read = re.compile(r'(?:\.read|environ\.get|getenv)\(\s*"([A-Z_]+)"')
    for name in sorted({name for path in SOURCES for name in read.findall(path.read_text())}):
        changed = settings_changed_by(name, SAMPLES[name])
        assert changed, f"The sample for {name} changes no setting."
        again = settings_changed_by(name, SAMPLES[name])  # A generated key differs each time.
        plain = {key: now for key, now in changed.items() if is_literal(now) and now == again[key]}
        yield name, {"sample": SAMPLES[name], "changes": sorted(changed), "to": plain}


def settings():
    found = vars(import_module("portal.project.settings"))
    return {name: found[name] for name in sorted(found) if name.isupper() and name[0] != "_"}


def dotted_paths():
    quoted = re.findall(rf"'((?:{'|'.join(PACKAGES)})(?:\.\w+)+)'", repr(settings()))
    return sorted(filter(imports, set(quoted)))


def routes(patterns, outer="", namespace=""):
    """An address of each pattern, and one more for each word of a choice such as `xlsx|csv`."""
    for each in patterns:
        regex = outer + each.pattern.regex.pattern.removeprefix("^")
        if isinstance(each, URLResolver):
            inner = f"{namespace}{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, regex, inner)
            continue
        parts = dict(re.findall(r"\(\?P<(\w+)>([^()]*)\)", regex))
        for values in itertools.product(*map(_samples_of, parts.values())):
            given = dict(zip(parts, values, strict=True))
            if each.name:
                path = reverse(namespace + each.name, kwargs=given)
                assert resolve(path).view_name == namespace + each.name, path
                yield " ".join([path, namespace + each.name, *map("=".join, given.items())])
            else:
                path = "/" + normalize(regex)[0][0] % given
                yield f"{path} - {resolve(path).route}".rstrip()


def _samples_of(regex):
    if re.fullmatch(r"\w+(\|\w+)*", regex):
        return sorted(regex.split("|"))
    fitting = [sample for sample in PART_SAMPLES if re.fullmatch(regex, sample)]
    assert fitting, f"Add to PART_SAMPLES something that matches {regex}"
    return fitting[:1]


def migrations():
    for path in SOURCES:
        if path.parent.name == "migrations" and path.stem != "__init__":
            yield path.relative_to(ROOT).as_posix(), hashlib.sha256(path.read_bytes()).hexdigest()


if __name__ == "__main__":
    django.setup()
    offer = {
        "root": str(ROOT),
        "names": list(names()),
        "routes": sorted(set(routes(get_resolver().url_patterns))),
        "commands": dict(commands()),
        "variables": dict(variables()),
        "settings": list(settings()),
        "dotted_paths": dotted_paths(),
        "migrations": dict(migrations()),
    }
    json.dump(offer, sys.stdout)
