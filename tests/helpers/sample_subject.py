"""A reconciler whose other side is a dictionary that a test can change."""

from delivery.reconciliation.base import (
    Comparison,
    FindingKind,
    NotRepairedError,
    Observation,
    Reconciler,
    Tally,
)


class Shelf:
    def __init__(self):
        self.differences = {}
        self.unjudged = {}
        self.while_reading = lambda: None

    def differ(self, key="a", *, kind="short", by=1, advertiser=None):
        self.differences[key] = Observation(kind, key, {"by": by}, advertiser and advertiser.pk)


def _kind(name, **options):
    return FindingKind(
        name=name,
        title=f"Stock is {name}",
        next_step="Count it again.",
        describe=lambda values: f"Off by {values['by']}.",
        **options,
    )


class StockReconciler(Reconciler):
    subject = "stock"
    title = "Stock"
    kinds = (_kind("short", repairable=True), _kind("over"), _kind("lost", closed_by_runs=False))
    shelf = None

    def compare(self, progress):
        self.shelf.while_reading()
        return Comparison(
            ours=Tally(3, 30),
            theirs=Tally(2, 20),
            observations=list(self.shelf.differences.values()),
            **self.shelf.unjudged,
        )

    def headline(self, run):
        return f"{run.open_count} to fix."

    def repair(self, finding):
        if finding.key == "stuck":
            raise NotRepairedError("The shelf is locked.")
        del self.shelf.differences[finding.key]
