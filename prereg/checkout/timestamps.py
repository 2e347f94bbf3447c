"""Gets the timestamps that a study is owed."""

from __future__ import annotations

from typing import NamedTuple

from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.ledger.witnesses import request_token, token_name, token_prefix
from prereg.model.errors import PreregError
from prereg.model.evidence import Event, Tag, Token
from prereg.model.ledger import ledger_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.notes import unused_token_note

ONE_IS_ENOUGH = "another witness gave one, so none is owed"
_STILL_OWED = "a timestamp is owed; get it with `prereg witness`"


class MissingToken(NamedTuple):
    """An event of which one of the study's witnesses has given no sound timestamp yet."""

    event: Event
    tag: Tag
    url: str


class Obtained(NamedTuple):
    """What came of asking the witnesses."""

    tags: list[str]  # those that were timestamped now
    commit: str  # the one that holds the new tokens, or "" if there are none
    untrusted: list[str]  # a note on each token that `verify` will not use by default
    problems: list[str]  # one for each witness that gave no token
    is_still_owed: bool


def owed_tokens(case: Case) -> list[MissingToken]:
    """Return the missing timestamps of the events that have none. One witness is enough."""
    return [missing for missing in _missing_tokens(case) if not _sound_tokens(missing.event)]


def _sound_tokens(event: Event) -> list[Token]:
    return [token for token in event.tokens if token.state in ("trusted", "untrusted")]


def _missing_tokens(case: Case) -> list[MissingToken]:
    """Return the timestamps that the ledger lacks, for the events whose tags are sound.

    A token for a tag that was tampered with would fail the study once the tag is restored.
    """
    study = case.standing.study
    if not study:
        return []
    missing = []
    for event in case.timeline.events:
        if not event.tag or not event.tag.signed_by or not event.commit:
            continue
        for url in dict.fromkeys(study.witnesses):
            prefix = ledger_path(study.id, token_prefix(event.record.stem, url))
            if not any(token.path.startswith(prefix) for token in _sound_tokens(event)):
                missing.append(MissingToken(event, event.tag, url))
    return missing


def obtain_tokens(workspace: Workspace, case: Case) -> Obtained:
    """Ask for each timestamp that is missing, and commit those that come."""
    files = {}
    arrived: list[tuple[Event, Token]] = []
    problem_by_url: dict[str, str] = {}
    for event, tag, url in _missing_tokens(case):
        if url in problem_by_url:
            continue
        try:
            received = request_token(url, workspace.repo.tag_object(tag.oid))
        except (OSError, ValueError) as error:
            problem_by_url[url] = f"{url} gave no timestamp: {error}"
            continue
        files[token_name(event.record.stem, url, received.data)] = received.data
        arrived.append((event, received.checked))

    names = list(dict.fromkeys(event.name for event, _ in arrived))
    commit = ""
    if files:
        summary = f"add timestamps of {', '.join(names)}"
        commit = commit_entries(workspace, "witness", summary, files)
    untrusted = []
    for event, token in arrived:
        if token.state == "untrusted":
            untrusted.append(unused_token_note(event, token))
    is_still_owed = any(owed.event.name not in names for owed in owed_tokens(case))
    return Obtained(names, commit, untrusted, list(problem_by_url.values()), is_still_owed)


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
    notes += obtained.untrusted
    consequence = _STILL_OWED if obtained.is_still_owed else ONE_IS_ENOUGH
    for problem in obtained.problems:
        notes.append(f"{problem}; {consequence}")
    return notes
