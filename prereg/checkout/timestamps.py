"""Gets the timestamps that a study is owed."""

from __future__ import annotations

from prereg.checkout.events import commit_entries
from prereg.checkout.workspace import Workspace
from prereg.ledger.witnesses import request_token, token_name, token_prefix
from prereg.model.errors import PreregError
from prereg.model.evidence import Event
from prereg.model.ledger import ledger_path
from prereg.model.results import Step
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def owed_tokens(case: Case) -> list[tuple[Event, str]]:
    """Only for sound tags: a token for one that was tampered with would fail the study once the tag is restored."""
    study = case.timeline.events[-1].study if case.timeline.events else None
    held = [path for path in case.evidence.current if path.endswith(".tsr")]
    return [
        (event, url)
        for event in case.timeline.events
        if study and event.tag and event.tag.signed_by and event.commit
        for url in dict.fromkeys(study.witnesses)
        if not any(
            path.startswith(ledger_path(study.id, token_prefix(event.record.stem, url)))
            for path in held
        )
    ]


def obtain_tokens(workspace: Workspace, case: Case) -> tuple[list[str], str, list[str]]:
    """The tags now witnessed, the commit that holds their tokens, and what went wrong."""
    tokens, tags, problems = {}, [], {}
    for event, url in owed_tokens(case):
        assert event.tag
        if url not in problems:
            try:
                token = request_token(url, workspace.repo.run("cat-file", "tag", event.tag.oid))
            except (OSError, ValueError) as error:
                problems[url] = f"{url} gave no timestamp: {error}"
            else:
                tokens[token_name(event.record.stem, url, token)] = token
                tags.append(event.record.tag)
    tags = list(dict.fromkeys(tags))
    commit = (
        commit_entries(workspace, "witness", f"add timestamps of {', '.join(tags)}", tokens)
        if tokens
        else ""
    )
    return tags, commit, list(problems.values())


def witnessed(workspace: Workspace, study: StudyFile, step: Step) -> Step:
    """After an event, which stands whatever happens here."""
    if not study.witnesses:
        return step
    owed = "a timestamp is owed; get it with `prereg witness`"
    if workspace.offline:
        return step._replace(notes=(*step.notes, f"offline, so {owed}"))
    try:
        tags, _, problems = obtain_tokens(workspace, workspace.inspect())
    except (PreregError, OSError) as error:
        tags, problems = [], [error.message if isinstance(error, PreregError) else str(error)]
    notes = [f"timestamped {tag}" for tag in tags] + [f"{problem}; {owed}" for problem in problems]
    return step._replace(notes=(*step.notes, *notes))
