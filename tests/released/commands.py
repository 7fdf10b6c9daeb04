"""Runs every command that takes --json on a release's data, and lists the names that they print."""

import json
from datetime import datetime
from zoneinfo import ZoneInfo

from tests.released.installation import METRICS_KEY

_READ_METRICS = f"""
from django.test import Client
headers = {{"Host": "localhost", "Authorization": "Bearer {METRICS_KEY}"}}
print(Client(headers=headers).get("/metrics").text)
"""


def run_every_command(keiji, sheets):
    """The report on each sheet, and the names in all that was printed. It changes the data."""
    month = f"{datetime.now(ZoneInfo('Asia/Tokyo')):%Y-%m}"
    lines = [
        *(["import_sheet", sheet.name.partition(".")[0], sheet] for sheet in sheets),
        ["reconcile_ads"],
        ["reconcile_payments"],
        ["reconcile_plays"],
        ["status"],
        ["process_outbox"],
        ["replay_outbox"],
        ["daily"],
        ["seed_billing"],
        ["seed_demo", "--placements", "1"],
        ["issue_invoices", "--month", month],
        ["backup", "again.zip"],
        ["restore", "again.zip", "--files-only"],
        ["stop_database"],
    ]
    *printed, metrics = keiji.run_all(
        [*([*line, "--json"] for line in lines), ["shell", "-v", "0", "-c", _READ_METRICS]]
    )
    imported = {sheet.name: json.loads(text) for sheet, text in zip(sheets, printed, strict=False)}
    reports = {line[0]: json.loads(text) for line, text in zip(lines, printed, strict=True)}
    failures = {name: report["errors"] for name, report in reports.items() if report.get("errors")}
    assert not failures, failures
    return imported, {
        "json_keys": {name: sorted(set(_keys(report))) for name, report in reports.items()},
        "status_checks": [check["name"] for check in reports["status"]["checks"]],
        "daily_steps": [step["name"] for step in reports["daily"]["steps"]],
        "metrics": [line.split()[2] for line in metrics.splitlines() if line.startswith("# TYPE")],
    }


def _keys(value, path=""):
    """Such as `ours.count` and `findings[].kind`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}.{key}".lstrip(".")
            yield from _keys(inner, f"{path}.{key}")
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(inner, f"{path}[]")
