"""A program written against a release still finds what it used."""

import hashlib
import itertools

import pytest
from django.conf import settings
from django.core.management import CommandError, get_commands, load_command_class
from django.urls import NoReverseMatch, Resolver404, resolve, reverse

from tests.released.environment import imports, settings_changed_by
from tests.released.names import broken_names, read_names
from tests.released.release import CHECKOUT, RELEASES


def assert_none(faults):
    """Names them all, where pytest would shorten a list."""
    faults = list(faults)
    assert not faults, "\n".join([f"{len(faults)} broken:", *faults])


def test_the_first_release_is_recorded():
    """With no folder to find, every other test here would be skipped."""
    assert "0.1.0" in [release.folder.name for release in RELEASES]


@pytest.mark.parametrize("package", ["portal", "delivery", "billing"])
def test_python_names_are_there_and_take_the_same_calls(release, package):
    modules = read_names(release.read("names.txt"))
    ours = [name for name in modules if name.partition(".")[0] == package]
    assert ours
    assert_none(fault for name in ours for fault in broken_names(name, modules[name]))


def test_commands_take_their_arguments(release):
    commands = release.offer["commands"]
    assert_none(f"{name}: {fault}" for name in commands for fault in refusals(name, commands[name]))


def refusals(command, arguments):
    if command not in get_commands():
        yield "is gone"
        return
    parser = load_command_class(get_commands()[command], command).create_parser("keiji", command)
    parser.allow_abbrev = False  # Or --json would pass for --json-lines.
    required = [spellings(each) for each in arguments if each["required"]]
    optional = [words for each in arguments if not each["required"] for words in spellings(each)]
    for *needed, extra in itertools.product(*required, [[], *optional]):
        line = [*itertools.chain(*needed), *extra]
        try:
            options = vars(parser.parse_args(line))
        except CommandError as error:
            yield f"{' '.join(line)}: {error}"
            continue
        for each in [] if extra else arguments:
            name = each["dest"]
            if name not in options:
                yield f"call_command no longer takes {name}"
            elif each.get("default", options[name]) != options[name]:
                yield f"{name} now defaults to {options[name]!r}"


def spellings(argument):
    flags = [[flag] for flag in argument["flags"]] or [[]]
    values = [[value] for value in argument.get("values", ())] or [[]]
    return [flag + value for flag in flags for value in values]


def test_environment_variables_set_the_same_settings(release):
    faults = []
    for variable, then in release.offer["variables"].items():
        now = settings_changed_by(variable, then["sample"])
        faults += [f"{variable} no longer sets {name}" for name in set(then["changes"]) - set(now)]
        faults += [
            f"{variable} sets {name} to {now[name]!r}, not {value!r}"
            for name, value in then["to"].items()
            if now.get(name, value) != value
        ]
    assert_none(faults)


def test_django_settings_are_defined(release):
    assert_none(name for name in release.offer["settings"] if not settings.is_overridden(name))


def test_the_dotted_paths_in_its_settings_import(release):
    assert_none(path for path in release.offer["dotted_paths"] if not imports(path))


def test_routes_keep_their_names_and_addresses(release):
    lines = release.read("routes.txt").splitlines()
    assert_none(f"{line}: {fault}" for line in lines for fault in detours(*line.split()))


def detours(path, name, *rest):
    """The admin matches any address, so it is not enough that one resolves."""
    try:
        match = resolve(path)
        if name == "-":  # It has no name, and the rest is its pattern.
            if match.route != "".join(rest):
                yield f"is now matched by {match.route}"
            return
        if match.view_name != name:
            yield f"now leads to {match.view_name}"
        if (now := reverse(name, kwargs=dict(part.split("=") for part in rest))) != path:
            yield f"is now at {now}"
    except (NoReverseMatch, Resolver404) as error:
        yield type(error).__name__


def test_its_migrations_were_never_edited(release):
    assert release.offer["migrations"]
    assert_none(edits(release.offer["migrations"]))


def edits(checksums):
    for name, checksum in checksums.items():
        if not (CHECKOUT / name).is_file():
            yield f"{name} is gone"
        elif hashlib.sha256((CHECKOUT / name).read_bytes()).hexdigest() != checksum:
            yield f"{name} was edited. Put it back, and write a new migration."


def test_a_lost_command_flag_or_default_is_noticed():
    flag = {"dest": "json", "flags": ["--json"], "required": False, "default": False}
    assert list(refusals("status", [flag])) == []
    assert list(refusals("sample_gone", [])) == ["is gone"]
    assert list(refusals("status", [flag | {"default": True}])) == ["json now defaults to False"]
    (fault,) = refusals("status", [flag | {"flags": ["--js"]}])
    assert "unrecognized arguments: --js" in fault


def test_a_lost_or_moved_route_is_noticed():
    assert list(detours("/admin/login/", "admin:login")) == []
    assert list(detours("/sample-gone", "sample")) == ["Resolver404"]
    assert "is now at /admin/login/" in detours("/admin/sample/", "admin:login")
    assert list(detours("/admin/sample/", "-", "admin/sample/")) != []


def test_an_edited_or_deleted_migration_is_noticed():
    edited, gone = edits({"portal/migrations/0001_initial.py": "0" * 64, "sample.py": "0" * 64})
    assert edited.startswith("portal/migrations/0001_initial.py was edited")
    assert gone == "sample.py is gone"
