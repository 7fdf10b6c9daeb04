"""Lets a program written against a release import by the names of its day.

No file stays behind at an old path, so mypy refuses those paths in Keiji's own code.
"""

import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

from portal.project.released.table import MODULES, NAMES


def serve_released_names() -> None:
    if not any(isinstance(finder, _Finder) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Finder())


class _Finder(MetaPathFinder):
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name in MODULES:
            return ModuleSpec(name, _GoneLoader(), is_package=MODULES[name] is None)
        if name in NAMES and (spec := PathFinder.find_spec(name, path)) and spec.origin:
            spec.loader = _RemainingLoader(name, spec.origin)
            return spec
        return None


class _GoneLoader(Loader):
    """Gives the new module itself, unless some of the old one's names are not in it."""

    def exec_module(self, module: ModuleType) -> None:
        name = module.__name__
        if name in NAMES:
            module.__class__ = _Forwarding
        elif new := MODULES[name]:
            sys.modules[name] = import_module(new)


class _RemainingLoader(SourceFileLoader):
    """For a module that is still there, and has lost some of its names."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(_departed, self.name)
        super().exec_module(module)


class _Forwarding(ModuleType):
    """Reads and sets each name where it is now."""

    __originals: dict[tuple[str, str], Any] = {}

    def __getattr__(self, name: str) -> Any:
        if name == "__all__":
            return [each for each in dir(self) if not each.startswith("_")]
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(*self._place_of(name))

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__"):
            super().__setattr__(name, value)
        else:
            self.__originals.setdefault((self.__name__, name), getattr(self, name, None))
            setattr(*self._place_of(name), value)

    def __delattr__(self, name: str) -> None:
        """Test tools undo a patch in this way, since the name is not in this module's dict."""
        setattr(*self._place_of(name), self.__originals.pop((self.__name__, name)))

    def __dir__(self) -> list[str]:
        return sorted({*vars(self._successor()), *NAMES[self.__name__]})

    def _place_of(self, name: str) -> tuple[ModuleType, str]:
        path = NAMES[self.__name__].get(name)
        return _split(path) if path else (self._successor(), name)

    def _successor(self) -> ModuleType:
        return import_module(str(MODULES[self.__name__]))


def _departed(module: str, name: str) -> Any:
    if name == "__all__":
        return [each for each in (*vars(sys.modules[module]), *NAMES[module]) if each[0] != "_"]
    if name not in NAMES[module]:
        raise AttributeError(f"module {module!r} has no attribute {name!r}")
    return getattr(*_split(NAMES[module][name]))


def _split(path: str) -> tuple[ModuleType, str]:
    module, _dot, name = path.rpartition(".")
    return import_module(module), name
