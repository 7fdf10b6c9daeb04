"""Where each name that a release offered is now. `finder` serves the old ones from here."""

_WRAPPERS = "portal.project.released.wrappers"

# Modules that are gone, and where their names went. None is a package that held only modules.
MODULES: dict[str, str | None] = {}

# By released module, the names that were changed, or that did not go with the rest of it.
NAMES: dict[str, dict[str, str]] = {}
