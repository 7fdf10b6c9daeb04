"""The lines of `names.txt`, and whether each still holds.

A module stands at the margin. Under it come `NAME`, `function(a, *, b=1)`, `Class.method(a)` and
`Enum.MEMBER = 'value'`. A default that is no plain literal is written `...`.
"""

import dis
import inspect
import re
from functools import reduce
from importlib import import_module
from inspect import Parameter

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
BY_NAME = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
GATHERING = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def read_names(text):
    """The lines under each module."""
    modules = {}
    for line in text.splitlines():
        if not line.startswith(" "):
            lines = modules[line] = []
        else:
            lines.append(line.strip())
    return modules


def broken_names(module_name, lines):
    try:
        module = import_module(module_name)
    except ImportError as error:
        return [f"{module_name}: {error}"]
    return [f"{module_name}.{line}: {fault}" for line in lines for fault in faults(module, line)]


def faults(module, line):
    path, parameters, value = re.fullmatch(r"([\w.]+)(\(.*\))?(?: = (.+))?", line).groups()
    *outer, name = path.split(".")
    try:
        owner = reduce(getattr, outer, module)
        if not (parameters or value):
            return [] if offers(owner, name) else ["is gone"]
        found = getattr(owner, name)
    except (AttributeError, ImportError) as error:
        return [f"is gone ({error})"]
    if value:
        now = repr(getattr(found, "value", found))
        return [] if now == value else [f"is now {now}"]
    if not callable(found):
        return ["can no longer be called"]
    return broken_calls(read_signature(parameters), signature_of(owner, name))


def offers(owner, name):
    """A class also offers what only its instances have."""
    if hasattr(owner, name):
        return True
    return inspect.isclass(owner) and (
        name in dir(owner)
        or name in getattr(owner, "declared_fields", ())
        or any(name in _instance_attributes(each) for each in owner.__mro__)
    )


def _instance_attributes(cls):
    yield from inspect.get_annotations(cls)
    for _name, function in inspect.getmembers_static(cls, inspect.isfunction):
        steps = dis.get_instructions(inspect.unwrap(function))
        yield from (step.argval for step in steps if step.opname == "STORE_ATTR")


def signature_of(owner, name):
    """As a caller sees it, so a method's is without `self`."""
    found = getattr(owner, name)
    if inspect.isclass(owner) and inspect.isfunction(inspect.getattr_static(owner, name)):
        found = found.__get__(object())
    return inspect.signature(found)


def write_signature(signature):
    bare = [
        each.replace(annotation=Parameter.empty, default=_written(each.default))
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")


def read_signature(text):
    return inspect.signature(eval(f"lambda {text[1:-1]}: None", {"__builtins__": {}}))


def _written(default):
    return default if default is Parameter.empty or is_literal(default) else ...


def is_literal(value):
    if type(value) in (tuple, list):
        return all(map(is_literal, value))
    return type(value) in (type(None), bool, int, float, str, bytes)


def broken_calls(old, new):
    """Why some call that suited the old signature would now fail, or mean something else."""
    then, now = list(old.parameters.values()), list(new.parameters.values())
    places = [each for each in now if each.kind in POSITIONAL]
    kinds = {each.kind for each in now}
    found, heirs = [], set()
    for place, was in enumerate(then):
        if was.kind in GATHERING:
            if was.kind not in kinds:
                found.append(f"no longer takes {was}")
            elif was.kind is Parameter.VAR_POSITIONAL and len(places) > place:
                found.append(f"{places[place].name} takes the first of {was}")
            continue
        # What receives the argument, for each way of passing it. None is *args or **kwargs.
        ways = {}
        if was.kind in POSITIONAL:
            ways[Parameter.VAR_POSITIONAL] = places[place] if place < len(places) else None
        if was.kind in BY_NAME:
            named = (each for each in now if each.name == was.name and each.kind in BY_NAME)
            ways[Parameter.VAR_KEYWORD] = next(named, None)
        heirs |= {heir.name for heir in ways.values() if heir}
        found += _broken_argument(was, ways, kinds)
    required = (each for each in now if each.default is each.empty and each.kind not in GATHERING)
    return found + [
        f"{each.name} is new and required" for each in required if each.name not in heirs
    ]


def _broken_argument(was, ways, kinds):
    heir, *others = ways.values()
    if any(other is not heir for other in others) or not (heir or ways.keys() <= kinds):
        return [f"{was.name} cannot be passed as before"]
    if heir is None or was.default is was.empty:
        return []
    if heir.default is heir.empty:
        return [f"{was.name} is now required"]
    if was.default is not ... and heir.default != was.default:
        return [f"{was.name} now defaults to {heir.default!r}"]
    return []
