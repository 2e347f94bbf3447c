"""What `freeze` and `amend` share: taking the protocol from the work tree, and checking the study file against it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from prereg.checkout.uncommitted import changed_protocol, pathspecs
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import NewCommit
from prereg.keystore.signing import SigningKey, make_key, own_key
from prereg.model.errors import Refused, StudyFileError
from prereg.model.evidence import versions_of
from prereg.model.history import Files
from prereg.model.ledger import RECORD_NAME
from prereg.model.patterns import resolve
from prereg.model.public_keys import can_receive
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case


def stage_protocol(
    workspace: Workspace, case: Case, commit: NewCommit, study: StudyFile
) -> tuple[list[str], Files]:
    """The paths that change, and all the files that are then frozen."""
    repo, evidence = workspace.repo, case.evidence
    paths = changed_protocol(repo, evidence, study)
    # A file that only the last version froze goes too if it was deleted, as when the study file was moved.
    last = case.timeline.events[-1].study if case.timeline.events else None
    paths += [
        path
        for path in (changed_protocol(repo, evidence, last) if last else ())
        if _is_gone(workspace, path)
    ]
    commit.add_files(set(paths))
    files = commit.files()
    frozen = {path: entry for path, entry in files.items() if study.is_frozen(path)}
    if study.path not in frozen:
        raise StudyFileError(
            f"git ignores {study.path}", "change .gitignore so that it can be committed"
        )
    for key, role in (("protocol", study.protocol), ("inputs", study.inputs)):
        for pattern in role.each():
            if not any(
                pattern.matches(path) or (entry.is_link and pattern.passes_through(path))
                for path, entry in files.items()
            ):
                hint = "check the spelling, and that git does not ignore the file"
                raise StudyFileError(
                    f"{study.path}: `{key}` holds {pattern.written[0]!r}, which matches no file",
                    hint,
                )
    roles = [study.protocol, study.inputs, study.outcomes, study.environment]
    for path in worktree.visible_files(repo, *pathspecs(roles)):
        study.refuse_two_roles(path)
    for path, entry in files.items():
        is_new = not last or evidence.current.get(path) != entry
        if entry.is_link and is_new and (study.hides_files(path) or study.hides_outcomes(path)):
            hint = 'put the real files there, or exclude it with a "!" pattern'
            raise Refused(
                f"{path} is a symbolic link or a submodule, which binds nothing",
                hint,
                code="path-opaque",
            )
    _refuse_shared_report(case, study)
    _refuse_unregistered_script(workspace, study, frozen)
    return sorted(set(paths)), frozen


def _is_gone(workspace: Workspace, path: str) -> bool:
    return not (workspace.repo.root / path).exists()


def _refuse_unregistered_script(workspace: Workspace, study: StudyFile, frozen: Files) -> None:
    """The analysis could not see it, and that would come out only when the data are in."""
    for word in study.command if "/" in "".join(study.command[:1]) else study.command[1:]:
        with suppress(ValueError, OSError):  # most words are no path
            path = resolve(study.folder, word)
            if (
                (workspace.repo.root / path).is_file()
                and path not in frozen
                and study.roles(path) in ([], ["protocol"])
            ):
                message = f"{study.path}: `analysis.command` names {word}, which is not frozen"
                raise StudyFileError(
                    message, "add it to `protocol`, and check that git does not ignore it"
                )


def _refuse_shared_report(case: Case, study: StudyFile) -> None:
    """One study's analysis would break the other's freeze or seal."""
    for name, events in case.evidence.others.items():
        for other in versions_of(events)[-1:]:
            inside = study.report + "/report"
            if (
                other.is_report(inside)
                or study.is_report(other.report + "/")
                or other.is_frozen(inside)
                or other.is_outcome(inside)
            ):
                hint = f'give this study a folder of its own, as in report = "report-{study.id}/"'
                raise StudyFileError(
                    f"{study.path}: `report` overlaps the files of study {name}", hint
                )


def new_signers(
    workspace: Workspace, study: StudyFile
) -> tuple[SigningKey, tuple[str, ...], list[str]]:
    """The user's key, made if there is none; the signers with it; and what to tell the user."""
    key, notes = own_key(workspace.repo, workspace.home), []
    if key is None:
        key = make_key(workspace.home)
        notes = [
            f"git has no signing key, so prereg made one, {key.locator}; back it up with `prereg key export`"
        ]
    return key, checked_signers(study, [key.public]), notes


def checked_signers(study: StudyFile, besides: Sequence[str]) -> tuple[str, ...]:
    signers = tuple(dict.fromkeys([*besides, *study.signers]))
    if not signers:
        raise StudyFileError(
            f"{study.path}: nobody could sign for the study any more", "list a key in `signers`"
        )
    if study.blinding and study.blinding.custodians and not any(map(can_receive, signers)):
        raise StudyFileError(
            f"{study.path}: custodians encrypt their shares to the signers, and age can use none of these keys",
            "add an ssh-ed25519 key of yours to `signers`",
        )
    return signers


def followed(case: Case, study: StudyFile) -> dict[str, str]:
    """The latest fingerprint of the study that this one follows."""
    if not study.follows:
        return {}
    events = case.evidence.others.get(study.follows)
    if not events:
        raise StudyFileError(
            f"{study.path}: `follows` names {study.follows}, which is not frozen here",
            "freeze it first",
        )
    return {study.follows: events[-1].fingerprint}


def require_never_frozen(case: Case, hint: str) -> None:
    evidence = case.evidence
    recorded = any(RECORD_NAME.fullmatch(name) for _, name, _ in case.timeline.added_to_ledger)
    if evidence.events or recorded or any(tag.fingerprint for tag in evidence.tags):
        raise Refused(f"study {evidence.id} was frozen before", hint, code="already-frozen")
