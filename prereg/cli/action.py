"""The GitHub Action's check. For a pull request, HEAD is the merge that GitHub has tried out."""

from __future__ import annotations

import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import prereg
from prereg.checkout.cases import case_of
from prereg.evidence.survey import Survey, study_files_at
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.errors import PreregError, UsageError
from prereg.model.evidence import Trust
from prereg.model.results import StudyReport
from prereg.model.study_file import study_id_of
from prereg.render import terminal, text
from prereg.rules.verdict import judge
from prereg.studyfile.parse import parse_study

WAITING = {
    "not-frozen",
    "revision-behind",
}  # a draft, or an event whose own pull request is still open
SOMEONE = {
    f"GIT_{role}_{part}": "prereg" for role in ("AUTHOR", "COMMITTER") for part in ("NAME", "EMAIL")
}


def is_set(name: str) -> bool:
    value = os.environ[f"INPUT_{name.upper()}"].lower()
    if value not in ("true", "false"):
        raise UsageError(f"the input `{name}` is {value!r}", "give true or false")
    return value == "true"


def outcomes_of_draft(objects: Objects, draft: str) -> Iterator[str]:
    repo = objects.repo
    for path in (
        path for path in study_files_at(objects, repo.head()) if study_id_of(path) == draft
    ):
        study = parse_study(path, repo.run("cat-file", "blob", f"HEAD:{path}"))
        case = case_of(Survey(objects, {}, repo.head(), [draft], [study]), draft, Trust())
        for one in case.evidence.introductions[:1]:
            yield f"{one.path} is an outcome of study {draft}, which is not frozen yet and then never could be"


def lost_by_squash(objects: Objects, merged: StudyReport) -> Iterator[str]:
    """What an auditor would see after a squash, once the pull request's branch is deleted."""
    repo = objects.repo
    squash = repo.text("commit-tree", "-p", "HEAD^1", "-m", "squash", "HEAD^{tree}", env=SOMEONE)
    tags = {ref: oid for ref, oid in repo.refs().items() if ref.startswith("refs/tags/")}
    before, after = (
        judge(case_of(Survey(objects, tags, revision, [merged.id]), merged.id, Trust()))
        for revision in (repo.head(), squash)
    )
    new = {one.code for one in after.findings} - {one.code for one in before.findings}
    if new or after.verdict != before.verdict:
        why = ", ".join(sorted(new)) or "its amendment would no longer precede the outcomes"
        yield (
            f"a squash would leave study {merged.id} {after.verdict} ({why}): "
            "merge the freeze or amendment first, and send the outcomes in a second pull request"
        )


def check() -> tuple[list[str], list[str]]:
    """Why it fails, if it does, and the auditor's report."""
    repo, strict = Repository(Path()), is_set("strict")
    may_squash = is_set("squash") and os.environ.get("GITHUB_EVENT_NAME") == "pull_request"
    if may_squash and not repo.resolve("HEAD^2"):
        raise UsageError("HEAD is not the pull request's merge", "give the checkout step no `ref`")
    with tempfile.TemporaryDirectory() as folder:
        signers = Path(folder, "signers")
        signers.write_text(keys := os.environ["INPUT_SIGNERS"].strip(), encoding="utf-8")
        result = prereg.verify(
            expect=os.environ["INPUT_EXPECT"].split(), signers=signers if keys else None
        )
    waiting = set() if strict else WAITING
    problems = [one.message for one in result.findings if one.code not in waiting]
    with Objects(repo) as objects:
        for study in result.studies:
            if {one.code for one in study.findings} - waiting or (
                strict and study.verdict != "verified"
            ):
                problems.append(f"study {study.id} is {study.verdict}")
            elif not study.events:
                problems += outcomes_of_draft(objects, study.id)
            elif may_squash:
                problems += lost_by_squash(objects, study)
    return problems, list(text.verification_lines(result))


def main() -> int:
    try:
        problems, report = check()
    except PreregError as error:
        problems, report = ["the studies could not be checked"], list(terminal.error_lines(error))
    lines = [*map(terminal.plain, problems), "", *report]
    # The runner obeys commands that it finds in a step's output.
    resume = secrets.token_hex(16)
    terminal.write([f"::stop-commands::{resume}", *lines, f"::{resume}::"])
    with Path(os.environ["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as summary:
        # Nothing can end an indented block from inside, as no line holds a line break.
        heading = f"## Preregistration check {'failed' if problems else 'passed'}\n"
        terminal.write([heading, *(f"    {line}" for line in lines)], summary)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
