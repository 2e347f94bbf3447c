"""Guesses, from names alone, what an auditor should point `audit` at."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from prereg.audits.history import commit_of, folder_in
from prereg.git import remotes
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model.audit import Candidates
from prereg.model.study_file import may_be_outcome, study_id_of

# Signs of each role in a name, the likeliest first.
_PROTOCOL_SIGNS = (
    r"pre.?reg",
    r"analysis.?plan|registration|aspredicted",
    r"protocol",
    r"hypothes|\.study\.",
    r"amendment",
)
_TAG_SIGNS = (r"pre.?reg", r"regist|osf|freez|frozen|protocol")
_OUTCOME_SIGNS = (r"results?|outcomes?", r"runs|outputs?|responses|measurements", r"data")

_DOCUMENT = re.compile(
    r"\.(md|rmd|qmd|txt|rst|org|tex|typ|pdf|docx?|odt|ya?ml|toml|json)$", re.IGNORECASE
)
_SAMPLE = re.compile(r"example|template|fixture", re.IGNORECASE)
_HIDDEN_OR_INSTALLED = re.compile(r"(^|/)(\.|node_modules$|renv$|venv$)")
# A path up to its outermost folder with a sign as a whole word, such as "eval/raw_data/".
_OUTCOME_FOLDER = re.compile(
    rf"(.*?/)??([^/]*[_-])?({'|'.join(_OUTCOME_SIGNS)})([_-][^/]*)?/", re.IGNORECASE
)
_OUTCOME_FILE = re.compile(
    r"(?P<folder>.*/)?[^/]*(?P<word>results?)[^/]*(?P<suffix>\.(?:csv|tsv|jsonl?|parquet))",
    re.IGNORECASE,
)
_MAX_GUESSES = 8


def candidates(source: str, rev: str) -> Candidates:
    """Return the likely protocols, tags and outcomes, and a command that audits the likeliest."""
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs = repo.refs()
        folder = folder_in(repo, source)
        paths = _paths_under(objects, commit_of(objects, refs, rev), folder)

    protocols = _likely_protocols(paths)
    tags = _likely_tags(refs)
    outcomes = _likely_outcomes([path for path in paths if path not in protocols])

    command = ["prereg", "audit"]
    if source != ".":
        command.append(source)
    command += ["--protocol", _as_pattern(protocols[0]) if protocols else "FILE"]
    command += ["--outcomes", outcomes[0] if outcomes else "FOLDER"]
    if tags:
        command += ["--tag", tags[0]]
    if rev != "HEAD":
        command += ["--rev", rev]
    return Candidates(
        protocols=protocols,
        tags=tags,
        outcomes=outcomes,
        studies=tuple(path for path in paths if study_id_of(path)),
        command=shlex.join(command),
    )


def _paths_under(objects: Objects, commit: str, folder: str) -> list[str]:
    """Return the visible files that a commit has in a folder, relative to that folder."""
    node = peel(objects, [commit])[commit].node
    if node is None:
        return []
    files = snapshots(objects, {commit: node.tree}, _is_visible).files[commit]
    paths = [posixpath.relpath(path, folder or ".") for path in files]
    return [path for path in paths if not path.startswith("../")]


def _is_visible(path: str, _is_folder: bool) -> bool:
    return not _HIDDEN_OR_INSTALLED.search(path)


def _likely_protocols(paths: Iterable[str]) -> tuple[str, ...]:
    """Return the documents that are named like a protocol, or else those in a folder that is."""
    documents = [path for path in paths if _DOCUMENT.search(path)]
    file_names = {path: posixpath.basename(path) for path in documents}
    whole_paths = {path: path for path in documents}
    return _ranked(file_names, _PROTOCOL_SIGNS) or _ranked(whole_paths, _PROTOCOL_SIGNS)


def _likely_tags(refs: Collection[str]) -> tuple[str, ...]:
    tags = [ref.removeprefix("refs/tags/") for ref in refs if ref.startswith("refs/tags/")]
    return _ranked({tag: tag for tag in tags}, _TAG_SIGNS)


def _likely_outcomes(paths: Iterable[str]) -> tuple[str, ...]:
    """Return patterns for the likely outcomes. Among equals, the one with more files is first."""
    file_counts: Counter[str] = Counter()
    for path in paths:
        pattern = _outcome_pattern(path)
        if pattern:
            file_counts[pattern] += 1
    last_parts = {}
    for pattern, _ in file_counts.most_common():
        last_parts[pattern] = posixpath.basename(pattern.rstrip("/"))
    return _ranked(last_parts, _OUTCOME_SIGNS)


def _outcome_pattern(path: str) -> str:
    """Return a pattern for a file that is named like an outcome, or "" for any other file.

    "eval/results/a/b.json" gives "eval/results/", and "a_results.csv" gives "*results*.csv".
    """
    if not may_be_outcome(path):
        return ""
    in_folder = _OUTCOME_FOLDER.match(path)
    if in_folder:
        return _as_pattern(in_folder[0])
    file = _OUTCOME_FILE.fullmatch(path)
    if file:
        folder = _as_pattern(file["folder"] or "")
        return f"{folder}*{file['word']}*{file['suffix']}"
    return ""


def _ranked(names: Mapping[str, str], signs: Sequence[str]) -> tuple[str, ...]:
    """Return the best of the guesses that have a sign. `names` maps each to the text to search.

    Samples come last. Otherwise the likelier sign wins, and then the plainer guess.
    """
    plainest_first = sorted(names, key=_complexity)
    matching: dict[str, None] = {}
    for sign in signs:
        for guess in plainest_first:
            if re.search(sign, names[guess], re.IGNORECASE):
                matching.setdefault(guess)
    samples_last = sorted(matching, key=lambda guess: bool(_SAMPLE.search(guess)))
    return tuple(samples_last[:_MAX_GUESSES])


def _complexity(guess: str) -> tuple[bool, int]:
    """Return a key that sorts wildcards last, and deeper paths after shallower ones."""
    has_wildcard = "*" in guess
    depth = guess.rstrip("/").count("/")
    return has_wildcard, depth


def _as_pattern(path: str) -> str:
    """Return a pattern that fits just this path, and that can stand on a command line."""
    escaped = re.sub(r"[*?\[]", r"[\g<0>]", path)
    if escaped.startswith(("!", "~", ":", "-")):
        return f"./{escaped}"
    return escaped
