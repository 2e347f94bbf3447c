"""Finds each study's events from its tags and the revision's ledger, without walking history."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from prereg.git.graph import Node, Target, peel
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.ledger.manifests import MAX_MANIFEST_BYTES, read_manifest, sha256
from prereg.ledger.records import NewerFormat, read_record
from prereg.ledger.tags import read_tag
from prereg.model.errors import StudyFileError
from prereg.model.evidence import Event, Tag
from prereg.model.findings import FETCH_OBJECTS, Finding, finding
from prereg.model.history import Entry, Files
from prereg.model.ledger import RECORD_NAME, TAG_NAME, WITHDRAWAL, Record, ledger_path
from prereg.model.study_file import LEDGER, SUFFIX, StudyFile, in_ledger, is_study_id
from prereg.studyfile.fields import MAX_TOML_BYTES
from prereg.studyfile.parse import parse_study

MAX_EVENTS = 2000


class Ledger(NamedTuple):
    """One study's records and tags. The events have no anchors, signatures or tokens yet."""

    events: tuple[Event, ...] = ()
    tags: tuple[Tag, ...] = ()
    defects: tuple[Finding, ...] = ()


class _NotFetched(Exception):
    """A file that a record needs is not in this copy. The argument is its path."""


def study_of_tag(ref: str) -> str:
    """Return the study's id in a ref that is named like one of our tags, or ""."""
    if not ref.startswith("refs/tags/"):
        return ""
    named = TAG_NAME.fullmatch(ref.removeprefix("refs/tags/"))
    return named[1] if named and is_study_id(named[1]) else ""


def study_of_record(path: str) -> str:
    """Return the study's id in the path of a record, or "" for any other path."""
    parts = path.split("/")
    is_record = in_ledger(path) and len(parts) == 3 and RECORD_NAME.fullmatch(parts[2])
    return parts[1] if is_record else ""


def not_fetched(name: str, path: str) -> Finding:
    """Return the defect for a ledger file whose content is not in this copy."""
    return finding("history-shallow", f"{name} was not fetched", path=path, hint=FETCH_OBJECTS)


def unusable(path: str, error: Exception) -> Finding:
    """Return the defect for a ledger file that a reader refused."""
    message = f"{path} cannot be used: {error.args[0]}"
    if isinstance(error, NewerFormat):
        return finding("format-unknown", message, path=path)
    return finding("ledger-changed", message, path=path)


class Ledgers:
    """The ledgers of all studies, as one revision and the tags show them.

    A record counts if the revision holds it or if a tag leads to it. So deleting a record hides
    nothing while its tag exists, and deleting a tag hides nothing while its record exists.
    """

    def __init__(self, objects: Objects, refs: Mapping[str, str], revision: str) -> None:
        self._objects = objects
        self._blobs: dict[str, bytes] = {}
        self._study_files: dict[tuple[str, str], StudyFile] = {}

        # 1. Follow the revision and the studies' tags to their commits.
        tag_refs = {ref: refs[ref] for ref in sorted(refs) if study_of_tag(ref)}
        targets = peel(objects, {revision, *tag_refs.values()} - {""})
        self.revision = targets[revision].commit if revision else ""
        self.tag_objects = {oid: target.tag for oid, target in targets.items() if target.tag}
        self.nodes: dict[str, Node] = {}
        for target in targets.values():
            if target.node:
                self.nodes[target.commit] = target.node

        # 2. List the top of the ledger in each of those commits.
        trees = {commit: node.tree for commit, node in self.nodes.items()}
        self._folders, absent_trees = snapshots(objects, trees, _is_top_of_ledger)
        lacks_commits = any(target.is_absent for target in targets.values())
        self._is_partial = lacks_commits or bool(absent_trees)

        # 3. Read the records of each study that a tag or a record names.
        tagged: dict[str, dict[str, Target]] = {}
        for path in self._folder(self.revision):
            tagged.setdefault(study_of_record(path), {})
        tagged.pop("", None)
        for ref in tag_refs:
            tagged.setdefault(study_of_tag(ref), {})[ref] = targets[refs[ref]]
        self.by_study: dict[str, Ledger] = {}
        for study in sorted(tagged):
            tags = [_tag(ref, refs[ref], to) for ref, to in tagged[study].items() if to.tag]
            commits = [self.revision, *(target.commit for target in tagged[study].values())]
            ledger = self._read_ledger(study, tags, commits)
            # Somebody's own tag may only happen to be named like ours.
            if ledger.events or ledger.defects or any(tag.fingerprint for tag in tags):
                self.by_study[study] = ledger

    def of(self, study: str) -> Ledger:
        """Return a study's ledger, which is empty if the study was never frozen."""
        return self.by_study.get(study, Ledger())

    def held(self, study: str) -> list[Event]:
        """Return the events whose records the revision holds."""
        files = self._folder(self.revision)
        events = self.of(study).events
        return [event for event in events if files.get(event.record.path) == Entry(event.blob)]

    def _folder(self, commit: str) -> Files:
        return self._folders.get(commit, {})

    def _blob(self, oid: str, limit: int) -> bytes | None:
        if oid not in self._blobs:
            self._blobs.update(self._objects.blobs([oid], limit))
        return self._blobs.get(oid)

    def _read_ledger(self, study: str, tags: list[Tag], commits: list[str]) -> Ledger:
        copies = self._copies_of_records(study, commits)
        if len(copies) > MAX_EVENTS:
            message = f"the ledger has more than {MAX_EVENTS} records"
            return Ledger(defects=(finding("ledger-changed", message),))

        events = []
        defects = []
        for path, oids in copies.items():
            # Each step adds to the event. It stays in the chain with what could be read of it.
            event = None
            try:
                event = self._with_kept_tag(self._read_event(path, oids, tags))
                event = event._replace(manifest=self._read_manifest(event.record, commits))
                if event.kind != WITHDRAWAL:  # which binds no file, so that any study can take it
                    event = event._replace(study=self._read_study_file(event))
            except _NotFetched as absent:
                defects.append(not_fetched(absent.args[0], path))
            except (ValueError, StudyFileError) as error:
                defects.append(unusable(path, error))
            else:
                if event.tag and not event.study and event.kind != WITHDRAWAL:
                    defects.append(_tag_without_study_file(event.record))
            if event:
                events.append(event)
        events.sort(key=lambda event: (event.record.number, event.kind))
        events = _with_recorded_formats(events)
        # A rewrite of history leaves unsigned stand-ins under the names of the tags that it broke.
        kept = {event.name for event in events if event.tag and event.tag.is_kept}
        tags = [tag for tag in tags if tag.name not in kept]
        return Ledger(_before_first_gap(events, defects), tuple(tags), tuple(defects))

    def _copies_of_records(self, study: str, commits: list[str]) -> dict[str, list[str]]:
        """Return, for the path of each record, the objects that the commits have there."""
        copies: dict[str, list[str]] = {}
        for commit in commits:
            for path, entry in self._folder(commit).items():
                if study_of_record(path) == study and entry.oid not in copies.get(path, ()):
                    copies.setdefault(path, []).append(entry.oid)
        return copies

    def _read_event(self, path: str, oids: list[str], tags: list[Tag]) -> Event:
        """Return the record that a tag names. A copy that differs is for the rules to find."""
        fingerprints = {}
        for oid in oids:
            data = self._blob(oid, MAX_TOML_BYTES)
            if data is not None:
                fingerprints[oid] = sha256(data)
        if not fingerprints:
            raise _NotFetched(path)
        signed = {tag.fingerprint for tag in tags}
        signed_copies = [oid for oid in fingerprints if fingerprints[oid] in signed]
        oid = signed_copies[0] if signed_copies else next(iter(fingerprints))

        record = read_record(self._blobs[oid])
        if record.path != path:
            raise ValueError(f"it belongs at {record.path}")
        event = Event(record, fingerprints[oid], oid)
        for tag in tags:
            if tag.name == record.tag and tag.fingerprint == event.fingerprint:
                return event._replace(tag=tag)
        return event

    def _with_kept_tag(self, event: Event) -> Event:
        """Return the event with the tag that the ledger keeps for it, if it keeps one."""
        record = event.record
        entry = self._folder(self.revision).get(record.kept_tag_path)
        if entry is None:
            return event
        data = self._blob(entry.oid, MAX_TOML_BYTES)
        if data is None:
            raise _NotFetched(record.kept_tag_path)
        stated = read_tag(data)
        if stated.name != record.tag or stated.fingerprint != event.fingerprint:
            raise ValueError(f"{record.kept_tag_path} is not its tag")
        self.tag_objects[entry.oid] = data
        tag = Tag(
            name=record.tag,
            oid=entry.oid,
            stated_name=stated.name,
            commit="",  # only history can tell which commit has taken the place of the tagged one
            parents=(record.parent,),
            fingerprint=stated.fingerprint,
            tagger=stated.tagger,
            is_kept=True,
        )
        return event._replace(tag=tag)

    def _read_manifest(self, record: Record, commits: list[str]) -> dict[str, str]:
        places = [self._folder(commit) for commit in commits]
        data = self._bound_file(record.manifest_path, record.manifest, places, MAX_MANIFEST_BYTES)
        if data is None:
            raise ValueError("its manifest is gone, or is not the one that it names")
        try:
            return read_manifest(data)
        except ValueError as error:
            raise ValueError(f"in its manifest, {error}") from None

    def _read_study_file(self, event: Event) -> StudyFile | None:
        """Return the study file that an event binds, if its tag or the revision has it."""
        path = event.record.study_file
        digest = (event.manifest or {}).get(path)
        if digest is None or not f"/{path}".endswith(f"/{event.record.study}{SUFFIX}"):
            raise ValueError("it does not bind the study's own file")
        if (path, digest) in self._study_files:
            return self._study_files[path, digest]

        commits = [event.tag.commit, self.revision] if event.tag else [self.revision]
        trees = {commit: self.nodes[commit].tree for commit in commits if commit in self.nodes}
        places = snapshots(self._objects, trees, lambda name, _: f"{path}/".startswith(name + "/"))
        held = list(places.files.values())
        for name, entry in self._folder(self.revision).items():
            if name.startswith(ledger_path(event.record.study)) and name.endswith(".study"):
                held.append({path: entry})  # kept there when history was rewritten
        data = self._bound_file(path, digest, held, MAX_TOML_BYTES)
        if data is None and places.absent:
            raise _NotFetched(path)
        if data is None:
            return None
        self._study_files[path, digest] = parse_study(path, data)
        return self._study_files[path, digest]

    def _bound_file(
        self, path: str, digest: str, places: Iterable[Files], limit: int
    ) -> bytes | None:
        """Return the content with this digest that one of the places has at the path.

        Return None only if it is certain that none has it.
        """
        may_be_unfetched = self._is_partial
        for files in places:
            if path not in files:
                continue
            data = self._blob(files[path].oid, limit)
            if data is None:
                may_be_unfetched = True
            elif sha256(data) == digest:
                return data
        if may_be_unfetched:
            raise _NotFetched(path)
        return None


def _tag(ref: str, oid: str, target: Target) -> Tag:
    stated = read_tag(target.tag)
    return Tag(
        name=ref.removeprefix("refs/tags/"),
        oid=oid,
        stated_name=stated.name,
        commit=target.commit,
        parents=target.node.parents if target.node else None,
        fingerprint=stated.fingerprint,
        tagger=stated.tagger,
    )


def _with_recorded_formats(events: list[Event]) -> list[Event]:
    """Return the events, each study file with the formats that the registration in force reads."""
    result = []
    reads_first_formats = False
    for event in events:
        choices = event.record.plan.get("choices")
        if event.registers and isinstance(choices, dict):
            conventions = choices.get("conventions")
            formats = conventions.get("tables") if isinstance(conventions, dict) else None
            reads_first_formats = formats in (None, "first-formats")
        if event.study and reads_first_formats:
            event = event._replace(study=event.study._replace(reads_first_formats=True))
        result.append(event)
    return result


def _tag_without_study_file(record: Record) -> Finding:
    message = (
        f"{record.tag} is on a commit that does not hold {record.study_file} as its record binds it"
    )
    return finding("tag-moved", message, path=record.path)


def _before_first_gap(events: list[Event], defects: list[Finding]) -> tuple[Event, ...]:
    """Drop the events after a record that is not here or is too new, which they depend on."""
    read = {event.record.path for event in events}
    gaps = []
    for defect in defects:
        named = RECORD_NAME.fullmatch(defect.path.rpartition("/")[2])
        if named and defect.verdict == "incomplete" and defect.path not in read:
            gaps.append(int(named[1]))
    if not gaps:
        return tuple(events)
    return tuple(event for event in events if event.record.number < min(gaps))


def _is_top_of_ledger(path: str, is_folder: bool) -> bool:
    """Return True for the ledger, each study's folder in it, and the files directly in those."""
    if path == LEDGER:
        return True
    return in_ledger(path) and (path.count("/") == 1 or not is_folder)
