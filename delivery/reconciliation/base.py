"""What a reconciler tells a run. Reconcilers are listed in settings.RECONCILERS."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar
from uuid import UUID

from django.conf import settings
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from delivery.models import Finding, Run
from portal.models import User

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

Values = Mapping[str, Any]
# Called with the number of rows read since the last call.
Progress = Callable[[int], object]
Repair = Callable[[Finding], str | None]


class UnreadableError(Exception):
    """A side could not be read whole. The message says why, and becomes the run's error."""


class NotRepairedError(Exception):
    """The repair was not safe or not possible. The message says why."""


@dataclass(frozen=True, kw_only=True)
class FindingKind:
    name: str
    title: "StrOrPromise"
    next_step: "StrOrPromise"
    # Called when a finding is shown, so that each reader gets their own language.
    describe: Callable[[Values], str]
    repairable: bool = False
    # False for what only `open_finding` reports: no run can see it gone, so a person accepts it.
    closed_by_runs: bool = True
    # False where it asks a question, which accepting would bury unanswered.
    acceptable: bool = True
    # What its next step takes, where that is not its reconciler's `permission`.
    permission: str | None = None

    def next_step_for(self, finding: Finding) -> str:
        if finding.state != Finding.State.OPEN:
            return _("Nothing. This is no longer open.")
        if finding.is_mended:
            return _("Nothing. It is mended, and the next reconciliation closes it.")
        if finding.awaits_check:
            return _(
                "Nothing for now. The next reconciliation closes this finding if the repair worked."
            )
        return str(self.next_step)


@dataclass(frozen=True, slots=True)
class Observation:
    """A difference seen now. `kind` and `key` are its identity from run to run.

    A change in `values` reopens an accepted finding, so they hold nothing that moves by itself,
    such as an age. `link` is the admin path of the record to mend.
    """

    kind: str
    key: str
    values: Values = field(default_factory=dict)
    advertiser_id: UUID | None = None
    link: str = ""


@dataclass(frozen=True)
class Left:
    """What a repair did not mend, with the step that will."""

    text: str
    # It may yet come right by itself.
    pending: bool = False


@dataclass(frozen=True)
class Tally:
    count: int
    total: int


@dataclass(frozen=True, kw_only=True)
class Comparison:
    ours: Tally
    # None if the other side gives no totals.
    theirs: Tally | None
    # The other side left something out of reach, so the run is never called clean.
    is_partial: bool = False
    observations: Sequence[Observation] = ()
    figures: Values = field(default_factory=dict)
    # A finding that was not observed is closed, unless one of these says it was not judged.
    unjudged_kinds: Collection[str] = ()
    unjudged_keys: Collection[str] = ()
    unjudged: Callable[[Finding], bool] | None = None
    # Stores what else follows from the comparison, in the commit that stores its findings.
    record: Callable[[], None] = lambda: None

    def judged(self, finding: Finding) -> bool:
        if finding.kind in self.unjudged_kinds or finding.key in self.unjudged_keys:
            return False
        return not (self.unjudged and self.unjudged(finding))


class Reconciler(ABC):
    subject: ClassVar[str]
    title: ClassVar["StrOrPromise"]
    # What is counted and what is added up, such as "ads" and "seconds".
    count_unit: ClassVar["StrOrPromise"] = ""
    unit: ClassVar["StrOrPromise"] = ""
    # Who the other side is.
    theirs_label: ClassVar["StrOrPromise"] = ""
    kinds: ClassVar[Sequence[FindingKind]]
    # Only those who have this can own its findings.
    permission: ClassVar[str] = ""
    # Its findings open as things happen, so each hour's are alerted apart, and by their cause.
    alerts_by_cause: ClassVar[bool] = False

    @abstractmethod
    def compare(self, progress: Progress) -> Comparison:
        """Read both sides and change nothing, or raise UnreadableError. No transaction is open."""

    @abstractmethod
    def headline(self, run: Run) -> str:
        """The verdict of a run that did not fail, in a sentence."""

    def is_in_use(self) -> bool:
        """False where this installation has nothing of the kind, so no run is offered."""
        return not settings.RECEIVE_ONLY

    def has_sides(self, run: Run) -> bool:
        """False if the other side was not asked, so that a report never shows it as zero."""
        return True

    def repair(self, finding: Finding) -> str | None:
        """Do what is safe, or raise NotRepairedError. May return a sentence on what was done.

        No transaction is open. The finding may be stale or repaired already, and a repeat must
        do no harm. Only a later run closes it.
        """
        raise NotRepairedError(_("This needs a person."))

    def repairer(self, findings: Sequence[Finding]) -> Repair:
        """What mends each of a batch. Override it where one reading can serve them all."""
        return self.repair

    def repairer_for(self, findings: Sequence[Finding], *, by: User | None) -> Repair:
        """Override it where a person may decide what a command may not."""
        return self.repairer(findings)

    def check_repairs(
        self, findings: Sequence[Finding], *, by: User | None
    ) -> Mapping[int, Left | None]:
        """By id, what is left of each repaired finding now, or None if it is seen to be gone.

        One that is left out counts as repaired, for the next run to check.
        """
        return {}

    def permission_for(self, kind: str) -> str:
        own = self.kind(kind).permission
        return self.permission if own is None else own

    def kind(self, name: str) -> FindingKind:
        """A kind that has since been retired still shows, under its stored name."""
        for kind in self.kinds:
            if kind.name == name:
                return kind
        return FindingKind(name=name, title=name, next_step="", describe=str)


def load_reconcilers() -> dict[str, Reconciler]:
    """New reconcilers, by subject. Making one opens nothing."""
    reconcilers = [import_string(path)() for path in settings.RECONCILERS]
    return {reconciler.subject: reconciler for reconciler in reconcilers}


def kind_of(finding: Finding) -> FindingKind:
    return load_reconcilers()[finding.subject].kind(finding.kind)


def describe(finding: Finding) -> str:
    return kind_of(finding).describe(finding.values)
