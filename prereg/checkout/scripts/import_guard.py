"""Keeps the Python of a study's command from importing anything from the live checkout.

prereg does not import this file. It copies it, as sitecustomize.py, into a folder at the head of
PYTHONPATH, so each Python that the command starts runs it first. That may be an old Python, with
nothing but its standard library.
"""

from __future__ import annotations

import json
import os
import site
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType


class Guard:
    """An import finder that asks the others, and swaps a file of the checkout for the copy's."""

    def __init__(self, checkout: str, copy: str, allowed: list[str]) -> None:
        self.checkout = Path(checkout)
        self.copy = Path(copy)
        # Each of these may lie inside the checkout, and holds none of the author's code.
        folders = [*allowed, sys.prefix, sys.base_prefix, site.getusersitepackages()]
        resolved = [Path(folder).resolve() for folder in folders if folder]
        self.allowed = [folder for folder in resolved if self.checkout in folder.parents]
        self._asking_for: set[str] = set()

    def in_copy(self, path: str) -> str:
        """Return the copy's counterpart of a path in the checkout, and any other path as it is."""
        real = Path(os.path.realpath(path))
        lineage = {real, *real.parents}
        if self.checkout not in lineage or not lineage.isdisjoint(self.allowed):
            return path
        return str(self.copy / real.relative_to(self.checkout))

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """Return what the first other finder finds, or its frozen version."""
        if name in self._asking_for:  # Some other finders ask all the rest too.
            return None
        self._asking_for.add(name)
        try:
            for finder in sys.meta_path:
                if not hasattr(finder, "find_spec"):
                    continue
                spec = finder.find_spec(name, path, target)
                if spec:
                    return self._frozen_version(spec)
            return None
        finally:
            self._asking_for.remove(name)

    def _frozen_version(self, spec: ModuleSpec) -> ModuleSpec | None:
        if not spec.has_location or not spec.origin:
            return spec
        frozen = self.in_copy(spec.origin)
        if frozen == spec.origin:
            return spec
        if not Path(frozen).is_file():
            message = f"{spec.name} is not frozen; add it to `protocol`"
            raise ModuleNotFoundError(message, name=spec.name)
        return spec_from_file_location(spec.name, frozen)


def _start() -> None:
    own_folder = Path(__file__).parent
    guard = Guard(**json.loads((own_folder / "guard.json").read_bytes()))
    sys.path[:] = [guard.in_copy(entry) for entry in sys.path if Path(entry) != own_folder]
    sys.meta_path.insert(0, guard)

    # Python runs the user's own start-up file next, unless it seems to have done so already.
    sys.modules["usercustomize"] = ModuleType("usercustomize")

    # This file hides the installation's own, without which Homebrew's Python finds no packages.
    installation = [entry for entry in sys.path if entry != site.getusersitepackages()]
    hidden = PathFinder.find_spec("sitecustomize", installation)
    if hidden and hidden.loader:
        hidden.loader.exec_module(module_from_spec(hidden))


if __name__ == "sitecustomize":
    _start()
