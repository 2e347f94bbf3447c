"""Works out assignments, records them, and only then hands them out."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property

from msgspec.structs import replace

from prereg.blinding.mapping import Key, read_key
from prereg.checkout.allocating.register import Entry, Register
from prereg.checkout.allocation_secret import read_secret
from prereg.checkout.opening import Access, OpenedVault, open_here
from prereg.checkout.quick_gate import Pass, quick_gate
from prereg.checkout.workspace import Workspace
from prereg.collection import assignment_files
from prereg.collection.sequence import Randomizer
from prereg.collection.series import series_of
from prereg.ledger import records
from prereg.model.allocation import Assignment, Batch, Place, secret_name, stratum_words
from prereg.model.errors import Refused, UsageError
from prereg.model.evidence import Event
from prereg.model.findings import AMEND
from prereg.model.ledger import MAPPING, ledger_path
from prereg.rules.standing import standing_after
from prereg.studyfile.fields import MAX_TOML_BYTES

_MOST_RACES = 50


@contextmanager
def desk_of(workspace: Workspace, access: Access) -> Iterator[Desk]:
    """Pass the gate, get the seed, and hold the study's lock."""
    while True:
        with workspace.turn():
            passed, events, seed = _pass_gate(workspace)
            study = standing_after(events).study
            assert study
            if not study.allocation:
                hint = f"add an [allocation] table to {study.path}, and amend"
                raise UsageError(f"study {study.id} registers no allocation", hint)
            if seed or not passed:
                register = Register(workspace, events[0], passed)
                yield Desk(workspace, events, seed, access, register)
                return
        from prereg.checkout.seed import study_seed

        study_seed(workspace, workspace.inspect())


def _pass_gate(workspace: Workspace) -> tuple[Pass | None, Sequence[Event], str]:
    """Return the pass, the chain and the seed. A sealed study has no pass, but can be asked."""
    try:
        passed = quick_gate(workspace)
    except Refused as error:
        if error.code != "sealed":
            raise
        case = workspace.inspect()
        return None, case.timeline.events, case.evidence.beacon.seed
    return passed, passed.events, passed.note.seed


class Desk:
    """The sequence in force of a study that has passed the gate."""

    def __init__(
        self,
        workspace: Workspace,
        events: Sequence[Event],
        seed: str,
        access: Access,
        register: Register,
    ) -> None:
        self._workspace = workspace
        self._seed = seed
        self._access = access
        self._freeze = events[0]
        self._all_series = series_of(events)
        self.standing = standing_after(events)
        assert self.standing.study
        self.study = self.standing.study
        self.series = self._all_series[-1]
        self.design = self.series.design
        self.register = register

    def assign(self, unit: str, stratum: Mapping[str, str]) -> Assignment:
        """Give a unit that has no place yet the next one of its stratum."""
        self.require_open()
        for _ in range(_MOST_RACES):
            number = self.next_place(stratum)
            (condition,) = self.conditions(stratum, number, number)
            place = self._as_recorded(Place(unit, number, dict(stratum), condition))
            batch = Batch(self.series.number, int(time.time()), (place,))
            data = records.write(batch)
            name = assignment_files.single_name(batch, data)
            if self.register.add(name, data, f"allocate {unit}"):
                return self.answer(Entry(batch.sequence, place), is_new=True)
            if theirs := self.register.find(unit):
                self.register.catch_up()
                return self.answer(theirs)
        raise Refused("other clones kept taking the next place", "run it again", code="busy")

    def draw_pool(self) -> bool:
        """Draw what the sample still lacks from the pool, and return True if anything was drawn."""
        from prereg.checkout.allocating import pool

        while not self._is_drawn():
            earlier = {entry.place.unit for entry in self.register.all()}
            if len(earlier) >= self.design.size:
                break
            self.require_open()
            units = pool.read_pool(self.design, self._pool_file())
            drawn = pool.draw(self.design, self._randomizer, units, earlier)
            places = tuple(map(self._as_recorded, drawn))
            batch = Batch(self.series.number, int(time.time()), places)
            data = records.write(batch)
            if len(data) > MAX_TOML_BYTES:
                message = f"the draw would exceed the {MAX_TOML_BYTES >> 20} MiB of a ledger file"
                raise Refused(message, f"lower `size` in [allocation], and run `{AMEND}`")
            name = assignment_files.draw_name(batch, data)
            if self.register.add(name, data, f"draw {len(places):,} unit(s) from the pool"):
                return True
        return False

    def next_place(self, stratum: Mapping[str, str]) -> int:
        """Return the first place of a stratum that nobody is known to have."""
        return assignment_files.next_place(self.register.names, self.series.number, stratum)

    def conditions(self, stratum: Mapping[str, str], first: int, last: int) -> list[str]:
        """Return the true conditions at these places of a stratum."""
        return self._randomizer.conditions(stratum_words(self.design.strata, stratum), first, last)

    def answer(self, entry: Entry, *, is_new: bool = False) -> Assignment:
        """Return an assignment as the user may see it."""
        place = entry.place
        kit = assignment_files.kit_number(entry.sequence, place.stratum, place.place)
        return Assignment(place.unit, self._shown(entry), place.stratum, place.place, kit, is_new)

    def require_unsealed(self) -> None:
        """Refuse if the study is sealed."""
        last = self.standing.last
        if last and self.standing.is_sealed:
            message = f"study {self.study.id} is sealed, by {last.name}"
            raise Refused(message, f"to reopen it, declare why: `{AMEND}`", code="sealed")

    def require_open(self) -> None:
        """Refuse if the study takes no further units, or if anyone could foresee them."""
        self.require_unsealed()
        name = MAPPING if self.series.uses_mapping else secret_name(self.series.commitment)
        if (self._workspace.repo.root / ledger_path(self.study.id, name)).exists():
            message = "the secret behind the sequence is public, so anyone can tell what comes next"
            raise Refused(message, f"run `{AMEND}`, which begins a new sequence")

    @cached_property
    def key(self) -> Key:
        """Return the mapping. The files that `allocate` adds are the record of its use."""
        if self.standing.is_revealed:
            path = ledger_path(self.study.id, MAPPING)
            return read_key(self._workspace.repo.committed_file("HEAD", path))
        return read_key(self.vault.mapping_file)

    @cached_property
    def vault(self) -> OpenedVault:
        """Return what is in the vault of a blind study."""
        assert self.study.blinding
        commitment = self._freeze.record.commitment
        return open_here(self._workspace, self.study.blinding, commitment, self._access)

    @cached_property
    def _randomizer(self) -> Randomizer:
        series = self.series
        if series.uses_mapping:
            secret = self.key.secret
        else:
            secret = read_secret(self._workspace, series.commitment, self._access.vault).decode()
        return Randomizer(self.design, secret.strip(), self._seed, series.number)

    def _as_recorded(self, place: Place) -> Place:
        """Put the unit's own code in place of its condition. A shared one would group the units."""
        if not self.study.blinding or not place.arm:
            return place
        identity = repr((place.unit, "")).encode()
        code = self.key.row_codes(self.design.column).code_of(identity, place.arm)
        return replace(place, arm=code)

    def _shown(self, entry: Entry) -> str:
        place = entry.place
        columns = {series.number: series.design.column for series in self._all_series}
        column = columns.get(entry.sequence)  # Another clone may have amended, and not pushed.
        for blinded in self.study.blinding.columns if self.study.blinding else ():
            if blinded.column == column and blinded.codes:
                condition = self.key.condition(place.arm, column=blinded.column)
                stratum = place.stratum.get(blinded.per, "")
                return self.key.code(condition, stratum=stratum, column=blinded.column)
        return place.arm

    def _is_drawn(self) -> bool:
        prefix = assignment_files.draw_prefix(self.series.number)
        return any(name.startswith(prefix) for name in self.register.names)

    def _pool_file(self) -> bytes:
        from prereg.checkout.outcomes import contents
        from prereg.git.objects import Objects

        evidence = self._workspace.inspect().evidence
        path = self.design.pool
        with Objects(self._workspace.repo) as objects:
            ((_, data),) = contents(objects, evidence, {path: evidence.current[path]})
        return data
