"""Searches a blinded study's history for true labels and the mapping, reading each blob once."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from prereg.blinding import lost_secrets
from prereg.blinding.exposing import Examiner, Shown, shared_codes
from prereg.blinding.labelled_lines import OTHER_TEXT_BYTES, Line, kinship_of_lines, may_be_a_log
from prereg.blinding.leaks import exclusions, text_of
from prereg.blinding.raw_tables import Kinship, kinship
from prereg.evidence.blind_period import blind_period
from prereg.evidence.seen_rows import MAX_SEARCHED_BYTES, may_hold_rows, unpacked
from prereg.evidence.survey import Survey
from prereg.evidence.table_reader import TableReader
from prereg.git.additions import AddedFile, added_files, messages_of
from prereg.ledger.manifests import sha256
from prereg.model.errors import UsageError
from prereg.model.evidence import APPENDED, EXTERNAL, Content, versions_of
from prereg.model.exposure import Exposure, ExposureKind, Exposures
from prereg.model.history import Entry
from prereg.model.ledger import ledger_path
from prereg.model.patterns import Patterns
from prereg.model.study_file import StudyFile, in_ledger, texts_of
from prereg.rules.blindness import end_of_secrecy, is_spared, open_studies
from prereg.rules.timeline import Timeline
from prereg.tables import Table, is_table
from prereg.tables.rows import Rows


def search_exposures(survey: Survey, timeline: Timeline, content: Content) -> Exposures:
    """Return what the commits of the blind period show. Without the evidence, find nothing."""
    evidence = timeline.evidence
    freeze = timeline.freeze
    if not freeze or not freeze.study or not evidence.draw or not evidence.history.whole:
        return Exposures()
    if not evidence.versions[-1].blinding:
        return Exposures()
    return _HistorySearch(survey, timeline, content).run()


class _Known(NamedTuple):
    """What earlier searches found in single commits and files, under the same study files."""

    added: dict[str, list[tuple[str, str]]]  # by commit, its files outside the study's ledger
    sizes: dict[str, int]
    plain_messages: dict[str, bool]  # by commit, whether it was taken to add outcomes
    plain_names: set[str]
    without_secrets: set[str]
    # These three go by a path and an object.
    has_shared_codes: dict[tuple[str, str], bool]
    shown: dict[tuple[str, str], Shown]
    plain_strays: set[tuple[str, str]]


class _HistorySearch:
    """One search, with what it has found so far."""

    def __init__(self, survey: Survey, timeline: Timeline, content: Content) -> None:
        evidence = timeline.evidence
        assert evidence.draw
        self._objects = survey.objects
        self._timeline = timeline
        self._evidence = evidence
        self._content = content
        self._study = evidence.versions[-1]
        self._commitment = evidence.draw.commitment
        self._period = blind_period(survey, evidence, end_of_secrecy(evidence))
        self._reader = TableReader(survey.objects, self._study)
        self._examiner = Examiner(
            self._study, shared_codes(evidence.draw.codes), open_studies(evidence.others.values())
        )
        self._outcomes = {outcome.version for outcome in evidence.introductions}
        self._listed = {version.text: listed_in(version) for version in evidence.versions}
        self._other_studies: list[StudyFile] = []
        for events in evidence.others.values():
            self._other_studies += versions_of(events)
        context = (evidence.draw.commitment, evidence.draw.codes, texts_of([self._study]))
        nothing = _Known({}, {}, {}, set(), set(), {}, {}, set())
        self._known = survey.memory.recall("exposures", _Known, nothing, context)

        self._found: list[Exposure] = []
        self._has_shared_codes = False
        self._unsearched: set[str] = set()
        self._mentions: set[str] = set()
        self._clean: set[tuple[str, str]] = set()
        self._labelled: list[tuple[AddedFile, Table]] = []
        self._logs: list[tuple[AddedFile, list[Line]]] = []
        self._keys: list[tuple[AddedFile, bytes]] = []
        self._vaults: list[bytes] = []

    def run(self) -> Exposures:
        """Take the steps of the search, and return all that they found."""
        # 1. List what each commit of the period brings in.
        files = self._files_of_the_period()
        if files is None:
            return Exposures(absent=frozenset({"a tree from while the study was blind"}))
        sizes = self._known.sizes
        sizes.update(self._objects.sizes([oid for oid in files if oid not in sizes]))

        # 2. Examine the names of the outcomes, the commit messages, and each file's content.
        self._examine_names()
        self._examine_messages()
        unread = []
        for oid in self._worth_reading(files, sizes):
            if not self._recall(list(files[oid].values())):
                unread.append(oid)
        for oid, data in self._reader.contents(dict.fromkeys(unread, ""), MAX_SEARCHED_BYTES):
            self._examine(list(files[oid].values()), data)

        # 3. Try each key on each vault, and compare each labelled file with the outcomes.
        for file, key in self._keys:
            if lost_secrets.opens_mapping(key, self._vaults, self._commitment):
                self._add("vault", file)
        if self._labelled or self._logs:
            self._compare_with_outcomes()

        exposed = {exposure.path for exposure in self._found}
        return Exposures(
            found=tuple(dict.fromkeys(self._found)),
            has_shared_codes=self._has_shared_codes,
            unsearched=tuple(sorted(self._unsearched - exposed)),
            mentions=tuple(sorted(self._mentions - exposed - self._unsearched)),
            clean=frozenset(self._clean),
            has_labelled_files=bool(self._labelled or self._logs),
            absent=frozenset(files.keys() - sizes.keys()),
        )

    def _files_of_the_period(self) -> dict[str, dict[str, AddedFile]] | None:
        """Return where each object first came in at each path, or None if a tree is missing."""
        known = self._known.added
        unlisted = [commit for commit in self._period.commits if commit not in known]
        added = added_files(self._objects, unlisted) if unlisted else []
        if added is None:
            return None
        known.update({commit: [] for commit in unlisted})
        own_ledger = ledger_path(self._evidence.id)
        for commit, path, oid in added:
            if not path.startswith(own_ledger):
                known[commit].append((path, oid))

        files: dict[str, dict[str, AddedFile]] = {}
        for commit in self._period.commits:
            for path, oid in known[commit]:
                files.setdefault(oid, {}).setdefault(path, AddedFile(commit, path, oid))
        return files

    def _add(self, kind: ExposureKind, file: AddedFile) -> None:
        self._found.append(Exposure(kind, file.commit, file.path, file.oid))

    def _add_doubt(self, kind: ExposureKind, file: AddedFile) -> None:
        """Add what could be a coincidence. A later `leak_exclude` turns that into a remark."""
        if self._listed[self._study.text].matches(file.path):
            self._unsearched.add(file.path)
        else:
            self._add(kind, file)

    def _was_listed(self, file: AddedFile) -> bool:
        """Return True if `leak_exclude` listed a file already when it was committed."""
        study = self._timeline.study_in(file.commit) or self._evidence.versions[0]
        return self._listed[study.text].matches(file.path)

    def _is_outcome(self, file: AddedFile) -> bool:
        is_in_period = file.commit in self._period.after_freeze
        return is_in_period and (file.path, file.oid) in self._outcomes

    @cached_property
    def _outcomes_of_the_period(self) -> list[AddedFile]:
        outcomes = [AddedFile(*outcome) for outcome in self._evidence.introductions]
        return [file for file in outcomes if file.commit in self._period.after_freeze]

    def _examine_names(self) -> None:
        """Examine each outcome's path once. That covers external outcomes too."""
        first: dict[str, AddedFile] = {}
        for file in self._outcomes_of_the_period:
            first.setdefault(file.path, file)
        for path, file in first.items():
            is_listed = self._listed[self._study.text].matches(path)
            if self._was_listed(file) or (is_listed and file.oid.startswith(EXTERNAL)):
                self._unsearched.add(path)
            elif path not in self._known.plain_names and self._examiner.name_tells(path):
                self._add_doubt("path", file)
            else:
                self._known.plain_names.add(path)

    def _examine_messages(self) -> None:
        with_outcomes = {file.commit for file in self._outcomes_of_the_period}
        plain = self._known.plain_messages
        commits = self._period.commits
        unread = [commit for commit in commits if plain.get(commit) != (commit in with_outcomes)]
        for commit, message in messages_of(self._objects, unread).items():
            if self._examiner.message_tells(message, adds_outcomes=commit in with_outcomes):
                self._found.append(Exposure("message", commit, "", sha256(message.encode())))
            else:
                plain[commit] = commit in with_outcomes

    def _worth_reading(
        self, files: dict[str, dict[str, AddedFile]], sizes: dict[str, int]
    ) -> list[str]:
        """Return the objects to read. One that a later one only appends to holds nothing more."""
        extended = set()
        for (old, new), growth in self._content.growth.items():
            if growth == APPENDED and old != new and sizes.get(new, 0) > sizes.get(old, 0):
                extended.add(old)
        wanted = []
        for oid, by_path in files.items():
            places = by_path.values()
            if oid not in sizes or (oid in extended and all(map(self._is_outcome, places))):
                continue
            if sizes[oid] <= OTHER_TEXT_BYTES or any(map(self._is_data_or_log, places)):
                wanted.append(oid)
        return wanted

    def _is_data_or_log(self, file: AddedFile) -> bool:
        return self._is_outcome(file) or may_hold_rows(file.path) or may_be_a_log(file.path)

    def _recall(self, places: list[AddedFile]) -> bool:
        """Take what a content shows from the memory. Return False if it must be examined."""
        known = self._known
        first = places[0]
        if first.oid not in known.without_secrets:
            return False
        outcomes = [file for file in places if self._is_outcome(file)]
        if not outcomes:
            return (first.path, first.oid) in known.plain_strays or self._is_spared(places)
        for file in outcomes:
            version = (file.path, file.oid)
            if version not in known.has_shared_codes:
                return False
            self._has_shared_codes |= known.has_shared_codes[version]
            if self._was_listed(file):
                continue
            if known.shown.get(version) not in ("nothing", "mention", "unknown"):
                return False
            self._take(known.shown[version], file)
        return True

    def _examine(self, places: list[AddedFile], data: bytes | None) -> None:
        """Examine one content, which lies at each of these places. None is one that is not here."""
        outcomes = [file for file in places if self._is_outcome(file)]
        if data is None:
            self._unsearched.update(file.path for file in outcomes)
            return
        if lost_secrets.may_hold_secrets(data):
            self._examine_secrets(places[0], data)
        else:
            self._known.without_secrets.add(places[0].oid)

        for file in outcomes:
            self._examine_outcome(file, data)
        # A copy of an outcome, of a frozen file or of a dummy report is judged as its original is.
        if not outcomes and not self._is_spared(places):
            self._examine_stray(places[0], data)

    def _examine_secrets(self, file: AddedFile, data: bytes) -> None:
        if lost_secrets.holds_mapping(data, self._commitment):
            self._add("mapping", file)
        if data.startswith(lost_secrets.AGE_HEADER):
            self._vaults.append(data)
        self._keys += [(file, key) for key in lost_secrets.AGE_KEY.findall(data)]

    def _is_spared(self, places: Sequence[AddedFile]) -> bool:
        for _, path, _ in places:
            if in_ledger(path) or is_spared(path, self._evidence.versions, self._other_studies):
                return True
        return False

    def _examine_outcome(self, file: AddedFile, data: bytes) -> None:
        version = (file.path, file.oid)
        self._known.has_shared_codes[version] = self._examiner.has_shared_codes(file.path, data)
        self._has_shared_codes |= self._known.has_shared_codes[version]
        if not self._was_listed(file):
            self._known.shown[version] = self._examiner.in_outcome(file.path, data)
            self._take(self._known.shown[version], file)

    def _take(self, shown: Shown, file: AddedFile) -> None:
        match shown:
            case "labels":
                self._add("outcome", file)
            case "names":
                self._add_doubt("outcome", file)
            case "nothing":
                self._clean.add((file.path, file.oid))
            case "mention":
                self._mentions.add(file.path)
            case "unknown":
                self._unsearched.add(file.path)

    def _examine_stray(self, file: AddedFile, data: bytes) -> None:
        """Examine a file that has no role in any study."""
        if self._examiner.is_key(text_of(data)):
            self._add_doubt("mapping", file)
            return
        if file.commit not in self._period.after_freeze:
            return
        table, logs = labels_in_stray(self._examiner, file.path, data)
        if table:
            self._labelled.append((file, table))
        self._logs += [(file, lines) for lines in logs]
        if not table and not logs:
            self._known.plain_strays.add((file.path, file.oid))

    def _compare_with_outcomes(self) -> None:
        """Add each table or log that has the outcomes' rows, or may have while git has none."""
        latest = {file.path: Entry(file.oid) for file in self._outcomes_of_the_period}
        outcomes = list(self._reader.read(latest).values())
        frozen = set()
        for files in self._evidence.files.values():
            frozen |= {entry.oid for path, entry in files.items() if self._study.is_frozen(path)}

        for file, table in self._labelled:
            if file.oid in frozen:
                continue
            self._add_kin(file, kinship(Rows(table), outcomes, self._study))
            may_be_raw = not outcomes and self._examiner.is_like_raw_data(file.path, table)
            if may_be_raw or self._examiner.is_kit_list(table):
                self._add_doubt("table", file)
        for file, lines in self._logs:
            if file.oid not in frozen:
                self._add_kin(file, kinship_of_lines(lines, outcomes, self._study))

    def _add_kin(self, file: AddedFile, kin: Kinship) -> None:
        if kin == "rows":
            self._add("table", file)
        elif kin == "ids" and not self._examiner.is_pilot(file.path):
            self._add_doubt("table", file)


def labels_in_stray(
    examiner: Examiner, path: str, data: bytes
) -> tuple[Table | None, list[list[Line]]]:
    """Return the table and the logs with true labels in a file that has no role in any study."""
    name, content = unpacked(path, data)
    if not content:
        return None, []
    table = examiner.labelled_table(name, content) if may_hold_rows(name) else None
    if table and is_table(name):
        return table, []
    return table, examiner.labelled_lines(content)


def listed_in(study: StudyFile) -> Patterns:
    """Return the patterns of `leak_exclude`. Malformed ones list nothing."""
    if study.blinding:
        with suppress(UsageError):
            return exclusions(study, study.folder)
    return Patterns([])
