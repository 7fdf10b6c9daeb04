"""The one embedded font, and which text it can print."""

import re
import unicodedata
from functools import cache

import uharfbuzz as hb
from noto_cjk_sans_jp_regular import FONT_PATH

# A selector picks one form of the kanji before it, as names often need.
SELECTORS = "\ufe00-\ufe0f\U000e0100-\U000e01ef"
_CHARACTER = re.compile(f".[{SELECTORS}]?", re.DOTALL)
_WITH_MARKS = re.compile(".[\u0300-\u036f\u3099\u309a]+")
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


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


def code_points(text: str) -> str:
    return " ".join(f"U+{ord(each):04X}" for each in text)


@cache
def advance(character: str) -> float:
    """A character's width, as a fraction of the font size."""
    glyph = glyph_id(character)
    return float(whole_font().get_glyph_h_advance(glyph) / whole_font().face.upem) if glyph else 0.0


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
def whole_font() -> hb.Font:
    return hb.Font(hb.Face(hb.Blob.from_file_path(str(FONT_PATH))))
