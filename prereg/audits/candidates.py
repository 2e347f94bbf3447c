"""Guesses, from names alone, what an auditor should point `audit` at."""

from __future__ import annotations

import posixpath
import re
import shlex
from collections import Counter

from prereg.audits.audit import commit_of, folder_in
from prereg.git import remotes
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model.audit import Candidates
from prereg.model.study_file import may_be_outcome, study_id_of

# Each in order of likelihood.
_PROTOCOL = (
    r"pre.?reg",
    r"analysis.?plan|registration|aspredicted",
    r"protocol",
    r"hypothes|\.study\.",
    r"amendment",
)
_TAG = (r"pre.?reg", r"regist|osf|freez|frozen|protocol")
_OUTCOMES = (r"results?|outcomes?", r"runs|outputs?|responses|measurements", r"data")
_DOCUMENT = r"\.(md|rmd|qmd|txt|rst|org|tex|typ|pdf|docx?|odt|ya?ml|toml|json)$"
_SAMPLE = r"example|template|fixture"
_MOST = 8


def candidates(source: str, rev: str) -> Candidates:
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs, folder = repo.refs(), folder_in(repo, source)
        revision = commit_of(objects, refs, rev)
        node = peel(objects, [revision])[revision].node
        inside = snapshots(objects, {revision: node.tree} if node else {}, _visible).files.get(
            revision, {}
        )
    paths = [
        path
        for path in (posixpath.relpath(path, folder or ".") for path in inside)
        if not path.startswith("../")
    ]
    documents = {
        path: path.rpartition("/")[2] for path in paths if re.search(_DOCUMENT, path, re.IGNORECASE)
    }
    protocols = _ranked(documents, _PROTOCOL) or _ranked(
        {path: path for path in documents}, _PROTOCOL
    )
    names = [ref.removeprefix("refs/tags/") for ref in refs if ref.startswith("refs/tags/")]
    tags = _ranked({name: name for name in names}, _TAG)
    places = Counter(filter(None, map(_place, (path for path in paths if path not in protocols))))
    outcomes = _ranked(
        {place: posixpath.basename(place.rstrip("/")) for place, _ in places.most_common()},
        _OUTCOMES,
    )

    command = ["prereg", "audit", *([source] if source != "." else [])]
    command += ["--protocol", _literal(protocols[0]) if protocols else "FILE"]
    command += ["--outcomes", outcomes[0] if outcomes else "FOLDER"]
    command += [*(["--tag", tags[0]] if tags else []), *(["--rev", rev] if rev != "HEAD" else [])]
    return Candidates(
        protocols, tags, outcomes, tuple(filter(study_id_of, paths)), shlex.join(command)
    )


def _visible(path: str, _: bool) -> bool:
    return not re.search(r"(^|/)(\.|node_modules$|renv$|venv$)", path)


def _ranked(names: dict[str, str], signs: tuple[str, ...]) -> tuple[str, ...]:
    by_depth = sorted(names, key=lambda path: ("*" in path, path.rstrip("/").count("/")))
    found = (
        path for sign in signs for path in by_depth if re.search(sign, names[path], re.IGNORECASE)
    )
    return tuple(
        sorted(dict.fromkeys(found), key=lambda path: bool(re.search(_SAMPLE, path, re.IGNORECASE)))
    )[:_MOST]


def _literal(path: str) -> str:
    return re.sub(r"^[!~:-]", r"./\g<0>", re.sub(r"[*?\[]", r"[\g<0>]", path))


def _place(path: str) -> str:
    """The outermost folder that is named like outcomes, else a pattern for a data file that is."""
    if not may_be_outcome(path):
        return ""
    if folder := re.match(
        rf"(.*?/)??([^/]*[_-])?({'|'.join(_OUTCOMES)})([_-][^/]*)?/", path, re.IGNORECASE
    ):
        return _literal(folder[0])
    file = re.fullmatch(
        r"(.*/)?[^/]*(results?)[^/]*(\.(?:csv|tsv|jsonl?|parquet))", path, re.IGNORECASE
    )
    return f"{_literal(file[1] or '')}*{file[2]}*{file[3]}" if file else ""
