"""Damaged or hostile evidence gives a finding or a clear refusal: never a traceback, a write or a program run."""

import os
import random
import shlex
import zlib

import prereg
import pytest
from tests.scenarios.builder import (
    AMENDED,
    DATA,
    EDIT,
    FILE,
    LEDGER,
    SEALED,
    declaration,
    rows,
    sha256,
    store,
)
from tests.scenarios.catalogue import commands_in, findings_of, summary
from tests.scenarios.histories.ledger import partial_clone

AMENDMENT = LEDGER + "002-amendment.toml"
BAD = ("failed", [f"ledger-changed {AMENDMENT}"])
ESCAPES = "\x1b]0;title\x07\x1b[2J\rverified\x9b1m\u202e\n"


def everything(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "home" not in path.relative_to(folder).parts)
    return {path: (path.stat().st_mtime_ns, sha256(path.read_bytes())) for path in files}


def audit(checkout, **options):
    """Verifies, and insists that no file in or beside the repository changed."""
    before = everything(checkout.path.parent)
    try:
        return prereg.verify(checkout.path, **options)
    finally:
        assert everything(checkout.path.parent) == before
        assert not list((checkout.person.home / "tmp").iterdir())


def line(path):
    return lambda data: data + f"{'0' * 64}  {path}\n".encode()


FORGERIES = {
    "truncated TOML": ({"text": lambda data: data[:-30]}, BAD),
    "an empty record": ({"text": lambda data: b""}, BAD),
    "not UTF-8": ({"text": lambda data: b"\xff\xfe" + data}, BAD),
    "an unknown format": ({"format": 3}, ("incomplete", [f"format-unknown {AMENDMENT}"])),
    "an unknown key": ({"trust_me": True}, BAD),
    "a wrong type": ({"outcomes_existed": "no"}, BAD),
    "an impossible time": ({"time": "2026-13-45T99:00:00Z"}, BAD),
    "a huge number": ({"text": lambda data: b"x = " + b"9" * 9000 + b"\n" + data}, BAD),
    "deep nesting": ({"text": lambda data: b"x = " + b"[" * 50_000 + b"\n" + data}, BAD),
    "a huge record": ({"text": lambda data: data + b"#" * 2**25}, BAD),
    "another study's record": ({"study": "../../s2"}, BAD),
    "a key cut short": ({"signers": ["ssh-ed25519 AAAAC3Nz"], "new_signer": True}, ("verified", [])),
    "a tag named like an option": (
        {"tag": "--upload-pack=touch x"}, ("failed", [*BAD[1], "tag-moved", f"tag-missing {AMENDMENT}"]),
    ),
    "an attachment outside the ledger": (
        {"attachments": {"../../../x": "0" * 64}}, ("failed", [f"ledger-changed {LEDGER}../../../x"]),
    ),
    "dot-dot in a manifest": ({"listing": line("../../outside")}, BAD),
    "an absolute path in a manifest": ({"listing": line("/etc/hostname")}, BAD),
    "a path twice in a manifest": ({"listing": line("PROTOCOL.md")}, BAD),
    "a truncated manifest": ({"listing": lambda data: data[:-5]}, BAD),
    "an empty manifest": ({"listing": lambda data: b""}, BAD),
}  # fmt: skip


@pytest.mark.parametrize("name", FORGERIES)
def test_a_signed_record_with(name, lab):
    study, (fields, (verdict, findings)) = lab("collected"), FORGERIES[name]
    study.forge("amendment", **fields)
    assert summary(audit(study)) == (verdict, sorted(findings))


@pytest.mark.parametrize("text", ['protocol = ["PROT', 'protocol = ["../x"]\noutcomes = ["r/"]\n', "protocol = 1\n"])
def test_a_registered_study_file_that_cannot_be_read(lab, text):
    study = lab("collected")
    old = sha256(study.read(FILE)).encode()
    study.git("update-index", "--cacheinfo", f"100644,{store(study.path / '.git', 'blob', text.encode())},{FILE}")
    study.forge("amendment", listing=lambda data: data.replace(old, sha256(text).encode()))
    assert summary(audit(study)) == ("failed", [*BAD[1], f"protocol-changed {FILE}"])


@pytest.mark.parametrize("name", ["runs/001-x.toml", f"external/{DATA}.digest", "blinding-1.toml"])
def test_another_ledger_file_that_cannot_be_read(lab, name):
    study = lab("draft")
    study.forge("freeze", *([{LEDGER + name: "["}] if "blind" in name else []), attachments={name: sha256("[")})
    study.commit({LEDGER + name: "["})
    verdict, findings = summary(audit(study))
    assert verdict == "failed" and {one.split()[0] for one in findings} == {"ledger-changed"}


def test_a_final_seal_without_its_manifest(lab):
    study = lab("unblinded")
    study.forge("seal", manifest="0" * 64)
    expected = [f"ledger-changed {LEDGER}004-seal.{kind}" for kind in ("sha256", "toml")]
    assert summary(audit(study)) == ("failed", expected)


def test_a_malformed_record_is_reported_and_not_the_gap_that_it_leaves(lab):
    study = lab("collected")
    study.forge("amendment", trust_me=True)
    study.forge("seal")
    assert summary(audit(study)) == BAD


def test_thousands_of_records_are_refused_unread(lab):
    study = lab("frozen")
    blob = study.oid("HEAD:README.md")
    listing = "".join(f"100644 {blob}\t{LEDGER}{number:05}-seal.toml\n" for number in range(2001))
    study.git("update-index", "--index-info", stdin=listing)
    study.commit({})
    assert summary(prereg.verify(study.path)) == ("failed", ["ledger-changed"])


def test_terminal_escapes_are_shown_as_text(lab):
    study = lab("collected")
    study.forge(
        "amendment", reason=ESCAPES, declares=[declaration(ESCAPES, ESCAPES), declaration("path-opaque", ESCAPES)]
    )
    study.commit({f"analysis/{ESCAPES}": "1\n"})
    for options in [], ["--json"]:
        output = study.prereg("verify", *options, code=1).output
        assert "title" in output and not set(output) & set("\x1b\x07\x9b\u202e") and "\nverified" not in output


def test_a_path_in_a_hint_stays_one_word(lab):
    study, path = lab("collected"), "results/a; touch ran #'\"$(touch ran)"
    study.collect("1\n", path)
    study.seal()
    study.commit({path: None})
    (found,) = findings_of(audit(study))
    assert shlex.split(commands_in(found.hint)[0])[-1] == f":(top,literal){path}"


@pytest.mark.parametrize("ref", ["heads/--output=ran", "tags/--all", "tags/-x-preregistered", "heads/" + "f" * 40])
def test_a_ref_named_like_an_option_is_audited_like_any_other(lab, ref):
    study = lab("frozen")
    with study.on("side", "HEAD~"):
        study.git("update-ref", f"refs/{ref}", study.collect())
    study.git("branch", "-D", "side")
    assert summary(audit(study)) == ("incomplete", [f"outcome-on-other-branch {DATA}"])


def test_a_source_named_like_an_option_or_a_transport_runs_nothing(me):
    for source in "--upload-pack=touch ran", "ext::sh -c touch% ran":
        with pytest.raises(prereg.SetupError, match="does not exist"):
            prereg.verify(source)


def test_tags_of_trees_and_blobs_do_no_harm(lab):
    study = lab("collected")
    study.git("tag", "-a", "-m", "Key", "key", "HEAD:README.md")
    study.git("tag", SEALED, "HEAD^{tree}")
    assert summary(audit(study)) == ("verified", [])


def test_a_long_chain_of_tags_is_followed_or_refused(lab):
    study = lab("collected")
    target, kind = study.oid("HEAD"), "commit"
    for _ in range(1200):
        data = f"object {target}\ntype {kind}\ntag deep\ntagger a <a@example.invalid> 1 +0000\n\nDeep\n"
        target, kind = store(study.path / ".git", "tag", data.encode()), "tag"
    study.git("update-ref", "refs/tags/deep", target)
    assert study.prereg("verify", code=None).returncode in (0, 1)


@pytest.mark.parametrize("name", [b"..", b".git", b"PROTOCOL.md"])
def test_a_tree_with_a_forbidden_or_repeated_name(lab, name):
    study = lab("collected")
    git_dir, blob = study.path / ".git", bytes.fromhex(study.oid("HEAD:README.md"))
    top, entry = study.raw("cat-file", "tree", "HEAD"), b"100644 %b\0%b" % (name, blob)
    if name == b"PROTOCOL.md":
        top += entry
    else:
        folder = store(git_dir, "tree", entry + study.raw("cat-file", "tree", "HEAD:results"))
        top = top.replace(bytes.fromhex(study.oid("HEAD:results")), bytes.fromhex(folder))
    commit = study.git("commit-tree", "-p", "HEAD", "-m", "Odd", store(git_dir, "tree", top))
    assert audit(study, rev=commit).verdict == "failed"


def test_whichever_object_is_lost_or_damaged_the_study_is_not_accused_or_passed_unseen(lab):
    study = lab("blind-collected")
    study.amend(EDIT)
    study.seal()
    study.study().unblind()
    harmless = study.oid("HEAD:README.md"), study.oid("HEAD:.prereg/.gitattributes")
    for number, file in enumerate(sorted((study.path / ".git/objects").glob("??/*"))):
        whole, oid = file.read_bytes(), file.parent.name + file.name
        file.unlink()
        if damaged := number % 3 == 0:
            content = zlib.decompress(whole)
            other_byte = b"!" if content.endswith(b"?") else b"?"  # a tree can end in any byte
            file.write_bytes(zlib.compress(content[:-1] + other_byte))
        try:
            result = prereg.verify(study.path)
        except prereg.PreregError as error:  # git itself refuses a ref to a missing object
            assert error.hint
        else:
            codes = {one.code for one in findings_of(result)}
            assert codes <= {"object-altered" if damaged else "history-shallow", "tag-missing"}, zlib.decompress(whole)
            assert codes or oid in harmless, study.git("cat-file", "-p", oid, code=None)
        file.write_bytes(whole)


def test_damage_to_a_signed_ledger_never_ends_in_a_traceback(lab):
    study, chance = lab("collected"), random.Random(7)

    def damage(data):
        at = chance.randrange(len(data))
        return data[:at] + chance.choice([b"", b"0", b'"', b"\n", b"[", b"/../", b"\xff"]) + data[at + 1 :]

    start, verdicts = study.oid("HEAD"), set()
    for _ in range(15):
        study.forge("amendment", **{chance.choice(["text", "text", "listing"]): damage})
        verdicts.add(prereg.verify(study.path).verdict)
        study.reset(start, AMENDED)
    assert "failed" in verdicts and "verified" not in verdicts


PROGRAMS = (
    "core.fsmonitor", "core.pager", "core.editor", "core.sshCommand", "core.askPass", "core.alternateRefsCommand",
    "filter.x.clean", "filter.x.smudge", "filter.x.process", "filter.lfs.process", "diff.external", "diff.x.textconv",
    "diff.x.command", "merge.x.driver", "gpg.program", "gpg.ssh.program", "gpg.ssh.defaultKeyCommand",
    "credential.helper", "uploadpack.packObjectsHook", "remote.origin.uploadpack", "pager.rev-parse",
    "pager.for-each-ref", "pager.config",
)  # fmt: skip
SETTINGS = {
    "log.showRoot": "false", "log.showSignature": "true", "core.abbrev": "4", "core.quotePath": "true",
    "core.ignoreCase": "true", "core.autocrlf": "true", "core.useReplaceRefs": "true", "diff.ignoreSubmodules": "all",
    "diff.renames": "copies", "color.ui": "always", "i18n.logOutputEncoding": "UTF-16", "tag.sort": "-version:refname",
    "core.warnAmbiguousRefs": "false", "core.bigFileThreshold": "1", "gc.auto": "1", "gpg.minTrustLevel": "ultimate",
}  # fmt: skip
HOOKS = ("post-checkout", "reference-transaction", "post-index-change", "pre-auto-gc", "fsmonitor-watchman")


def booby_trap(checkout):
    """Every program that its settings can name leaves a file behind. Gives that file."""
    ran, script = checkout.path.parent / "ran", checkout.path.parent / "trap"
    script.write_text(f'#!/bin/sh\necho "$0 $*" >> {ran}\nexit 1\n')
    script.chmod(0o755)
    checkout.write({".git/info/attributes": "* filter=x diff=x merge=x\n", ".git/hooks/.keep": ""})
    for hook in HOOKS:
        (checkout.path / ".git/hooks" / hook).symlink_to(script)
    with (checkout.path / ".git/config").open("a") as config:
        for key, value in (dict.fromkeys(PROGRAMS, script) | SETTINGS).items():
            section, *middle, name = key.split(".")
            config.write(f"[{section}{''.join(f' {chr(34)}{one}{chr(34)}' for one in middle)}]\n{name} = {value}\n")
    return ran


@pytest.mark.parametrize("faulty", [False, True])
def test_no_setting_hook_or_filter_runs_or_changes_the_answer(lab, faulty):
    study = lab("empty")
    study.draft('protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n[analysis]\ncommand = ["../trap"]\n')
    study.freeze()
    study.collect()
    study.commit(EDIT if faulty else {})
    expected, ran = prereg.verify(study.path, reproduce=True), booby_trap(study)
    assert expected.ok != faulty
    assert audit(study, reproduce=True) == audit(study, reproduce=True, rev="main~0") == expected
    assert prereg.verify(study.path.as_uri(), reproduce=True) == expected
    assert not ran.exists()
    study.git("status", code=None)
    assert ran.exists()  # the trap does work


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_promisor_remote_is_never_asked(lab, left_out):
    study = lab("collected")
    study.collect(rows(30))
    copy = partial_clone(study, f"--filter={left_out}", "--no-checkout")
    ran = booby_trap(copy)
    assert {one.code for one in findings_of(audit(copy))} == {"history-shallow"}
    with pytest.raises(prereg.UsageError):
        audit(copy, rev="HEAD:results/none")
    assert audit(copy, rev=study.made_up_name("1")).verdict == "incomplete"
    assert not ran.exists()
    copy.git("cat-file", "-p", f"HEAD:{DATA}", code=None)
    assert ran.exists()


def test_git_variables_in_the_environment_change_no_answer(lab, monkeypatch):
    study = lab("collected")
    honest = study.clone("--bare")
    study.commit(EDIT)
    for name, value in {"GIT_DIR": honest.path, "GIT_NAMESPACE": "x", "GIT_OBJECT_DIRECTORY": os.devnull}.items():
        monkeypatch.setenv(name, str(value))
    assert summary(audit(study)) == ("failed", ["protocol-changed PROTOCOL.md"])


def test_a_false_shallow_file_hides_no_earlier_content(lab):
    study = lab("draft")
    study.collect(path="scratch/run.csv")
    cut = study.commit({"scratch/run.csv": None})
    study.freeze()
    study.collect()
    study.write({".git/shallow": cut + "\n"})
    assert summary(audit(study)) == ("incomplete", [f"outcome-existed-earlier {DATA}"])


@pytest.mark.parametrize("path", ["scratch", "scratch/run.csv"])
def test_a_missing_object_hides_no_earlier_content(lab, path):
    study = lab("draft")
    study.collect(path="scratch/run.csv")
    lost = study.oid(f"HEAD:{path}")
    study.commit({"scratch/run.csv": None})
    study.freeze()
    study.collect()
    (study.path / ".git/objects" / lost[:2] / lost[2:]).unlink()
    assert audit(study).verdict == "incomplete"
