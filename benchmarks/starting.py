"""The processor time of `keiji status`, beside that of a command in a bare Django project.

The bare project is what `startproject` makes, on the same PostgreSQL. Its command is
`showmigrations`, which like `status` runs the system checks and asks the database.
"""

import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from throwaway import KEIJI, throwaway_home

from portal.project.postgres.cluster import NAME, PORT

ROUNDS = 15
REACH = 1.6


def processor_seconds(command: list[str], *, env: dict[str, str]) -> float:
    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = spent()
    # `status` exits with 3 here, since no worker runs.
    if subprocess.run(command, env=env, stdout=subprocess.DEVNULL, check=False).returncode == 1:
        sys.exit(f"{command} failed")
    return spent() - before


def start_bare_project(folder: Path, *, socket_folder: Path) -> list[str]:
    subprocess.run([sys.executable, "-m", "django", "startproject", "bare", folder], check=True)
    database = {"ENGINE": "django.db.backends.postgresql", "HOST": str(socket_folder)}
    database |= {"PORT": str(PORT), "NAME": NAME, "USER": NAME}
    with (folder / "bare/settings.py").open("a") as settings:
        settings.write(f"DATABASES = {{'default': {database!r}}}\n")
    return [sys.executable, str(folder / "manage.py"), "showmigrations"]


def main() -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    with throwaway_home() as cluster, tempfile.TemporaryDirectory() as folder:
        subprocess.run([*KEIJI, "migrate", "--verbosity=0"], check=True)
        bare = start_bare_project(Path(folder), socket_folder=cluster.socket_folder)
        bare_env = os.environ | {"DJANGO_SETTINGS_MODULE": "bare.settings"}
        rounds = [
            (
                processor_seconds([*KEIJI, "status"], env=dict(os.environ)),
                processor_seconds(bare, env=bare_env),
            )
            for _round in range(ROUNDS)
        ]
    ours, theirs = map(median, zip(*rounds, strict=True))
    print(f"keiji status {ours:.2f} s, bare Django {theirs:.2f} s: {ours / theirs:.2f}×")
    sys.exit(ours / theirs > REACH)


if __name__ == "__main__":
    main()
