"""Rules of the layout that import-linter cannot see."""

import ast
import re
from pathlib import Path

from portal.project.released.table import MODULES, NAMES

ROOT = Path(__file__).resolve().parents[1]
APPS = ("portal", "delivery", "billing")
SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for app in APPS
    for path in (ROOT / app).rglob("*.py")
    if "migrations" not in path.parts
}
WRITES = {"create", "bulk_create", "get_or_create", "update", "bulk_update", "delete"}


def files_matching(pattern):
    return {name for name, text in SOURCE.items() if re.search(pattern, text)}


def files_with(is_such):
    return {name for name, text in SOURCE.items() if any(map(is_such, ast.walk(ast.parse(text))))}


def test_an_apps_root_holds_at_most_eight_modules():
    assert [app for app in APPS if len(list((ROOT / app).glob("[!_]*.py"))) > 8] == []


def test_only_the_classifier_reads_a_database_error():
    assert files_matching(r"\.(sqlstate|pgcode|diag)\b|psycopg\.errors") == {"portal/db_errors.py"}


def test_only_one_module_takes_advisory_locks():
    assert files_matching(r"pg_(try_)?advisory") == {"portal/db/locks.py"}


def test_only_the_outbox_changes_its_rows():
    def writes_items(node):
        return (
            isinstance(node, ast.Attribute)
            and node.attr in WRITES
            and ast.unparse(node).startswith("OutboxItem.")
        )

    in_sql = files_matching(r"(INSERT INTO|UPDATE|DELETE FROM) delivery_outboxitem")
    writers = files_with(writes_items) | in_sql
    assert {Path(name).parent.as_posix() for name in writers} == {"delivery/outbox"}


def test_keijis_own_code_uses_no_name_that_is_kept_only_for_old_programs():
    def imports_old_name(node):
        return isinstance(node, ast.ImportFrom) and (
            node.module in {*MODULES, "portal.project.released.wrappers"}
            or any(each.name in NAMES.get(node.module, ()) for each in node.names)
        )

    assert files_with(imports_old_name) <= {"portal/project/released/wrappers.py"}
