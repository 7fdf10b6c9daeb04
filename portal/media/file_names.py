"""What a file's name says: whose it is, by an advertiser's code or name, and its title."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator

from portal.db.queries import storable_text
from portal.db.spellings import fold, in_one_spelling, without_honorifics
from portal.models import Advertiser, Creative

_LONGEST_TITLE = Creative._meta.get_field("title").max_length or 0
_EXTENSION = re.compile(r"(?<=.)\.[A-Za-z0-9]{2,4}\Z")
_GAP = re.compile(r"[\W_]+")
# People leave these out of a file's name, or shorten them.
_LEGAL_FORM = re.compile(
    r"(株式|有限|合同|合資|合名)会社|(学校|医療|社会福祉|(一般|公益)(社団|財団))法人"
    r"|\([株有同学医福]\)|\b(co\W*ltd|ltd|inc)\b"
)
_AROUND_A_TITLE = " _-‐－＿\u3000・.,、"


def _plain(text: str) -> str:
    """Without width, case, spelling or legal form, and with one space for any punctuation."""
    bare = _LEGAL_FORM.sub(" ", without_honorifics(fold(text).casefold()))
    return _GAP.sub(" ", in_one_spelling(bare)).strip()


def _joined(text: str) -> str:
    return _plain(text).replace(" ", "")


def _stem(file_name: str) -> str:
    # A Mac hands over ガ as カ and a separate mark.
    return _EXTENSION.sub("", unicodedata.normalize("NFC", file_name)).strip()


class Directory:
    """Finds advertisers by what people write for them."""

    def __init__(self, advertisers: Iterable[Advertiser]) -> None:
        self.advertisers = list(advertisers)
        self._by_label = {str(each): each for each in self.advertisers}
        self._by_code: dict[str, set[Advertiser]] = defaultdict(set)
        self._by_name: dict[str, set[Advertiser]] = defaultdict(set)
        for each in self.advertisers:
            self._by_code[_plain(each.code)].add(each)
            self._by_name[_joined(each.name)].add(each)

    def called(self, text: str) -> set[Advertiser]:
        """Those of whom the whole text is the label, the code, the name or else a part of it."""
        if text in self._by_label:
            return {self._by_label[text]}
        name = _joined(text)
        in_part = {
            each for whole, some in self._by_name.items() if name and name in whole for each in some
        }
        return self._by_code.get(_plain(text)) or self._by_name.get(name) or in_part

    def named_in(self, file_name: str) -> set[Advertiser]:
        """Several if the name leaves a doubt. 見本商事東京 is not also 見本商事."""
        found = dict(self._mentions(_plain(_stem(file_name))))
        longest = [
            advertisers
            for span, advertisers in found.items()
            if not any(
                span != (start, end) and start <= span[0] < span[1] <= end for start, end in found
            )
        ]
        return (set.intersection(*longest) or set.union(*longest)) if longest else set()

    def _mentions(self, text: str) -> Iterator[tuple[tuple[int, int], set[Advertiser]]]:
        joined = text.replace(" ", "")
        for name, advertisers in self._by_name.items():
            if name and name in joined and (match := _find(" ?".join(name), name, text)):
                yield match.span(), advertisers
        for code, advertisers in self._by_code.items():
            if code and code in text and (match := _find(code, code, text)):
                yield match.span(), advertisers


def _find(pattern: str, word: str, text: str) -> re.Match[str] | None:
    """A1 is not in A12. A bare number or character counts only where it opens the name."""
    if len(word) == 1 or word.replace(" ", "").isdigit():
        return re.match(rf"{pattern}(?= |\Z)", text)
    before = "(?<![a-z0-9])" if word[0].isascii() else ""
    after = "(?![a-z0-9])" if word[-1].isascii() else ""
    return re.search(before + pattern + after, text)


def title_from(file_name: str, *, advertiser: Advertiser | None) -> str:
    """The name without its extension, or its advertiser where that stands apart at either end."""
    title = storable_text(_stem(file_name), limit=255)
    if advertiser:
        code, name = _joined(advertiser.code), _joined(advertiser.name)
        title = _without(title, labels={code, name, code + name, name + code} - {""})
    return title[:_LONGEST_TITLE].strip()


def _without(stem: str, *, labels: set[str]) -> str:
    if _joined(stem) in labels:
        return stem
    gaps = [at for at, character in enumerate(stem) if _GAP.match(character)]
    # An opening bracket belongs to what follows it, and a closing one to what came before.
    cuts = [at + (unicodedata.category(stem[at]) != "Ps") for at in gaps]
    start = max((at for at in cuts if _joined(stem[:at]) in labels), default=0)
    end = min((at for at in cuts if at > start and _joined(stem[at:]) in labels), default=None)
    return stem[start:end].strip(_AROUND_A_TITLE) or stem
