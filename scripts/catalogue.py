"""Keeps the Japanese catalogue in step with the source, without gettext's programs."""

import io
import sys
from collections.abc import Iterator
from pathlib import Path

from babel.messages.catalog import Catalog, Message
from babel.messages.extract import DEFAULT_KEYWORDS, extract
from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po, write_po
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parents[1]
CATALOGUE = ROOT / "portal/locale/ja/LC_MESSAGES/django.po"
FOLDERS = ("portal", "delivery", "billing", "templates")
KEYWORDS = {
    **DEFAULT_KEYWORDS,
    "gettext_noop": None,
    **{
        f"{name}_lazy": DEFAULT_KEYWORDS[name]
        for name in ("gettext", "ngettext", "pgettext", "npgettext")
    },
}
# Fixed, since Babel's own header carries the time and would change on every run.
HEADER = r"""# Keiji in Japanese. scripts/messages adds and removes entries.
msgid ""
msgstr ""
"Language: ja\n"
"Plural-Forms: nplurals=1; plural=0;\n"
"MIME-Version: 1.0\n"
"Content-Type: text/plain; charset=utf-8\n"
"Content-Transfer-Encoding: 8bit\n"

"""


def source_messages() -> Catalog:
    """Every string that the source marks, with the files that use it."""
    found = Catalog(locale="ja")
    for path in _sources():
        code = io.BytesIO(_as_python(path).encode())
        place = (path.relative_to(ROOT).as_posix(), 0)
        for _line, text, notes, context in extract("python", code, KEYWORDS, ["Translators:"]):
            found.add(text, locations=[place], auto_comments=notes, context=context)
    return found


def updated(path: Path = CATALOGUE) -> Catalog:
    """The source's strings, each with the translation that the file has for it."""
    written = Catalog(locale="ja")
    if path.exists():
        with path.open("rb") as file:
            written = read_po(file)
    catalogue = source_messages()
    for message in catalogue:
        if message.id and (known := written.get(message.id, message.context)) and not known.fuzzy:
            message.string = known.string
            message.user_comments = known.user_comments
    return catalogue


def untranslated(catalogue: Catalog) -> list[Message]:
    return [message for message in catalogue if message.id and not _is_translated(message)]


def save(catalogue: Catalog, path: Path = CATALOGUE) -> None:
    """Write the file, and compile it."""
    entries = io.BytesIO()
    write_po(entries, catalogue, width=0, omit_header=True, include_lineno=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(HEADER.encode() + entries.getvalue().rstrip() + b"\n")
    with path.open("rb") as po, path.with_suffix(".mo").open("wb") as mo:
        write_mo(mo, read_po(po))


def _is_translated(message: Message) -> bool:
    forms = message.string
    return bool(forms) and (isinstance(forms, str) or all(forms or ()))


def _sources() -> Iterator[Path]:
    for folder in FOLDERS:
        for path in sorted((ROOT / folder).rglob("*")):
            if path.suffix in {".py", ".html", ".txt"} and "migrations" not in path.parts:
                yield path


def _as_python(path: Path) -> str:
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    # Django keeps the template's indentation, which Python's tokenizer would refuse.
    return "\n".join(line.strip() for line in templatize(text, origin=str(path)).split("\n"))


if __name__ == "__main__":
    current = updated()
    save(current)
    sys.stdout.write(f"{len(current)} strings, {len(untranslated(current))} untranslated\n")
