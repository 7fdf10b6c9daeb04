"""Puts the templates and the compiled translations in the wheel. Babel needs no gettext."""

from pathlib import Path
from typing import Any

from babel.messages.mofile import write_mo
from babel.messages.pofile import read_po
from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class AssetsHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        for source in Path(self.root, "portal", "locale").rglob("*.po"):
            compile_catalog(source)
        # An editable install reads both from the checkout.
        if version != "editable":
            build_data["artifacts"].append("*.mo")
            build_data["force_include"]["templates"] = "portal/project/templates"


def compile_catalog(source: Path) -> None:
    with source.open("rb") as po, source.with_suffix(".mo").open("wb") as mo:
        write_mo(mo, read_po(po))
