"""Which spellings a search takes for the same: 髙橋 and 高橋, みほん and ﾐﾎﾝ, 高校 and 高等学校.

Stored text is only brought to one width. Everything else widens what was typed, so a line added
here needs no migration, and half of a word (高等学) still finds the whole.
"""

import re
import unicodedata
from collections import defaultdict
from functools import cache
from itertools import product
from typing import Any

from django.utils.text import smart_split, unescape_string_literal

LONGEST_SEARCH = 200
# The letters that may stand in each place: ["高髙", "校"].
Spelling = list[str]

# The hyphen, the IME's ー, and the dashes, minus signs and rules that are typed for either.
_DASHES = "-ー\u2010\u2012\u2013\u2014\u2015\u2043\u2212\u2500\u2501"
# Each group's letters find each other. They are as `fold` leaves them: ｰ is ー by now.
_LETTERS = f"""
    {_DASHES} ~〜 '\u2018\u2019 "\u201c\u201d
    あぁアァ いぃイィ うぅウゥ えぇエェ おぉオォ つっツッ やゃヤャ ゆゅユュ よょヨョ わゎワヮ
    ヶケけ ヶがガ ヶヵ ヵカか 之のノ
    高髙 崎﨑嵜碕 辺邊邉 斎齋斉齊 沢澤 浜濱濵 国國圀 学學斈 島嶋嶌 吉𠮷 土圡 橋槗 柳栁 桑桒
    徳德 瀬瀨 頼賴 黒黑 緑綠 薫薰 郎郞 清淸 青靑 寛寬 横橫 増增 歩步 渉涉 舘館 富冨 峰峯
    淵渕渊 藪薮籔 桧檜 槙槇 曽曾 竜龍 滝瀧 条條 広廣 桜櫻 栄榮 真眞 恵惠 寿壽 万萬 与與 礼禮
    円圓 関關 蔵藏 芸藝 会會 実實 宝寶 豊豐 亀龜 塩鹽 岳嶽 巌巖 穂穗 稲稻 弥彌 来來 児兒 亜亞
    応應 県縣 区區 当當 仏佛 伝傳 専專 医醫 薬藥 鉄鐵 鉱鑛礦 気氣 体體躰 静靜 浄淨 浅淺 渋澁
    満滿 湾灣 渓溪谿 奥奧 荘莊 縄繩 蛍螢 独獨 双雙 弁辯辨 余餘 遥遙 尭堯 駅驛 楽樂 経經 総總
    証證 団團 図圖 写寫 声聲 将將 恒恆 桟棧 灯燈 仮假 台臺 鴎鷗 鴬鶯 篭籠 壷壺 諌諫 蛎蠣 鯵鰺
    砺礪 桝枡 梼檮 餅餠 麹麴 剣劍劔剱 芦蘆 炉爐 附付 杉椙 松枩 野埜 岡崗 凜凛 船舩 涼凉 嶺岺
"""
# Each group's words find each other. A word's beginning (膳所高, 滋賀大) needs no group.
_WORDS = (
    "高等学校 高校",
    "工業高等学校 工業高校 工高",
    "商業高等学校 商業高校 商高",
    "農業高等学校 農業高校 農高",
    "工業高等専門学校 高等専門学校 工業高専 高専",
    "中学校 中学",
    "特別支援学校 支援学校 特支",
    "短期大学 短大",
    "医科大学 医大",
    "薬科大学 薬大",
    "工業大学 工大",
    "農業大学 農大",
    "芸術大学 芸大",
    "美術大学 美大",
    "音楽大学 音大",
    "外国語大学 外大",
    "大学附属 大附属",
    "株式会社 (株)",
    "有限会社 (有)",
    "合同会社 (同)",
    "合資会社 (資)",
    "合名会社 (名)",
    "学校法人 (学)",
    "医療法人 (医)",
    "社会福祉法人 (福) (社福)",
    "一般社団法人 (一社)",
    "公益社団法人 (公社)",
    "一般財団法人 (一財)",
    "公益財団法人 (公財)",
    "特定非営利活動法人 NPO法人 (特非)",
    *(f"ケ{place} が{place}" for place in "丘岡谷崎関浜原台島"),
    *(f"第{n} 第{kanji}" for n, kanji in enumerate("一二三四五六七八九", start=1)),
    *(f"{n}丁目 {kanji}丁目" for n, kanji in enumerate("一二三四五六七八九", start=1)),
)
# Skipped, whether typed or stored: variation selectors, what has no width, spaces and ・.
_INVISIBLE = "[\ufe00-\ufe0f\U000e0100-\U000e01ef\u00ad\u200b-\u200f\u2060\ufeff]"
_GAP = f"{_INVISIBLE[:-1]} ・]*"
_HIRAGANA = "".join(map(chr, range(ord("ぁ"), ord("ゖ") + 1))) + "ゝゞ"
_TO_KATAKANA = ord("ァ") - ord("ぁ")


def fold(text: str) -> str:
    """One width for everything: ｶﾞ is ガ, １ is 1, and ㈱ is (株)."""
    return unicodedata.normalize("NFKC", text)


def with_hyphens(text: str) -> str:
    """For what is read as an id or a date, however its dashes were typed."""
    return re.sub(f"[{_DASHES}]", "-", fold(text))


def without_honorifics(text: str) -> str:
    return re.sub(r"(?<=\w\w)(様|御中)(?![^\W_])", "", text)


def in_one_spelling(text: str) -> str:
    """The same for 髙橋 and 高橋. It is for comparing, and not for showing."""
    return "".join(min(_letters().get(letter, letter)) for letter in re.sub(_INVISIBLE, "", text))


def words_in(typed: str) -> list[str]:
    """What must each be found. Quotation marks keep words together, as in Django's own search."""
    words = []
    for word in smart_split(fold(typed).replace("\0", "").strip()[:LONGEST_SEARCH]):
        is_quoted = len(word) > 1 and word[0] == word[-1] and word[0] in "\"'"
        bare = unescape_string_literal(word) if is_quoted else without_honorifics(word)
        words.append(re.sub(_GAP, "", bare))
    return list(dict.fromkeys(filter(None, words)))


def spellings_of(word: str) -> list[list[Spelling]]:
    """Each piece of the word in turn, as the spellings that it finds."""
    pieces = re.findall(_pieces(), re.sub(_GAP, "", fold(word)))
    return [_words().get(piece) or [_spelling(piece)] for piece in pieces]


def pattern_of(pieces: list[list[Spelling]], *, whole: bool = False) -> str:
    """A regular expression for folded text, which PostgreSQL, Python and JavaScript read alike."""
    pattern = _GAP.join(map(_any_of, pieces))
    return f"^{_GAP}{pattern}{_GAP}$" if whole else pattern


def is_found_in(text: str, *, typed: str) -> bool:
    return all(re.search(pattern_of(spellings_of(word)), fold(text)) for word in words_in(typed))


@cache
def for_scripts() -> dict[str, Any]:
    """The same rules for a page that filters its own rows, with `search.js`."""
    # A space stands for each gap, which would be most of the page.
    patterns = {
        piece: pattern_of(spellings_of(piece)).replace(_GAP, " ")
        for piece in (*_letters(), *_words())
    }
    return {"pieces": _pieces(), "patterns": patterns, "gap": _GAP}


def _any_of(spellings: list[Spelling]) -> str:
    written = (_GAP.join(f"[{_escaped(letters)}]" for letters in each) for each in spellings)
    return f"(?:{'|'.join(written)})"


def _escaped(text: str) -> str:
    return "".join(f"\\u{ord(c):04x}" if c.isascii() and not c.isalnum() else c for c in text)


def _spelling(word: str) -> Spelling:
    return ["".join(sorted(_cases(letter) | _letters().get(letter, set()))) for letter in word]


def _cases(letter: str) -> set[str]:
    """Both, since what the database takes for a capital depends on its locale."""
    return {each for each in (letter, letter.upper(), letter.lower()) if len(each) == 1}


@cache
def _letters() -> dict[str, set[str]]:
    kana = (each + chr(ord(each) + _TO_KATAKANA) for each in _HIRAGANA)
    alike: dict[str, set[str]] = defaultdict(set)
    for group in (*_LETTERS.split(), *kana):
        for letter in group:
            alike[letter].update(group)
    return dict(alike)


@cache
def _words() -> dict[str, list[Spelling]]:
    """Every way to type a word above, with its whole group."""
    groups = ([_spelling(word) for word in line.split()] for line in _WORDS)
    return {"".join(typed): group for group in groups for each in group for typed in product(*each)}


@cache
def _pieces() -> str:
    """Cuts off the longest word above, or else one letter. 商工高校 holds 高校, and not 工高."""
    longest_first = sorted(_words(), key=lambda word: (-len(word), word))
    words = "|".join(map(_escaped, longest_first))
    return rf"(?:{words})(?!(?<=[高髙])[等校専專])|[\s\S]"
