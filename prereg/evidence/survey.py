"""The one pass over a repository that all its studies share."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property

from prereg.evidence.ledgers import Ledgers, study_of_record
from prereg.git.graph import peel, read_graph, read_history
from prereg.git.objects import Objects
from prereg.git.process import nul_split
from prereg.git.trees import snapshots
from prereg.model.evidence import versions_of
from prereg.model.ledger import FREEZE
from prereg.model.study_file import LEDGER, StudyFile, in_ledger, study_id_of

AUDITED_REFS = ("refs/heads/", "refs/remotes/", "refs/tags/")


class Survey:
    """`only` limits the studies that are watched. `proposed` are study files about to be registered."""

    def __init__(
        self,
        objects: Objects,
        refs: Mapping[str, str],
        revision: str,
        only: Collection[str] = (),
        proposed: Sequence[StudyFile] = (),
        further_tips: Collection[str] = (),
    ) -> None:
        self.objects = objects
        self.ledgers = ledgers = Ledgers(objects, refs, revision)
        self.revision = ledgers.revision
        chosen = {
            study: ledger for study, ledger in ledgers.by_study.items() if not only or study in only
        }
        self.versions = {study: versions_of(ledger.events) for study, ledger in chosen.items()}
        for study in proposed:
            self.versions[study.id] = (*self.versions.get(study.id, ()), study)
        watched = [version for versions in self.versions.values() for version in versions]

        @cache
        def holders(folder: str) -> list[StudyFile]:
            return [one for one in watched if not folder or one.may_hold(folder)]

        @cache
        def watch(path: str, is_folder: bool) -> bool:
            concerned = (one.concerns(path, is_folder) for one in holders(path.rpartition("/")[0]))
            return path == LEDGER or in_ledger(path) or any(concerned)

        named = {oid for ref, oid in refs.items() if ref.startswith(AUDITED_REFS)}.union(
            further_tips
        )
        tips = [
            self.revision,
            *sorted({target.commit for target in peel(objects, named, {}).values()}),
        ]
        self.graph = read_graph(objects, filter(None, tips))
        self.before_freeze = {  # git works on these while history is read
            study: objects.reachable([event.tag.commit])
            for study, ledger in chosen.items()
            for event in ledger.events[:1]
            if event.record.event == FREEZE and event.tag and event.tag.commit in ledgers.nodes
        }
        marked = {
            self.revision,
            *(tag.commit for ledger in chosen.values() for tag in ledger.tags),
        } & self.graph.keys()
        self.history = read_history(objects, self.graph, watch, marked)
        trees = {commit: self.graph[commit].tree for commit in marked}
        self.files = {} if self.history.damaged else snapshots(objects, trees, watch)

    @cached_property
    def once_registered(self) -> set[str]:
        """Studies with a record in any commit, so that deleting a ledger and its tags hides nothing."""
        paths = (
            change.path for commit in self.history.commits.values() for change in commit.changes[0]
        )
        return {study_of_record(path) for path in paths if in_ledger(path)} - {""}


def study_files_at(objects: Objects, revision: str) -> list[str]:
    with objects.start("ls-tree", "-r", "-z", "--name-only", revision) as listing:
        return [path for path in nul_split(listing.read()) if study_id_of(path)]
