"""Gives a study's command stand-ins for the user's installed environments.

A stand-in has its own site-packages, with a link to each installed package. The few files that
point at the checkout, as an editable install's do, point at the copy instead. Python reads those
even when it is started with -I.

For a command that installs packages, every folder is the stand-in's own and only files are links.
The installer then replaces links, and leaves the user's files alone. That takes seconds in a large
environment, so other commands do without it.
"""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from prereg.git.disk import is_link

_SITE_FOLDERS = ("site-packages", "dist-packages")
_PROGRAM_FOLDERS = ("bin", "Scripts")
_INSTALLED_PARTS = (*_PROGRAM_FOLDERS, "lib", "lib64", "Lib", "pyvenv.cfg")
_WAY_TO_PACKAGES = re.compile(r"bin|Scripts|[Ll]ib(64)?|(python|pypy)[\d.]+t?|(site|dist)-packages")
_CONDA_STORES = ("pkgs", "envs")  # a base environment's cache, and the other environments
_STARTUP_FILES = ("sitecustomize", "usercustomize")
_QUOTED = re.compile(r"""(['"])([^'"\n]+)\1""")
_ASSIGNED = re.compile(r"(?<==)/[^\s'\";:]+")  # as in `export VIRTUAL_ENV=/home/me/venv`
_LONG_PATH_MARK = "\\\\?\\"  # Windows puts this before the target of a link.
_MAX_LAUNCHER_BYTES = 2**16
# Python would write its caches through the links. No variable can stop one that has -I.
_NO_CACHES = "import sys; sys.dont_write_bytecode = True\n"


def is_python_environment(folder: Path) -> bool:
    """Return True for a virtual environment or a conda environment."""
    return _is_venv(folder) or os.path.isdir(folder / "conda-meta")  # noqa: PTH112


def _is_venv(folder: Path) -> bool:
    # Unlike pathlib, this answers False for a folder on PATH that the user may not enter.
    return os.path.isfile(folder / "pyvenv.cfg")  # noqa: PTH113


def link(place: Path, target: Path) -> None:
    """Make a path lead to a file or a folder, or else hold the same."""
    place.parent.mkdir(parents=True, exist_ok=True)
    _link_or_copy(place, target, target)


class StandIns:
    """The scratch folder of one run, and what stands in there for each of the user's folders."""

    def __init__(self, checkout: Path, copy: Path, *, may_install: bool) -> None:
        self.checkout = checkout
        self.may_install = may_install
        self.copy = copy
        self.scratch = copy.parent
        self.installed: dict[Path, Path] = {}  # each installed environment, with its stand-in

    def redirected(self, path: str) -> str:
        """Return the path that the command gets in place of this one.

        /home/me/repo/src          becomes  <copy>/src
        /home/me/venv/bin/python   becomes  <stand-in>/bin/python
        /usr/bin, or any relative path, stays
        """
        written = Path(path)
        if not written.is_absolute():
            return path
        # An environment's python is itself a link, which leads out of the environment.
        for real in (_real(written.parent) / written.name, _real(written)):
            if real.is_relative_to(self.scratch):
                return path
            for folder in (real, *real.parents):
                inside = real.relative_to(folder)
                if folder in self.installed and not self._is_own_work(folder, inside):
                    return str(self.installed[folder] / inside)
                if folder == self.checkout:
                    return str(self.copy / inside)
        return path

    def _is_own_work(self, environment: Path, inside: Path) -> bool:
        """Return True for the author's files in a checkout that `python -m venv .` was run in."""
        is_installed = bool(inside.parts) and inside.parts[0] in _INSTALLED_PARTS
        return environment == self.checkout and not is_installed

    def add(self, path: str) -> None:
        """Make a stand-in, at its usual path, for an environment that the study lists."""
        source = _real(self.checkout / path)
        place = self.copy / path
        self.installed[source] = place
        if is_python_environment(source):
            self._mirror_environment(source, place)
        else:
            self._link_packages(source, place)

    def add_around(self, path: str) -> None:
        """Make a stand-in for the Python environment of a program, or of a folder on PATH."""
        written = Path(path)
        if not written.is_absolute():
            return
        for folder in (written, written.parent, written.parent.parent):
            source = _real(folder)
            if source in self.installed:
                return
            if is_python_environment(source) and self._needs_stand_in(source):
                place = self.scratch / "installed" / str(len(self.installed)) / source.name
                self.installed[source] = place
                self._mirror_unless_current(source, place)
                return

    def _mirror_unless_current(self, source: Path, place: Path) -> None:
        """Make a stand-in, unless an earlier run left one and nothing was installed in either."""
        note = place.parent / "mirrored"
        if note.is_file() and not self.may_install and note.read_text() == _state(source, place):
            return
        shutil.rmtree(place.parent, ignore_errors=True)
        self._mirror_environment(source, place)
        if not self.may_install:
            note.write_text(_state(source, place))

    def _needs_stand_in(self, environment: Path) -> bool:
        """Return False for a conda environment that has nothing to do with the checkout.

        One can hold a hundred thousand files, and pip is told to leave it alone.
        """
        if _is_venv(environment) or environment.is_relative_to(self.checkout):
            return True
        for pattern in ("lib/python*/site-packages/*", "Lib/site-packages/*"):
            for file in environment.glob(pattern):
                if _is_import_hook(file) and str(self.copy) in self._redirected_hook(file):
                    return True
        return False

    def _link_packages(self, source: Path, place: Path) -> None:
        """Link each package of a library, such as renv's or node_modules."""
        place.mkdir(parents=True, exist_ok=True)
        for package in source.iterdir():
            if package.name.startswith("@") and package.is_dir():  # npm's scopes hold packages
                self._link_packages(package, place / package.name)
            elif not os.path.lexists(place / package.name):
                link(place / package.name, self._target_of(package))

    def _target_of(self, entry: Path) -> Path:
        """Return what the stand-in of an installed file or link leads to."""
        if not is_link(entry.lstat()):
            return entry
        written = str(entry.readlink()).removeprefix(_LONG_PATH_MARK)
        target = os.path.normpath(entry.parent / written)
        return Path(self.redirected(target))

    def _mirror_environment(self, source: Path, place: Path) -> None:
        self._mirror(source, place, environment=source)
        if not _is_venv(source):
            # Without this, conda's Python follows its link and reads the original site-packages.
            home = source if os.name == "nt" else source / "bin"
            settings = f"home = {home}\ninclude-system-site-packages = false\n"
            (place / "pyvenv.cfg").write_text(settings, encoding="utf-8")

    def _mirror(self, source: Path, place: Path, environment: Path) -> None:
        place.mkdir(parents=True, exist_ok=True)
        already_there = {entry.name for entry in place.iterdir()}
        is_site = source.name in _SITE_FOLDERS
        holds_programs = source.name in _PROGRAM_FOLDERS and source.parent == environment
        with os.scandir(source) as listing:
            entries = list(listing)
        if is_site:
            (place / "0-stand-in.pth").write_text(_NO_CACHES, encoding="utf-8")

        for entry in entries:
            is_startup_file = is_site and entry.name.removesuffix(".py") in _STARTUP_FILES
            if entry.name in already_there or is_startup_file:
                continue
            original = source / entry.name
            if original == self.checkout:  # Some people keep their project inside the environment.
                continue
            if source == self.checkout and entry.name not in _INSTALLED_PARTS:
                continue
            mirrored = place / entry.name
            if is_site and _is_import_hook(original):
                mirrored.write_bytes(os.fsencode(self._redirected_hook(original)))
            elif entry.is_symlink():
                _link_or_copy(mirrored, self._target_of(original), original)
            elif entry.is_dir() and self._needs_own_folder(original, environment):
                self._mirror(original, mirrored, environment)
            elif entry.is_dir():
                _link_or_copy(mirrored, original, original)
            elif holds_programs and entry.stat().st_size <= _MAX_LAUNCHER_BYTES:
                self._copy_launcher(original, mirrored)
            elif source == environment or source.name.endswith(".dist-info"):
                shutil.copy(original, mirrored)  # Installers write into these in place.
            elif holds_programs:
                _link_or_copy(mirrored, original, original)
            else:
                _link_file(original, mirrored)

    def _needs_own_folder(self, folder: Path, environment: Path) -> bool:
        if self.may_install:
            return folder.parent != environment or folder.name not in _CONDA_STORES
        is_package = folder.parent.name in _SITE_FOLDERS
        return not is_package and _WAY_TO_PACKAGES.fullmatch(folder.name) is not None

    def _copy_launcher(self, original: Path, mirrored: Path) -> None:
        """Copy a small program, such as `pip` or `activate`, so that it uses the stand-in."""
        shutil.copy(original, mirrored)
        content = original.read_bytes()
        if b"\0" in content:
            return
        first_line, newline, rest = os.fsdecode(content).partition("\n")
        if first_line.startswith("#!"):
            interpreter, space, options = first_line.removeprefix("#!").partition(" ")
            first_line = f"#!{self.redirected(interpreter)}{space}{options}"
        rest = self._redirected_code(rest)
        rest = _ASSIGNED.sub(lambda assigned: self.redirected(assigned[0]), rest)
        mirrored.unlink()  # It may be read-only.
        mirrored.write_bytes(os.fsencode(first_line + newline + rest))
        shutil.copymode(original, mirrored)

    def _redirected_hook(self, file: Path) -> str:
        """Return the text of an import hook, with each of its paths redirected."""
        text = os.fsdecode(file.read_bytes()).removeprefix("\ufeff")
        if file.suffix == ".py":
            return self._redirected_code(text)
        lines = []
        for line in text.splitlines():
            if line.startswith(("import ", "import\t")):
                lines.append(self._redirected_code(line))
            elif line.strip() and not line.startswith("#"):
                lines.append(self.redirected(os.path.normpath(file.parent / line.rstrip())))
        return "\n".join(lines) + "\n"

    def _redirected_code(self, code: str) -> str:
        """Return source code with each quoted path redirected."""

        def replacement(quoted: re.Match[str]) -> str:
            quote, text = quoted.groups()
            path = self.redirected(text)
            return quoted[0] if path == text else quote + Path(path).as_posix() + quote

        return _QUOTED.sub(replacement, code)


def _state(*environments: Path) -> str:
    """Return a text that changes when a package or a program is added, replaced or removed."""
    times = []
    for root in environments:
        for pattern in (*_PROGRAM_FOLDERS, "lib/python*/site-packages", "Lib/site-packages"):
            times += [(str(folder), folder.stat().st_mtime_ns) for folder in root.glob(pattern)]
    return ascii(times)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def _is_import_hook(file: Path) -> bool:
    """Return True for a file in site-packages by which an editable install finds its source."""
    is_finder = file.suffix == ".py" and (file.name.startswith("_") or "editable" in file.name)
    return (is_finder or file.suffix in (".pth", ".egg-link")) and file.is_file()


def _link_or_copy(place: Path, target: Path, original: Path) -> None:
    try:
        place.symlink_to(target, target_is_directory=os.name == "nt" and original.is_dir())
    except FileExistsError:
        raise
    except OSError:  # Windows lets only some accounts make links, and some disks have none.
        if target.is_dir():
            shutil.copytree(target, place, copy_function=_link_file)
        elif target.exists():
            shutil.copy(target, place)
        elif original.is_file():  # Its target is a part of the stand-in that comes later.
            shutil.copy(original, place)


def _link_file(original: str | Path, place: str | Path) -> None:
    """Give a file a second name. A hard link is the cheapest, but cannot lead to another disk."""
    try:
        os.link(original, place)
    except OSError:
        _link_or_copy(Path(place), Path(original), Path(original))
