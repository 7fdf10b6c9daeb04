"""What is left of the settings' lists with RECEIVE_ONLY, on a host that sells and bills nothing."""

DAILY_STEPS = ("deliver", "reconcile_received", "digests", "prune")
HOME_PARTS = [
    "delivery.operations.status_checks.home_tasks",
    "delivery.operations.receiving.first_steps",
]

_OF_A_BACK_OFFICE = {"ads_still_shown", "waiting_bookings"}
# A back office goes by its own list of schools, which such a host does not have.
_BY_THE_RECEIVERS_SCHOOLS = {"silent_screens", "old_browsers"}


def checks_among(paths: list[str]) -> list[str]:
    """A check that is not named here stays: one too many is better than one too few."""
    names = {path: path.rpartition(".")[2] for path in paths if not path.startswith("billing.")}
    return [
        f"delivery.operations.receiving.{name}" if name in _BY_THE_RECEIVERS_SCHOOLS else path
        for path, name in names.items()
        if name not in _OF_A_BACK_OFFICE
    ]
