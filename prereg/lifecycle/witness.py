"""Gets the timestamps that a study is owed."""

from __future__ import annotations

from prereg.ledger.witnesses import request_token, token_name
from prereg.lifecycle.events import commit_entries
from prereg.lifecycle.workspace import Workspace
from prereg.model.errors import PreregError, Refused
from prereg.model.evidence import Event
from prereg.model.records import ledger_path
from prereg.model.results import Step
from prereg.model.study import StudyFile
from prereg.rules.timeline import Timeline


def owed_tokens(timeline: Timeline) -> list[tuple[Event, str]]:
    study = timeline.events[-1].study if timeline.events else None
    return [
        (event, url)
        for event in timeline.events
        for url in (study.witnesses if study and event.tag else ())
        if ledger_path(event.record.study, token_name(event.record.stem, url)) not in timeline.evidence.current
    ]


def _obtain(workspace: Workspace) -> tuple[list[str], str, list[str]]:
    """The tags now witnessed, the commit that holds their tokens, and what went wrong."""
    tokens, tags, problems = {}, [], {}
    for event, url in owed_tokens(workspace.inspect()):
        assert event.tag
        if url not in problems:
            try:
                tag_object = workspace.repo.run("cat-file", "tag", event.tag.oid)
                tokens[token_name(event.record.stem, url)] = request_token(url, tag_object)
                tags.append(event.record.tag)
            except (OSError, ValueError) as error:
                problems[url] = f"{url} gave no timestamp: {error}"
    tags = list(dict.fromkeys(tags))
    commit = commit_entries(workspace, "witness", f"add timestamps of {', '.join(tags)}", tokens) if tokens else ""
    return tags, commit, list(problems.values())


def witnessed(workspace: Workspace, study: StudyFile, step: Step) -> Step:
    """After an event, which stands whatever happens here."""
    if not study.witnesses:
        return step
    owed = "a timestamp is owed; get it with `prereg witness`"
    if workspace.offline:
        return step._replace(notes=(*step.notes, f"offline, so {owed}"))
    try:
        tags, _, problems = _obtain(workspace)
    except (PreregError, OSError) as error:
        tags, problems = [], [str(error.args[0])]
    notes = [f"timestamped {tag}" for tag in tags] + [f"{problem}; {owed}" for problem in problems]
    return step._replace(notes=(*step.notes, *notes))


def witness(workspace: Workspace) -> Step:
    with workspace.writing():
        if workspace.offline and owed_tokens(workspace.inspect()):
            raise Refused("timestamps are owed, but prereg is set to stay offline", "unset PREREG_OFFLINE")
        tags, commit, problems = _obtain(workspace)
    if problems:
        raise Refused("; ".join(problems), "the timestamp is still owed; try again later", code="witness-owed")
    return Step(workspace.id, f"timestamped {', '.join(tags)}" if tags else "no timestamp is owed", commit=commit)
