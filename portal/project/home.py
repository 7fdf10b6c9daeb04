"""KEIJI_HOME: the folder for everything that Keiji keeps between runs."""

import os
import tempfile
from contextlib import suppress
from pathlib import Path

DEFAULT_PORT = 8000


def make_home(home: Path) -> None:
    """Create the folder if it is missing. One that exists keeps its permissions."""
    if home.is_dir():
        return
    # Under root, PostgreSQL's own account must be able to pass through, though not to list.
    mode = 0o711 if os.geteuid() == 0 else 0o700
    home.mkdir(mode=mode, parents=True, exist_ok=True)


def keep_first(path: Path, value: str) -> str:
    """Store the value unless one is stored already. Racing commands all get the same one."""
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(value)
            draft.flush()
            os.fsync(draft.fileno())
            with suppress(FileExistsError):
                os.link(draft.name, path)
    return path.read_text().strip()


def remember_address(home: Path, address: str) -> None:
    """Let commands run from cron build the same links as the server."""
    with tempfile.NamedTemporaryFile("w", dir=home, delete=False) as draft:
        draft.write(address)
    Path(draft.name).replace(home / "address")


def last_address(home: Path) -> str:
    try:
        return (home / "address").read_text().strip()
    except FileNotFoundError:
        return f"http://127.0.0.1:{DEFAULT_PORT}"
