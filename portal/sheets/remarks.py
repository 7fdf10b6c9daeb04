"""What an import has to say about a file, and where in the file it applies."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _

from portal.db_errors import Kind


@dataclass(frozen=True, kw_only=True, slots=True)
class Place:
    row: int | None = None  # As a spreadsheet numbers it, whatever line breaks its cells hold.
    column: str = ""
    worksheet: str = ""  # Named only when the file has several.

    def __str__(self) -> str:
        parts = (
            self.worksheet and _("worksheet “%(name)s”") % {"name": self.worksheet},
            self.row and _("row %(number)d") % {"number": self.row},
            self.column and _("column “%(name)s”") % {"name": self.column},
        )
        return ", ".join(part for part in parts if part)


@dataclass(frozen=True)
class Remark:
    cause: str
    place: Place = field(default_factory=Place)
    kind: Kind | None = None  # Set when the database refused.

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}" if str(self.place) else self.cause


@dataclass
class Remarks:
    """Any error stops the whole import; warnings do not."""

    errors: list[Remark] = field(default_factory=list)
    warnings: list[Remark] = field(default_factory=list)

    def error(self, cause: str, place: Place) -> None:
        self.errors.append(Remark(cause, place))

    def warn(self, cause: str, place: Place) -> None:
        self.warnings.append(Remark(cause, place))


class UnreadableSheetError(ValueError):
    """Nothing more can be learnt from the file."""

    def __init__(self, cause: str, place: Place | None = None) -> None:
        self.remark = Remark(cause, place or Place())
        super().__init__(str(self.remark))
