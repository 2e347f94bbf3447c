"""What commit-msg checks: while a study is blind, no message tells the arm of its outcomes."""

from __future__ import annotations

import re

from prereg.blinding.exposing import Examiner
from prereg.git import staged
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.guards.staged_studies import staged_studies
from prereg.model.findings import Finding, finding

_SCISSORS = re.compile(r"^\S -+ >8 -+$", re.MULTILINE)  # `git commit -v` puts the diff below this
_HINT = "commit again with a message that names no condition; your files are still staged"


def check_message(repo: Repository, text: str) -> list[Finding]:
    """Return a finding for each blind study of which the message would tell an arm."""
    if staged.merged_heads(repo):
        return []  # a merge adds no outcome of its own
    message = _as_committed(repo, text)
    head = repo.head()
    parent = repo.resolve("HEAD^") if staged.is_amending() else head
    changes = staged.staged_changes(repo, staged.base_tree(repo, parent))
    with Objects(repo) as objects:
        studies = staged_studies(objects, repo.refs(), head, [], changes)

    findings = []
    for study in studies:
        if not study.is_blind:
            continue
        examiner = Examiner(study.versions[-1], codes=())
        if examiner.message_tells(message, adds_outcomes=bool(study.new_outcomes)):
            said = f"the message names a condition of study {study.id}, beside its outcomes"
            findings.append(finding("blinding-broken", said, hint=_HINT))
    return findings


def _as_committed(repo: Repository, text: str) -> str:
    """Return the message without what git shows in the editor, and then removes."""
    above_diff = _SCISSORS.split(text)[0]
    return repo.run("stripspace", "--strip-comments", stdin=above_diff.encode()).decode()
