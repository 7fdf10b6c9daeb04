"""The rows of the comparison, their targets, and how they are printed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import median

import trials
from arena import Arena
from trials import Result

from delivery.protocol import MAX_ITEMS

Trial = Callable[[Arena], Result]

# How much more memory ten times the work may take, and still count as flat.
FLAT = 1.2

HEADER = """\
| Work | Keiji | Beside | Its figure | Ratio | Reach | Aim | Verdict | Peak MiB |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |"""


@dataclass(frozen=True)
class Row:
    work: str
    ours: Trial
    beside: str
    theirs: Trial
    reach: float
    aim: float
    unit: str = "/s"
    flat_memory: bool = False

    def meets(self, ratio: float, target: float) -> bool:
        return ratio >= target if self.unit == "/s" else ratio <= target


_SINK = "Drain {usual:,} placements to a sink"
_TABLES = "Drain {usual:,} into the receiver's tables"

ROWS = {
    "sink": Row(_SINK, trials.keiji_to_sink, "pgqueuer", trials.pgqueuer_to_sink, 1.5, 2),
    "procrastinate": Row(
        _SINK, trials.keiji_to_sink, "procrastinate", trials.procrastinate_to_sink, 6, 15
    ),
    "history": Row(
        "Drain {large:,}, with {finished:,} finished items",
        trials.keiji_with_history,
        "Keiji at {usual:,}",
        trials.keiji_to_sink,
        0.8,
        1,
        flat_memory=True,
    ),
    "receiver": Row(
        f"{_TABLES}, built in",
        trials.keiji_to_tables,
        "A bare loop",
        trials.bare_loop_to_tables,
        0.35,
        0.7,
    ),
    "http": Row(
        f"{_TABLES}, over HTTP",
        trials.keiji_to_tables_over_http,
        "A bare loop",
        trials.bare_loop_to_tables,
        0.35,
        0.7,
    ),
    "latency": Row(
        "From commit to arrival, when idle",
        trials.keiji_when_idle,
        "pgqueuer",
        trials.pgqueuer_when_idle,
        3,
        2,
        " ms",
    ),
    "workers": Row(
        "Two workers, 500 ms a request", trials.two_workers, "One worker", trials.one_worker, 1.8, 2
    ),
    "reconcile": Row(
        "Reconcile {large_ads:,} ads",
        trials.reconcile_large,
        "Keiji at {usual_ads:,}",
        trials.reconcile_usual,
        12,
        10,
        " s",
        flat_memory=True,
    ),
}


def in_groups(rows: Sequence[Row]) -> list[list[Row]]:
    """Rows that share a trial are measured together, so that it runs once a round."""
    groups: list[list[Row]] = []
    for row in rows:
        if groups and {row.ours, row.theirs} & set(trials_of(groups[-1])):
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def trials_of(rows: Sequence[Row]) -> list[Trial]:
    return list(dict.fromkeys(trial for row in rows for trial in (row.ours, row.theirs)))


def lines(row: Row, ours: Sequence[Result], theirs: Sequence[Result]) -> list[list[str]]:
    ratio = median(each.value for each in ours) / median(each.value for each in theirs)
    by_round = [mine.value / other.value for mine, other in zip(ours, theirs, strict=True)]
    memory = [max(each.mebibytes for each in side) for side in (ours, theirs)]
    verdict = "aim met" if row.meets(ratio, row.aim) else "reached"
    if not row.meets(ratio, row.reach):
        verdict = "**missed**"
    elif row.flat_memory and memory[0] > memory[1] * FLAT:
        verdict = "**missed**: memory grew"
    sign = "≥" if row.unit == "/s" else "≤"
    cells = [
        row.work,
        _figure(ours, row.unit),
        row.beside,
        _figure(theirs, row.unit),
        f"{ratio:.2f}× ({min(by_round):.2f}–{max(by_round):.2f})",
        f"{sign} {row.reach:g}×",
        f"{sign} {row.aim:g}×",
        verdict,
        f"{memory[0]:.0f} and {memory[1]:.0f}",
    ]
    positions = [each.takedown_position for each in ours if each.takedown_position]
    return [cells, _takedown(max(positions))] if positions else [cells]


def _takedown(position: int) -> list[str]:
    verdict = "reached" if position <= MAX_ITEMS else "**missed**"
    work = "A takedown queued behind those {large:,}"
    return [work, f"arrives as item {position:,}", "", "", "", "first batch", "", verdict, ""]


def _figure(results: Sequence[Result], unit: str) -> str:
    values = [each.value for each in results]
    form = ",.0f" if unit == "/s" else ".1f"
    return f"{median(values):{form}}{unit} ({min(values):{form}}–{max(values):{form}})"
