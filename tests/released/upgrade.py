"""Has each release make its demo, and opens that with today's code.

    python -m tests.released.upgrade

First the release's own home, with its private PostgreSQL, and then a backup that it made of it.
Takes a few minutes and the repository's history. Exits 1 if anything is lost or does not render.
"""

import subprocess
import sys
import tempfile
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import httpx

from portal.project.postgres.cluster import NAME, cluster_at
from tests.released.installation import Installation, lost_rows, new_installation
from tests.released.pages import broken_pages
from tests.released.recording.__main__ import export
from tests.released.release import CHECKOUT, RELEASES


@contextmanager
def serving(demo):
    """Yields what `keiji demo` printed by the time that it was ready."""
    command = [sys.executable, "-m", "portal.project", "demo", "--port", "0"]
    with subprocess.Popen(
        command, env=demo.environment(), cwd=demo.home, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            printed = ""
            while "Ctrl-C" not in printed:
                line = process.stdout.readline()
                assert line, printed
                printed += line
            yield printed
        finally:
            process.terminate()


def value_after(label, printed):
    return printed.partition(f"{label} ")[2].split()[0]


def faults_in(keiji, *, rows, media, what):
    lost = [f"{table}: {how}" for table, how in lost_rows(rows, keiji.rows()).items()]
    lost += [name for name, file in media.items() if keiji.media().get(name) != file]
    opened, broken = broken_pages(keiji, "--all")
    counts = f"{sum(map(len, rows.values())):,} rows, {len(media)} files, {opened:,} pages"
    say(f"{what}: {counts}. {'Whole.' if not lost + broken else 'NOT WHOLE.'}")
    return lost + broken


def faults_of_upgrade(release, scratch):
    (home := scratch / "demo").mkdir()
    cluster, backup = cluster_at(home), scratch / "backup.zip"
    settings = {"KEIJI_HOME": str(scratch), "KEIJI_DEMO": "1", "KEIJI_LANGUAGE": "en"}
    old = Installation(
        cluster, export(release.offer["commit"], scratch / "code"), home, NAME, settings
    )
    new, name = replace(old, code=CHECKOUT), release.folder.name
    try:
        with serving(old) as printed:
            password = value_after("Password:", printed)
        assert old.keiji("backup", backup)[0] == 0
        stored = {"rows": old.rows(), "media": old.media()}
        cluster.stop_if_unused()
        assert not cluster.is_running()

        status, report = new.keiji("status")  # Any command migrates a private database.
        assert status != 1, report
        faults = faults_in(new, **stored, what=f"The database of {name}")
        with serving(new) as printed:
            assert "Loading sample data" not in printed
            assert value_after("Password:", printed) == password
            playlist = value_after("Screen:", printed) + "playlist"
            assert httpx.get(playlist, trust_env=False, timeout=60).json()["ads"]

        cluster.ensure_running()
        with new_installation(cluster) as restored:
            status, report = restored.keiji("restore", backup)
            assert status != 1, report
            return faults + faults_in(restored, **stored, what=f"The backup of {name}")
    finally:
        cluster.destroy()


def say(line):
    sys.stdout.write(f"{line}\n")
    sys.stdout.flush()


def main():
    faults = []
    for release in RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            scratch = Path(folder).resolve()
            scratch.chmod(0o711)  # Under root, PostgreSQL's own account must pass through.
            faults += faults_of_upgrade(release, scratch)
    sys.exit("\n".join(faults) or 0)


if __name__ == "__main__":
    main()
