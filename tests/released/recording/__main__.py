"""Exports a commit, and has that code list what it offers and back up some sample data."""

import argparse
import getpass
import gzip
import hashlib
import json
import shutil
import socket
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from zipfile import ZipFile

from portal.project.postgres.cluster import cluster_at
from portal.project.postgres.programs import OLDEST_VERSION, find_client
from tests.released.commands import run_every_command
from tests.released.installation import new_installation
from tests.released.release import CHECKOUT, HERE, Release
from tests.released.stand_ins import STRIPE_TABLES, SmtpServer, StripeStandIn, stripe_as_at


def main():
    parser = argparse.ArgumentParser(prog="scripts/release", description=__doc__)
    parser.add_argument("commit")
    commit = _output("git", "rev-parse", "--verify", f"{parser.parse_args().commit}^{{commit}}")
    commit = commit.decode().strip()
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary).resolve()
        scratch.chmod(0o711)  # Under root, PostgreSQL's own account must pass through.
        code = export(commit, scratch / "code")
        version = tomllib.loads((code / "pyproject.toml").read_text())["project"]["version"]
        if (HERE / version).exists():
            sys.exit(f"{version} is recorded already. A new release needs a new version.")
        draft = scratch / "draft"
        (draft / "sheets").mkdir(parents=True)
        cluster = cluster_at(scratch)
        try:
            cluster.ensure_running()
            with new_installation(cluster, code) as keiji:
                record(keiji, draft, commit=commit)
        finally:
            cluster.destroy()
        shutil.copytree(draft, HERE / version, copy_function=shutil.copyfile)
    sys.stdout.write(f"Recorded in {(HERE / version).relative_to(CHECKOUT)}.\n")


def export(commit, folder):
    folder.mkdir()
    _output("tar", "-x", "-C", folder, input=_output("git", "archive", commit))
    compiler = [sys.executable, "-m", "babel.messages.frontend", "-q", "compile"]
    _output(*compiler, "-d", folder / "portal/locale", "-D", "django")
    return folder


def record(keiji, folder, *, commit):
    (server,) = keiji.select("SHOW server_version_num")
    if int(server["server_version_num"]) // 10_000 != OLDEST_VERSION:
        sys.exit(f"Put PostgreSQL {OLDEST_VERSION} first on PATH: it cannot read a later dump.")

    offer = json.loads(_run(keiji, "listing.py"))
    assert offer.pop("root") == str(keiji.code)
    for name in ("names", "routes"):
        (folder / f"{name}.txt").write_text("\n".join(offer.pop(name)) + "\n", encoding="utf-8")

    back_up(keiji, folder)
    refuse_private_words(keiji, folder)
    offer["media"] = {
        name: hashlib.sha256(file).hexdigest() for name, file in keiji.media().items()
    }

    release = Release(folder)
    with stripe_as_at(release) as stripe, keiji.copy(stripe.env) as copy:
        _imported, printed = run_every_command(copy, release.sheets)
    offer |= printed
    for name, arguments in offer["commands"].items():
        if any("--json" in each["flags"] for each in arguments):
            assert name in offer["json_keys"], f"Add {name} to run_every_command."
    for name, keys in offer["json_keys"].items():
        assert "findings" not in keys or "findings[].kind" in keys, f"Stage a finding for {name}."
    _write_json(folder / "offer.json", {"commit": commit} | offer)


def back_up(keiji, folder):
    with StripeStandIn() as stripe, SmtpServer() as smtp:
        keiji.settings = stripe.env | {"EMAIL_URL": smtp.url}
        _run(keiji, "staging.py", folder / "sheets")
        status, report = keiji.keiji("backup", folder / "backup.zip")
    assert status == 0, report
    _write_json(folder / "stripe.json", {name: getattr(stripe, name) for name in STRIPE_TABLES})
    (folder / "rows.json.gz").write_bytes(gzip.compress(json.dumps(keiji.rows()).encode(), mtime=0))


def refuse_private_words(keiji, folder):
    with ZipFile(folder / "backup.zip") as backup:
        parts = [backup.read(name) for name in backup.namelist()]
        reader = find_client("pg_restore", version=OLDEST_VERSION)
        parts.append(_output(reader, "--file=-", input=backup.read("database.dump")))
    private = [
        f"{socket.gethostname()}:",
        f"\t{socket.gethostname()}\t",
        f"{tempfile.gettempdir()}/",
        f"/{getpass.getuser()}/",
        str(CHECKOUT),
        sys.prefix,
        (keiji.home / "secret_key").read_text(),
        keiji.settings["STRIPE_SECRET_KEY"],
        keiji.settings["STRIPE_WEBHOOK_SECRETS"],
    ]
    found = [word for word in private if any(word.encode() in part for part in parts)]
    assert not found, f"The backup holds {found}."


def _run(keiji, script, *arguments):
    done = keiji.python(Path(__file__).with_name(script), *arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def _output(*command, **options):
    return subprocess.run(
        command, cwd=CHECKOUT, stdout=subprocess.PIPE, timeout=120, check=True, **options
    ).stdout


def _write_json(path, value):
    path.write_text(json.dumps(value, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
