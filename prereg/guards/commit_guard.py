"""What pre-commit and pre-merge-commit check.

An outcome on top of the freeze is judged from HEAD alone, at any length of history. Anything else that touches a study
is made into a provisional commit and put to the rules.
"""

from __future__ import annotations

import io
import os
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from prereg.checkout.uncommitted import pathspecs
from prereg.evidence.growth import compare_versions
from prereg.evidence.ledgers import Ledger, Ledgers
from prereg.git import staged, worktree
from prereg.git.disk import write_durably
from prereg.git.lfs import lfs_content, read_from_lfs
from prereg.git.objects import Objects
from prereg.git.process import encode
from prereg.git.repository import Repository
from prereg.guards.key_material import KEY_MATERIAL, staged_key_material
from prereg.model.evidence import REWRITTEN, Event, Trust, versions_of
from prereg.model.findings import Finding, RuleCode, finding
from prereg.model.history import Change
from prereg.model.ledger import FREEZE, SEAL, UNBLIND, ledger_path
from prereg.model.study_file import LEDGER, SUFFIX, StudyFile, in_ledger, study_id_of
from prereg.studyfile.parse import parse_study

_BLOCKING = ("order-lost", "outcome-on-other-branch", "format-unknown")  # besides every failure


def check_commit(repo: Repository) -> tuple[list[Finding], list[str]]:
    """What blocks the commit, and warnings."""
    head, refs, merged = repo.head(), repo.refs(), staged.merged_heads(repo)
    base = staged.base_tree(repo, head)
    changes = staged.staged_changes(repo, base)
    with Objects(repo) as objects:
        ledgers = Ledgers(objects, refs, head)
        sides = [
            ledgers,
            *(Ledgers(objects, refs, tip) for tip in merged),
        ]  # a pull can bring a freeze without its tag
        registered = {study: ledger for side in sides for study, ledger in side.by_study.items()}
        studies = {study: versions_of(ledger.events) for study, ledger in registered.items()}
        for draft in _drafts(repo, {study for study, versions in studies.items() if versions}):
            studies[draft.id] = (*studies.get(draft.id, ()), draft)
        if not studies:
            return [], []
        if all(
            not one.defects and all(event.tag for event in one.events)
            for one in registered.values()
        ):
            _remember_watched_paths(
                repo, [version for versions in studies.values() for version in versions]
            )

        blocked, warnings, unsettled = (
            list(staged_key_material(repo, objects, base, changes)),
            [],
            [],
        )
        for study, versions in studies.items():
            ledger, held = registered.get(study), ledgers.held(study)
            own = [one for one in changes if _concerns(one.path, study, versions)]
            outcomes = [
                one for one in own if any(version.is_outcome(one.path) for version in versions)
            ]
            if added := [one for one in outcomes if one.new]:
                if not (merged and any(side.held(study) for side in sides)):
                    blocked += _early(repo, study, added, ledger, held)
                blocked += _exposed(objects, versions[-1], added, ledger.events if ledger else ())
            if ledger and any(version.external for version in versions):
                blocked += _copies_of_external(objects, study, head, changes)
            is_open = bool(held) and held[-1].record.event not in (SEAL, UNBLIND)
            if ledger and (
                merged or (own and not is_open) or not all(_is_plain(one, versions) for one in own)
            ):
                unsettled.append(study)
            elif ledger:
                warnings += _rewrites(objects, outcomes)
        if head and not blocked and (unsettled or any(in_ledger(one.path) for one in changes)):
            new = _put_to_rules(objects, refs, [head, *merged], changes, unsettled)
            blocked = [one for one in new if one.verdict == "failed" or one.code in _BLOCKING]
            warnings += [
                f"{one.message}; {one.hint}"
                for one in new
                if one.declarable or one.code == "tag-missing"
            ]
    return blocked, warnings


def _concerns(path: str, study: str, versions: Sequence[StudyFile]) -> bool:
    return path.startswith(ledger_path(study)) or any(
        version.concerns(path, True) for version in versions
    )


def _is_plain(change: Change, versions: Sequence[StudyFile]) -> bool:
    """Neither a link, nor a file that the freeze binds."""
    bound = in_ledger(change.path) or any(version.is_frozen(change.path) for version in versions)
    return not bound and not (change.new and change.new.is_link)


def _drafts(repo: Repository, registered: set[str]) -> Iterator[StudyFile]:
    for path, state in worktree.visible_files(repo, "*" + SUFFIX).items():
        if study_id_of(path) and study_id_of(path) not in registered:
            if (repo.root / path).is_file():
                yield parse_study(path, (repo.root / path).read_bytes())
            elif state != "?":
                yield parse_study(path, repo.run("cat-file", "blob", f":0:{path}"))


def _early(
    repo: Repository, study: str, added: list[Change], ledger: Ledger | None, held: Sequence[Event]
) -> Sequence[Finding]:
    code: RuleCode
    if not ledger:
        code, why = "outcome-before-freeze", "which is not frozen yet"
        hint = 'run `prereg freeze` before collecting; if it is pilot data, exclude it from `outcomes` with "!PATH"'
    elif not held or held[0].record.event != FREEZE:
        if ledger.defects:
            return ledger.defects
        code, why = "outcome-unordered", "and this branch does not have its freeze"
        hint = f"unstage it, run `git merge {study}-preregistered`, then commit it; never squash the freeze with outcomes"
    elif staged.is_amending() and repo.ask(
        "diff-tree", "-r", "--name-only", "HEAD", "--", held[-1].record.path
    ):
        code, why = (
            "order-lost",
            f"and --amend would put it into the commit of {held[-1].record.tag}",
        )
        hint = "commit it without --amend"
    else:
        return []
    return [
        finding(code, f"{one.path} is an outcome of study {study}, {why}", path=one.path, hint=hint)
        for one in added
    ]


def _exposed(
    objects: Objects, study: StudyFile, added: list[Change], events: Sequence[Event]
) -> Iterator[Finding]:
    """Private bytes, and condition names while the study is blind. Once pushed, neither can be taken back."""
    for path in (one.path for one in added if study.is_external(one.path)):
        hint = "unstage it, add it to .gitignore, and run `prereg record`"
        yield Finding(
            "external-staged",
            f"{path} is an external outcome, whose bytes stay out of git",
            hint,
            path=path,
        )
    if study.blinding and all(event.record.event != UNBLIND for event in events):
        from prereg.checkout.leak_search import find_leaks, outcomes_to_search

        oids = {one.path: one.new.oid for one in added if one.new and not one.new.is_link}
        names = outcomes_to_search(study, oids)
        read = zip(
            names, objects.read([oids[path] for path in names.values()], 2**32), strict=False
        )
        files = (
            (name, read_from_lfs(objects.repo, lfs) or b"" if (lfs := lfs_content(data)) else data)
            for name, (_, _, data) in read
        )
        yield from find_leaks(study, ((name, io.BytesIO(data)) for name, data in files))[0]


def _copies_of_external(
    objects: Objects, study: str, head: str, changes: list[Change]
) -> Iterator[Finding]:
    """Under any name."""
    from prereg.model.evidence import MIN_TELLING_BYTES

    paths = {
        new.oid: path for path, _, new in changes if new and not new.is_link and not in_ledger(path)
    }
    digests = {
        one.sha256: oid
        for oid, one in objects.digests(paths).items()
        if one.size >= MIN_TELLING_BYTES
    }
    for digest in (
        staged.found_in(objects.repo, head, ledger_path(study, "external"), digests)
        if digests
        else ()
    ):
        path, hint = paths[digests[digest]], "unstage it, and keep it where git ignores it"
        yield Finding(
            "external-staged",
            f"{path} is a copy of an external outcome of study {study}",
            hint,
            path=path,
        )


def _rewrites(objects: Objects, outcomes: list[Change]) -> list[str]:
    pairs = {path: (old.oid, new.oid) for path, old, new in outcomes if old and new}
    growth = compare_versions(objects, list(pairs.values()), {}) if pairs else {}
    kept = {new.oid for _, _, new in outcomes if new}
    return [
        f'{path} loses committed content; if you keep this, declare it: `prereg amend -m "REASON"`'
        for path, old, new in outcomes
        if old and old.oid not in kept and (not new or growth[pairs[path]] == REWRITTEN)
    ]


def _put_to_rules(
    objects: Objects,
    refs: dict[str, str],
    parents: list[str],
    changes: list[Change],
    studies: Collection[str],
) -> list[Finding]:
    """Only what this commit adds counts, so that a study with a finding can still be mended."""
    from prereg.checkout.cases import case_of
    from prereg.evidence.survey import Survey
    from prereg.rules import open_findings

    commit = staged.provisional_commit(objects.repo, parents)
    before, after = (
        Survey(objects, refs, revision, studies, further_tips=parents)
        for revision in (parents[0], commit)
    )
    known = {pair for one in before.history.commits.values() for pair in one.introduced()}
    new: list[Finding] = []
    for study in studies:
        old = {
            (one.code, one.path, one.content)
            for one in open_findings(case_of(before, study, Trust()))
        }
        found = open_findings(case_of(after, study, Trust()))
        new += [
            _reworded(one, commit, len(parents) > 1)
            for one in found
            if (one.code, one.path, one.content) not in old
        ]
    reported = {one.path for one in new if one.code == "ledger-changed"}
    hint = "only prereg writes there: `git restore --staged --worktree PATH`"
    return new + [
        finding("ledger-changed", f"{path} was not written by prereg", path=path, hint=hint)
        for path, _, entry in changes
        if in_ledger(path)
        and path.count("/") > 1
        and entry
        and (path, entry) not in known
        and path not in reported
    ]


def _reworded(found: Finding, commit: str, merging: bool) -> Finding:
    """The commit does not exist yet, and the way out is not to make it."""
    undo = "run `git merge --abort`" if merging else "undo the change"
    declare = (
        "declare it on the branch that made it" if merging else "let prereg commit and declare it"
    )
    hints = {
        "protocol-changed": f'{undo}, {"and" if merging else "or"} {declare}: `prereg amend -m "REASON"`',
        "sealed-content-changed": f'{undo}; to make it, first reopen the study: `prereg amend -m "REASON"`',
        "outcome-unordered": f"{undo}: merged, these outcomes would fail the study for good",
    }
    message = found.message.replace(f"commit {commit[:10]}", "this commit")
    return found._replace(message=message, hint=hints.get(found.code, found.hint))


def _remember_watched_paths(repo: Repository, versions: Sequence[StudyFile]) -> None:
    """For the hook script, which passes a commit that touches none of these while the studies' state is the same."""
    if not (state := os.environ.get("PREREG_HOOK_STATE")):
        return
    # The Kelvin sign and the dotted capital I fold to ASCII letters, which git does not know.
    watched = [
        LEDGER,
        f"*{SUFFIX}",
        "*\u212a*",
        "*\u0130*",
        *pathspecs([], [one.report for one in versions]),
    ]
    watched += ["*" for one in versions if one.external]  # a copy of private data can have any name
    for role in (
        role for one in versions for role in (one.protocol, one.inputs, one.outcomes, one.external)
    ):
        for pattern in role.each():
            ending = re.search(
                r"\*([\w.-]+)$", pattern.written[0], re.ASCII
            )  # or "*.csv" would watch every path
            watched += [
                f"{start}{ending[1]}*" if ending else start for start in pathspecs([pattern])
            ]
    file = repo.git_dir / "prereg-watched"
    text = encode(
        "".join(f"{line}\n" for line in (state, __file__, KEY_MATERIAL, *dict.fromkeys(watched)))
    )
    with suppress(OSError):
        if not (file.exists() and file.read_bytes() == text):
            write_durably(file, text)
