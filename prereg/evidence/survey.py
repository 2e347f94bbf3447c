"""The one pass over a repository that all its studies share."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING

from prereg import progress
from prereg.evidence.ledgers import Ledgers, study_of_record
from prereg.evidence.listings import Listing
from prereg.evidence.memory import NO_MEMORY, Memory
from prereg.git.folders import Watch
from prereg.git.graph import KnownHistory, audited_tips, commits_behind, extend_graph, read_history
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model.evidence import versions_of
from prereg.model.history import Files
from prereg.model.ledger import FREEZE
from prereg.model.study_file import LEDGER, StudyFile, in_ledger, study_id_of, texts_of

if TYPE_CHECKING:
    from prereg.tables.rows import Rows


class Survey:
    """The history of every ref, as far as it touches a ledger or a path that a study names.

    `only` limits the studies that are watched. `proposed` are study files that are about to be
    registered. `further_tips` are commits to read besides those that the refs reach. What the
    `memory` has is not read again.
    """

    def __init__(
        self,
        objects: Objects,
        refs: Mapping[str, str],
        revision: str,
        only: Collection[str] = (),
        proposed: Sequence[StudyFile] = (),
        further_tips: Collection[str] = (),
        memory: Memory = NO_MEMORY,
    ) -> None:
        self.objects = objects
        self.memory = memory
        # By content, path and expected columns, the tables that were parsed for an earlier study.
        self.small_tables: dict[tuple[bytes, str, tuple[str, ...]], Rows | None] = {}

        # 1. The ledgers say which studies there are, and which paths each has ever named.
        self.ledgers = Ledgers(objects, refs, revision)
        self.revision = self.ledgers.revision
        studies = [study for study in self.ledgers.by_study if not only or study in only]
        self.versions = {study: versions_of(self.ledgers.of(study).events) for study in studies}
        for draft in proposed:
            self.versions[draft.id] = (*self.versions.get(draft.id, ()), draft)
        watch = watch_for(self.versions)

        # 2. Read every commit that the revision or a ref reaches.
        tips = commits_behind(objects, audited_tips(refs).union(further_tips))
        if self.revision:
            tips.insert(0, self.revision)  # so that the graph begins with its history
        watched = [texts_of(versions) for versions in self.versions.values()]
        known = memory.recall("history", KnownHistory, KnownHistory({}, {}, {}), watched)
        with progress.step("listing the commits"):
            self.graph = extend_graph(objects, tips, known)
        self.absent_tips = frozenset(tip for tip in tips if tip not in self.graph)
        # Git works on these searches while the next step runs.
        self.before_freeze = self._start_searches(studies)

        # 3. Find what each commit did to the watched paths.
        marked = set()
        for study in studies:
            marked |= self.marked_commits(study)
        marked = {self.revision, *marked} & self.graph.keys()
        with progress.step(f"reading {len(self.graph):,} commits"):
            self.history = read_history(objects, self.graph, watch, marked, known)

        # 4. List the watched files at the revision and at each tag.
        self.files: Mapping[str, Files] = {}
        if not self.history.damaged:
            trees = {commit: self.graph[commit].tree for commit in marked}
            self.files = snapshots(objects, trees, watch).files

    def marked_commits(self, study: str) -> set[str]:
        """Return the commits whose files the rules look at: the revision, and each tag's."""
        return {self.revision, *(tag.commit for tag in self.ledgers.of(study).tags)}

    @cached_property
    def once_registered(self) -> set[str]:
        """Return the studies with a record in any commit, so that deleting one hides nothing."""
        studies = set()
        for commit in self.history.commits.values():
            for change in commit.changes[0]:
                if in_ledger(change.path):
                    studies.add(study_of_record(change.path))
        return studies - {""}

    @cached_property
    def data_of_studies(self) -> dict[str, Files]:
        """Return the data that each study has at the revision, also for those that `only` omits."""
        if self.revision not in self.graph:
            return {}
        in_force = {}
        for study, ledger in self.ledgers.by_study.items():
            in_force[study] = versions_of(ledger.events)[-1:]
        tree = {self.revision: self.graph[self.revision].tree}
        files = snapshots(self.objects, tree, watch_for(in_force)).files[self.revision]
        data: dict[str, Files] = {}
        for study, versions in in_force.items():
            for version in versions:
                data[study] = {
                    path: entry for path, entry in files.items() if version.analyses(path)
                }
        return data

    def search_blobs(self, tips: Collection[str], without: Collection[str] = ()) -> Listing:
        """Start listing the blobs in the history of `tips`, apart from that of `without`."""
        return Listing(self.objects, self.memory, tips, without)

    def _start_searches(self, studies: list[str]) -> dict[str, Listing]:
        """Start listing, for each study, all the content that its freeze's tag reaches."""
        searches = {}
        for study in studies:
            events = self.ledgers.of(study).events
            tag = events[0].tag if events and events[0].kind == FREEZE else None
            if tag and tag.commit in self.ledgers.nodes:
                searches[study] = self.search_blobs([tag.commit])
        return searches


def study_files_at(objects: Objects, revision: str) -> list[str]:
    """Return the paths of the study files in a commit."""
    return [path for path in objects.paths_at(revision) if study_id_of(path)]


def watch_for(versions: Mapping[str, Sequence[StudyFile]]) -> Watch:
    """Return a test for the paths that concern a ledger, or any version of any study."""
    watched: list[StudyFile] = []
    for study_versions in versions.values():
        watched += study_versions

    @cache
    def reaching_into(folder: str) -> list[StudyFile]:
        return [version for version in watched if not folder or version.may_hold(folder)]

    @cache
    def watch(path: str, is_folder: bool) -> bool:
        if path == LEDGER or in_ledger(path):
            return True
        folder = path.rpartition("/")[0]
        return any(version.concerns(path, is_folder) for version in reaching_into(folder))

    return watch
