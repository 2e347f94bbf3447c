"""Finds the files that frozen code seems to need, and that the copy in which it runs will lack.

This reads names, and runs nothing. So it can miss a path that the code puts together.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.git.spelling import file_at
from prereg.model.problems import Problem
from prereg.model.study_file import StudyFile, in_ledger

_CODE = (".py", ".r", ".rmd", ".qmd", ".jl", ".js", ".mjs", ".ts", ".sh", ".do", ".m")
_LARGEST_CODE = 2**20
_QUOTED_FILE = re.compile(r"""["'](?:\./)?([^"'\n]*\w\.\w+)["']""")
_IMPORT = re.compile(r"\s*(?:from\s+\.*([\w.]*)\s+)?import\s+([\w., ]+)")
_HINT = "the code runs in a copy without it; if it is needed, add it to `protocol`"


def unregistered_files(repo: Repository, study: StudyFile, protocol: list[str]) -> list[Problem]:
    """Return a warning for each file of the checkout that the code names, and no key lists."""
    if not study.records_runs and not study.runs_code:
        return []
    by_name: dict[str, list[str]] = {}
    for path in worktree.visible_files(repo):
        if not study.roles(path) and not in_ledger(path):
            by_name.setdefault(posixpath.basename(path), []).append(path)

    problems: dict[str, Problem] = {}
    for source, line, name in _names(repo.root, study, protocol):
        folders = (posixpath.dirname(source), study.folder)
        path = _meant(name, folders, by_name.get(posixpath.basename(name), ()), repo.root)
        if path and path not in problems:
            message = f"{path} is named here, but is not registered"
            problems[path] = Problem("file-unregistered", "warning", source, line, message, _HINT)
    return list(problems.values())


def _meant(name: str, folders: Collection[str], unlisted: Collection[str], root: Path) -> str:
    """Return the unlisted file that a name stands for, or "".

    A name that is in none of the folders may be the end of a path, as in DATA / "items.csv".
    """
    if not unlisted:
        return ""
    for folder in folders:
        path = posixpath.normpath(posixpath.join(folder, name))
        if file_at(root, path).is_file():
            return path if path in unlisted else ""
    if name.endswith(".py"):  # `import csv` does not mean another project's csv.py.
        return ""
    endings = [path for path in unlisted if path.endswith(f"/{name}")]
    return endings[0] if len(endings) == 1 else ""


def _names(root: Path, study: StudyFile, protocol: list[str]) -> Iterator[tuple[str, int, str]]:
    """Yield the file, the line and the name, for each name in the commands and in the code."""
    collecting = study.collection.command if study.collection else ()
    for word in (*collecting, *study.prepare, *study.command):
        position = max(study.text.find(word), 0)
        yield study.path, study.text.count("\n", 0, position) + 1, word

    for source in protocol:
        file = file_at(root, source)
        if not source.lower().endswith(_CODE) or not file.is_file():
            continue
        if file.stat().st_size > _LARGEST_CODE:
            continue
        text = file.read_text(encoding="utf-8-sig", errors="replace")
        for number, line in enumerate(text.split("\n"), start=1):
            if line.lstrip().startswith(("#", "//")):
                continue
            for name in _QUOTED_FILE.findall(line):
                yield source, number, name
            if source.endswith(".py"):
                for name in _imported_files(line):
                    yield source, number, name


def _imported_files(line: str) -> Iterator[str]:
    """Yield the files that a line of Python may load.

    from lib import scoring    lib.py, lib/__init__.py, lib/scoring.py, lib/scoring/__init__.py
    """
    statement = _IMPORT.match(line)
    if not statement:
        return
    package, names = statement.groups()
    modules = [package] if package else []
    for name in names.split(","):
        module = name.strip().partition(" ")[0]
        modules.append(f"{package}.{module}" if package else module)
    for module in modules:
        path = module.strip(".").replace(".", "/")
        yield f"{path}.py"
        yield f"{path}/__init__.py"
