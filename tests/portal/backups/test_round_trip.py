import json
import zipfile
from pathlib import Path

import psycopg
from django.db import connection

from billing.models import DocumentFile
from portal.project.postgres.cluster import NAME, PORT, Cluster
from tests.conftest import run_keiji
from tests.helpers.billing_factories import issued_invoice
from tests.helpers.delivering import command, drain
from tests.helpers.factories import placement_on_loop
from tests.helpers.papers import issued_receipt
from tests.helpers.sample_media import stored_creative
from tests.portal.project.conftest import home  # noqa: F401


def everything_in(database):
    def rows(query):
        return sorted(database.execute(query).fetchall())

    tables = rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
    return {table: rows(f"SELECT each::text FROM {table} each") for (table,) in tables} | {
        "sequences": rows("SELECT sequencename, last_value FROM pg_sequences"),
        "triggers": rows("SELECT tgname, tgenabled FROM pg_trigger WHERE NOT tgisinternal"),
        "constraints": rows("SELECT conname FROM pg_constraint"),
    }


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*.*")}


def test_an_empty_home_gets_every_row_and_file_back(back_up, home, bare_env, media_root):  # noqa: F811
    placement_on_loop(), stored_creative(), issued_invoice(), issued_receipt()
    drain()
    # The sample placement's creative has no file, and the backup says so.
    status, report = command("backup", str(media_root.parent / "backup.zip"))
    assert (status, len(report["warnings"]), report["files"]) == (3, 1, 3)
    assert Path(report["path"]).stat().st_mode & 0o077 == 0

    done = run_keiji("restore", report["path"], "--json", env=bare_env)

    assert done.returncode == 3, done.stderr
    assert "new number series" in json.loads(done.stdout)["warnings"][-1]
    with psycopg.connect(host=Cluster(home).socket_folder, port=PORT, user=NAME) as restored:
        restored.execute("SET TIME ZONE 'UTC'")
        rows = everything_in(restored)
    assert len(rows["portal_restore"]) == 1
    assert rows | {"portal_restore": []} == everything_in(connection.connection)
    assert files_in(home / "media") == files_in(media_root)
    assert sum(file.startswith(b"%PDF") for file in files_in(home / "media").values()) == 2


def test_altered_and_missing_pdfs_are_reported_and_put_back(back_up, media_root):
    issued_invoice(), issued_receipt(), stored_creative()
    drain()
    path, before = back_up(), files_in(media_root)
    altered, missing = (Path(each.file.path) for each in DocumentFile.objects.all())
    altered.write_bytes(b"other")
    missing.unlink()

    status, report = command("backup", f"{path}.later")
    assert (status, len(report["warnings"])) == (3, 2)
    status, report = command("restore", path, "--files-only")
    assert (status, report["files"]) == (0, 2)
    assert command("restore", f"{path}.later", "--files-only")[1]["files"] == 0
    assert files_in(media_root) == before


def refusal(*arguments):
    status, report = command(*map(str, arguments))
    assert status == 1
    return report["errors"][0]


def rewritten(path, to, part, change):
    with zipfile.ZipFile(path) as whole, zipfile.ZipFile(to, "w") as copy:
        for name in whole.namelist():
            copy.writestr(name, change(whole.read(name)) if name == part else whole.read(name))
    return to


def test_nothing_is_overwritten_and_a_bad_backup_restores_nothing(
    back_up, lose_everything, tmp_path
):
    path, bad = Path(back_up()), tmp_path / "bad.zip"
    assert "exists already" in refusal("backup", path)
    assert "cannot be written" in refusal("backup", tmp_path / "nowhere" / "backup.zip")
    assert "never overwrites" in refusal("restore", path)
    lose_everything()

    assert "No such file" in refusal("restore", bad)
    for content in (b"", path.read_bytes()[:-100], path.read_bytes().replace(b"PGDMP", b"PGDMQ")):
        bad.write_bytes(content)
        assert "is damaged" in refusal("restore", bad)
    rewritten(path, bad, "manifest.json", lambda text: text.replace(b"0001_", b"0999_"))
    assert "later version" in refusal("restore", bad)
    rewritten(path, bad, "database.dump", lambda dump: dump[:-200])
    assert "pg_restore failed" in refusal("restore", bad)
    assert connection.introspection.table_names() == []
