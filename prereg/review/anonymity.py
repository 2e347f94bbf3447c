"""Takes the authors out of what a reviewer is shown."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from prereg.git.repository import Repository
from prereg.model.audit import Audit
from prereg.model.changes import Version
from prereg.model.findings import Finding
from prereg.model.review import Dossier

_ADDRESS = r"(?<![\w.+-])[\w.+-]+@[\w.-]+"


_TRACES = (
    r"(?:sk-)?(?:ssh|ecdsa)-[\w@.-]+\s+AAAA[^\"'\n]*",  # with its comment, which is often an address
    r"-----BEGIN PGP PUBLIC KEY BLOCK-----(?:(?!-----)[\s\S])*(?:-----END PGP PUBLIC KEY BLOCK-----)?",
    r"SHA256:[\w+/]{43}|\bage1[a-z0-9]{58}",
    r"(?:/home/|/Users/|\b[A-Za-z]:[\\/]+Users[\\/]+)[^\s\"']+",
)


def _places(source: str) -> list[str]:
    """Patterns for the remotes and folders that would give the authors away, however an address is spelt."""
    places = [source, str(Path.home())]
    if Path(source).is_dir():
        repo = Repository(Path(source))
        remotes = repo.ask("config", "--get-regexp", r"^remote\..*url$").split("\n")
        places[:1] = [str(repo.root), *(line.partition(" ")[2] for line in remotes)]
    bare = (re.sub(r"^(\w+://)?([^/]*@)?|(\.git)?/*$", "", place) for place in places)
    return [
        "[:/]".join(map(re.escape, re.split("[:/]", place))) + r"[^\s\"']*"
        for place in bare
        if len(place) > 5
    ]


def _hider(*patterns: str) -> Callable[[str], str]:
    """Each thing that is hidden keeps its own number, so that a difference still shows that it changed."""
    pattern, seen = re.compile("|".join([*_TRACES, *patterns])), dict[str, int]()
    return lambda text: pattern.sub(
        lambda found: f"[withheld {seen.setdefault(found[0], len(seen) + 1)}]", text
    )


def _texts(files: Mapping[str, Version], hide: Callable[[str], str]) -> dict[str, Version]:
    return {path: one._replace(text=one.text and hide(one.text)) for path, one in files.items()}


def _findings(findings: Iterable[Finding], hide: Callable[[str], str]) -> tuple[Finding, ...]:
    return tuple(one._replace(message=hide(one.message), hint=hide(one.hint)) for one in findings)


def anonymous(dossier: Dossier, source: str) -> Dossier:
    report, blinding, analysis = dossier.report, dossier.report.blinding, dossier.analysis
    people = [event.signer for event in report.events] + [blinding.drawn_by if blinding else ""]
    keys = list(dict.fromkeys(event.key for event in report.events if event.key))
    names = {word for person in people for word in re.findall(r"\w{3,}", person.partition("<")[0])}
    places = _places(source)
    in_protocol = _hider(*places)
    hide = _hider(*places, _ADDRESS, *(rf"\b{re.escape(word)}\b" for word in (*keys, *names)))
    events = tuple(
        event._replace(
            signer="",
            key=event.key and f"key {keys.index(event.key) + 1}",
            reason=hide(event.reason),
            declares=tuple(one._replace(message=hide(one.message)) for one in event.declares),
        )
        for event in report.events
    )
    if blinding:
        summary = (
            blinding.summary.replace(blinding.drawn_by, "one person")
            if blinding.drawn_by
            else blinding.summary
        )
        blinding = blinding._replace(
            summary=hide(summary), released_by=("",) * len(blinding.released_by)
        )
    return dossier._replace(
        report=report._replace(
            events=events,
            blinding=blinding,
            findings=_findings(report.findings, hide),
            notes=tuple(map(hide, report.notes)),
        ),
        timeline=tuple(entry._replace(reason="") for entry in dossier.timeline),
        protocols={tag: _texts(files, in_protocol) for tag, files in dossier.protocols.items()},
        current=dossier.current and _texts(dossier.current, in_protocol),
        analysis=analysis._replace(outputs=_texts(analysis.outputs, hide)),
    )


def anonymous_audit(audit: Audit, source: str) -> Audit:
    """Commit messages go too, since a merge's names accounts and branches."""
    hide = _hider(*_places(source))
    edits = tuple(
        edit._replace(
            subject="",
            files=tuple(
                file._replace(
                    hunks=tuple(
                        one._replace(lines=tuple(hide("\n".join(one.lines)).split("\n")))
                        for one in file.hunks
                    )
                )
                for file in edit.files
            ),
        )
        for edit in audit.edits
    )
    return audit._replace(
        tag=audit.tag and audit.tag._replace(tagger="", key=""),
        edits=edits,
        texts=_texts(audit.texts, hide),
    )
