"""The rules, on random commit graphs in real repositories, against a slow and literal statement of each."""

import time
from typing import NamedTuple

import prereg
import pytest
import tomli_w
from hypothesis import HealthCheck, given, seed, settings
from hypothesis import strategies as st
from prereg.model.ledger import iso_time
from tests.scenarios.builder import FILE, FREEZE, FROZEN, STUDY, sha256, signed, store

OUTCOMES = ("results/a", "results/deep/b")
PATHS = (*OUTCOMES, "PROTOCOL.md", "analysis/x", "results/pilot/p", "notes")
FROZEN_PATHS = ("PROTOCOL.md", "analysis/x")
TEXTS = (None, "1\n", "1\n2\n", "1\n2\n3\n", "1\n3\n", "4\n")
ORDER = ("outcome-before-freeze", "outcome-unordered", "order-lost", "outcome-on-other-branch")


class Plan(NamedTuple):
    parents: list  # of each commit, by position
    files: list
    frozen: list  # whether each commit holds the freeze's record
    tagged: int
    head: int
    branches: list


@st.composite
def plans(draw, paths, copies):
    """`copies` lets other commits take the record, as a rebase or a squash does."""
    chance = draw(st.randoms(use_true_random=True))  # single draws would favour plain graphs
    count, tagged = chance.randint(6, 12), chance.randint(1, 3)
    parents, files, frozen = [], [], []
    for n in range(count):
        size = 1 if n == tagged else min(n, chance.choice([0, 1, 1, 1, 1, 1, 2, 2, 2, 2, 3]))
        parents.append(list(dict.fromkeys(chance.choices(range(n), range(2, n + 2), k=size))) if size else [])
        held = {path: files[chance.choice(parents[n])].get(path) for path in PATHS} if size else {}
        edits = chance.choice([0, 0, 0, 1] if n <= tagged else [0, 1, 1, 2])
        held |= {chance.choice(paths): chance.choice(TEXTS) for _ in range(edits)}
        files.append({path: text for path, text in held.items() if text})
        is_copy = copies and n > tagged and chance.random() < 0.3
        frozen.append(n == tagged or is_copy or any(frozen[parent] for parent in parents[n]))
    head = max(n for n in range(count) if frozen[n])
    return Plan(parents, files, frozen, tagged, head, chance.sample(range(count), chance.randint(0, 3)))


@pytest.fixture
def audit(me, tmp_path):
    """Writes a plan as git objects and verifies it. Gives each finding's code, commit position and path."""
    git_dir, (key, public), now = tmp_path / "repo.git", me.ssh_key(), int(time.time())
    # Its refs are written straight into `packed-refs`.
    me.run("git", "init", "--bare", "--template=", git_dir, env={"GIT_DEFAULT_REF_FORMAT": "files"})
    who = f"a <a@example.invalid> {now} +0000"

    def tree(files):
        entries = {}
        for name in {path.partition("/")[0] for path in files}:
            below = {path.partition("/")[2]: data for path, data in files.items() if path.startswith(name + "/")}
            mode, oid = ("40000", tree(below)) if below else ("100644", store(git_dir, "blob", files[name].encode()))
            entries[name + "/" * bool(below)] = f"{mode} {name}\0".encode() + bytes.fromhex(oid)
        return store(git_dir, "tree", b"".join(entries[name] for name in sorted(entries)))

    def run(plan):
        names, ledger = [], {}
        for n, files in enumerate(plan.files):
            if n == plan.tagged:
                bound = {FILE: STUDY} | {path: files[path] for path in FROZEN_PATHS if path in files}
                manifest = "".join(f"{sha256(text)}  {path}\n" for path, text in bound.items())
                record = {
                    "format": 1, "study": "s1", "study_file": FILE, "event": "freeze", "number": 1, "tag": FROZEN,
                    "time": iso_time(now), "parent": names[plan.parents[n][0]], "manifest": sha256(manifest),
                    "signers": [public],
                }  # fmt: skip
                ledger = {FILE: STUDY, FREEZE: tomli_w.dumps(record), FREEZE.replace("toml", "sha256"): manifest}
            lines = [f"tree {tree(files | (ledger if plan.frozen[n] else {}))}"]
            lines += [*(f"parent {names[parent]}" for parent in plan.parents[n]), f"author {who}", f"committer {who}"]
            names.append(store(git_dir, "commit", "\n".join([*lines, "", f"{n}\n"]).encode()))
        tag = f"object {names[plan.tagged]}\ntype commit\ntag {FROZEN}\ntagger {who}\n\n"
        tag += f"Prereg-Fingerprint: {sha256(ledger[FREEZE])}\n"
        refs = {f"heads/b{n}": names[n] for n in plan.branches} | {"heads/main": names[plan.head]}
        refs[f"tags/{FROZEN}"] = store(git_dir, "tag", signed(tag.encode(), key))
        (git_dir / "packed-refs").write_text("".join(f"{oid} refs/{ref}\n" for ref, oid in refs.items()))
        (study,) = prereg.verify(git_dir).studies
        return {(one.code, names.index(one.commit), one.path) for one in study.findings}

    return run


def ancestors(plan, n):
    return {one for parent in plan.parents[n] for one in (parent, *ancestors(plan, parent))}


def history_of(plan, *tips):
    return {one for tip in tips for one in (tip, *ancestors(plan, tip))}


def introductions(plan, commits):
    return {
        (n, path, text)
        for n in commits
        for path, text in plan.files[n].items()
        if path in OUTCOMES and all(plan.files[parent].get(path) != text for parent in plan.parents[n])
    }


def order_findings(plan):
    everything, audited = history_of(plan, plan.head, plan.tagged, *plan.branches), history_of(plan, plan.head)
    anchors = {n for n in everything if plan.frozen[n] and not any(plan.frozen[one] for one in ancestors(plan, n))}
    introduced = introductions(plan, everything)
    ordered = {one for one in introduced if ancestors(plan, one[0]) & anchors}
    squashed = {one for one in introduced if one[0] in anchors - {plan.tagged}}
    originals = {one for one in ordered if not ancestors(plan, one[0]) & {n for n, _, _ in squashed}}
    shown = {one: [n for n, *same in originals if tuple(same) == one[1:]] for one in squashed}
    relied_on = history_of(plan, plan.head, *(n for one in squashed if one[0] in audited for n in shown[one]))
    for n, path, text in introduced - ordered:
        if shown.get((n, path, text)):
            continue
        # All commits have one date here, so a copy on an unmerged branch counts as a later one.
        if n not in relied_on | history_of(plan, plan.tagged) and text in {one[2] for one in ordered}:
            continue
        if n in history_of(plan, plan.tagged) or any(n in ancestors(plan, one) for one in anchors & audited):
            yield "outcome-before-freeze", n, path
        elif n in anchors & audited:
            yield "order-lost", n, path
        else:
            yield "outcome-unordered" if n in relied_on else "outcome-on-other-branch", n, path


def randomly(examples):
    options = settings(max_examples=examples, deadline=None, database=None, suppress_health_check=list(HealthCheck))
    return lambda test: seed(1)(options(test))


def test_the_order_rule(audit):
    seen = set()

    @randomly(200)
    @given(plans((*OUTCOMES, "results/pilot/p", "notes"), copies=True))
    def compare(plan):
        expected = set(order_findings(plan))
        assert {one for one in audit(plan) if one[0] in ORDER} == expected
        seen.update({code for code, _, _ in expected} or ["none"])

    compare()
    assert seen == {*ORDER, "none"}


def test_protocol_changed(audit):
    seen = set()

    @randomly(80)
    @given(plans((*FROZEN_PATHS, "notes"), copies=True))
    def compare(plan):
        def differs(n, path):
            return plan.frozen[n] and plan.files[n].get(path) != plan.files[plan.tagged].get(path)

        expected = {
            ("protocol-changed", n, path)
            for n in history_of(plan, plan.head)
            for path in FROZEN_PATHS
            if differs(n, path)
            and not any(
                differs(one, path) and plan.files[one].get(path) == plan.files[n].get(path) for one in plan.parents[n]
            )
        }
        assert audit(plan) == expected
        seen.add(bool(expected))

    compare()
    assert seen == {True, False}


def test_outcome_rewritten(audit):
    """With one outcome path, so no renames."""
    seen, path = set(), OUTCOMES[0]

    @randomly(150)
    @given(plans((path,), copies=False))
    def compare(plan):
        def keeps(old, new, merges):
            rest = iter(new.splitlines())
            return all(row in rest for row in old.splitlines()) if merges else new.startswith(old)

        steps = {
            (plan.files[parent][path], plan.files[n].get(path, ""), len(plan.parents[n]) > 1)
            for n in history_of(plan, plan.head)
            if plan.tagged in ancestors(plan, n)
            for parent in plan.parents[n]
            if path in plan.files[parent]
        }

        def survives(text):
            heirs = (new for old, new, merges in steps if old == text != new and keeps(old, new, merges))
            return text == plan.files[plan.head].get(path) or any(map(survives, heirs))

        lost = any(not survives(old) if merges else not keeps(old, new, False) for old, new, merges in steps)
        assert any(code == "outcome-rewritten" for code, _, _ in audit(plan)) == lost
        seen.add(lost)

    compare()
    assert seen == {True, False}
