"""Runs Keiji under faults, then checks that nothing was lost. See docs/internals/soak.md."""

import argparse
import shutil
import signal
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests.soak.against_keiji import AgainstKeiji
from tests.soak.against_platform import AgainstPlatform
from tests.soak.against_portal import AgainstPortal
from tests.soak.stage import Stage

SOAKS = {"keiji": AgainstKeiji, "platform": AgainstPlatform, "portal": AgainstPortal}
SIZES = {
    "seed": (1, "decides the edits and the order of the faults"),
    "changes": (None, "rows to change, at least"),
    "faults": (170, "faults to cause, at least"),
    "placements": (None, "placements to edit"),
    "rows": (40, "rows that each edit rewords, against Keiji"),
    "workers": (3, "outbox workers, or people at the portal"),
    "seconds": (300, "the longest that the faults may go on"),
    "settle": (60, "the longest that the workers get to catch up"),
}


def read_options():
    parser = argparse.ArgumentParser(prog="python -m tests.soak", description=__doc__)
    parser.add_argument("--against", choices=SOAKS, default="keiji", help="the other end (keiji)")
    for name, (default, meaning) in SIZES.items():
        shown = default or "depends on --against"
        parser.add_argument(f"--{name}", type=whole, default=default, help=f"{meaning} ({shown})")
    guards = [guard for soak in SOAKS.values() for guard in soak.guards]
    parser.add_argument("--without", choices=guards, help="take this guard out; the run must fail")
    parser.add_argument("--fsync", action="store_true", help="have PostgreSQL wait for the disk")
    parser.add_argument("--tables-from", metavar="URL", help="copy this newly migrated database")
    soak = SOAKS[parser.parse_args().against]
    parser.set_defaults(**soak.sizes)
    options = parser.parse_args()
    if options.without not in {None, *soak.guards}:
        parser.error(f"against {options.against}, --without takes {', '.join(soak.guards)}")
    return options


def whole(text):
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number from 1")
    return int(text)


def say(*lines):
    sys.stdout.write("\n".join(lines) + "\n")


def table(*rows):
    heading, *body = (f"| {' | '.join(map(str, row))} |" for row in rows)
    say(heading, "| --- " * len(rows[0]) + "|", *body, "")


def soak_in(folder, options):
    """Prints the tables, and returns what was wrong."""
    started = time.monotonic()
    with ExitStack() as stack:
        stage = Stage(stack, folder=folder, options=options)
        soak = SOAKS[options.against](stage)
        verdict = soak.run()
        changes, faults = soak.changes(), stage.faults.total()
        totals = {"Seed": options.seed, "Changes": changes, "Faults": faults, **soak.totals()}
        say(f"PostgreSQL's fsync was {stage.ask('SHOW fsync')}.", "")
    table(("Fault", "Times"), *sorted(stage.faults.items()))
    claims = ((claim, f"{seen:,}", len(wrong)) for claim, (seen, wrong) in verdict.items())
    table(("Claim", "Examined", "Wrong"), *claims)
    totals["Seconds"] = round(time.monotonic() - started)
    table(tuple(totals), [f"{each:,}" for each in totals.values()])
    problems = [f"{claim}: {each}" for claim, (_, wrong) in verdict.items() for each in wrong[:3]]
    problems += [f"{claim}: nothing to examine" for claim, (seen, _) in verdict.items() if not seen]
    if changes < options.changes or faults < options.faults:
        problems.append("The run ended short of the changes or faults that were asked for.")
    return problems


def main():
    options = read_options()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folder = Path(tempfile.mkdtemp(prefix="keiji-soak-")).resolve()
    folder.chmod(0o711)
    if problems := soak_in(folder, options):
        say(*problems, f"FAILED. The logs are in {folder}.")
        sys.exit(1)
    shutil.rmtree(folder)
    say("Passed.")


main()
