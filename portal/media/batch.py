"""Many stored files as creatives: what each would become, and adding those that can be added."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from portal.console.bulk import BulkResult
from portal.console.display import name_some
from portal.db.locks import selling
from portal.db.search import fold
from portal.media.storage import StoredMedia
from portal.models import Advertiser, Creative, User


@dataclass(kw_only=True)
class ChosenFile:
    name: str
    # None for a file that was refused, and then `refusal` says why.
    media: StoredMedia | None
    refusal: str = ""
    advertiser: Advertiser | None = None
    title: str = ""

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class Prospect:
    """The unsaved creative that a file would become, or else why it would not."""

    creative: Creative | None = None
    obstacle: str = ""
    is_repeat: bool = False
    doubts: list[str] = field(default_factory=list)


def prospects_of(files: Sequence[ChosenFile]) -> list[Prospect]:
    known = _Known(files)
    return [known.judge(file) for file in files]


def add_for_review(files: Sequence[ChosenFile], *, by: User) -> BulkResult[ChosenFile]:
    """Judges them again under the lock, so two people who add the same files add them once."""
    result = BulkResult[ChosenFile]()
    with selling():
        creatives = []
        for file, prospect in zip(files, prospects_of(files), strict=True):
            result.add(file, obstacle=prospect.obstacle)
            if creative := prospect.creative:
                creative.status = Creative.Status.SUBMITTED
                creative.created_by = creative.submitted_by = by
                creatives.append(creative)
        Creative.objects.bulk_create(creatives)
    return result


class _Known:
    """The creatives that there are, and those that earlier files of the batch would add."""

    def __init__(self, files: Sequence[ChosenFile]) -> None:
        names = {file.media["file"] for file in files if file.media}
        advertisers = {file.advertiser for file in files if file.advertiser}
        self.by_file: dict[str, list[Creative]] = defaultdict(list)
        for creative in Creative.objects.filter(file__in=names).select_related("advertiser"):
            self.by_file[str(creative.file)].append(creative)
        titles = Creative.objects.filter(advertiser__in=advertisers)
        self.titles = {(pk, fold(title)) for pk, title in titles.values_list("advertiser", "title")}

    def judge(self, file: ChosenFile) -> Prospect:
        if file.media is None:
            return Prospect(obstacle=file.refusal)
        same = self.by_file[file.media["file"]]
        if own := [each for each in same if file.advertiser in {None, each.advertiser}]:
            return Prospect(obstacle=_repeat_of(own[0]), is_repeat=True)
        if file.advertiser is None:
            return Prospect(obstacle=_("It has no advertiser."))
        doubts = []
        if same:
            others = name_some([each.advertiser for each in same])
            doubts.append(_("The same file is also a creative of %(names)s.") % {"names": others})
        if (title := (file.advertiser.pk, fold(file.title))) in self.titles:
            doubts.append(_("The advertiser has another creative of this title."))
        creative = Creative(advertiser=file.advertiser, title=file.title, **file.media)
        same.append(creative)
        self.titles.add(title)
        return Prospect(creative, doubts=doubts)


def _repeat_of(creative: Creative) -> str:
    words = {"title": creative.title, "name": creative.advertiser.name}
    if creative.pk is None:
        return _("The same file was chosen twice. It is added once, as “%(title)s”.") % words
    there = _("%(name)s has this file already, as “%(title)s” (%(status)s).")
    return there % {**words, "status": creative.get_status_display()}
