"""The reviewer's page: one file, with no script, that loads nothing. All text from a repository is escaped."""

from __future__ import annotations

import re
import shlex
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from os import PathLike
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import jinja2
from markdown_it import MarkdownIt
from markupsafe import Markup

from prereg.git.diffs import compare, words
from prereg.model import audit as auditing_model
from prereg.model import results
from prereg.model.audit import Audit
from prereg.model.changes import Hunk
from prereg.model.errors import UsageError
from prereg.model.results import Verification
from prereg.model.review import Dossier, LogEntry
from prereg.render import auditing, deposit, figures, text
from prereg.render.terminal import plain

PLACEHOLDER = "REPOSITORY"


def verification_page(
    verification: Verification, dossiers: Sequence[Dossier], source: str, anonymous: bool
) -> str:
    return _render(
        "verify.html",
        verification=verification,
        dossiers=dossiers,
        source=PLACEHOLDER if anonymous else source,
        anonymous=anonymous,
        not_proved=results.NOT_PROVED,
    )


def audit_page(audit: Audit, source: str, anonymous: bool) -> str:
    entries = [
        LogEntry("", "amendment", f"Edit {number}", edit.time, detail=edit.timing.replace("-", " "))
        for number, edit in enumerate(audit.edits, 1)
    ]
    entries.sort(key=lambda entry: entry.detail != "before outcomes")
    if first := audit.first_outcome:
        detail = {"same-commit": "in the same commit", "unordered": "on a separate branch"}.get(
            audit.order, "committed"
        )
        outcomes = LogEntry("", "outcomes", "First outcome", first.time, detail=detail)
        entries.insert(len(audit.edits) - len(audit.late_edits), outcomes)
    if audit.registered:
        registered = LogEntry(
            "",
            "freeze",
            "Protocol",
            audit.registered.time,
            detail="tagged" if audit.tag else "committed",
        )
        entries.insert(
            (audit.order == "outcomes-first") + sum(edit.in_tag for edit in audit.edits), registered
        )
    command = ["prereg", "audit", PLACEHOLDER if anonymous else source, "--rev", audit.revision]
    command += [word for pattern in audit.protocol for word in ("--protocol", pattern)]
    command += [word for pattern in audit.outcomes for word in ("--outcomes", pattern)]
    command += ["--tag", audit.tag.name] if audit.tag else []
    command += ["--signers", "KEYS"] if audit.tag and audit.tag.signature == "trusted" else []
    return _render(
        "audit.html",
        audit=audit,
        entries=entries,
        command=shlex.join(command),
        anonymous=anonymous,
        not_proved=auditing_model.NOT_PROVED,
    )


def public_name(source: str | PathLike[str]) -> str:
    """How the page names the repository: never by a local path, nor with the credentials that a URL can hold."""
    if Path(source).is_file():
        return Path(source).name
    if not isinstance(source, str) or not re.match(r"(https?|git)://", source):
        return PLACEHOLDER
    url = urlsplit(source)
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"


def save(page: str, file: Path) -> None:
    """Whole or not at all, never through a link, and never over a file of another kind."""
    if file.exists() and not (
        file.is_file() and (file.suffix.lower() in (".html", ".htm") or not file.stat().st_size)
    ):
        raise UsageError(
            f"{file} exists, and is not a page", "give --html a name that ends in .html"
        )
    file.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".prereg-", dir=file.parent) as folder:
        Path(folder, "page").write_bytes(page.encode())
        Path(folder, "page").replace(file)


def _visible(value: Any) -> Any:
    """Characters that would hide or reorder text are shown as escapes."""
    if isinstance(value, str) and not isinstance(value, Markup):
        return "\n".join(
            "\t".join(map(plain, line.split("\t"))) for line in re.split(r"\r?\n", value)
        )
    return value


def _markdown(source: str) -> Markup:
    """Links and images stay as their source, so nothing loads and no address is hidden."""
    parser = MarkdownIt("js-default").disable(["link", "image", "autolink", "reference", "entity"])
    tokens = parser.parse(_visible(source.removeprefix("\ufeff")))
    for token in tokens:
        if token.type.startswith("heading_"):  # below the page's own headings
            token.tag = f"h{min(int(token.tag[1]) + 3, 6)}"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def _marked(hunk: Hunk) -> Iterator[tuple[str, str]]:
    for unchanged, group in groupby(hunk.lines, key=lambda line: line[0] == " "):
        lines = list(group)
        old, new = ("\n".join(line[1:] for line in lines if line[0] != other) for other in "+-")
        yield from [(" ", new)] if unchanged else words(old, new)
        yield " ", "\n"


def _number(value: float | None) -> str:
    if value is None:
        return "–"
    shown = (
        f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 or isinstance(value, int) else f"{value:.4g}"
    )
    return shown.replace("-", "−")


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("prereg.render"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    environment.filters |= {
        "number": _number,
        "markdown": _markdown,
        "marked": _marked,
        "utc": text.utc,
    }
    environment.globals |= {
        "text": text,
        "auditing": auditing,
        "deposit": deposit,
        "figures": figures,
        "compare": compare,
    }
    return environment.get_template(template).render(**values)
