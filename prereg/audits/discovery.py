"""The audit with no options: finds every study in a repository, and audits them all."""

from __future__ import annotations

import math
import posixpath
import shlex
from collections.abc import Iterable, Mapping, Sequence

from prereg.audits import judging, names
from prereg.audits.certainty import Examiner
from prereg.audits.choosing import PossibleOutcomes
from prereg.audits.history import commit_of, count_commits, folder_in, read_all_refs, walk
from prereg.audits.inventory import Inventory
from prereg.audits.pairing import Pairer
from prereg.audits.protocols import Protocol, find_protocols
from prereg.audits.roles import as_path, as_pattern
from prereg.audits.unmerged import unmerged_protocols
from prereg.git import remotes
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.model.audit import (
    Audit,
    Candidates,
    Discovery,
    FoundStudy,
    UnmergedProtocol,
    audit_command,
    source_arguments,
)
from prereg.model.study_file import study_id_of

_MOST_SUGGESTED = 8


def discover(source: str, rev: str) -> Discovery:
    """Return each study under the folder that was named, with its order where that is no guess."""
    with remotes.opened(source) as repo, Objects(repo) as objects:
        # 1. Walk the history once, and note every file.
        refs = repo.refs()
        folder = folder_in(repo, source)
        revision = commit_of(objects, refs, rev)
        graph = read_all_refs(objects, refs, [revision])
        tags = _registration_tags(objects, refs)
        tips = [revision, *(commit for commit in tags.values() if commit in graph)]
        history = walk(objects, graph, names.is_visible, tips)
        inventory = Inventory(objects, graph, history, revision)

        # 2. Recognise the protocols, and share out the outcomes among them.
        protocols = find_protocols(inventory)
        files = PossibleOutcomes(inventory, protocols)
        drafts = _drafts(protocols, files)
        protocols = [protocol for protocol in protocols if protocol not in drafts]
        pairer = Pairer(inventory, protocols, files)
        foreign = {path for path, sign in files.signs.items() if sign != "other"}
        foreign.update(path for protocol in protocols for path in protocol.paths)

        # 3. Audit each study. One that has a study file is for `verify`.
        commits = count_commits(graph, revision)
        gaps = () if history.whole else (judging.history_is_partial(is_shallow=history.shallow),)
        unjudged = Audit("unknown", revision, (), (), None, commits, gaps)
        examiner = Examiner(inventory, unjudged, folder, foreign)
        study_files = [path for path in sorted(inventory.current) if study_id_of(path)]
        found = []
        for protocol in protocols:
            if not _is_in(protocol.path, folder) or _is_for_verify(protocol, study_files):
                continue
            own_tags = _tags_of(inventory, protocol, tags, is_alone=len(protocols) == 1)
            study = examiner.examine(protocol, pairer.pairings(protocol), own_tags)
            own_drafts = [
                as_path(each.path, folder) for each in drafts if each.home == protocol.home
            ]
            command = audit_command(study, source, rev)
            found.append(study._replace(command=command, drafts=tuple(own_drafts)))

    command = found[0].command if found else audit_command(None, source, rev)
    if study_files:
        command = shlex.join(["prereg", "verify", *source_arguments(source, rev)])
    candidates = Candidates(
        protocols=_likely_protocols(found, inventory.current, folder),
        tags=tuple(dict.fromkeys(study.tag for study in found if study.tag)),
        outcomes=_likely_outcomes(found, files.signs, folder),
        studies=tuple(as_path(path, folder) for path in study_files),
        command=command,
    )
    unmerged = []
    for path, branch, _ in unmerged_protocols(inventory, refs):
        if _is_in(path, folder):
            command = shlex.join(["prereg", "audit", *source_arguments(source, branch)])
            unmerged.append(UnmergedProtocol(as_path(path, folder), branch, command))
    return Discovery(tuple(found), revision, commits, candidates, tuple(unmerged))


def _drafts(protocols: Sequence[Protocol], files: PossibleOutcomes) -> list[Protocol]:
    """Return the protocols that gave way to another in their folder before any outcome came."""
    lasting = {protocol.home for protocol in protocols if protocol.removal is None}
    first_outcome = min(files.arrival.values(), default=math.inf)
    drafts = []
    for protocol in protocols:
        went_early = protocol.removal is not None and protocol.removal < first_outcome
        if went_early and protocol.home in lasting and not protocol.gained_results:
            drafts.append(protocol)
    return drafts


def _is_in(path: str, folder: str) -> bool:
    return not folder or path.startswith(f"{folder}/")


def _is_for_verify(protocol: Protocol, study_files: Iterable[str]) -> bool:
    return any(_is_in(protocol.path, posixpath.dirname(path)) for path in study_files)


def _registration_tags(objects: Objects, refs: Mapping[str, str]) -> dict[str, str]:
    """Return the commit of each tag that is named like a registration."""
    tags = {}
    for ref, oid in refs.items():
        name = ref.removeprefix("refs/tags/")
        if name != ref and names.is_registration_tag(name):
            tags[name] = oid
    targets = peel(objects, set(tags.values()))
    return {name: targets[oid].commit for name, oid in tags.items()}


def _tags_of(
    inventory: Inventory, protocol: Protocol, tags: Mapping[str, str], *, is_alone: bool
) -> dict[str, str]:
    """Return the tags that hold a protocol, the earliest first.

    Among several studies, a tag is this one's only if its commit writes the protocol.
    """
    own = {}
    for name, commit in tags.items():
        if commit in protocol.commits:
            own[name] = commit
        elif is_alone and commit in inventory.scope:
            is_later = protocol.commits[0] in inventory.history.at_or_before([commit])
            if is_later and inventory.history.files_at(commit).keys() & protocol.paths:
                own[name] = commit
    return dict(sorted(own.items(), key=lambda tag: (inventory.step[tag[1]], tag[0])))


def _likely_protocols(
    found: Iterable[FoundStudy], files: Iterable[str], folder: str
) -> tuple[str, ...]:
    """Return the protocols of the studies, and then a few more files that are named like one."""
    paths = [study.protocol for study in found]
    named = [path for path in files if _is_in(path, folder) and names.may_be_protocol(path)]
    paths += [as_path(path, folder) for path in sorted(named)[:_MOST_SUGGESTED]]
    return tuple(dict.fromkeys(paths))


def _likely_outcomes(
    found: Iterable[FoundStudy], files: Iterable[str], folder: str
) -> tuple[str, ...]:
    """Return the outcomes of the studies, and then a few more folders that are named for some."""
    patterns = [each for study in found for each in study.outcomes if not each.startswith("!")]
    folders = {names.outcome_folder_of(path) for path in files if _is_in(path, folder)} - {""}
    patterns += [as_pattern(path, folder) for path in sorted(folders)[:_MOST_SUGGESTED]]
    return tuple(dict.fromkeys(patterns))
