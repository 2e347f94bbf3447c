"""Audits one study that was found, and withholds an answer that rests on a guess.

An order is stated only if it is the same with and without the files that could be outcomes too.
Outcomes that do not follow the protocol count against it only if nothing suggests that they are
inputs or earlier work.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from prereg.audits.audit import judge
from prereg.audits.choosing import Pairing
from prereg.audits.covering import cover
from prereg.audits.inventory import Inventory
from prereg.audits.protocols import Protocol, is_blank_form
from prereg.audits.rehearsals import rehearsal_doubt
from prereg.audits.roles import as_path, as_pattern, parse_roles
from prereg.model.audit import Audit, FoundStudy

_NOT_IN_ORDER = ("outcomes-first", "same-commit", "unordered")
_APPENDED = "A section of results was added to the protocol's own file."


class Examiner(NamedTuple):
    """What the audits of one repository's studies share."""

    inventory: Inventory
    unjudged: Audit
    folder: str  # that patterns are relative to
    foreign: Collection[str]  # the protocols and the sure outcomes of all studies

    def examine(
        self, protocol: Protocol, pairings: Iterable[Pairing], tags: Mapping[str, str]
    ) -> FoundStudy:
        """Return the study under its first pairing that is no guess, or else the likeliest."""
        undecided = []
        for pairing in pairings:
            study = self._examine(protocol, pairing, tags)
            if study.order not in ("unknown", "no-outcomes"):
                return study
            undecided.append(study)
        return next((study for study in undecided if study.outcomes), undecided[0])

    def _examine(self, protocol: Protocol, pairing: Pairing, tags: Mapping[str, str]) -> FoundStudy:
        audit = self._audit(protocol, pairing.outcomes)
        doubt = self._plain_doubt(protocol, pairing, audit)
        caveat = ""
        if not doubt and audit.order == "protocol-first":
            doubt, caveat = self._doubts_of_a_pass(protocol, pairing, audit)

        # The first tag that holds the protocol may stand for its registration.
        tag = next(iter(tags), "")
        if tag and not doubt:
            tagged = self._audit(protocol, pairing.outcomes, tags[tag])
            if tagged.order != audit.order:
                if any(edit.in_tag for edit in tagged.rewrites):
                    doubt = f"these files came before the tag {tag}, and could be earlier work"
                else:
                    tag = ""  # It came late, but the text that it marks came first.

        reasons = [pairing.reason]
        if protocol.gained_results:
            reasons.append(_APPENDED)
        if pairing.others and audit.order == "protocol-first":
            first = as_path(min(pairing.others, key=self.inventory.arrival), self.folder)
            reasons.append(
                f"Other files that could be its outcomes, from {first} on, follow it too."
            )
        return FoundStudy(
            protocol=as_path(protocol.path, self.folder),
            protocol_pattern=as_pattern(protocol.path, self.folder),
            earlier_paths=tuple(as_path(path, self.folder) for path in protocol.paths[1:]),
            deleted=protocol.removal is not None,
            outcomes=audit.outcomes,
            tag=tag,
            reason="" if doubt else " ".join(filter(None, reasons)),
            doubt=doubt or caveat,
            audit=None if doubt else audit,
        )

    def _plain_doubt(self, protocol: Protocol, pairing: Pairing, audit: Audit) -> str:
        """Return the first reason not to state an audit's order that needs no further audit."""
        if not self.inventory.history.whole:
            return f"{audit.findings[0].message}; {audit.findings[0].hint}"
        if protocol.doubt or pairing.doubt:
            return protocol.doubt or pairing.doubt
        if audit.findings:
            return audit.findings[0].message
        rehearsal = rehearsal_doubt(self.inventory, protocol, pairing.outcomes)
        if rehearsal:
            return rehearsal
        if audit.order not in _NOT_IN_ORDER:
            return ""
        if self.inventory.first_step_with(protocol.versions[0].digest) < protocol.arrival:
            return "the protocol is a copy of a file that was committed earlier"
        return pairing.doubt_if_early

    def _doubts_of_a_pass(
        self, protocol: Protocol, pairing: Pairing, audit: Audit
    ) -> tuple[str, str]:
        """Return a doubt that the protocol came first, and one that it passes for all that."""
        wider = audit
        if pairing.others:
            wider = self._audit(protocol, pairing.outcomes + pairing.others)
        first = wider.first_outcome_path
        if wider.order != audit.order:
            return f"{first} could be an outcome too, and does not follow the protocol", ""

        late = {edit.commit for edit in wider.late_edits}
        in_force = protocol.versions[0]
        for commit, version in zip(protocol.commits, protocol.versions, strict=True):
            if commit not in late:
                in_force = version
        if is_blank_form(in_force):
            if not is_blank_form(protocol.versions[-1]):
                return f"the protocol was still a blank form when {first} came", ""
            return "", "much of the protocol is a form that was never filled in"
        if protocol.removal is not None and len(audit.rewrites) == 1:
            last_text = protocol.versions[-1].digest
            for path, entry in self.inventory.current.items():
                if entry.oid == last_text:
                    return "", f"the protocol was deleted, while its text remains at {path}"
        if wider.rewrites and not audit.rewrites:
            return "", f"the protocol was edited after {first}, which could be an outcome too"
        return "", ""

    def _audit(self, protocol: Protocol, files: Iterable[str], tagged: str = "") -> Audit:
        """Return the audit that the command line would give for these files."""
        outcomes = cover(self.inventory, files, self.foreign, self.folder)
        own_patterns = tuple(as_pattern(path, self.folder) for path in protocol.paths)
        patterns = outcomes.patterns
        if protocol.gained_results:
            patterns = (*patterns, own_patterns[0])
        unjudged = self.unjudged._replace(protocol=own_patterns[:1], outcomes=patterns)
        if not self.inventory.history.whole:
            return unjudged

        roles = parse_roles(own_patterns, patterns, self.folder)
        paths = [path for path in outcomes.paths if roles.outcomes.matches(path)]
        reading = self.inventory.reading(roles, {*protocol.paths, *paths}, tagged)
        search = self.inventory.sizes_of_earlier_content
        return judge(self.inventory.objects, reading, unjudged, search, protocol.versions)
