"""Searches a blinded study's history for true labels and the mapping, reading each blob once."""

from __future__ import annotations

from contextlib import suppress

from prereg.blinding import lost_secrets
from prereg.blinding.exposing import Examiner, shared_codes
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
from prereg.model.study_file import StudyFile, in_ledger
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
        self._listed = {version.text: _listed_in(version) for version in evidence.versions}
        self._other_studies: list[StudyFile] = []
        for events in evidence.others.values():
            self._other_studies += versions_of(events)

        self._found: list[Exposure] = []
        self._has_shared_codes = False
        self._unsearched: set[str] = set()
        self._mentions: set[str] = set()
        self._labelled: list[tuple[AddedFile, Table]] = []
        self._logs: list[tuple[AddedFile, list[Line]]] = []
        self._keys: list[tuple[AddedFile, bytes]] = []
        self._vaults: list[bytes] = []

    def run(self) -> Exposures:
        """Take the steps of the search, and return all that they found."""
        # 1. List what each commit of the period brings in.
        added = added_files(self._objects, self._period.commits)
        if added is None:
            return Exposures(absent=frozenset({"a tree from while the study was blind"}))
        own_ledger = ledger_path(self._evidence.id)
        files: dict[str, dict[str, AddedFile]] = {}
        for file in added:
            if not file.path.startswith(own_ledger):
                files.setdefault(file.oid, {}).setdefault(file.path, file)
        sizes = self._objects.sizes(files)

        # 2. Examine the names of the outcomes, the commit messages, and each file's content.
        self._examine_names()
        self._examine_messages()
        wanted = self._worth_reading(files, sizes)
        for oid, data in self._reader.contents(dict.fromkeys(wanted, ""), MAX_SEARCHED_BYTES):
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
            absent=frozenset(files.keys() - sizes.keys()),
        )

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

    def _outcomes_of_the_period(self) -> list[AddedFile]:
        outcomes = [AddedFile(*outcome) for outcome in self._evidence.introductions]
        return [file for file in outcomes if file.commit in self._period.after_freeze]

    def _examine_names(self) -> None:
        """Examine each outcome's path once. That covers external outcomes too."""
        first: dict[str, AddedFile] = {}
        for file in self._outcomes_of_the_period():
            first.setdefault(file.path, file)
        for path, file in first.items():
            is_listed = self._listed[self._study.text].matches(path)
            if self._was_listed(file) or (is_listed and file.oid.startswith(EXTERNAL)):
                self._unsearched.add(path)
            elif self._examiner.name_tells(path):
                self._add_doubt("path", file)

    def _examine_messages(self) -> None:
        with_outcomes = {file.commit for file in self._outcomes_of_the_period()}
        for commit, message in messages_of(self._objects, self._period.commits).items():
            if self._examiner.message_tells(message, adds_outcomes=commit in with_outcomes):
                self._found.append(Exposure("message", commit, "", sha256(message.encode())))

    def _worth_reading(
        self, files: dict[str, dict[str, AddedFile]], sizes: dict[str, int]
    ) -> list[str]:
        """Return the objects to read. One that a later one only appends to holds nothing more."""
        extended = set()
        for (old, new), growth in self._content.growth.items():
            if growth == APPENDED and old != new and sizes.get(new, 0) > sizes.get(old, 0):
                extended.add(old)
        wanted = []
        for oid, size in sizes.items():
            places = files[oid].values()
            if oid in extended and all(map(self._is_outcome, places)):
                continue
            is_data = any(self._is_outcome(file) or may_hold_rows(file.path) for file in places)
            is_log = any(may_be_a_log(file.path) for file in places)
            if is_data or is_log or size <= OTHER_TEXT_BYTES:
                wanted.append(oid)
        return wanted

    def _examine(self, places: list[AddedFile], data: bytes | None) -> None:
        """Examine one content, which lies at each of these places. None is one that is not here."""
        outcomes = [file for file in places if self._is_outcome(file)]
        if data is None:
            self._unsearched.update(file.path for file in outcomes)
            return
        if lost_secrets.holds_mapping(data, self._commitment):
            self._add("mapping", places[0])
        if data.startswith(lost_secrets.AGE_HEADER):
            self._vaults.append(data)
        self._keys += [(places[0], key) for key in lost_secrets.AGE_KEY.findall(data)]

        for file in outcomes:
            self._examine_outcome(file, data)
        # A copy of an outcome, of a frozen file or of a dummy report is judged as its original is.
        if not outcomes and not any(self._is_spared(file.path) for file in places):
            self._examine_stray(places[0], data)

    def _is_spared(self, path: str) -> bool:
        return in_ledger(path) or is_spared(path, self._evidence.versions, self._other_studies)

    def _examine_outcome(self, file: AddedFile, data: bytes) -> None:
        if not self._has_shared_codes:
            self._has_shared_codes = self._examiner.has_shared_codes(file.path, data)
        if self._was_listed(file):
            return
        match self._examiner.in_outcome(file.path, data):
            case "labels":
                self._add("outcome", file)
            case "names":
                self._add_doubt("outcome", file)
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
        path, content = unpacked(file.path, data)
        if not content:
            return
        table = self._examiner.labelled_table(path, content) if may_hold_rows(path) else None
        if table:
            self._labelled.append((file, table))
        if not table or not is_table(path):
            self._logs += [(file, lines) for lines in self._examiner.labelled_lines(content)]

    def _compare_with_outcomes(self) -> None:
        """Add each table or log that has the outcomes' rows, or may have while git has none."""
        latest = {file.path: Entry(file.oid) for file in self._outcomes_of_the_period()}
        outcomes = list(self._reader.read(latest).values())
        frozen = set()
        for files in self._evidence.files.values():
            frozen |= {entry.oid for path, entry in files.items() if self._study.is_frozen(path)}

        for file, table in self._labelled:
            if file.oid in frozen:
                continue
            self._add_kin(file, kinship(Rows(table), outcomes, self._study))
            if not outcomes and self._examiner.is_like_raw_data(file.path, table):
                self._add_doubt("table", file)
        for file, lines in self._logs:
            if file.oid not in frozen:
                self._add_kin(file, kinship_of_lines(lines, outcomes, self._study))

    def _add_kin(self, file: AddedFile, kin: Kinship) -> None:
        if kin == "rows":
            self._add("table", file)
        elif kin == "ids" and not self._examiner.is_pilot(file.path):
            self._add_doubt("table", file)


def _listed_in(study: StudyFile) -> Patterns:
    """Return the patterns of `leak_exclude`. Malformed ones list nothing."""
    if study.blinding:
        with suppress(UsageError):
            return exclusions(study, study.folder)
    return Patterns([])
