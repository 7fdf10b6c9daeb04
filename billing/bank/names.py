"""Payers' names, which banks and payers spell in many ways, and whose they are."""

import re
import unicodedata
from collections import Counter, defaultdict
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from typing import NamedTuple
from uuid import UUID

from billing.models import PayerName
from portal.models import Advertiser

# Each legal form's abbreviation, and its spellings in full.
_FORMS = {
    "カ": ("株式会社", "カブシキガイシヤ", "カブシキカイシヤ", "(株)"),
    "ユ": ("有限会社", "ユウゲンガイシヤ", "ユウゲンカイシヤ", "(有)"),
    "ド": ("合同会社", "ゴウドウガイシヤ", "ゴウドウカイシヤ"),
    "メ": ("合名会社", "ゴウメイガイシヤ"),
    "シ": ("合資会社", "ゴウシガイシヤ"),
    "イ": ("医療法人", "イリヨウホウジン"),
    "ガク": ("学校法人", "ガツコウホウジン"),
    "フク": ("社会福祉法人", "シヤカイフクシホウジン"),
    "ザイ": ("一般財団法人", "公益財団法人", "財団法人", "イツパンザイダンホウジン"),
    "シヤ": ("一般社団法人", "公益社団法人", "社団法人", "イツパンシヤダンホウジン"),
    "トクヒ": ("特定非営利活動法人",),
}
_OTHER_FORMS = "ソ シユウ ホゴ ドク ダイ ベン ギヨ シホウ ゼイ ノウ チユウ ロウム チドク カンリ"
_IN_FULL = {spelling: form for form, spellings in _FORMS.items() for spelling in spellings}
_ABBREVIATION = "|".join([*_FORMS, *_OTHER_FORMS.split()])
_FORM = re.compile(
    rf"{'|'.join(map(re.escape, _IN_FULL))}"
    rf"|\(({_ABBREVIATION})(?:\)|(?![ァ-ヶ]))|(?<![ァ-ヶ])({_ABBREVIATION})\)"
)
# What a bank puts before the name.
_PREFIX = re.compile(r"^(?:(?:給料|カード)?振込(?:IB)?[0-9]?|送金|フリコミ(?= ))[ *]*")
_LARGE = str.maketrans("ァィゥェォッャュョヮヵヶヲヰヱ", "アイウエオツヤユヨワカケオイエ")
_KATAKANA = {code: code + 0x60 for code in range(ord("ぁ"), ord("ゖ") + 1)}
_COMBINING = {0x309B: 0x3099, 0x309C: 0x309A}
# These say how money came, and not from whom.
_NOBODY = re.compile(r"ATM|カ[ー\-−]ド|現金|入金|預入|振替|ニユウキン$|ゲンキン$")
_LIKENESS = 0.7


class Name(NamedTuple):
    # Only what survives every bank: no voicing, long vowels, numbers or punctuation.
    key: str
    voiced: str
    form: str
    numbers: frozenset[str]

    def contradicts(self, other: "Name") -> bool:
        """ｶ)ﾔﾏﾀﾞ is not ﾕ)ﾔﾏﾀﾞ."""
        return bool(self.form and other.form and self.form != other.form)


@lru_cache(maxsize=50_000)
def read_name(text: str) -> Name:
    plain = unicodedata.normalize("NFKC", text.translate(_COMBINING)).upper().strip()
    plain = _PREFIX.sub("", plain.translate(_KATAKANA).translate(_LARGE))
    found = _FORM.search(plain)
    form = (found[1] or found[2] or _IN_FULL[found[0]]) if found else ""
    plain = re.sub(r"(?<![A-Z])(?:INV|NO)[-. ]*[A-Z]{0,4}(?=[0-9])", " ", _FORM.sub(" ", plain))
    voiced = re.sub(r"[\W\d_ー]", "", plain)
    key = re.sub("[\u3099\u309a]", "", unicodedata.normalize("NFD", voiced))
    numbers = frozenset(each.lstrip("0") for each in re.findall("[0-9]+", plain))
    return Name(
        "" if len(key) < 2 or (_NOBODY.match(plain) and not form) else key, voiced, form, numbers
    )


class Known(NamedTuple):
    customer: UUID
    name: Name
    is_learnt: bool


class Names:
    """Every customer's: its own, those on its record, and those that were taught."""

    def __init__(self) -> None:
        self._by_key: dict[str, list[Known]] = defaultdict(list)
        self._with_letter: dict[str, list[str]] = defaultdict(list)
        for pk, *own, payers in Advertiser.objects.values_list(
            "pk", "name", "billing_name", "payer_name"
        ):
            for text in (*own, *re.split("[、,，;；]", payers)):
                self.add(pk, text, is_learnt=False)
        for pk, text in PayerName.objects.values_list("advertiser", "name"):
            self.add(pk, text, is_learnt=True)
        # A bank may cut a name short, so that two customers' come to the same.
        self._starting: dict[str, set[UUID]] = defaultdict(set)
        for key, some in self._by_key.items():
            for length in range(4, len(key)):
                self._starting[key[:length]].update(each.customer for each in some)

    def add(self, customer: UUID, text: str, *, is_learnt: bool) -> None:
        if (name := read_name(text)).key:
            if name.key not in self._by_key:
                for letter in set(name.key):
                    self._with_letter[letter].append(name.key)
            self._by_key[name.key].append(Known(customer, name, is_learnt))

    def owners(self, payer: str) -> set[UUID]:
        """Whose it is. Where several share its key, the one that is spelt alike."""
        name = read_name(payer)
        fitting = [
            each
            for each in self._by_key.get(name.key, ())
            # A number on the record is part of the name. One that was learnt may be an invoice's.
            if not name.contradicts(each.name)
            and (each.is_learnt or each.name.numbers <= name.numbers)
        ]
        if len(customers := {each.customer for each in fitting}) > 1:
            alike = {each.customer for each in fitting if each.name.voiced == name.voiced}
            return alike if alike and name.voiced != name.key else customers
        if fitting and all(each.is_learnt for each in fitting):
            return customers | self._starting.get(name.key, set())
        return customers

    def resembling(self, payer: str) -> list[UUID]:
        """The likeliest first."""
        if not (key := read_name(payer).key):
            return []
        # No likeness exceeds the share of letters in common, which rules out most names at once.
        shared = Counter(chain.from_iterable(self._with_letter[letter] for letter in key))
        near = [each for each, n in shared.items() if 2 * n / (len(each) + len(key)) >= _LIKENESS]
        close = get_close_matches(key, near, n=4, cutoff=_LIKENESS)
        within = [each for each in self._by_key if len(each) >= 4 and each in key]
        customers = (known.customer for each in (*close, *within) for known in self._by_key[each])
        return list(dict.fromkeys([*customers, *sorted(self._starting.get(key, ()))[:3]]))
