"""Writes the git bundle for a deposit: all that bears on a verdict, nothing else, and no secret."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from prereg.checkout.uncommitted import some
from prereg.evidence.ledgers import study_of_tag
from prereg.git.graph import AUDITED_REFS, peel, read_graph
from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.git.process import decode, encode
from prereg.guards.key_material import secret_in
from prereg.model.errors import Refused, UsageError
from prereg.model.evidence import MIN_TELLING_BYTES
from prereg.model.findings import FETCH_OBJECTS, KINDS
from prereg.model.ledger import MAPPING, UNBLIND, ledger_path
from prereg.model.review import Dossier
from prereg.review.dossier import dossiers
from prereg.review.verify import Request, Results, audited

BUNDLE = "study.bundle"
_SEARCHED_BYTES = 2**30  # a larger file would not fit in memory


@contextmanager
def deposit(
    source: Path, out: Path, request: Request
) -> Iterator[tuple[Path, list[Dossier], list[str]]]:
    """A folder with the bundle, what the bundle itself shows, and notes. If all goes well its files go to `out`."""
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise UsageError(f"{out} exists, and is not an empty folder", "give --out a new folder")
    with tempfile.TemporaryDirectory(prefix="prereg-") as name:
        folder, everything = Path(name), request._replace(study=None)
        # The bundle holds the history of every study, so each must have its verdict there, whichever is shown.
        with audited(source, everything) as (objects, here):
            if not any(report.events and request.study in (None, report.id) for _, report in here):
                message = f"there is no frozen study {request.study or 'here'}"
                raise Refused(
                    message, "`prereg status` shows each study's next step", code="not-frozen"
                )
            notes = _write_bundle(objects, here, folder / BUNDLE)
        with audited(folder / BUNDLE, everything) as (objects, bundled):
            _require_same_verdicts(here, bundled)
            chosen = [
                one for one in bundled if one[1].events and request.study in (None, one[1].id)
            ]
            shown = dossiers(objects, chosen, request)
        yield folder, shown, notes
        out.mkdir(parents=True, exist_ok=True)
        for file in folder.iterdir():
            shutil.move(file, out)


def _write_bundle(objects: Objects, results: Results, file: Path) -> list[str]:
    """Gives the notes that tell the user what it holds."""
    if not all(case.history.whole for case, _ in results):
        raise Refused(
            "part of the history is not in this copy",
            f"{KINDS['history-shallow'].hint}, or {FETCH_OBJECTS}",
        )
    refs, left_out = _chosen_refs(objects, results)
    with objects.start(
        "rev-list", "--objects", "--missing=print", "--stdin", lines=refs.values()
    ) as listing:
        paths = dict(
            line.partition(" ")[::2] for line in decode(listing.read()).split("\n") if line
        )
    if any(oid.startswith("?") for oid in paths):
        raise Refused("some files of the history were never fetched", FETCH_OBJECTS)
    notes = list(_search(objects, results, paths))

    named = "".join(f"{oid} {ref}\n" for ref, oid in refs.items())
    hashed = objects.repo.hash_name
    header = (
        "# v2 git bundle\n" if hashed == "sha1" else f"# v3 git bundle\n@object-format={hashed}\n"
    )
    # Not `git bundle`, which obeys the repository's settings and cannot rename a ref.
    with (
        file.open("wb") as stream,
        objects.start("pack-objects", "--revs", "--stdout", lines=refs.values()) as pack,
    ):
        stream.write(encode(f"{header}{named}\n"))
        shutil.copyfileobj(pack, stream)

    branches = [ref.removeprefix("refs/heads/") for ref in refs if ref.startswith("refs/heads/")]
    tags = [ref.removeprefix("refs/tags/") for ref in refs if ref.startswith("refs/tags/")]
    return [
        f"{BUNDLE} holds every version of every file, deleted ones too, and every author's name and address, in the "
        f"history of {', '.join(branches)} and of the tags {', '.join(tags)}",
        *(
            [f"left out, since they change no file of a study: {some(left_out)}"]
            if left_out
            else []
        ),
        *notes,
    ]


def _chosen_refs(objects: Objects, results: Results) -> tuple[dict[str, str], list[str]]:
    """HEAD, the studies' tags, and each ref with an unmerged commit that touches a study. Then the unmerged rest."""
    revision = results[0][1].revision
    refs = {ref: oid for ref, oid in objects.repo.refs().items() if ref.startswith(AUDITED_REFS)}
    targets = peel(objects, set(refs.values()))
    graph = read_graph(
        objects, [revision, *filter(None, (target.commit for target in targets.values()))]
    )
    merged = read_graph(objects, [revision]).keys()
    bearing = {
        name
        for one, _ in results
        for name, commit in one.history.commits.items()
        if all(commit.changes)
    } - merged
    for name, node in graph.items():
        if not bearing.isdisjoint(node.parents):
            bearing.add(name)
    branch = objects.repo.branch()
    chosen = {
        "HEAD": revision,
        branch if refs.get(branch) == revision else "refs/heads/exported-revision": revision,
    }
    for ref, oid in refs.items():
        if study_of_tag(ref) or (targets[oid].commit in bearing and not ref.endswith("/HEAD")):
            # A clone of a bundle would drop remote-tracking branches.
            chosen[ref.replace("refs/remotes/", "refs/heads/remotes/", 1)] = oid
    held = bearing | merged
    rest = [
        ref
        for ref, oid in refs.items()
        if not study_of_tag(ref) and targets[oid].commit not in held
    ]
    return chosen, [ref.split("/", 2)[2] for ref in rest]


def _search(objects: Objects, results: Results, paths: Mapping[str, str]) -> Iterator[str]:
    """Refuses a history that holds a secret or external data. Gives notes on what it holds only by digest."""
    evidences = [case.evidence for case, _ in results]
    revealed = {
        entry.oid
        for evidence in evidences
        for event in evidence.events
        if event.record.event == UNBLIND
        and (entry := evidence.files.get(event.commit, {}).get(ledger_path(evidence.id, MAPPING)))
    }
    pointers = [one for case, _ in results for one in case.content.pointers.values()]
    recorded = {
        digest
        for one in pointers
        for digest, size in ((one.sha256, one.size), *one.extends.items())
        if size >= MIN_TELLING_BYTES
    }
    committed = {
        one.oid
        for evidence in evidences
        for one in evidence.introductions
        if any(study.is_external(one.path) for study in evidence.versions)
    }
    in_lfs, unread = 0, []
    for oid, kind, data in objects.read(paths.keys() - revealed, _SEARCHED_BYTES):
        found = secret_in(paths[oid], data)
        if lfs_content(data):
            in_lfs += 1
        elif oid in committed or (recorded and hashlib.sha256(data).hexdigest() in recorded):
            found = "external data"
        if found:
            raise Refused(
                f"the history holds {found}, in {paths[oid] or 'a message'} (git object {oid[:10]}), and a bundle "
                "would publish it",
                f"`git log --all --find-object={oid}` shows where. If it is before a study's latest tag it cannot be "
                "taken out: deposit only the page, from `prereg verify --html FILE`",
                code="export-unsafe",
            )
        unread += [paths[oid]] if kind == b"huge" else []
    if pointers or in_lfs:
        yield "external outcomes and files in git LFS are in it only as digests"
    if unread:
        yield f"too large to search for keys: {some(unread)}"


def _require_same_verdicts(here: Results, bundled: Results) -> None:
    found = {report.id: report for _, report in bundled}
    for _, report in here:
        other = found.get(report.id)
        if report.events and (
            not other or (other.verdict, other.latest) != (report.verdict, report.latest)
        ):
            raise Refused(
                f"study {report.id} is {report.verdict} here, but would be {other.verdict if other else 'absent'} "
                "in the bundle",
                "mend the findings, which rest on files that git does not hold, then export again",
                code="export-differs",
                findings=tuple(set(report.findings) ^ set(other.findings if other else ())),
            )
