"""A TrueType font of one document's characters alone.

fpdf2 would parse the whole 16 MB font for each PDF, and embed it under an encoding from which
some readers, pypdf among them, extract the text wrongly.
"""

from functools import lru_cache
from pathlib import Path
from typing import Any

from billing.pdf.font import characters, glyph_id, whole_font

_NAME = "Noto Sans CJK JP"
_ASCENT, _DESCENT = 880, -120
_CURVE_ERROR = 0.5  # In thousandths of the font size.
_FIXED_TIME = 2_082_844_800  # 1970, in seconds from 1904. fontTools warns of anything earlier.


def write_subset(text: str, path: Path) -> None:
    from fontTools.fontBuilder import FontBuilder  # noqa: PLC0415 - slow to import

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
    from fontTools.pens.cu2quPen import Cu2QuPen  # noqa: PLC0415
    from fontTools.pens.ttGlyphPen import TTGlyphPen  # noqa: PLC0415

    pen = TTGlyphPen(None)
    whole_font().draw_glyph_with_pen(number, Cu2QuPen(pen, _CURVE_ERROR, reverse_direction=True))
    return pen.glyph()
