"""A backup is one zip file: a manifest, a dump of the database, and every stored file."""

import os
import shutil
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Literal
from zipfile import BadZipFile, ZipFile

from django.conf import settings
from django.core.files import File
from django.core.files.storage import default_storage
from django.core.management import CommandError
from django.db import connection
from django.db.migrations.loader import MigrationLoader
from django.db.migrations.recorder import MigrationRecorder
from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import AwareDatetime, BaseModel, ValidationError

from portal.access.codes import with_unreadable_seeds
from portal.backups import database, files
from portal.db_errors import DATABASE_ERRORS, classify
from portal.media.storage import save_whole
from portal.models import Backup, Restore
from portal.project.schema import migrate

MANIFEST = "manifest.json"
DUMP = "database.dump"
FILES = "files/"


class Manifest(BaseModel):
    format: Literal[1] = 1
    made_at: AwareDatetime
    migrations: list[tuple[str, str]]
    files: list[str]


@dataclass(frozen=True)
class Copied:
    manifest: Manifest
    files: int
    # Files that a record names, and that are missing or altered.
    damaged: list[str]
    # Users whose seeds were sealed under another SECRET_KEY than this installation's.
    without_codes: list[str] = field(default_factory=list)

    @property
    def warnings(self) -> list[str]:
        warning = _("A record names this file, which is missing or altered: %(file)s")
        warnings = [warning % {"file": name} for name in self.damaged]
        if self.without_codes:
            other_key = _(
                "The backup was made under another SECRET_KEY, so these users' authenticator apps "
                "will not work: %(users)s. Set SECRET_KEY_FALLBACK to the old key, and run "
                "“keiji migrate”. If that key is lost, they sign in with a recovery code, or you "
                "run “keiji turn_off_codes USERNAME”."
            )
            warnings.append(other_key % {"users": ", ".join(self.without_codes)})
        return warnings


def back_up(path: Path) -> Copied:
    """Written aside and renamed, so that a file of this name is always a whole backup."""
    if path.exists():
        raise CommandError(_("%(file)s exists already. Choose another name.") % {"file": path})
    try:
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
            draft = Path(folder, "backup")
            draft.touch(mode=0o600)
            with draft.open("wb") as content:
                copied = _write(content, scratch=folder)
                content.flush()
                os.fsync(content.fileno())
            draft.rename(path)
    except OSError as error:
        words = {"file": path, "error": error.strerror}
        raise CommandError(_("%(file)s cannot be written: %(error)s") % words) from error
    try:
        Backup.objects.create(made_at=copied.manifest.made_at)
    except DATABASE_ERRORS as error:  # A database in trouble is when a backup matters most.
        classify(error)
    return copied


def restore(path: Path) -> Copied:
    """The files go first: until the database commits, a failed restore can simply be repeated."""
    database.require_empty()
    with _opened(path) as (archive, manifest):
        _require_known(manifest.migrations)
        count = _put_back(archive, manifest.files)
        with (
            tempfile.TemporaryDirectory(dir=settings.KEIJI_HOME) as folder,
            Path(archive.extract(DUMP, folder)).open("rb") as dump,
        ):
            database.load(dump)
    migrate()
    Backup.objects.get_or_create(made_at=manifest.made_at)  # It was noted after its own dump.
    Restore.objects.create(backup_made_at=manifest.made_at, made_at=timezone.now())
    without_codes = [user.username for user in with_unreadable_seeds()]
    return Copied(manifest, count, _damaged_in_storage(), without_codes)


def restore_files(path: Path) -> Copied:
    with _opened(path) as (archive, manifest):
        return Copied(manifest, _put_back(archive, manifest.files), _damaged_in_storage())


def _write(content: IO[bytes], *, scratch: str) -> Copied:
    """The database goes first: a file is stored before its row, so no row's file is missed."""
    made_at = timezone.now()
    with ZipFile(content, "w") as archive, tempfile.NamedTemporaryFile(dir=scratch) as dump:
        database.dump(dump)
        archive.write(dump.name, DUMP)
        unseen = files.names_in_records()
        with files.using_storage():
            names = list(files.stored_names())
            unseen -= {name for name in names if _add(archive, name)}
        migrations = list(MigrationRecorder(connection).applied_migrations())
        manifest = Manifest(made_at=made_at, migrations=migrations, files=names)
        archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return Copied(manifest, len(names), sorted(unseen))


def _add(archive: ZipFile, name: str) -> bool:
    """Returns whether the file is intact."""
    with default_storage.open(name) as source:
        with archive.open(FILES + name, "w", force_zip64=True) as copy:
            shutil.copyfileobj(source, copy)
        source.seek(0)
        return files.is_intact(name, source)


@contextmanager
def _opened(path: Path) -> Iterator[tuple[ZipFile, Manifest]]:
    try:
        with ZipFile(path) as archive:
            yield archive, _verified(archive)
    except OSError as error:
        words = {"file": path, "error": error}
        raise CommandError(_("%(file)s cannot be restored: %(error)s") % words) from error
    except (BadZipFile, EOFError, ValidationError, zlib.error) as error:
        message = _("%(file)s is damaged, or is not a Keiji backup. Nothing was restored.")
        raise CommandError(message % {"file": path}) from error


def _verified(archive: ZipFile) -> Manifest:
    """Reads every part against its checksum, before anything is written."""
    parts = set(archive.namelist())
    if archive.testzip() or not parts >= {MANIFEST, DUMP}:
        raise BadZipFile
    manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    if not parts >= {FILES + name for name in manifest.files}:
        raise BadZipFile
    return manifest


def _require_known(migrations: list[tuple[str, str]]) -> None:
    on_disk = MigrationLoader(None).disk_migrations
    known = set(on_disk).union(*(each.replaces for each in on_disk.values()))
    if not known >= set(migrations):
        raise CommandError(_("A later version of Keiji made this backup. Upgrade Keiji first."))


def _put_back(archive: ZipFile, names: list[str]) -> int:
    """An intact file is never touched, so restoring beside a bucket that survived is safe."""
    with files.using_storage():
        wanted = [name for name in names if not files.is_stored_intact(name)]
        for name in wanted:
            with archive.open(FILES + name) as content:
                save_whole(name, File(content, name))
    return len(wanted)


def _damaged_in_storage() -> list[str]:
    names = files.names_in_records()
    with files.using_storage():
        return sorted(name for name in names if not files.is_stored_intact(name))
