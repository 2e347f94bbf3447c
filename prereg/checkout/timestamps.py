"""Gets the timestamps that a study is owed."""

from __future__ import annotations

from typing import NamedTuple

from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.ledger.witnesses import request_token, token_name, token_prefix
from prereg.model.errors import PreregError
from prereg.model.evidence import Event, Tag
from prereg.model.ledger import ledger_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

_STILL_OWED = "a timestamp is owed; get it with `prereg witness`"


class OwedToken(NamedTuple):
    """An event that one of the study's witnesses has not timestamped yet."""

    event: Event
    tag: Tag
    url: str


class Obtained(NamedTuple):
    """What came of asking the witnesses."""

    tags: list[str]  # those that were timestamped now
    commit: str  # the one that holds their tokens, or "" if there are none
    problems: list[str]


def owed_tokens(case: Case) -> list[OwedToken]:
    """Return the timestamps that the ledger lacks, for the events whose tags are sound.

    A token for a tag that was tampered with would fail the study once the tag is restored.
    """
    study = case.standing.study
    if not study:
        return []
    tokens = [path for path in case.evidence.current if path.endswith(".tsr")]
    owed = []
    for event in case.timeline.events:
        if not event.tag or not event.tag.signed_by or not event.commit:
            continue
        for url in dict.fromkeys(study.witnesses):
            prefix = ledger_path(study.id, token_prefix(event.record.stem, url))
            if not any(path.startswith(prefix) for path in tokens):
                owed.append(OwedToken(event, event.tag, url))
    return owed


def obtain_tokens(workspace: Workspace, case: Case) -> Obtained:
    """Ask for each timestamp that is owed, and commit those that come."""
    tokens = {}
    tags = []
    problem_by_url: dict[str, str] = {}
    for event, tag, url in owed_tokens(case):
        if url in problem_by_url:
            continue
        try:
            token = request_token(url, workspace.repo.tag_object(tag.oid))
        except (OSError, ValueError) as error:
            problem_by_url[url] = f"{url} gave no timestamp: {error}"
            continue
        tokens[token_name(event.record.stem, url, token)] = token
        if event.name not in tags:
            tags.append(event.name)

    commit = ""
    if tokens:
        summary = f"add timestamps of {', '.join(tags)}"
        commit = commit_entries(workspace, "witness", summary, tokens)
    return Obtained(tags, commit, list(problem_by_url.values()))


def witnessed(workspace: Workspace, study: StudyFile, step: Step) -> Step:
    """Get the timestamps for a new event, and return its step with notes on how that went.

    The event stands whatever happens here.
    """
    if not study.witnesses:
        return step
    return step._replace(notes=(*step.notes, *_try_to_witness(workspace)))


def _try_to_witness(workspace: Workspace) -> list[str]:
    """Get the timestamps that can be had, and return what to tell the user."""
    if workspace.offline:
        return [f"offline, so {_STILL_OWED}"]
    try:
        obtained = obtain_tokens(workspace, workspace.inspect())
    except PreregError as error:
        return [f"{error.message}; {_STILL_OWED}"]
    except OSError as error:
        return [f"{error}; {_STILL_OWED}"]
    notes = [f"timestamped {tag}" for tag in obtained.tags]
    for problem in obtained.problems:
        notes.append(f"{problem}; {_STILL_OWED}")
    return notes
