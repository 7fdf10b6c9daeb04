from django.template.loader import render_to_string
from django.utils import translation

from delivery.runbook.contents import chapters
from delivery.runbook.restoring import STEPS


def as_markdown() -> str:
    """The text of docs/runbook.md."""
    with translation.override("en"):
        text = render_to_string("runbook.md", {"chapters": chapters(), "restore_steps": STEPS})
    return text.rstrip() + "\n"
