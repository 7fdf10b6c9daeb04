"""The one embedded font, which text it can print, and a subset of it for one document.

Without the subset, fpdf2 would parse the whole 16 MB font for each PDF, and embed it under an
encoding from which some readers, pypdf among them, extract the text wrongly.
"""

import re
import unicodedata
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from noto_cjk_sans_jp_regular import FONT_PATH

if TYPE_CHECKING:
    import uharfbuzz as hb


# A selector picks one form of the kanji before it, as names often need.
SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_CHARACTER = re.compile(f".[{SELECTORS}]?", re.DOTALL)
_WITH_MARKS = re.compile(".[\u0300-\u036f\u3099\u309a]+")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


_NAME = "Noto Sans CJK JP"
_ASCENT, _DESCENT = 880, -120
_CURVE_ERROR = 0.5  # In thousandths of the font size.
_FIXED_TIME = 2_082_844_800  # 1970, in seconds from 1904. fontTools warns of anything earlier.


def characters(text: str) -> list[str]:
    """What a reader would count as characters. Of the controls, only line breaks are left."""
    text = "\n".join(_INVISIBLE.sub("", text).replace("\t", " ").splitlines())
    # Not NFC throughout, which would turn a name's old form of a kanji into the common one.
    text = _WITH_MARKS.sub(lambda match: unicodedata.normalize("NFC", match[0]), text)
    return _CHARACTER.findall(text)


def missing_glyphs(text: str) -> str:
    """Each character that the font cannot print, once."""
    return "".join(each for each in dict.fromkeys(characters(text)) if not _has_glyph(each))


def spelled_out(text: str) -> str:
    """The text with each character that the font lacks given as its code: 〓[U+1F600]."""
    return "".join(
        each if _has_glyph(each) else f"〓[{code_points(each)}]" for each in characters(text)
    )


def printable(text: str) -> str:
    """Without what the font lacks, for words that only help, such as an ad's title."""
    return "".join(filter(_has_glyph, characters(text)))


def code_points(text: str) -> str:
    return " ".join(f"U+{ord(each):04X}" for each in text)


@cache
def advance(character: str) -> float:
    """A character's width, as a fraction of the font size."""
    glyph = glyph_id(character)
    return float(whole_font().get_glyph_h_advance(glyph) / whole_font().face.upem) if glyph else 0.0


@lru_cache(maxsize=8192)
def _has_glyph(character: str) -> bool:
    if unicodedata.category(character[0]) == "Cc":
        return character == "\n"
    return bool(glyph_id(character))


def glyph_id(character: str) -> int | None:
    find = (
        whole_font().get_nominal_glyph if len(character) == 1 else whole_font().get_variation_glyph
    )
    glyph: int | None = find(*map(ord, character))
    return glyph


@cache
def whole_font() -> "hb.Font":
    import uharfbuzz as hb

    return hb.Font(hb.Face(hb.Blob.from_file_path(str(FONT_PATH))))


def write_subset(text: str, path: Path) -> None:
    from fontTools.fontBuilder import FontBuilder

    wanted = sorted({part for each in characters(text) for part in (each, each[0])})
    names = {each: f"g{glyph_id(each)}" for each in wanted}
    glyphs = {".notdef": 0} | {names[each]: glyph_id(each) for each in wanted}
    outlines = {name: _outline(number) for name, number in glyphs.items()}
    builder = FontBuilder(whole_font().face.upem, isTTF=True)
    builder.updateHead(created=_FIXED_TIME, modified=_FIXED_TIME)
    builder.setupGlyphOrder(list(glyphs))
    builder.setupCharacterMap(
        {ord(each): name for each, name in names.items() if len(each) == 1},
        uvs=[(*map(ord, each), name) for each, name in names.items() if len(each) > 1] or None,
    )
    builder.setupGlyf(outlines)
    builder.setupHorizontalMetrics(
        {
            name: (whole_font().get_glyph_h_advance(number), outlines[name].xMin)
            for name, number in glyphs.items()
        }
    )
    builder.setupHorizontalHeader(ascent=_ASCENT, descent=_DESCENT)
    builder.setupNameTable({"familyName": _NAME, "styleName": "Regular"})
    builder.setupOS2(fsType=0, usWinAscent=_ASCENT, usWinDescent=-_DESCENT)
    builder.setupPost()
    builder.save(str(path))


@lru_cache(maxsize=4096)
def _outline(number: int) -> Any:
    from fontTools.pens.cu2quPen import Cu2QuPen
    from fontTools.pens.ttGlyphPen import TTGlyphPen

    pen = TTGlyphPen(None)
    whole_font().draw_glyph_with_pen(number, Cu2QuPen(pen, _CURVE_ERROR, reverse_direction=True))
    return pen.glyph()
