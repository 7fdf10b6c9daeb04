"""What Excel shows of an xlsx worksheet and calamine does not report.

That is hidden rows and columns, formulas, and number formats. The same pass
refuses a worksheet that is too large, before calamine makes room for all of its cells.
"""

import posixpath
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple
from xml.parsers import expat

from portal.sheets import files

Attributes = dict[str, str]
Position = tuple[int, int]  # Row and column, from zero.

WORKBOOK = "xl/workbook.xml"
_YES = ("1", "true")
_PADDED = re.compile(r"0[0-]*0")
_FIXED = re.compile(r"[#,]*[#0](?:\.([0#]+))?")
_DECORATION = re.compile(r"\[[^\]]*\]|[_*].")  # Colours, currencies and spacing.
_WORDS = r'(?:"[^"]*"|\\.|[$() ]|[^\x00-\x7f])*'
_NUMBER = re.compile(rf"(?P<before>{_WORDS}-?)(?P<digits>[#0][#0,.-]*)(?P<after>{_WORDS})")


class Style(NamedTuple):
    padding: str = ""  # Such as 000-0000.
    decimals: int | None = None
    before: str = ""
    after: str = ""
    hides_zero: bool = False
    marks_text: bool = False  # An apostrophe was typed before it.


_PLAIN = Style()


@dataclass
class Appearance:
    hidden_rows: set[int] = field(default_factory=set)
    hidden_columns: list[range] = field(default_factory=list)
    formulas: list[Position] = field(default_factory=list)  # Those whose result cannot be empty.
    styles: dict[Position, Style] = field(default_factory=dict)  # Without the plain ones.


def of_visible_worksheets(package: zipfile.ZipFile) -> dict[str, Appearance]:
    """By the worksheet's name."""
    parts = {
        link["Id"]: posixpath.normpath(posixpath.join("/xl", link["Target"]))[1:]
        for tag, link in _elements(package, "xl/_rels/workbook.xml.rels")
        if tag == "Relationship"
    }
    scan, found = _Scan(_styles(package)), {}
    for tag, sheet in _elements(package, WORKBOOK):
        if tag == "sheet" and sheet.get("state", "visible") == "visible":
            link = next(value for name, value in sheet.items() if name.endswith(":id"))
            found[sheet["name"]] = scan.of(package, parts[link])
    return found


def _parse(
    package: zipfile.ZipFile,
    part: str,
    on_start: Callable[[str, Attributes], None],
) -> None:
    """Namespaces are left unresolved, since strict xlsx has others than the usual kind."""
    parser = expat.ParserCreate()
    parser.StartElementHandler = on_start
    with package.open(part) as file:
        parser.ParseFile(file)


def _elements(package: zipfile.ZipFile, part: str) -> list[tuple[str, Attributes]]:
    found: list[tuple[str, Attributes]] = []

    def keep(tag: str, attributes: Attributes) -> None:
        found.append((tag.rpartition(":")[2], attributes))
        files.check_extent(rows=0, cells=len(found) * 20)  # An element costs that many cells.

    _parse(package, part, keep)
    return found


def _styles(package: zipfile.ZipFile) -> dict[str, Style]:
    """By the number that a cell gives in its `s`."""
    from openpyxl.styles.numbers import BUILTIN_FORMATS

    if "xl/styles.xml" not in package.namelist():
        return {}
    formats = {str(number): code for number, code in BUILTIN_FORMATS.items()}
    styles: list[Style] = []
    section = ""
    for tag, attributes in _elements(package, "xl/styles.xml"):
        if tag in ("numFmts", "cellStyleXfs", "cellXfs", "dxfs"):
            section = tag
        elif (section, tag) == ("numFmts", "numFmt"):
            formats[attributes["numFmtId"]] = attributes["formatCode"]
        elif (section, tag) == ("cellXfs", "xf"):
            style = _style_of(formats.get(attributes.get("numFmtId", "0"), ""))
            styles.append(style._replace(marks_text=attributes.get("quotePrefix") in _YES))
    return {str(number): style for number, style in enumerate(styles) if style != _PLAIN}


def _style_of(number_format: str) -> Style:
    # Japanese Excel's postal code is [<=999]000;[<=9999]000\-00;000\-0000.
    sections = number_format.replace("\\-", "-").replace('"-"', "-").split(";")
    section = _DECORATION.sub("", sections[-1 if sections[0].startswith("[<") else 0])
    if not (found := _NUMBER.fullmatch(section)):
        return _PLAIN
    before, after = (re.sub(r'["\\]', "", found[side]) for side in ("before", "after"))
    digits, is_padded = found["digits"], bool(_PADDED.fullmatch(found["digits"]))
    if not (is_padded or _FIXED.fullmatch(digits)):
        return _PLAIN
    return Style(
        padding=digits if is_padded else "",
        decimals=len(digits.partition(".")[2]),
        before=before.strip("¥$〒( "),
        # A unit says nothing new, but 万 changes the amount, and a code's last letters the code.
        after=after if is_padded or after.startswith(tuple("百千万億")) else "",
        hides_zero="0" not in digits or sections[2:3] == [""],
    )


class _Scan:
    """Goes through worksheets one element at a time, and counts their size as one."""

    def __init__(self, styles: dict[str, Style]) -> None:
        from openpyxl.utils import column_index_from_string

        self._styles, self._column_number = styles, column_index_from_string
        self._filled_rows = self._cells = 0

    def of(self, package: zipfile.ZipFile, part: str) -> Appearance:
        self._found = Appearance()
        self._row = self._column = self._last_filled = -1
        self._width = 0
        self._prefix: str | None = None
        self._cell: Attributes = {}
        _parse(package, part, self._start)
        self._cells += (self._last_filled + 1) * self._width
        return self._found

    def _start(self, tag: str, attributes: Attributes) -> None:
        if self._prefix is None:
            self._prefix = tag.removesuffix(tag.rpartition(":")[2])
        match tag.removeprefix(self._prefix):  # Another prefix's `f` is a drop-down's source.
            case "c":
                self._cell, letters = attributes, attributes.get("r", "").rstrip("0123456789")
                self._column = self._column_number(letters) - 1 if letters else self._column + 1
            case "v" | "is":
                self._value()
            case "row":
                self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
                if attributes.get("hidden") in _YES or attributes.get("ht") == "0":
                    self._found.hidden_rows.add(self._row)
            case "f" if self._cell.get("t") != "str":
                self._grow()
                self._found.formulas.append((self._row, self._column))
            case "col" if attributes.get("hidden") in _YES:
                first, last = int(attributes["min"]), int(attributes["max"])
                self._found.hidden_columns.append(range(first - 1, last))

    def _value(self) -> None:
        self._grow()
        if style := self._styles.get(self._cell.get("s", "")):
            self._found.styles[self._row, self._column] = style

    def _grow(self) -> None:
        if self._row != self._last_filled or self._column >= self._width:
            self._filled_rows += self._row != self._last_filled
            self._last_filled, self._width = self._row, max(self._width, self._column + 1)
            cells = self._cells + (self._row + 1) * self._width
            files.check_extent(rows=self._filled_rows, cells=cells)
