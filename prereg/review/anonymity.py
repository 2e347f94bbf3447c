"""Takes the authors out of what a reviewer is shown."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from prereg.checkout.addresses import EMAIL
from prereg.git import remotes
from prereg.git.repository import Repository
from prereg.model.allocation import AllocationReport, UnitNote
from prereg.model.audit import Audit, Edit
from prereg.model.changes import FileChange, Version
from prereg.model.collection_runs import RunsReport
from prereg.model.exhibits import SVG, Picture
from prereg.model.results import (
    BlindingReport,
    Estimate,
    EventReport,
    LookEstimate,
    ResultReport,
    StudyReport,
)
from prereg.model.review import Analysis, Dossier
from prereg.rules.verdict import summed_up

# These are withheld from every text.
_TRACES = (
    # An SSH key, with its comment, which is often an address.
    r"(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+\s+AAAA[^\"'\n]*",
    # An OpenPGP key, even one whose end is cut off.
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----"
    r"(?:(?!-----)[\s\S])*"
    r"(?:-----END PGP PUBLIC KEY BLOCK-----)?",
    # The fingerprint of an SSH key.
    r"SHA256:[\w+/]{43}",
    # An age key.
    r"\bage1[a-z0-9]{58}",
    # A path in someone's home folder.
    r"(?:/home/|/Users/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\s\"']+",
)
_EMAIL_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w.-]+"
_NAME_PART = re.compile(r"\w{3,}")
_SCHEME_AND_USER = re.compile(r"^(\w+://)?([^/]*@)?")
_GIT_SUFFIX = re.compile(r"(\.git)?/*$")
_MIN_PLACE_LENGTH = 6  # A shorter place, such as "/root", would match by chance.


class Redactor:
    """Replaces the traces of the authors, and whatever matches some further patterns.

    Each thing that is withheld keeps its own number, so a difference still shows that it changed.
    """

    def __init__(self, patterns: Iterable[str]) -> None:
        self._pattern = re.compile("|".join([*_TRACES, *patterns]))
        self._numbers: dict[str, int] = {}

    def text(self, text: str) -> str:
        """Return the text with a placeholder for each thing that is withheld."""
        return self._pattern.sub(self._placeholder, text)

    def files(self, files: Mapping[str, Version]) -> dict[str, Version]:
        """Return the files with their texts redacted."""
        redacted = dict(files)
        for path, version in files.items():
            redacted[path] = self.version(version)
        return redacted

    def version(self, version: Version) -> Version:
        """Return a file's version with its text redacted."""
        return version._replace(text=self.text(version.text)) if version.text else version

    def withheld(self, text: str) -> str:
        """Return the placeholder for this text."""
        number = self._numbers.setdefault(text, len(self._numbers) + 1)
        return f"[withheld {number}]"

    def _placeholder(self, match: re.Match[str]) -> str:
        return self.withheld(match[0])


def anonymous(dossier: Dossier, source: str) -> Dossier:
    """Return the dossier without the authors' names, addresses, keys, remotes and folders.

    The protocol keeps its names, since one there may be part of what was registered.
    """
    places = place_patterns(source)
    people = _people_patterns(dossier.report)
    in_protocol = Redactor([*places, EMAIL.pattern])
    elsewhere = Redactor([*places, _EMAIL_ADDRESS, *people])
    return without_authors(dossier, in_protocol, elsewhere)


def without_authors(dossier: Dossier, in_protocol: Redactor, elsewhere: Redactor) -> Dossier:
    """Return the dossier without signers and keys, and with its texts redacted."""
    report = _anonymous_report(dossier.report, elsewhere)
    protocols = {tag: in_protocol.files(files) for tag, files in dossier.protocols.items()}
    current = dossier.current
    if current is not None:
        current = in_protocol.files(current)
    timeline = [entry._replace(reason="", changes=()) for entry in dossier.timeline]
    not_data = [(path, elsewhere.version(version)) for path, version in dossier.not_data]
    return dossier._replace(
        report=report,
        timeline=tuple(timeline),
        protocols=protocols,
        current=current,
        not_data=tuple(not_data),
        analysis=_anonymous_analysis(dossier.analysis, elsewhere),
    )


def anonymous_audit(audit: Audit, source: str) -> Audit:
    """Return the audit without the tagger, the keys, the remotes and the folders."""
    redactor = Redactor([*place_patterns(source), EMAIL.pattern])
    edits = tuple(_anonymous_edit(edit, redactor) for edit in audit.edits)
    tag = audit.tag
    if tag is not None:
        tag = tag._replace(tagger="", key="")
    return audit._replace(tag=tag, edits=edits, texts=redactor.files(audit.texts))


def without_addresses(page: str) -> str:
    """Return a finished page without the e-mail addresses in file names, labels and titles."""
    return EMAIL.sub("[address withheld]", page)


def place_patterns(source: str) -> list[str]:
    """Return patterns for the remotes and folders that would give the authors away.

    One pattern fits an address however it is spelt:

        https://example.org/lab/study.git
        git@example.org:lab/study
    """
    places = [source]
    if Path(source).is_dir():
        repo = Repository(Path(source))
        places = [str(repo.root), *remotes.remote_urls(repo)]
    places.append(str(Path.home()))

    patterns = []
    for place in places:
        bare = _GIT_SUFFIX.sub("", _SCHEME_AND_USER.sub("", place))
        if len(bare) >= _MIN_PLACE_LENGTH:
            parts = [re.escape(part) for part in re.split("[:/]", bare)]
            patterns.append("[:/]".join(parts) + r"[^\s\"']*")
    return patterns


def _people_patterns(report: StudyReport) -> list[str]:
    """Return patterns for the keys that signed, and for each part of a signer's name."""
    people = [event.signer for event in report.events]
    if report.blinding:
        people.append(report.blinding.drawn_by)
    words = _signing_keys(report)
    for person in people:
        name, _, _ = person.partition("<")
        words += _NAME_PART.findall(name)
    return [rf"\b{re.escape(word)}\b" for word in dict.fromkeys(words)]


def _signing_keys(report: StudyReport) -> list[str]:
    """Return the different keys that signed a study's events, in the order of their first use."""
    keys = [event.key for event in report.events if event.key]
    return list(dict.fromkeys(keys))


def _anonymous_report(report: StudyReport, redactor: Redactor) -> StudyReport:
    keys = _signing_keys(report)
    events = tuple(_anonymous_event(event, keys, redactor) for event in report.events)
    blinding = report.blinding
    if blinding is not None:
        blinding = _anonymous_blinding(blinding, redactor)
    findings = []
    for finding in report.findings:
        message = redactor.text(finding.message)
        findings.append(finding._replace(message=message, hint=redactor.text(finding.hint)))
    notes = tuple(redactor.text(note) for note in report.notes)
    data = report.data
    if data.first_look:  # A search for the commit would find the repository.
        then = data.first_look.results
        results = {name: _anonymous_look(look, redactor) for name, look in then.items()}
        data = data._replace(first_look=data.first_look._replace(commit="", results=results))
    report = report._replace(
        data=data,
        events=events,
        blinding=blinding,
        findings=tuple(findings),
        notes=notes,
        results=tuple(_anonymous_result(result, redactor) for result in report.results),
        collection=_anonymous_runs(report.collection) if report.collection else None,
        allocation=_anonymous_allocation(report.allocation, redactor),
        code_breaks=_anonymous_notes(report.code_breaks, redactor),
    )
    # It is written anew, since a name that the old one had cut in two would not be recognised.
    return summed_up(report)


def _anonymous_runs(collection: RunsReport) -> RunsReport:
    """Return the runs with a number for each list of arguments, which can name hosts and people."""
    numbers: dict[tuple[str, ...], int] = {}
    runs = []
    for run in collection.runs:
        arguments: tuple[str, ...] = ()
        if run.arguments:
            number = numbers.setdefault(run.arguments, len(numbers) + 1)
            arguments = (f"withheld-arguments-{number}",)
        runs.append(run._replace(arguments=arguments))
    return collection._replace(runs=tuple(runs))


def _anonymous_allocation(
    allocation: AllocationReport | None, redactor: Redactor
) -> AllocationReport | None:
    if allocation is None:
        return None
    return allocation._replace(lost=_anonymous_notes(allocation.lost, redactor))


def _anonymous_notes(notes: Iterable[UnitNote], redactor: Redactor) -> tuple[UnitNote, ...]:
    return tuple(
        note._replace(unit=redactor.text(note.unit), reason=redactor.text(note.reason))
        for note in notes
    )


def _anonymous_analysis(analysis: Analysis, redactor: Redactor) -> Analysis:
    claims = []
    for claim in analysis.claims:
        computed = tuple(_anonymous_result(result, redactor) for result in claim.computed)
        claims.append(claim._replace(computed=computed))
    sealed = {tag: redactor.files(files) for tag, files in analysis.sealed_earlier.items()}
    pictures = {}
    for digest, shown in analysis.pictures.items():
        pictures[digest] = tuple(_anonymous_picture(picture, redactor) for picture in shown)
    return analysis._replace(
        claims=tuple(claims),
        outputs=redactor.files(analysis.outputs),
        as_registered=redactor.files(analysis.as_registered),
        sealed_earlier=sealed,
        first_look=redactor.files(analysis.first_look),
        before_corrections=redactor.files(analysis.before_corrections),
        by_hand=redactor.files(analysis.by_hand),
        pictures=pictures,
    )


def _anonymous_picture(picture: Picture, redactor: Redactor) -> Picture:
    """Return the picture, unless it is a drawing whose text has a trace of the authors."""
    if picture.media_type != SVG:
        return picture
    drawing = picture.data.decode()
    if redactor.text(drawing) == drawing:
        return picture
    return Picture(why_hidden="its text could give the authors away")


def _anonymous_look(look: LookEstimate, redactor: Redactor) -> LookEstimate:
    return look._replace(result=look.result._replace(note=redactor.text(look.result.note)))


def _anonymous_result(result: ResultReport, redactor: Redactor) -> ResultReport:
    """Return the result with its notes redacted, since an error can quote a cell or a path."""

    def redacted(estimate: Estimate | None) -> Estimate | None:
        return estimate._replace(note=redactor.text(estimate.note)) if estimate else None

    return result._replace(
        first_look=_anonymous_look(result.first_look, redactor) if result.first_look else None,
        as_registered=redacted(result.as_registered),
        before_corrections=redacted(result.before_corrections),
    )


def _anonymous_event(event: EventReport, keys: list[str], redactor: Redactor) -> EventReport:
    """Return the event with a number for its key, so that a change of key still shows."""
    key = f"key {keys.index(event.key) + 1}" if event.key else ""
    reason = redactor.text(event.reason)
    declares = []
    for declaration in event.declares:
        message = redactor.text(declaration.message)
        declares.append(declaration._replace(path=redactor.text(declaration.path), message=message))
    amended = [change._replace(phrase=redactor.text(change.phrase)) for change in event.amended]
    return event._replace(
        signer="", key=key, reason=reason, declares=tuple(declares), amended=tuple(amended)
    )


def _anonymous_blinding(blinding: BlindingReport, redactor: Redactor) -> BlindingReport:
    """Return the blinding with the number of custodians who released, but not their names."""
    summary = blinding.summary
    if blinding.drawn_by:
        summary = summary.replace(blinding.drawn_by, "one person")
    nameless = tuple("" for _ in blinding.released_by)
    return blinding._replace(summary=redactor.text(summary), released_by=nameless)


def _anonymous_edit(edit: Edit, redactor: Redactor) -> Edit:
    """Return the edit without its commit message, since a merge's names accounts and branches."""
    files = tuple(_anonymous_change(change, redactor) for change in edit.files)
    return edit._replace(subject="", files=files)


def _anonymous_change(change: FileChange, redactor: Redactor) -> FileChange:
    hunks = []
    for hunk in change.hunks:
        text = redactor.text("\n".join(hunk.lines))  # A key can span several lines.
        hunks.append(hunk._replace(lines=tuple(text.split("\n"))))
    return change._replace(hunks=tuple(hunks))
