"""Finds each study's events from its tags and the revision's ledger, without walking history."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from prereg.git.graph import Node, peel
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.ledger.manifests import MAX_MANIFEST_BYTES, read_manifest, sha256
from prereg.ledger.records import NewerFormat, read_record
from prereg.ledger.tags import read_tag
from prereg.model.errors import StudyFileError
from prereg.model.evidence import Event, Tag
from prereg.model.findings import Finding, finding
from prereg.model.history import Files
from prereg.model.ledger import RECORD_NAME, TAG_NAME, Record, ledger_path
from prereg.model.study_file import LEDGER, StudyFile, in_ledger, is_study_id
from prereg.studyfile.fields import MAX_TOML_BYTES
from prereg.studyfile.parse import parse_study

MAX_EVENTS = 2000
FETCH_OBJECTS = "run `git fetch --refetch --no-filter origin`, or clone again without --filter"


class Ledger(NamedTuple):
    events: tuple[Event, ...] = ()  # as yet without anchors, signatures or tokens
    tags: tuple[Tag, ...] = ()
    defects: tuple[Finding, ...] = ()


def study_of_tag(ref: str) -> str:
    """The id in a ref that is named like one of our tags, or ""."""
    named = (
        TAG_NAME.fullmatch(ref.removeprefix("refs/tags/")) if ref.startswith("refs/tags/") else None
    )
    return named[1] if named and is_study_id(named[1]) else ""


def study_of_record(path: str) -> str:
    """The id in the path of a record, or ""."""
    parts = path.split("/")
    return (
        parts[1] if in_ledger(path) and len(parts) == 3 and RECORD_NAME.fullmatch(parts[2]) else ""
    )


class Ledgers:
    def __init__(self, objects: Objects, refs: Mapping[str, str], revision: str) -> None:
        self._objects = objects
        absent_before = set(objects.missing)
        self.nodes: dict[str, Node] = {}
        ours = {ref: oid for ref, oid in refs.items() if study_of_tag(ref)}
        targets = peel(objects, {revision, *ours.values()} - {""}, self.nodes)
        self.revision = targets[revision].commit if revision else ""
        self.tag_objects = {oid: target.tag for oid, target in targets.items() if target.tag}
        self._trees = {name: node.tree for name, node in self.nodes.items()}
        self._folders = snapshots(objects, self._trees, _is_top_of_ledger)
        self._blobs: dict[str, bytes] = {}
        self._parsed: dict[tuple[str, str], StudyFile] = {}

        tags: dict[str, list[Tag]] = {
            name: [] for name in map(study_of_record, self._folder(self.revision)) if name
        }
        sources: dict[str, list[str]] = {}
        for ref, oid in sorted(ours.items()):
            study, (commit, data) = study_of_tag(ref), targets[oid]
            sources.setdefault(study, []).append(commit)
            tags.setdefault(study, [])
            if data:
                stated, parents = (
                    read_tag(data),
                    self.nodes[commit].parents if commit in self.nodes else None,
                )
                name = ref.removeprefix("refs/tags/")
                tags[study].append(
                    Tag(name, oid, stated.name, commit, parents, stated.fingerprint, stated.tagger)
                )
        found = {
            study: self._read(study, tags[study], sources.get(study, [])) for study in sorted(tags)
        }
        self.by_study = {
            study: ledger
            for study, ledger in found.items()
            if ledger.events or ledger.defects or any(tag.fingerprint for tag in ledger.tags)
        }
        objects.missing = absent_before  # a missing file is a defect by now; whoever reads history must find the rest

    def held(self, study: str) -> list[Event]:
        """The events whose records the revision holds, which is to say that it descends from their anchors."""
        files = self._folder(self.revision)
        events = self.by_study.get(study, Ledger()).events
        return [event for event in events if files.get(event.record.path) == (event.blob, False)]

    def _folder(self, commit: str) -> Files:
        return self._folders.get(commit, {})

    def _blob(self, oid: str, limit: int) -> bytes | None:
        if oid not in self._blobs:
            self._blobs |= self._objects.blobs([oid], limit)
        return self._blobs.get(oid)

    def _read(self, study: str, tags: list[Tag], tagged: list[str]) -> Ledger:
        commits = [self.revision, *tagged]
        versions: dict[str, dict[str, None]] = {}
        for commit in commits:
            for path, entry in self._folder(commit).items():
                if study_of_record(path) == study:
                    versions.setdefault(path, {})[entry.oid] = None
        if len(versions) > MAX_EVENTS:
            return Ledger(
                defects=(
                    finding("ledger-changed", f"the ledger has more than {MAX_EVENTS} records"),
                )
            )
        signed = {tag.fingerprint for tag in tags}
        events, defects = [], []
        for path, oids in versions.items():
            copies = [
                (oid, data) for oid in oids if (data := self._blob(oid, MAX_TOML_BYTES)) is not None
            ]
            try:
                if not copies:
                    raise _Absent(path)
                # What a tag names is the record; a copy that differs is for the rules to find.
                oid, data = min(copies, key=lambda copy: sha256(copy[1]) not in signed)
                record, fingerprint = read_record(data), sha256(data)
                if record.path != path:
                    raise ValueError(f"it belongs at {record.path}")
                tag = next(
                    (
                        one
                        for one in tags
                        if (one.name, one.fingerprint) == (record.tag, fingerprint)
                    ),
                    None,
                )
                events.append(Event(record, fingerprint, oid, tag=tag))
                events[-1] = events[-1]._replace(manifest=self._manifest(record, commits))
                events[-1] = events[-1]._replace(study=self._study_file(events[-1]))
            except _Absent as absent:
                defects.append(
                    finding(
                        "history-shallow",
                        f"{absent} was not fetched",
                        path=path,
                        hint=FETCH_OBJECTS,
                    )
                )
            except _Misplaced as moved:
                defects.append(finding("tag-moved", str(moved), path=path))
            except (ValueError, StudyFileError) as error:
                code = "format-unknown" if isinstance(error, NewerFormat) else "ledger-changed"
                defects.append(finding(code, f"{path} cannot be used: {error.args[0]}", path=path))
        events.sort(key=lambda event: (event.record.number, event.record.event))
        # What follows a record that is not here, or is too new to read, cannot be judged without it.
        unread = {one.path for one in defects if one.verdict == "incomplete"} - {
            one.record.path for one in events
        }
        gap = min((int(path.rpartition("/")[2].partition("-")[0]) for path in unread), default=None)
        events = [event for event in events if gap is None or event.record.number < gap]
        return Ledger(tuple(events), tuple(tags), tuple(defects))

    def _matching(
        self, path: str, digest: str, places: list[Files], limit: int
    ) -> Iterator[tuple[str, bytes]]:
        absent = False
        for oid in dict.fromkeys(files[path].oid for files in places if path in files):
            data = self._blob(oid, limit)
            absent = absent or data is None
            if data is not None and sha256(data) == digest:
                yield oid, data
        if absent or self._objects.missing:
            raise _Absent(path)

    def _manifest(self, record: Record, commits: list[str]) -> dict[str, str]:
        places = list(map(self._folder, commits))
        for _, data in self._matching(
            record.manifest_path, record.manifest, places, MAX_MANIFEST_BYTES
        ):
            try:
                return read_manifest(data)
            except ValueError as error:
                raise ValueError(f"in its manifest, {error}") from None
        raise ValueError("its manifest is gone, or is not the one that it names")

    def _study_file(self, event: Event) -> StudyFile | None:
        record, path = event.record, event.record.study_file
        digest = (event.manifest or {}).get(path)
        if digest is None or not f"/{path}".endswith(f"/{record.study}.prereg.toml"):
            raise ValueError("it does not bind the study's own file")
        if (path, digest) not in self._parsed:
            commits = [event.tag.commit if event.tag else "", self.revision]
            trees = {commit: self._trees[commit] for commit in commits if commit in self._trees}
            places = snapshots(
                self._objects, trees, lambda name, _: f"{path}/".startswith(name + "/")
            )
            if found := next(
                self._matching(path, digest, list(places.values()), MAX_TOML_BYTES), None
            ):
                self._parsed[path, digest] = parse_study(path, found[1])
            elif event.tag:
                raise _Misplaced(
                    f"{record.tag} is on a commit that does not hold {path} as its record binds it"
                )
        return self._parsed.get((path, digest))


class _Absent(Exception):
    pass


class _Misplaced(Exception):
    pass


def _is_top_of_ledger(path: str, is_folder: bool) -> bool:
    return path == LEDGER or (in_ledger(path) and (path.count("/") == 1 or not is_folder))


def latest_draw(study: str, names: Iterable[str]) -> str:
    """Among these ledger paths or names, the name of the last draw of codes, or ""."""
    prefix = ledger_path(study)
    draws = [
        name
        for path in names
        if (name := path.removeprefix(prefix)).startswith("blinding-") and "/" not in name
    ]
    return max(draws, key=lambda name: (len(name), name), default="")
