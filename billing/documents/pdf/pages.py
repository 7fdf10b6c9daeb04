"""A4 pages of text, rules and tables, in millimetres from the top left.

Marks are only collected until `to_pdf()`, by when every character and the number of pages are
known. So no text reaches a page without its glyphs having been checked.
"""

import io
import re
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal, NamedTuple

from billing.documents.pdf import font
from billing.documents.pdf.font import write_subset

LEFT, RIGHT, TOP, BOTTOM = 20.0, 190.0, 18.0, 274.0
WIDTH = RIGHT - LEFT
BODY_SIZE = 9.5
PADDING = 1.8

Colour = tuple[int, int, int]
INK: Colour = (20, 24, 31)
QUIET: Colour = (88, 96, 108)
ACCENT: Colour = (28, 58, 102)
TINT: Colour = (234, 239, 246)
HAIRLINE: Colour = (190, 197, 207)

Align = Literal["L", "C", "R"]

_MM_PER_POINT = 25.4 / 72
_LEADING = 1.5
_NEVER_FIRST = frozenset("、。，．・：；？！）」』】〕ー〜ぁぃぅぇぉっゃゅょァィゥェォッャュョ),.")
_NEVER_LAST = frozenset("（「『【〔(¥")
_WORD = re.compile(r"[0-9A-Za-z@.,_-]")


class MissingGlyphsError(Exception):
    def __init__(self, missing: str) -> None:
        super().__init__(f"{missing} ({font.code_points(missing)})")


class Column(NamedTuple):
    heading: str
    width: float
    align: Align = "L"


@dataclass(frozen=True)
class _Text:
    text: str
    x: float
    y: float
    size: float
    colour: Colour


@dataclass(frozen=True)
class _Block:
    x: float
    y: float
    width: float
    height: float
    colour: Colour


@dataclass(frozen=True)
class _Picture:
    png: bytes
    x: float
    y: float
    width: float
    height: float


def line_height(size: float = BODY_SIZE) -> float:
    return size * _MM_PER_POINT * _LEADING


def measure(text: str, *, size: float) -> float:
    return sum(map(font.advance, font.characters(text))) * size * _MM_PER_POINT


def wrap(text: str, *, width: float, size: float = BODY_SIZE) -> list[str]:
    """Break between any two characters, but for those that Japanese typesetting keeps together."""
    lines = []
    room = width / (size * _MM_PER_POINT)
    line: list[str] = []
    used = 0.0
    for character in font.characters(text):
        if character == "\n":
            lines.append("".join(line))
            line, used = [], 0.0
            continue
        line.append(character)
        used += font.advance(character)
        if used > room and len(line) > 1:
            cut = next((i for i in range(len(line) - 1, 0, -1) if _may_break(line, i)), -1)
            lines.append("".join(line[:cut]))
            line = line[cut:]
            used = sum(map(font.advance, line))
    return [*lines, "".join(line)]


def _may_break(line: list[str], index: int) -> bool:
    before, after = line[index - 1], line[index]
    in_word = _WORD.match(before) and _WORD.match(after)
    return not (in_word or before in _NEVER_LAST or after in _NEVER_FIRST)


class Pages:
    """`y` is where the next thing goes. Text and tables move it, and turn the page."""

    def __init__(self, *, footer: str, spell_out: bool = False) -> None:
        self.y = TOP
        self._footer = footer
        self._spell_out = spell_out
        self._pages: list[list[_Text | _Block | _Picture]] = [[]]

    def make_room(self, height: float) -> bool:
        """Start a new page unless this much fits. True if it did."""
        if self.y + height <= BOTTOM or self.y == TOP:
            return False
        self._pages.append([])
        self.y = TOP
        return True

    def text(
        self,
        text: str,
        *,
        x: float = LEFT,
        width: float = WIDTH,
        size: float = BODY_SIZE,
        align: Align = "L",
        colour: Colour = INK,
    ) -> None:
        for line in self.lines(text, width=width, size=size):
            self.make_room(line_height(size))
            self._pages[-1].append(
                _Text(line, _start(line, x, width, size, align), self.y, size, colour)
            )
            self.y += line_height(size)

    def lines(self, text: str, *, width: float, size: float = BODY_SIZE) -> list[str]:
        return wrap(font.spelled_out(text) if self._spell_out else text, width=width, size=size)

    def block(
        self, height: float, *, x: float = LEFT, width: float = WIDTH, colour: Colour = TINT
    ) -> None:
        """A filled rectangle, for what follows to be written over."""
        self._pages[-1].append(_Block(x, self.y, width, height, colour))

    def picture(self, png: bytes, *, x: float, width: float, height: float) -> None:
        """As large as fits in the box, from its top left."""
        from PIL import Image

        across, down = Image.open(io.BytesIO(png)).size
        scale = min(width / across, height / down)
        self._pages[-1].append(_Picture(png, x, self.y, across * scale, down * scale))

    def rule(self, *, x: float = LEFT, width: float = WIDTH, strong: bool = False) -> None:
        self.block(0.5 if strong else 0.15, x=x, width=width, colour=ACCENT if strong else HAIRLINE)

    def table(
        self, columns: Sequence[Column], rows: Sequence[Sequence[str]], *, x: float = LEFT
    ) -> None:
        """Every page that it reaches repeats the headings."""
        headings = [column.heading for column in columns]
        for number, cells in enumerate(rows):
            needed = self.row_height(columns, cells)
            if number == 0:
                needed += self.row_height(columns, headings)
            if self.make_room(needed) or number == 0:
                self.row(columns, headings, x=x, tinted=True)
            self.row(columns, cells, x=x)

    def row_height(self, columns: Sequence[Column], cells: Sequence[str]) -> float:
        return max(map(len, self._wrapped(columns, cells))) * line_height() + 2 * PADDING

    def row(
        self,
        columns: Sequence[Column],
        cells: Sequence[str],
        *,
        x: float = LEFT,
        tinted: bool = False,
    ) -> None:
        width = sum(column.width for column in columns)
        height = self.row_height(columns, cells)
        self.make_room(height)
        if tinted:
            self.block(height, x=x, width=width)
        self.y += PADDING
        wrapped = self._wrapped(columns, cells)
        # Line by line, so that even a row taller than a page comes out whole.
        for index in range(max(map(len, wrapped))):
            self.make_room(line_height())
            left = x + PADDING
            for column, lines in zip(columns, wrapped, strict=True):
                if index < len(lines):
                    start = _start(
                        lines[index], left, column.width - 2 * PADDING, BODY_SIZE, column.align
                    )
                    self._pages[-1].append(_Text(lines[index], start, self.y, BODY_SIZE, INK))
                left += column.width
            self.y += line_height()
        self.y += PADDING
        self.rule(x=x, width=width)

    def to_pdf(self, *, title: str, author: str, made_at: datetime) -> bytes:
        """Raises MissingGlyphsError."""
        pages = [
            [*marks, self._footer_of(number)] for number, marks in enumerate(self._pages, start=1)
        ]
        texts = [mark.text for marks in pages for mark in marks if isinstance(mark, _Text)]
        if missing := font.missing_glyphs("\n".join(texts)):
            raise MissingGlyphsError(missing)
        with tempfile.TemporaryDirectory() as folder:
            font_file = Path(folder, "font.ttf")
            write_subset(" ".join(texts), font_file)
            return _draw(pages, font_file=font_file, title=title, author=author, made_at=made_at)

    def _wrapped(self, columns: Sequence[Column], cells: Sequence[str]) -> list[list[str]]:
        pairs = zip(columns, cells, strict=True)
        return [self.lines(cell, width=column.width - 2 * PADDING) for column, cell in pairs]

    def _footer_of(self, number: int) -> _Text:
        text = f"{self._footer}　{number} / {len(self._pages)}"
        return _Text(text, _start(text, LEFT, WIDTH, 8, "C"), BOTTOM + 7, 8, QUIET)


def _start(line: str, x: float, width: float, size: float, align: Align) -> float:
    return x + (width - measure(line, size=size)) * {"L": 0, "C": 0.5, "R": 1}[align]


def _draw(
    pages: Sequence[Sequence[_Text | _Block | _Picture]],
    *,
    font_file: Path,
    title: str,
    author: str,
    made_at: datetime,
) -> bytes:
    from fpdf import FPDF

    pdf = FPDF(format="A4")
    pdf.set_auto_page_break(False)
    pdf.alias_nb_pages("")  # Or "{nb}" in a name would become the number of pages.
    pdf.c_margin = 0
    pdf.set_lang("ja")
    pdf.set_title(title)
    pdf.set_author(author)
    pdf.set_creation_date(made_at)
    pdf.add_font("body", fname=font_file)
    # Or every outline is unpacked and packed again, to find bounds that the file already holds.
    pdf.fonts["body"].ttfont.recalcBBoxes = False  # type: ignore[union-attr]
    for marks in pages:
        pdf.add_page()
        for mark in marks:
            if isinstance(mark, _Block):
                pdf.set_fill_color(*mark.colour)
                pdf.rect(mark.x, mark.y, mark.width, mark.height, style="F")
            elif isinstance(mark, _Picture):
                pdf.image(io.BytesIO(mark.png), mark.x, mark.y, mark.width, mark.height)
            elif mark.text:
                pdf.set_font("body", size=mark.size)
                pdf.set_text_color(*mark.colour)
                # Shaping is slower, and only it follows a selector to the kanji's other form.
                pdf.set_text_shaping(bool(re.search(f"[{font.SELECTORS}]", mark.text)))
                pdf.set_xy(mark.x, mark.y)
                pdf.cell(h=line_height(mark.size), text=mark.text)
    return bytes(pdf.output())
