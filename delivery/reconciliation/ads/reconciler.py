"""The reconciler of ads, as runs and reports know it."""

import logging
from collections.abc import Mapping, Sequence

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from delivery.models import Finding, Run
from delivery.reconciliation.ads.compare import AdComparison, reading_receiver
from delivery.reconciliation.ads.kinds import KINDS
from delivery.reconciliation.ads.repairs import Resender
from delivery.reconciliation.ads.theirs import InconsistentLedgerError
from delivery.reconciliation.ads.without_ledger import (
    BlindResender,
    compare_without_ledger,
    headline_without_ledger,
)
from delivery.reconciliation.base import Comparison, Left, Progress, Reconciler, Repair
from portal.models import User
from portal.project.signage import is_kimiterrace

logger = logging.getLogger(__name__)

READS = 3


class AdReconciler(Reconciler):
    subject = "ads"
    title = gettext_lazy("Ads")
    count_unit = gettext_lazy("ads")
    unit = gettext_lazy("seconds")
    theirs_label = gettext_lazy("The partner")
    kinds = KINDS
    permission = "delivery.repair_finding"

    def compare(self, progress: Progress) -> Comparison:
        if is_kimiterrace():
            return compare_without_ledger(progress)
        unresolved = Finding.objects.unresolved().filter(subject=self.subject)
        keys = set(unresolved.values_list("key", flat=True))
        with reading_receiver() as transport:
            for _read in range(READS - 1):
                try:
                    return AdComparison(transport, unresolved_keys=keys).take(progress)
                except InconsistentLedgerError as error:
                    logger.warning("Reading the ledger again: %s", error)
            return AdComparison(transport, unresolved_keys=keys).take(progress)

    def has_sides(self, run: Run) -> bool:
        return run.theirs_count is not None

    def headline(self, run: Run) -> str:
        if not self.has_sides(run):
            return headline_without_ledger(run)
        if run.figures["in_flight"]:
            message = _(
                "%(placements)s placements: %(confirmed)s confirmed (%(ours)s ads), "
                "%(in_flight)s on the way, %(to_fix)s to fix; the partner holds %(theirs)s ads"
            )
        else:
            message = _(
                "%(placements)s placements: %(confirmed)s confirmed (%(ours)s ads), "
                "%(to_fix)s to fix; the partner holds %(theirs)s ads"
            )
        counts = {"ours": run.ours_count, "theirs": run.theirs_count, "to_fix": run.open_count}
        return message % {name: f"{count:,}" for name, count in (run.figures | counts).items()}

    def repairer(self, findings: Sequence[Finding]) -> Repair:
        return self.repairer_for(findings, by=None)

    def repairer_for(self, findings: Sequence[Finding], *, by: User | None) -> Repair:
        return _resender(findings, by=by).send_again

    def check_repairs(
        self, findings: Sequence[Finding], *, by: User | None
    ) -> Mapping[int, Left | None]:
        return _resender(findings, by=by).what_is_left()


def _resender(findings: Sequence[Finding], *, by: User | None) -> Resender:
    return (BlindResender if is_kimiterrace() else Resender)(findings, by=by)
