"""The folder that `scripts/release` made for one release."""

import gzip
import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]


@dataclass(frozen=True)
class Release:
    folder: Path

    def read(self, name):
        return (self.folder / name).read_text(encoding="utf-8")

    @cached_property
    def offer(self):
        return json.loads(self.read("offer.json"))

    @property
    def sheets(self):
        return sorted((self.folder / "sheets").iterdir())

    @cached_property
    def rows(self):
        """Each table as it was when the backup was made."""
        return json.loads(gzip.decompress((self.folder / "rows.json.gz").read_bytes()))


RELEASES = [Release(path.parent) for path in sorted(HERE.glob("*/offer.json"))]
