"""What changed in a study, as lines for a terminal: its log, and the differences of its files."""

from __future__ import annotations

from collections.abc import Iterator

from prereg.git.diffs import words
from prereg.model.audit import Edit, EditKind
from prereg.model.changes import ChangeKind, FileChange, Hunk
from prereg.model.results import StudyReport
from prereg.model.review import Diff, Log, LogEntry
from prereg.render.terminal import aligned, finding_lines, note_lines, paint, plain
from prereg.render.text import amended_lines, count, heading, headline_line, result_lines
from prereg.rules.wording import utc

KINDS: dict[ChangeKind | EditKind, str] = {
    "new": "new file",
    "removed": "removed",
    "renamed": "renamed",
    "addition": "addition only",
    "rewrite": "rewrite",
    "line-endings": "line endings only",
    "restored": "text restored unchanged",
    "not-compared": "not comparable as text",
}


def kind_of(change: FileChange) -> str:
    """Return how a file changed, as in "renamed from a.md" or "rewrite, renamed from a.md"."""
    kind = KINDS[change.kind]
    if not change.renamed_from:
        return kind
    renamed = f"renamed from {change.renamed_from}"
    return renamed if change.kind == "renamed" else f"{kind}, {renamed}"


def amount(change: Edit | FileChange) -> str:
    """Return the lines added and removed, as in "+3 -1", or "" if none were counted."""
    if not change.added and not change.removed:
        return ""
    return f"+{change.added} -{change.removed}"


def log_lines(log: Log) -> Iterator[str]:
    """Yield each timeline, with a study's heading above its first entry."""
    not_yet_headed = {study.id: study for study in log.verification.studies}
    for entries in log.timelines:
        rows = [_log_row(entry) for entry in entries]
        for entry, line in zip(entries, aligned(rows), strict=True):
            if entry.study in not_yet_headed:
                yield from _opening_lines(not_yet_headed.pop(entry.study))
            yield line
            yield from amended_lines(entry.changes)
        yield ""
    for study in not_yet_headed.values():
        yield from _opening_lines(study)
    yield from finding_lines(log.verification.findings)
    if any(study.findings for study in log.verification.studies):
        yield from note_lines(["there are open findings; `prereg verify` lists them"])


def _opening_lines(study: StudyReport) -> Iterator[str]:
    yield heading(study)
    yield headline_line(study)
    yield from result_lines(study)


def _log_row(entry: LogEntry) -> list[str]:
    source = paint(entry.time_source, "green" if entry.time_source == "witnessed" else "dim")
    title = paint(entry.title, "bold") if entry.tag else plain(entry.title)
    detail = ": ".join(part for part in (entry.detail, entry.reason) if part)
    return [utc(entry.time), source, title, plain(entry.tag), entry.fingerprint[:12], plain(detail)]


def diff_lines(diff: Diff) -> Iterator[str]:
    """Yield all that `diff` prints."""
    files = count(len(diff.files), "file")
    yield plain(f"{diff.old} to {diff.new}: {files} changed")
    for change in diff.files:
        yield ""
        yield from change_lines(change)


def change_lines(change: FileChange) -> Iterator[str]:
    """Yield how one file changed, and then the lines that did."""
    kind = plain(kind_of(change))
    title = f"{paint(change.path, 'bold')}: {kind}  {amount(change)}"
    yield title.rstrip()
    if change.remark:
        yield paint(f"({change.remark})", "dim")
    is_document = bool(change.remark) or change.path.lower().endswith((".rmd", ".qmd"))
    for hunk in change.hunks:
        yield paint(f"@@ line {hunk.line}", "cyan")
        if is_document:  # There, a line is often a whole paragraph.
            yield from _word_lines(hunk)
        else:
            yield from map(_hunk_line, hunk.lines)


def _word_lines(hunk: Hunk) -> Iterator[str]:
    """Yield a hunk as one text, with words marked as git does: "raises [-weight-]{+mood+}"."""
    old = "\n".join(line[1:] for line in hunk.lines if not line.startswith("+"))
    new = "\n".join(line[1:] for line in hunk.lines if not line.startswith("-"))
    shown = ""
    for sign, text in words(old, new):
        parts = text.expandtabs(4).split("\n")
        shown += "\n".join(_marked_words(sign, part) for part in parts)
    for line in shown.split("\n"):
        yield f" {line}"


def _marked_words(sign: str, text: str) -> str:
    if sign == " " or not text:
        return plain(text)
    return paint(f"{{+{text}+}}", "green") if sign == "+" else paint(f"[-{text}-]", "red")


def _hunk_line(line: str) -> str:
    sign = line[0]
    shown = sign + line[1:].expandtabs(4)
    if sign == " ":
        return plain(shown)
    return paint(shown, "green" if sign == "+" else "red")
