"""Finds, in a history without a ledger, the protocol's registration, the first outcome and each later edit."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping

from prereg.evidence.texts import read_versions
from prereg.git.diffs import compare
from prereg.git.graph import AUDITED_REFS, peel, read_graph, read_history
from prereg.git.objects import Objects
from prereg.git.trees import snapshots
from prereg.model.audit import Audit, Edit, Moment
from prereg.model.changes import Version
from prereg.model.errors import UsageError
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.findings import FETCH_OBJECTS, Finding, finding
from prereg.model.history import Change, Entry, Files, History
from prereg.model.ledger import iso_time
from prereg.model.patterns import Patterns
from prereg.model.study_file import may_be_outcome

LIST = "`prereg audit` with no options lists likely ones"


class Reading:
    """One pass over every ref. Only the history of the revision and the tag is judged."""

    def __init__(
        self,
        objects: Objects,
        refs: Mapping[str, str],
        revision: str,
        tagged: str,
        protocol: Patterns,
        data: Patterns,
    ) -> None:
        self.objects, self.tagged, self.protocol, self.outcomes = objects, tagged, protocol, data
        self.tips = list(filter(None, [revision, tagged]))
        others = peel(objects, {oid for ref, oid in refs.items() if ref.startswith(AUDITED_REFS)})
        self.graph = read_graph(
            objects, [*self.tips, *sorted({one.commit for one in others.values()} - {""})]
        )
        self.history = read_history(objects, self.graph, self._watch, self.tips)
        if not all(tip in self.graph for tip in self.tips):
            self.history = History({}, shallow=True)
        self.scope = self.history.at_or_before(self.tips)
        self.in_tag = self.history.at_or_before([tagged])
        reached = {revision}
        for name in reversed(self.graph):
            if name in reached:
                reached.update(self.graph[name].parents)
        self.count = len(reached & self.graph.keys())

    def _watch(self, path: str, is_folder: bool) -> bool:
        return any(
            role.matches(path) or (is_folder and role.may_hold(path))
            for role in (self.protocol, self.outcomes)
        )

    def _is_outcome(self, path: str) -> bool:
        return self.outcomes.matches(path) and may_be_outcome(path)

    def judge(self, result: Audit) -> Audit:
        history, scope = self.history, self.scope
        brought = [
            (name, path, new)
            for name, commit in history.commits.items()
            for path, new in commit.introduced()
        ]
        own = [(name, path, new) for name, path, new in brought if name in scope]
        notes = self._check_roles({path for _, path, _ in own})
        written = [(name, new.oid) for name, path, new in own if self.protocol.matches(path)]
        versions = read_versions(self.objects, (oid for _, oid in written))
        outcomes = {name: path for name, path, _ in reversed(own) if self._is_outcome(path)}
        firsts = history.first_of(outcomes)
        written_first = history.first_of(
            name for name, oid in written if _has_content(versions[oid])
        )
        created = self._creations(
            written_first, history.at_or_before([self.tagged] if self.tagged else firsts)
        )
        anchors = frozenset([self.tagged]) if self.tagged and created else created
        start, after = min(anchors, key=self._age, default=""), history.after(anchors)
        texts = {path: versions[entry.oid] for path, entry in self._protocol_at(start).items()}
        if not any(map(_has_content, texts.values())):
            where = f"at the tag {result.tag.name}" if result.tag else "in every commit"
            raise UsageError(
                f"the protocol is absent or empty {where}", f"check --protocol and --tag; {LIST}"
            )

        orders = {
            "outcomes-first": firsts & history.at_or_before(anchors) - anchors,
            "same-commit": firsts & anchors,
            "unordered": firsts - after,
            "protocol-first": firsts,
        }
        order = next((name for name, commits in orders.items() if commits), "no-outcomes")
        first = min(orders.get(order, ()), key=self._age, default="")
        edited = self._edited(
            history.at_or_after(written_first) & scope - created, created, anchors, firsts
        )
        moments = self._moments({start, first, *edited} - {""})

        if self.tagged and self.tagged not in history.at_or_before([result.revision]):
            notes.append(
                "the tag is not in the history of this revision; a rebase or a squash can cause that"
            )
        if aside := {
            path
            for name, path, _ in brought
            if self._is_outcome(path) and name not in scope and name not in after
        }:
            notes.append(
                f"other branches or tags hold {len(aside)} outcome file(s), such as {min(aside)}, that do not follow "
                "the protocol; audit them with --rev"
            )
        if len(self.objects.sizes(versions)) < len(versions):
            notes.append(
                f"some versions of the protocol were not fetched; to see them, {FETCH_OBJECTS}"
            )
        links = {
            path: finding(
                "path-opaque",
                f"{path} is a link or a submodule",
                name,
                path,
                hint="audit what it leads to",
            )
            for name, path, new in own
            if new.is_link
            and (self.protocol.passes_through(path) or self.outcomes.passes_through(path))
        }
        moved = self._held_before(anchors, own, versions) if order == "protocol-first" else ()
        return result._replace(
            order=order,
            findings=(*result.findings, *links.values(), *moved),
            registered=moments[start],
            first_outcome=moments.get(first),
            first_outcome_path=outcomes.get(first, ""),
            outcome_files=len({path for _, path, _ in own if self._is_outcome(path)}),
            edits=tuple(self._edit(moments[name], *edited[name], versions) for name in edited),
            texts=texts,
            notes=tuple(notes),
        )

    def _held_before(
        self,
        anchors: Iterable[str],
        own: Iterable[tuple[str, str, Entry]],
        protocol: Collection[str],
    ) -> list[Finding]:
        """Outcomes whose content was at another path by the registration, as after a rename."""
        places = {
            new.oid: (name, path)
            for name, path, new in own
            if self._is_outcome(path) and not new.is_link
        }
        found = self.objects.search_blobs(anchors).among(places.keys() - protocol)
        if found is None:
            return [
                finding(
                    "history-shallow", "part of the history is not in this copy", hint=FETCH_OBJECTS
                )
            ]
        hint = "`git log --all --find-object=OBJECT` shows where; if it is no outcome, exclude it with '!PATH'"
        return [
            finding(
                "outcome-existed-earlier",
                f"the content of {places[oid][1]} was in the repository by the time of the protocol",
                *places[oid],
                hint=hint.replace("OBJECT", oid),
            )
            for oid, size in self.objects.sizes(sorted(found)).items()
            if size >= MIN_TELLING_BYTES
        ]

    def _age(self, commit: str) -> tuple[int, str]:
        return self.history.commits[commit].authored, commit

    def _protocol_at(self, commit: str) -> Files:
        files = (
            snapshots(self.objects, {commit: self.graph[commit].tree}, self._watch).files[commit]
            if commit
            else {}
        )
        return {path: entry for path, entry in files.items() if self.protocol.matches(path)}

    def _check_roles(self, paths: Collection[str]) -> list[str]:
        """A mistyped path must not pass for one that nobody edited. Gives the notes."""
        if both := sorted(
            path for path in paths if self.protocol.matches(path) and self._is_outcome(path)
        ):
            raise UsageError(
                f"{both[0]} is both protocol and outcome",
                "exclude it from one, with a '!PATH' pattern",
            )
        for one in self.protocol.each():
            if not any(map(one.matches, paths)):
                raise UsageError(
                    f"--protocol {one.written[0]} matches no file in this history", LIST
                )
        unmatched = [
            one
            for one in self.outcomes.each()
            if not any(map(one.matches, filter(may_be_outcome, paths)))
        ]
        return [f"--outcomes {one.written[0]} matches no file in this history" for one in unmatched]

    def _creations(self, written_first: frozenset[str], preferred: set[str]) -> frozenset[str]:
        """The commit that creates the protocol, and its copies. Another text begun on another branch is an edit."""
        texts = {
            name: [
                pair
                for pair in self.history.commits[name].introduced()
                if self.protocol.matches(pair[0])
            ]
            for name in written_first
        }
        origin = min(written_first & preferred or written_first, key=self._age, default="")
        return frozenset(name for name in written_first if texts[name] == texts[origin])

    def _edited(
        self,
        later: set[str],
        created: frozenset[str],
        anchors: frozenset[str],
        firsts: frozenset[str],
    ) -> dict[str, tuple[bool, list[Change]]]:
        """Each commit that edits the protocol after its registration or after outcomes: whether late, and how."""
        history, found = self.history, {}
        early = self.scope.intersection(*(history.at_or_before([name]) for name in firsts)) - firsts
        drafts, informed = history.at_or_before(anchors) & early, history.at_or_after(firsts)
        shown: set[tuple[str, Entry | None]] = set()
        shown.update(
            pair for name in created - early for pair in history.commits[name].introduced()
        )
        for name, commit in history.commits.items():
            if name not in later or name in drafts:
                continue
            sides = [
                {one.path: one for one in side if self.protocol.matches(one.path)}
                for side in commit.changes
            ]
            changes = {
                path: one for path, one in sides[0].items() if all(path in side for side in sides)
            }
            # A merge also edits when it puts an older text in place of the one that outcomes were made under.
            for parent, side in zip(commit.parents, sides, strict=False):
                if parent in informed:
                    changes = {
                        path: one for path, one in side.items() if (path, one.new) not in shown
                    } | changes
            if changes:
                found[name] = name not in early, list(changes.values())
                shown.update((path, one.new) for path, one in changes.items() if name not in early)
        return found

    def _moments(self, commits: Iterable[str]) -> dict[str, Moment]:
        return {
            name: Moment(
                name,
                iso_time(self.history.commits[name].authored),
                data.partition(b"\n\n")[2].partition(b"\n")[0].decode(errors="replace"),
            )
            for name, _, data in self.objects.read(list(commits))
        }

    def _edit(
        self, moment: Moment, late: bool, changes: list[Change], versions: Mapping[str, Version]
    ) -> Edit:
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
            in_tag=moment.commit in self.in_tag,
            kind=next(
                (
                    kind
                    for kind in ("rewrite", "not-compared", "addition", "renamed")
                    if kind in kinds
                ),
                "line-endings",
            ),
            added=sum(one.added or 0 for one in files) if counted else None,
            removed=sum(one.removed or 0 for one in files) if counted else None,
            files=files,
        )


def _has_content(version: Version) -> bool:
    return version.text is None or bool(version.text.strip())
