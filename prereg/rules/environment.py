"""What surrounds the analysis does not steer it: no file, and nothing that leaves no trace."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from prereg.model.evidence import Run
from prereg.model.findings import Finding, finding
from prereg.model.history import Entry
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case
from prereg.rules.looks import inputs_of, looks_of, true_runs
from prereg.rules.timeline import Timeline
from prereg.rules.wording import short

DIGEST_SUFFIX = ".sha256"  # of the file that stands in a report for one that was kept out of git
# These list versions of other people's packages, and hold no code of the author's.
_LOCK_FILE = re.compile(
    r"(^|/)([^/]*[.-]lock(\.(json|toml|ya?ml))?|pylock\.toml"
    r"|Manifest\.toml|requirements[^/]*\.txt)$"
)
# These usually state when they were made, so they differ from one run to the next.
_RENDERED = (".pdf", ".html", ".docx", ".xlsx", ".svg", ".png", ".ipynb", ".log")


class _Edit(NamedTuple):
    """A change to a tracked file of the environment, made once outcomes existed."""

    commit: str
    path: str
    oid: str
    is_harmless: bool  # it is a lock file's, and came before any result was known or sealed


def is_lock_file(path: str) -> bool:
    """Return True for a file that only lists versions of packages."""
    return _LOCK_FILE.search(path) is not None


def environment_is_unchanged(case: Case) -> Iterator[Finding]:
    """Report each change to the environment that could have been made to steer the result."""
    for commit, path, oid, is_harmless in _edits(case.timeline):
        if not is_harmless:
            message = (
                f"{path}, which the analysis uses, was changed after outcomes existed "
                f"(commit {short(commit)})"
            )
            yield finding("environment-changed", message, commit, path, content=oid)


def environment_notes(case: Case) -> Iterator[str]:
    """Yield a note for each lock file that changed while outcomes were being collected."""
    for path in sorted({edit.path for edit in _edits(case.timeline) if edit.is_harmless}):
        yield f"{path} was changed after outcomes existed, before any result was known"


def _edits(timeline: Timeline) -> Iterator[_Edit]:
    evidence = timeline.evidence
    history = timeline.history
    if not history.whole or not any(version.environment for version in evidence.versions):
        return
    with_outcomes = history.at_or_after(outcome.commit for outcome in evidence.introductions)
    collecting = with_outcomes & timeline.after_freeze
    results = [run.commit for run in true_runs(timeline)]
    for event in timeline.events:
        if event.seals:
            results += event.anchors
    with_results = history.at_or_after(results)

    reported: set[tuple[str, Entry | None, bool]] = set()
    for name, commit in timeline.commits_in_scope():
        study = timeline.study_in(name)
        if not study or not study.runs_code or timeline.is_after_the_end(name):
            continue
        is_merge = len(commit.parents) > 1
        # An edit that shares its commit with the first outcomes may have been made after them.
        comes_with_outcomes = not is_merge and name in collecting
        for parent, changes in zip(commit.parents, commit.changes, strict=False):
            if parent not in with_outcomes and not comes_with_outcomes:
                continue
            for path, _, new in changes:
                is_harmless = is_lock_file(path) and parent not in with_results
                # A merge shows once more what a commit on one of its sides has changed.
                is_repeat = is_merge and (path, new, is_harmless) in reported
                if study.environment.matches(path) and not is_repeat:
                    reported.add((path, new, is_harmless))
                    yield _Edit(name, path, new.oid if new else "", is_harmless)


def equal_inputs_give_equal_results(case: Case) -> Iterator[Finding]:
    """Report a look that gave other results than an earlier one of the same protocol and data.

    Then something outside the record, such as an unseeded random number, decides the result, and
    the author could run the analysis until they like it.
    """
    first_runs: dict[tuple[int, str], Run] = {}
    for look in looks_of(case):
        run = look.run
        study = case.timeline.study_in(run.commit)
        if not study or not study.runs_code:  # a plan is recomputed, which settles more
            continue
        first = first_runs.setdefault(inputs_of(case, look), run)
        # Where only one of the two runs kept a file out of git, the digests are of unlike things.
        unlike = _withheld_by(first) ^ _withheld_by(run)
        first_study = case.timeline.study_in(first.commit) or study
        if _results_of(run, study, unlike) != _results_of(first, first_study, unlike):
            message = (
                f"analysis runs {first.receipt.number} and {run.receipt.number} read the same "
                "protocol and data, and gave different results"
            )
            yield finding("environment-changed", message, run.commit, run.path)


def _withheld_by(run: Run) -> set[str]:
    stand_ins = [path for path in run.receipt.outputs if path.endswith(DIGEST_SUFFIX)]
    return {path.removesuffix(DIGEST_SUFFIX) for path in stand_ins}


def _results_of(run: Run, study: StudyFile, ignored: set[str]) -> list[str]:
    """Return the digests of what the command wrote. Documents count only if that is all."""
    outputs = []
    plain = []
    for committed, digest in run.receipt.outputs.items():
        path = committed.removesuffix(DIGEST_SUFFIX)
        # The registered version may be the one whose missing seed an amendment supplied.
        is_as_registered = path.startswith(study.as_registered_folder)
        if study.is_plan_report(path) or is_as_registered or path in ignored:
            continue
        outputs.append(digest)
        if not path.lower().endswith(_RENDERED):
            plain.append(digest)
    return sorted(plain or outputs)
