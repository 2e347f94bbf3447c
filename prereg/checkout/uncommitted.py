"""Where the work tree departs from what a commit holds, for each role."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path

from prereg.git import worktree
from prereg.git.repository import Repository
from prereg.model.evidence import EXTERNAL, Evidence
from prereg.model.patterns import Patterns
from prereg.model.study_file import StudyFile


def pathspecs(roles: Iterable[Patterns], paths: Iterable[str] = ()) -> list[str]:
    """For git to list more than these match, and never less."""
    prefixes = {prefix for role in (*roles, Patterns(list(paths))) for prefix in role.prefixes()}
    return [f":(top,icase){prefix}*" for prefix in sorted(prefixes)]


def changed(
    repo: Repository, evidence: Evidence, has_role: Callable[[str], bool], specs: list[str]
) -> list[str]:
    """New files count unless git ignores them, and absent ones unless the checkout is sparse."""
    listed = worktree.visible_files(repo, *specs)
    paths = [
        path
        for path in listed.keys() | evidence.current.keys()
        if has_role(path) and (listed.get(path) != "S" or (repo.root / path).exists())
    ]
    return worktree.uncommitted(repo, evidence.revision, evidence.current, paths)


def changed_protocol(repo: Repository, evidence: Evidence, *studies: StudyFile) -> list[str]:
    roles = [role for study in studies for role in (study.protocol, study.inputs)]
    specs = pathspecs(roles, [study.path for study in studies])
    return changed(
        repo, evidence, lambda path: any(study.is_frozen(path) for study in studies), specs
    )


def changed_report(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    return changed(repo, evidence, study.is_report, pathspecs([], [study.report]))


def outcomes_on_disk(root: Path, study: StudyFile) -> list[str]:
    """Ignored files too, and those behind a link."""

    def may_hold(folder: str) -> bool:
        claimed = study.outcomes.may_hold(folder) or study.external.may_hold(folder)
        return claimed and not study.environment.matches(folder + "/*")

    return [
        path
        for path in worktree.on_disk(root, may_hold, follow_links=True)
        if study.is_outcome(path)
    ]


def changed_outcomes(repo: Repository, evidence: Evidence, study: StudyFile) -> list[str]:
    """Those that belong in git. One that git ignores is a change, since the analysis would silently go without it."""
    committed = {
        path for path, entry in evidence.current.items() if not entry.oid.startswith(EXTERNAL)
    }
    links = tuple(path + "/" for path in committed if evidence.current[path].is_link)
    stray = [
        path
        for path in outcomes_on_disk(repo.root, study)
        if path not in committed and not study.is_external(path) and not path.startswith(links)
    ]
    specs = pathspecs([study.outcomes, study.external])
    return sorted(
        {
            *stray,
            *changed(
                repo, evidence, lambda path: path in committed and study.is_outcome(path), specs
            ),
        }
    )


def some(paths: list[str]) -> str:
    return ", ".join(paths[:3]) + (f" and {len(paths) - 3} more" if len(paths) > 3 else "")
