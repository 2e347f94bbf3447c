"""What `freeze` and `amend` share: staging the protocol, and checking the study file against it."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from typing import NamedTuple

from prereg.checkout.outside_git.inputs import stage_external_inputs
from prereg.checkout.personal_files import refuse_personal_files
from prereg.checkout.registered_plan import load_plan
from prereg.checkout.uncommitted import changed_protocol_in_git, pathspecs
from prereg.checkout.workspace import Workspace
from prereg.git import worktree
from prereg.git.commits import NewCommit
from prereg.git.repository import Repository
from prereg.git.spelling import file_at
from prereg.keystore.signing import SigningKey, make_key, own_key, private_key_file
from prereg.model.errors import Refused, SetupError, StudyFileError
from prereg.model.evidence import versions_of
from prereg.model.history import Files
from prereg.model.ledger import RECORD_NAME
from prereg.model.patterns import Patterns, resolve
from prereg.model.public_keys import can_receive
from prereg.model.study_file import StudyFile
from prereg.rules.case import Case

_ADD_A_KEY_FILE = (
    "make a key with `ssh-keygen -t ed25519`, add its .pub to `signers`, "
    "and keep it for `prereg unblind --identity`"
)


class StagedProtocol(NamedTuple):
    """The protocol as a new commit holds it."""

    changed: list[str]  # the paths at which it differs from the commit's parent
    frozen: Files
    manifest: dict[str, str]
    notes: tuple[str, ...]


class Signing(NamedTuple):
    """Who signs a registration, and who may sign after it."""

    key: SigningKey
    signers: tuple[str, ...]
    notes: tuple[str, ...] = ()  # what to tell the user


def stage_protocol(
    workspace: Workspace, case: Case, commit: NewCommit, study: StudyFile
) -> StagedProtocol:
    """Add the protocol in the work tree to a commit, and refuse if it cannot be registered."""
    repo = workspace.repo
    changed = _changes_to_register(repo, case, study)
    refuse_personal_files(study, repo.root, changed)
    commit.add_files(changed)
    inputs = stage_external_inputs(case.evidence, commit, study)
    files = {**commit.files(), **inputs.files}
    frozen = {path: entry for path, entry in files.items() if study.is_frozen(path)}

    if study.path not in frozen:
        hint = "change .gitignore so that it can be committed"
        raise StudyFileError(f"git ignores {study.path}", hint)
    _refuse_idle_patterns(study, files)
    _refuse_two_roles(repo, study)
    _refuse_new_links(case, study, files)
    _refuse_shared_report(case, study)
    _refuse_breakdown_by_unit(study)
    refuse_unregistered_script(repo, study, frozen)
    in_git = {path: entry for path, entry in frozen.items() if path not in inputs.files}
    manifest = workspace.digests(case, in_git) | inputs.digests
    return StagedProtocol(sorted({*changed, *inputs.changed}), frozen, manifest, inputs.notes)


def _changes_to_register(repo: Repository, case: Case, study: StudyFile) -> list[str]:
    """Return the uncommitted changes that go into the registration's commit."""
    paths = set(changed_protocol_in_git(repo, case.evidence, study))
    # A file that only the last version froze goes too if it was deleted, as when the study file
    # was moved.
    last_version = case.standing.study
    if last_version:
        for path in changed_protocol_in_git(repo, case.evidence, last_version):
            if not file_at(repo.root, path).exists():
                paths.add(path)
    return sorted(paths)


def _refuse_idle_patterns(study: StudyFile, files: Files) -> None:
    """Refuse if a pattern under `protocol` or `inputs` would freeze nothing."""
    for key, role in (("protocol", study.protocol), ("inputs", study.inputs)):
        for pattern in role.each():
            if not _reaches_a_file(pattern, files):
                raise StudyFileError(
                    f"{study.path}: `{key}` holds {pattern.written[0]!r}, which matches no file",
                    "check the spelling, and that git does not ignore the file",
                )


def _reaches_a_file(pattern: Patterns, files: Files) -> bool:
    for path, entry in files.items():
        if pattern.matches(path):
            return True
        if entry.is_link and pattern.passes_through(path):
            return True
    return False


def _refuse_two_roles(repo: Repository, study: StudyFile) -> None:
    roles = [study.protocol, study.inputs, study.environment, *study.outcome_patterns]
    for path in worktree.visible_files(repo, *pathspecs(roles)):
        study.refuse_two_roles(path)


def _refuse_new_links(case: Case, study: StudyFile, files: Files) -> None:
    """Refuse a link that stands in for the study's files.

    An amendment may keep one that is committed already, since it can declare that.
    """
    committed = case.evidence.current if case.standing.study else {}
    for path, entry in files.items():
        if not entry.is_link or committed.get(path) == entry:
            continue
        if study.hides_files(path) or study.hides_outcomes(path):
            raise Refused(
                f"{path} is a symbolic link or a submodule, which binds nothing",
                'put the real files there, or exclude it with a "!" pattern',
                code="path-opaque",
            )


def _refuse_shared_report(case: Case, study: StudyFile) -> None:
    """Refuse if one study's analysis would break another's freeze or seal."""
    for name, events in case.evidence.others.items():
        versions = versions_of(events)
        if versions and _report_overlaps(study, versions[-1]):
            raise StudyFileError(
                f"{study.path}: `report` overlaps the files of study {name}",
                f'give this study a folder of its own, as in report = "report-{study.id}/"',
            )


def _report_overlaps(study: StudyFile, other: StudyFile) -> bool:
    any_report_file = study.report + "/report"
    return (
        other.is_report(any_report_file)
        or other.is_frozen(any_report_file)
        or other.is_outcome(any_report_file)
        or study.is_report(other.report + "/")
    )


def _refuse_breakdown_by_unit(study: StudyFile) -> None:
    """Refuse a plan whose own report would list the units of external data, each with a value."""
    plan = load_plan(study) if study.external else None
    for name, hypothesis in plan.hypotheses.items() if plan else ():
        breakdowns = hypothesis.breakdowns
        for column in (breakdowns.simple_effects, *breakdowns.subgroups):
            names_units = (column,) in (hypothesis.estimand.unit, study.key)
            if names_units and column not in study.public_columns:
                raise Refused(
                    f"the report of {name} would list each {column} of the external data in git",
                    "take it out of `subgroups` and `simple_effects`; "
                    "if it may be public, list it under `public_columns`",
                    code="personal-data",
                )


def refuse_unregistered_script(repo: Repository, study: StudyFile, frozen: Collection[str]) -> None:
    """Refuse if the command names a file that the analysis could not see.

    Otherwise that would come out only when the data are in.
    """
    _refuse_unfrozen_words(repo, study, frozen, "analysis.command", study.command)
    _refuse_unfrozen_words(repo, study, frozen, "plan.prepare", study.prepare)


def _refuse_unfrozen_words(
    repo: Repository, study: StudyFile, frozen: Collection[str], key: str, words: tuple[str, ...]
) -> None:
    if words and "/" not in words[0]:
        words = words[1:]  # Such a program is looked for on PATH.
    for word in words:
        path = _file_named(repo, study, word)
        if not path or path in frozen:
            continue
        if study.roles(path) in ([], ["protocol"]):
            raise StudyFileError(
                f"{study.path}: `{key}` names {word}, which is not frozen",
                "add it to `protocol`, and check that git does not ignore it",
            )


def _file_named(repo: Repository, study: StudyFile, word: str) -> str:
    """Return the path of the file that a word of the command names, or "" if it names none."""
    try:
        path = resolve(study.folder, word)
        return path if (repo.root / path).is_file() else ""
    except (ValueError, OSError):  # Most words are no path.
        return ""


def new_signers(workspace: Workspace, study: StudyFile) -> Signing:
    """Return the user's key, which is made if there is none, and the signers together with it."""
    notes = []
    key = own_key(workspace.repo, workspace.home)
    if key is None:
        key = make_key(workspace.home)
        notes.append(
            f"git has no signing key, so prereg made one, {key.locator}; "
            "back it up with `prereg key export`"
        )
    signing = Signing(key, checked_signers(study, [key.public]), tuple(notes))
    require_key_for_shares(workspace, study, signing)
    return signing


def checked_signers(study: StudyFile, besides: Sequence[str]) -> tuple[str, ...]:
    """Return some keys followed by those in `signers`, if the study can be finished with them."""
    signers = tuple(dict.fromkeys([*besides, *study.signers]))
    if not signers:
        message = f"{study.path}: nobody could sign for the study any more"
        raise StudyFileError(message, "list a key in `signers`")
    has_custodians = study.blinding and study.blinding.custodians
    if has_custodians and not any(can_receive(key) for key in signers):
        raise StudyFileError(
            f"{study.path}: custodians encrypt their shares to the signers, "
            "and age can use none of these keys: it takes ssh-ed25519, "
            "or ssh-rsa of 2048 to 4096 bits",
            _ADD_A_KEY_FILE,
        )
    return signers


def require_key_for_shares(workspace: Workspace, study: StudyFile, signing: Signing) -> None:
    """Refuse if only the user's key could open the custodians' shares, and it is in no file.

    An agent can sign, but cannot decrypt. Whether a co-author has their file is not known here.
    """
    if not study.blinding or not study.blinding.custodians:
        return
    recipients = [signer for signer in signing.signers if can_receive(signer)]
    is_only_own = recipients == [signing.key.public]
    if not is_only_own or private_key_file(workspace.repo, workspace.home, recipients):
        return
    raise SetupError(
        "custodians encrypt their shares to your signing key, and no file was found that holds "
        "its private half; an SSH agent can sign, but cannot open a share",
        f"set `git config user.signingkey` to that file, or {_ADD_A_KEY_FILE}",
    )


def followed(case: Case, study: StudyFile) -> dict[str, str]:
    """Return the id of the study that this one follows, if any, with its latest fingerprint."""
    if not study.follows:
        return {}
    events = case.evidence.others.get(study.follows)
    if not events:
        message = f"{study.path}: `follows` names {study.follows}, which is not frozen here"
        raise StudyFileError(message, "freeze it first")
    return {study.follows: events[-1].fingerprint}


def require_never_frozen(case: Case, hint: str) -> None:
    """Refuse if there is any trace of a freeze, even of one whose record was deleted."""
    evidence = case.evidence
    additions = case.timeline.added_to_ledger
    had_a_record = any(RECORD_NAME.fullmatch(addition.name) for addition in additions)
    has_a_tag = any(tag.fingerprint for tag in evidence.tags)
    if evidence.events or had_a_record or has_a_tag:
        raise Refused(f"study {evidence.id} was frozen before", hint, code="already-frozen")
