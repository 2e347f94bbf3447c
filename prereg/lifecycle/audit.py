"""The order rule for a repository that never used this tool. Like `verify`, it only reads."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

from prereg.evidence.ledgers import FETCH_OBJECTS
from prereg.evidence.survey import AUDITED_REFS
from prereg.evidence.texts import read_versions
from prereg.evidence.trust import pinned_keys
from prereg.git import remotes
from prereg.git.graph import peel, read_graph, read_history
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.git.trees import snapshots
from prereg.ledger import signatures
from prereg.ledger.tags import read_tag
from prereg.lifecycle.verify import chosen_revision
from prereg.model.audit import Audit, AuditedTag, Edit, Moment
from prereg.model.changes import Version, compare
from prereg.model.errors import UsageError
from prereg.model.findings import FETCH_TAGS, Finding, finding
from prereg.model.history import Change, Entry, Files, History
from prereg.model.patterns import Patterns, resolve
from prereg.model.records import iso_time
from prereg.model.study import may_be_outcome

_LIST = "`prereg audit` with no options lists likely ones"
_SIGNATURES = {b"-----BEGIN SSH": "ssh", b"-----BEGIN PGP": "openpgp", b"-----BEGIN SIG": "x509", b"": "unsigned"}


def audit(
    source: str, protocol: Sequence[str], outcomes: Sequence[str], tag: str | None, rev: str, signers: Path | None
) -> Audit:
    if signers and not tag:
        raise UsageError("--signers checks the signature of a tag", "name the tag with --tag")
    with remotes.opened(source) as repo, Objects(repo) as objects:
        refs, folder = repo.refs(), folder_in(repo, source)
        roles = _patterns("--protocol", protocol, folder), _patterns("--outcomes", outcomes, folder)
        revision = commit_of(objects, refs, rev)
        tagged, described, findings = ("", None, []) if tag is None else _tag(objects, refs, tag, signers)
        reading = _Reading(objects, refs, revision, tagged, *roles)
        history = reading.history
        result = Audit("unknown", revision, tuple(protocol), tuple(outcomes), described, reading.count, tuple(findings))
        if history.whole:
            return reading.judge(result)
        hint = "" if history.shallow else FETCH_OBJECTS
        lack = finding("history-shallow", "part of the history is not in this copy", hint=hint)
        return result._replace(findings=(lack, *findings))


def folder_in(repo: Repository, source: str) -> str:
    """Paths are relative to the folder that was named, as they are for git."""
    inside = Path(source).resolve().relative_to(repo.root).as_posix() if repo.has_work_tree else "."
    return "" if inside == "." else inside


def commit_of(objects: Objects, refs: Mapping[str, str], rev: str) -> str:
    named = chosen_revision(objects.repo, refs, rev)
    if not named or not (commit := peel(objects, [named], {})[named].commit):
        raise UsageError(f"{rev!r} is not a commit", "name a branch, a tag or a commit with --rev")
    return commit


def _patterns(option: str, written: Sequence[str], folder: str) -> Patterns:
    for text in written:
        try:
            resolve(folder, text.removeprefix("!"))
        except ValueError as error:
            cause = str(error).partition("; write it")[0]
            raise UsageError(f"{option} {text!r} {cause}", "give it relative to the repository's folder") from None
    if not (patterns := Patterns(written, folder, ignore_case=option == "--outcomes")):
        raise UsageError(f"the audit needs {option} with a path to include", _LIST)
    return patterns


def _tag(
    objects: Objects, refs: Mapping[str, str], name: str, signers: Path | None
) -> tuple[str, AuditedTag, list[Finding]]:
    name = name.removeprefix("refs/tags/")
    oid = refs.get(f"refs/tags/{name}")
    if not oid or not (target := peel(objects, [oid], {})[oid]).commit:
        raise UsageError(f"no commit has the tag {name!r}", f"run `{FETCH_TAGS}`, or leave --tag out")
    stated = read_tag(target.tag)
    kind = _SIGNATURES[stated.signature[:14]] if target.tag else "lightweight"
    keys = pinned_keys(signers) if signers else frozenset[str]()
    by, key = signatures.check(stated.payload, stated.signature, keys)
    state = "trusted" if by else "valid" if key else "unchecked" if stated.signature else "none"
    ask = "ask the authors for their key, and for the tag as they published it"
    findings = []
    if stated.signature and stated.name != name:
        state, findings = "invalid", [finding("signature-invalid", f"{name} was signed as {stated.name}", hint=ask)]
    elif kind == "ssh" and not key:
        state, findings = "invalid", [finding("signature-invalid", f"{name} is not what was signed", hint=ask)]
    elif by is None:
        findings = [finding("signature-unchecked", f"the signature of {name} cannot be checked here")]
    elif signers and not by:
        findings = [finding("signature-invalid", f"{name} is not signed by any key given with --signers", hint=ask)]
    return target.commit, AuditedTag(name, kind, state, stated.tagger, key), findings


class _Reading:
    """One pass over every ref. Only the history of the revision and the tag is judged."""

    def __init__(
        self, objects: Objects, refs: Mapping[str, str], revision: str, tagged: str, protocol: Patterns, data: Patterns
    ) -> None:
        self.objects, self.tagged, self.protocol, self.outcomes = objects, tagged, protocol, data
        self.tips = list(filter(None, [revision, tagged]))
        others = peel(objects, {oid for ref, oid in refs.items() if ref.startswith(AUDITED_REFS)}, {})
        self.graph = read_graph(objects, [*self.tips, *sorted({one.commit for one in others.values()} - {""})])
        self.history = read_history(objects, self.graph, self._watch, self.tips)
        if not all(tip in self.graph for tip in self.tips):
            self.history = History({}, shallow=True)
        self.scope = self.history.at_or_before(self.tips)
        reached = {revision}
        for name in reversed(self.graph):
            if name in reached:
                reached.update(self.graph[name].parents)
        self.count = len(reached & self.graph.keys())

    def _watch(self, path: str, is_folder: bool) -> bool:
        return any(role.matches(path) or (is_folder and role.may_hold(path)) for role in (self.protocol, self.outcomes))

    def _is_outcome(self, path: str) -> bool:
        return self.outcomes.matches(path) and may_be_outcome(path)

    def judge(self, result: Audit) -> Audit:
        history, scope = self.history, self.scope
        brought = [(name, path, new) for name, commit in history.commits.items() for path, new in commit.introduced()]
        own = [(name, path, new) for name, path, new in brought if name in scope]
        notes = self._check_roles({path for _, path, _ in own})
        written = [(name, new.oid) for name, path, new in own if self.protocol.matches(path)]
        versions = read_versions(self.objects, (oid for _, oid in written))
        outcomes = {name: path for name, path, _ in reversed(own) if self._is_outcome(path)}
        firsts = history.first_of(outcomes)
        written_first = history.first_of(name for name, oid in written if _has_content(versions[oid]))
        created = self._creations(written_first, history.at_or_before([self.tagged] if self.tagged else firsts))
        anchors = frozenset([self.tagged]) if self.tagged and created else created
        start, after = min(anchors, key=self._age, default=""), history.after(anchors)
        texts = {path: versions[entry.oid] for path, entry in self._protocol_at(start).items()}
        if not any(map(_has_content, texts.values())):
            where = f"at the tag {result.tag.name}" if result.tag else "in every commit"
            raise UsageError(f"the protocol is absent or empty {where}", f"check --protocol and --tag; {_LIST}")

        orders = {
            "outcomes-first": firsts & history.at_or_before(anchors) - anchors,
            "same-commit": firsts & anchors,
            "unordered": firsts - after,
            "protocol-first": firsts,
        }
        order = next((name for name, commits in orders.items() if commits), "no-outcomes")
        first = min(orders.get(order, ()), key=self._age, default="")
        edited = self._edited(history.at_or_after(written_first) & scope - created, created, anchors, firsts)
        moments = self._moments({start, first, *edited} - {""})

        if self.tagged and self.tagged not in history.at_or_before([result.revision]):
            notes.append("the tag is not in the history of this revision; a rebase or a squash can cause that")
        if aside := {
            path for name, path, _ in brought if self._is_outcome(path) and name not in scope and name not in after
        }:
            notes.append(
                f"other branches or tags hold {len(aside)} outcome file(s), such as {min(aside)}, that do not follow "
                "the protocol; audit them with --rev"
            )
        if any(oid in self.objects.missing for oid in versions):
            notes.append(f"some versions of the protocol were not fetched; to see them, {FETCH_OBJECTS}")
        links = {
            path: finding("path-opaque", f"{path} is a link or a submodule", name, path, hint="audit what it leads to")
            for name, path, new in own
            if new.is_link and (self.protocol.passes_through(path) or self.outcomes.passes_through(path))
        }
        return result._replace(
            order=order,
            findings=(*result.findings, *links.values()),
            registered=moments[start],
            first_outcome=moments.get(first),
            first_outcome_path=outcomes.get(first, ""),
            outcome_files=len({path for _, path, _ in own if self._is_outcome(path)}),
            edits=tuple(self._edit(moments[name], *edited[name], versions) for name in edited),
            texts=texts,
            notes=tuple(notes),
        )

    def _age(self, commit: str) -> tuple[int, str]:
        return self.graph[commit].authored, commit

    def _protocol_at(self, commit: str) -> Files:
        files = snapshots(self.objects, {commit: self.graph[commit].tree}, self._watch)[commit] if commit else {}
        return {path: entry for path, entry in files.items() if self.protocol.matches(path)}

    def _check_roles(self, paths: Collection[str]) -> list[str]:
        """A mistyped path must not pass for one that nobody edited. Gives the notes."""
        if both := sorted(path for path in paths if self.protocol.matches(path) and self._is_outcome(path)):
            raise UsageError(f"{both[0]} is both protocol and outcome", "exclude it from one, with a '!PATH' pattern")
        for one in self.protocol.each():
            if not any(map(one.matches, paths)):
                raise UsageError(f"--protocol {one.written[0]} matches no file in this history", _LIST)
        unmatched = [one for one in self.outcomes.each() if not any(map(one.matches, filter(may_be_outcome, paths)))]
        return [f"--outcomes {one.written[0]} matches no file in this history" for one in unmatched]

    def _creations(self, written_first: frozenset[str], preferred: set[str]) -> frozenset[str]:
        """The commit that creates the protocol, and its copies. Another text begun on another branch is an edit."""
        texts = {
            name: [pair for pair in self.history.commits[name].introduced() if self.protocol.matches(pair[0])]
            for name in written_first
        }
        origin = min(written_first & preferred or written_first, key=self._age, default="")
        return frozenset(name for name in written_first if texts[name] == texts[origin])

    def _edited(
        self, later: set[str], created: frozenset[str], anchors: frozenset[str], firsts: frozenset[str]
    ) -> dict[str, tuple[bool, list[Change]]]:
        """Each commit that edits the protocol after its registration or after outcomes: whether late, and how."""
        history, found = self.history, {}
        early = self.scope.intersection(*(history.at_or_before([name]) for name in firsts)) - firsts
        drafts, informed = history.at_or_before(anchors) & early, history.at_or_after(firsts)
        shown: set[tuple[str, Entry | None]] = set()
        shown.update(pair for name in created - early for pair in history.commits[name].introduced())
        for name, commit in history.commits.items():
            if name not in later or name in drafts:
                continue
            sides = [{one.path: one for one in side if self.protocol.matches(one.path)} for side in commit.changes]
            changes = {path: one for path, one in sides[0].items() if all(path in side for side in sides)}
            # A merge also edits when it puts an older text in place of the one that outcomes were made under.
            for parent, side in zip(commit.parents, sides, strict=False):
                if parent in informed:
                    changes = {path: one for path, one in side.items() if (path, one.new) not in shown} | changes
            if changes:
                found[name] = name not in early, list(changes.values())
                shown.update((path, one.new) for path, one in changes.items() if name not in early)
        return found

    def _moments(self, commits: Iterable[str]) -> dict[str, Moment]:
        return {
            name: Moment(
                name,
                iso_time(self.graph[name].authored),
                data.partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace"),
            )
            for name, _, data in self.objects.read(list(commits))
        }

    def _edit(self, moment: Moment, late: bool, changes: list[Change], versions: Mapping[str, Version]) -> Edit:
        files = compare(
            {one.path: versions[one.old.oid] for one in changes if one.old},
            {one.path: versions[one.new.oid] for one in changes if one.new},
        )
        kinds = [{"new": "addition", "removed": "rewrite"}.get(one.kind, one.kind) for one in files]
        counted = all(one.added is not None for one in files)
        return Edit(
            *moment,
            timing="after-outcomes" if late else "before-outcomes",
            merge=len(self.graph[moment.commit].parents) > 1,
            kind=next(
                (kind for kind in ("rewrite", "not-compared", "addition", "renamed") if kind in kinds), "line-endings"
            ),
            added=sum(one.added or 0 for one in files) if counted else None,
            removed=sum(one.removed or 0 for one in files) if counted else None,
            files=files,
        )


def _has_content(version: Version) -> bool:
    return version.text is None or bool(version.text.strip())
