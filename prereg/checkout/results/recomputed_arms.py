"""Computes every assignment again, once the secret behind it is public."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from prereg.blinding.mapping import Key
from prereg.checkout.allocating import pool
from prereg.checkout.outcomes import contents
from prereg.collection.sequence import Randomizer
from prereg.git.objects import Objects
from prereg.ledger.manifests import sha256
from prereg.model.allocation import Place, Series, stratum_words
from prereg.model.errors import PreregError, TableError
from prereg.model.findings import Finding, finding
from prereg.model.ledger import storable
from prereg.rules.case import Case
from prereg.rules.checklist import open_findings
from prereg.rules.wording import counted, listed

_MOST_NAMED = 5


class Arms(NamedTuple):
    """The conditions that the ledger gives the units, and whether the sequence gives those."""

    by_unit: dict[str, list[str]]  # a unit that two clones allocated has several
    findings: list[Finding]
    notes: list[str]
    is_recomputed: bool
    is_a_sample: bool  # some of a pool was left undrawn


def differs(units: Collection[str], what: str, hint: str = "") -> Iterator[Finding]:
    """Yield one finding about these units, if there are any. A declaration covers just them."""
    if units:
        named = sorted(unit or "a blank id" for unit in units)
        content = sha256(storable("\n".join([what, *named])).encode())
        message = f"{what}: {listed(named, _MOST_NAMED)} ({counted(len(named), 'unit')})"
        yield finding("allocation-differs", message, content=content, hint=hint)


class _Recomputation:
    """Goes through a study's sequences in their order."""

    def __init__(self, objects: Objects, case: Case, key: Key | None) -> None:
        self._objects = objects
        self._case = case
        self._key = key
        self.by_unit: dict[str, list[str]] = defaultdict(list)
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self.is_whole = True
        self.is_a_sample = False

    def take(self, series: Series, places: Sequence[Place]) -> None:
        """Note the arms of one sequence, and hold them to its secret if that is out."""
        recorded = self._with_conditions(series, places)
        randomizer = self._randomizer(series)
        if randomizer is None:
            self.is_whole = False
        elif series.design.pool:
            self._check_draw(series, randomizer, recorded)
        else:
            self._check_arms(series, randomizer, recorded)
        for place in recorded:
            self.by_unit[place.unit].append(place.arm)

    def _with_conditions(self, series: Series, places: Sequence[Place]) -> list[Place]:
        column = series.design.column
        if not self._key or column not in self._key.columns:
            return list(places)
        conditions = self._key.row_codes(column).read(place.arm for place in places)
        pairs = zip(places, conditions, strict=True)
        return [Place(each.unit, each.place, each.stratum, arm or "") for each, arm in pairs]

    def _randomizer(self, series: Series) -> Randomizer | None:
        evidence = self._case.evidence
        revealed = evidence.allocation.revealed.get(series.commitment)
        secret = revealed.secret if revealed else ""
        if series.uses_mapping and self._key:
            secret = self._key.secret
        if secret and evidence.beacon.seed:
            return Randomizer(series.design, secret, evidence.beacon.seed, series.number)
        is_explained = any(found.code.startswith("beacon-") for found in open_findings(self._case))
        if secret and not is_explained:
            message = "the ledger has assignments, but not the beacon's round that they need"
            self.findings.append(finding("allocation-differs", message, content="seed"))
        return None

    def _check_arms(self, series: Series, randomizer: Randomizer, places: Sequence[Place]) -> None:
        by_stratum = defaultdict(list)
        for place in places:
            by_stratum[stratum_words(series.design.strata, place.stratum)].append(place)
        wrong = set()
        for words, members in by_stratum.items():
            # A place beyond these follows a gap, which is a finding already.
            reach = min(max(place.place for place in members), 2 * len(members) + 1000)
            conditions = dict(enumerate(randomizer.conditions(words, 1, reach), 1))
            wrong |= {each.unit for each in members if conditions.get(each.place) != each.arm}
        self._report(wrong, "the ledger has another arm than the sequence gives")

    def _check_draw(self, series: Series, randomizer: Randomizer, places: Sequence[Place]) -> None:
        try:
            units = pool.read_pool(series.design, self._pool_file(series))
        except TableError as error:
            self._report({place.unit for place in places}, f"{error.message}; yet these are drawn")
            return
        except PreregError as error:
            self.notes.append(f"the draw was not computed again: {error.message}")
            self.is_whole = False
            return
        self.is_a_sample |= len(units) > series.design.size
        drawn = pool.draw(series.design, randomizer, units, self.by_unit.keys())
        expected = {place.unit: place for place in drawn}
        wrong = {place.unit for place in places if expected.get(place.unit) != place}
        wrong |= expected.keys() - {place.unit for place in places}
        self._report(wrong, "the ledger has another draw than the sequence gives")

    def _pool_file(self, series: Series) -> bytes:
        evidence = self._case.evidence
        event = next(each for each in evidence.events if each.record.number == series.event)
        path = series.design.pool
        files = evidence.files.get(event.commit, evidence.current)
        if path not in files:
            raise TableError(f"{path} was not frozen", "")
        ((_, data),) = contents(self._objects, evidence, {path: files[path]})
        return data

    def _report(self, units: Collection[str], what: str) -> None:
        self.findings += differs(units, what)
        self.is_whole = self.is_whole and not units


def recomputed_arms(objects: Objects, case: Case, key: Key | None) -> Arms:
    """Return each unit's arm, with a finding wherever the sequence gives another."""
    allocation = case.evidence.allocation
    places: dict[int, list[Place]] = defaultdict(list)
    for filed in allocation.batches:
        places[filed.batch.sequence] += filed.batch.assigned
    work = _Recomputation(objects, case, key)
    for number in sorted(places):
        work.take(allocation.series[number - 1], places[number])
    is_recomputed = work.is_whole and bool(places)
    return Arms(dict(work.by_unit), work.findings, work.notes, is_recomputed, work.is_a_sample)
