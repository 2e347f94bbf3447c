"""With custodians, the mapping comes out only after a seal, and always can."""

import base64
import json
import shutil

import prereg
import pytest
from prereg.blinding import custody as shares
from prereg.blinding import vault
from prereg.model.public_keys import ssh_fingerprint
from tests.blinding.support import (
    PREREG,
    Custody,
    acting_as,
    api,
    at_terminal,
    custody,
    drafted,
    everything_visible,
    frozen,
    seal,
    secrets_in,
    with_codes,
)
from tests.support.people import Checkout
from tests.support.studies import BLINDING, EFFECT, RAW

MAPPING = ".prereg/s1/mapping.json"


def unblinded_rightly(repo):
    first = api(repo).codes()["condition"][0]
    sign = 1 if json.loads(repo.read(MAPPING))["table"]["condition"][""][first] == "control" else -1
    return float(repo.read("report/final/effect.txt")) == sign * EFFECT


def refused_release(study, number=0, *more, **options):
    answer = json.loads(study.release(number, "--json", *more, code=1, **options).stdout)
    assert not (study.folder / f"{number}.release").exists()
    return {finding["code"] for finding in answer["findings"]}


def test_two_of_three_from_draft_to_a_verified_clone(repo, me, tmp_path):
    study = Custody(tmp_path)
    drafted(repo, custody(study.keys(), 2))
    said = [repo.prereg("blind", code=2).output, repo.prereg("blind", "--envelopes", "inside", code=2).output]
    assert "--envelopes" in said[0] and "inside the repository" in said[1]
    said.append(repo.prereg("blind", "--envelopes", study.envelopes).output)
    assert len(list(study.envelopes.iterdir())) == 3
    assert refused_release(study) == {"not-frozen"}
    api(repo).freeze()
    assert refused_release(study) == {"not-sealed"}
    said.append(str(repo.refuses("mask", "-", "--out", "results/a.csv", stdin=RAW, finding="wrong-key")))
    repo.commit({"results/data.csv": with_codes(repo)})
    api(repo).analyze()
    assert [refused_release(study, number) for number in range(3)] == [{"not-sealed"}] * 3
    repo.refuses("unblind", "--yes", finding="unblinded-before-seal")
    api(repo).seal()
    repo.refuses("unblind", "--yes", finding="release-too-few")
    said += [study.release(number).output for number in (0, 2)]
    assert "s1-sealed" in said[-1] and "report/blinded/effect.txt" in said[-1]
    releases = [tmp_path / f"{number}.release" for number in (0, 2)]
    said += [file.read_text() for file in releases]
    homes = [person.home / "tmp" for person in (me, *study.people)] + [study.people[0].secrets]
    visible = everything_visible(repo, study.envelopes, me.secrets / "vaults", *homes) + "".join(said)

    repo.prereg("unblind", "--yes", "--release", releases[0], "--release", releases[1])
    assert unblinded_rightly(repo)
    assert secrets_in(visible, repo.read(MAPPING)) == []
    assert len(secrets_in(everything_visible(repo), repo.read(MAPPING))) == 3  # the search does find them
    (report,) = study.people[1].clone(repo, tmp_path / "audit").json("verify")["studies"]
    assert report["verdict"] == "verified" and "any 2 of 3" in report["blinding"]["summary"]
    assert report["blinding"]["released_by"] == [ssh_fingerprint(study.keys()[number]) for number in (0, 2)]


def test_any_two_shares_open_the_vault_and_one_does_not(two_of_three):
    study = two_of_three("collected")
    files = sorted(study.envelopes.iterdir())
    keys = [vault.unlock(person.ssh_key()[0]) for person in study.people]
    held = [shares.open_share(file.read_bytes(), key, "", "") for file, key in zip(files, keys, strict=True)]
    assert len({shares.combine([one, two]) for one in held for two in held if one != two}) == 1
    for too_few in ([held[0]], [held[1], held[1]]):
        with pytest.raises(prereg.VaultError):
            shares.combine(too_few)
    for stranger in (keys[1], vault.unlock(study.repo.person.secrets / "signing-key")):
        with pytest.raises(vault.WrongKey):
            shares.open_share(files[0].read_bytes(), stranger, "", "")


@pytest.mark.parametrize("count", [1, 3])
def test_one_of_any_number(repo, tmp_path, count):
    study = Custody(tmp_path)
    drafted(repo, custody(study.keys()[:count], 1))
    assert any("majority" in note for note in api(repo).blind(envelopes=study.envelopes).notes) == (count == 3)
    api(repo).freeze()
    repo.commit({"results/data.csv": with_codes(repo)})
    seal(repo)
    api(repo).unblind(releases=study.released(*range(count))[:0:-2])  # more than are needed
    assert unblinded_rightly(repo) and api(repo).verify().verdict == "verified"


def test_a_throwaway_seal_in_a_fork_costs_the_real_one(two_of_three, me, tmp_path):
    study = two_of_three("collected")
    fork = me.clone(study.repo, tmp_path / "fork")
    seal(fork, "Thrown away.\n")
    early = study.released(0, 1, repo=fork, name="early")
    seal(study.repo)
    assert refused_release(study, 0) == refused_release(study, 1) == {"seal-replaced"}
    third = study.released(2)
    study.repo.refuses("unblind", "--yes", *third, *early[:2], finding="release-stale")
    study.repo.refuses("unblind", "--yes", *third, finding="release-too-few")

    # The memory survives a move to a new machine.
    person = study.people[0]
    with acting_as(person):
        prereg.export_keys(tmp_path / "backup.age", recipient=person.ssh_key()[1])
        shutil.rmtree(person.secrets)
        study.released(0, name="forgetful")
        prereg.import_keys(tmp_path / "backup.age", identity=person.ssh_key()[0])
    assert refused_release(study, 0) == {"seal-replaced"}


def test_a_seal_that_continues_the_first_is_released_and_the_auditor_is_told(two_of_three):
    study = two_of_three("sealed")
    study.released(0, 1)
    api(study.repo).amend("A further reading.")
    with pytest.raises(prereg.Refused, match="is not sealed"):
        study.released(2)
    seal(study.repo, "Another reading.\n")
    api(study.repo).unblind(releases=study.released(0, 1)[1::2])
    (report,) = api(study.repo).verify().studies
    assert report.verdict == "deviated"
    assert any("2 custodian(s) had already released" in note for note in report.notes)


def test_each_bad_release_has_its_own_message(two_of_three, tmp_path):
    study = two_of_three("sealed")
    good, second = study.released(0, 1)[1::2]
    fields = json.loads(second.read_text())
    share = base64.b64decode(fields["share"])

    def resigned(statement, person):
        key, public = person.ssh_key()
        statement = statement.replace(
            fields["statement"].split('custodian = "')[1].split('"')[0], " ".join(public.split()[:2])
        )
        signed = person.run("ssh-keygen", "-Y", "sign", "-n", "prereg-release", "-f", key, stdin=statement).stdout
        return json.dumps(fields | {"statement": statement, "signature": signed})

    def with_share(data):
        return json.dumps(fields | {"share": base64.b64encode(data).decode()})

    cases = [
        ("release-repeated", "same custodian", good.read_text()),
        ("release-damaged", "is no release", second.read_text()[:300]),
        ("release-damaged", "signature", second.read_text().replace('\\"s1\\"', '\\"s2\\"')),
        ("release-damaged", "share does not open", with_share(share[:-1] + bytes([share[-1] ^ 1]))),
        ("release-damaged", "share does not open", with_share(share.replace(b"ssh-ed25519", b"ssh-ed25518"))),
        ("release-foreign", "no custodian", resigned(fields["statement"], study.repo.person)),
        ("release-foreign", "another study", resigned(fields["statement"].replace('"s1"', '"s2"'), study.people[1])),
    ]
    bad = tmp_path / "bad.release"
    for finding, words, text in cases:
        bad.write_text(text)
        answer = study.repo.refuses("unblind", "--yes", "--release", good, "--release", bad, finding=finding)
        assert words in answer["findings"][0]["message"] and "bad.release" in answer["findings"][0]["message"]
    both = ("--release", good, "--release", second)
    study.repo.refuses(
        "unblind", "--yes", *both, "--identity", study.people[0].ssh_key()[0], finding="wrong-key", code=2
    )

    second.write_text("\ufeff" + second.read_text().replace("\n", "\r\n"))  # as a mail program may save it
    study.repo.prereg("unblind", "--yes", *both)
    with pytest.raises(prereg.Refused, match="unblinded already"):
        study.released(2)


def test_a_custodian_keeps_the_share_when_anything_is_amiss(two_of_three, tmp_path):
    study = two_of_three("sealed")
    key, envelope = study.people[0].ssh_key()[0], min(study.envelopes.iterdir())

    def refusal(**changes):
        options = {"envelope": envelope, "identity": key, "out": tmp_path / "0.release"} | changes
        with acting_as(study.people[0]), pytest.raises(prereg.PreregError) as caught:
            prereg.release(study.repo.path, **options)
        assert not (tmp_path / "0.release").exists() and not (study.people[0].secrets / "released").exists()
        return caught.value.message

    assert "another key" in refusal(identity=study.people[1].ssh_key()[0])
    assert "private key" in refusal(identity=f"{key}.pub")
    assert "is no release" in refusal(out=key)
    assert "nothing was released" in refusal(confirm=lambda *_: False)
    assert "does not verify" in refusal(expect=["0" * 64])
    (tmp_path / "cut.age").write_bytes(envelope.read_bytes()[:-9])
    assert "is damaged" in refusal(envelope=tmp_path / "cut.age")
    words = ("release", study.repo.path, "--envelope", envelope, "--identity", key, "--out", tmp_path / "0.release")
    assert "--yes" in study.people[0].run(*PREREG, *words, code=2).stderr
    study.repo.commit({"report/reading.md": "Changed after the seal.\n"})
    assert "does not verify" in refusal()


def test_a_custodian_draws_and_the_researcher_cannot_restate_the_draw(repo, tmp_path):
    study = Custody(tmp_path)
    drafted(repo, custody(study.keys(), 2))
    theirs = study.people[0].clone(repo, tmp_path / "theirs")
    theirs.prereg("blind", "--envelopes", study.envelopes)
    repo.git("pull", "--quiet", theirs.path)
    edited = repo.person.clone(repo, tmp_path / "edited")
    files = (".prereg/s1/blinding-1.toml", "s1.prereg.toml")
    edited.stage({name: edited.read(name).replace("threshold = 2", "threshold = 1") for name in files})
    edited.git("commit", "--quiet", "--amend", "--no-edit")
    edited.git("remote", "remove", "origin")
    for checkout in (repo, edited):
        api(checkout).freeze()
        checkout.commit({"results/data.csv": with_codes(checkout)})
        seal(checkout)
    assert refused_release(study, repo=edited) == {"draw-changed"}
    assert not (repo.person.secrets / "vaults").exists()
    api(repo).unblind(releases=study.released(1, 2)[1::2])
    assert unblinded_rightly(repo) and api(repo).report().blinding.drawn_by == "first <first@example.invalid>"


def test_the_laptop_is_lost_before_the_seal(two_of_three, other, me, tmp_path):
    study = two_of_three("collected")
    laptop = other("new-laptop")
    repo = study.repo = laptop.clone(study.repo, tmp_path / "recovered")
    shutil.rmtree(me.secrets)
    with acting_as(laptop):
        api(repo).amend("The laptop was lost.", new_signer=True)
        signers = tmp_path / "signers"
        signers.write_text(f"* {prereg.public_key(repo.path)}\n")
        repo.git("config", "--global", "gpg.ssh.allowedSignersFile", signers)
        seal(repo)
    assert refused_release(study) == {"signer-changed"}
    repo.prereg("unblind", "--yes", *study.released(0, 2, signers=signers))
    assert unblinded_rightly(repo) and repo.json("verify")["verdict"] == "verified"  # a new key is housekeeping


def test_a_key_kept_elsewhere_finishes_the_study_without_an_amendment(two_of_three, other, me, tmp_path):
    study = two_of_three("sealed")
    laptop = other("new-laptop")
    repo = laptop.clone(study.repo, tmp_path / "recovered")
    shutil.move(me.secrets / "signing-key", laptop.home / "kept")
    shutil.rmtree(me.secrets)
    repo.git("config", "user.signingkey", "~/kept")
    repo.prereg("unblind", "--yes", *study.released(1, 2))
    assert unblinded_rightly(repo) and repo.json("verify")["verdict"] == "verified"


def test_rsa_keys_and_passphrases(repo, other, me, tmp_path):
    person = other("custodian")
    key = person.home / "key"
    person.run("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-a", "1", "-N", "open sesame", "-f", key)
    me.run("ssh-keygen", "-q", "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "", "-f", "mine")
    repo.git("config", "user.signingkey", "~/mine.pub")
    frozen(repo, custody([key.with_suffix(".pub").read_text()], 1), envelopes=tmp_path / "envelopes")
    repo.commit({"results/data.csv": with_codes(repo)})
    seal(repo)
    line = f"prereg release {repo.path} --envelope {tmp_path}/envelopes --identity {key} --out {tmp_path}/r"
    assert "no terminal" in person.run("sh", "-c", line + " --yes", code=2).stderr
    status, screen = at_terminal(person, line, ["wrong"])
    assert status == 2 and "passphrase is wrong" in screen
    status, screen = at_terminal(person, line, ["open sesame", "y", "open sesame"])
    assert status == 0 and "sesame" not in screen, screen
    repo.prereg("unblind", "--yes", "--release", tmp_path / "r")
    assert unblinded_rightly(repo)


def test_no_share_is_released_while_another_study_of_the_same_outcomes_is_open(repo, tmp_path):
    study = Custody(tmp_path)
    frozen(repo, custody(study.keys()[:1], 1), envelopes=study.envelopes)
    table = with_codes(repo)
    repo.commit({"s2.prereg.toml": 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\nreport = "second/"\n'})
    prereg.Study("s2", repo.path).freeze()
    repo.commit({"results/data.csv": table})
    prereg.Study("s1", repo.path).analyze()
    prereg.Study("s1", repo.path).seal()
    assert refused_release(study) == {"overlap-unsealed"}


def test_the_operator_masks_on_another_machine_and_is_counted(repo, other, tmp_path):
    study, operator = Custody(tmp_path), other("operator")
    key = operator.home / "key"
    operator.run("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", "open sesame", "-f", key)
    public = key.with_suffix(".pub").read_text().strip()
    frozen(repo, custody(study.keys(), 2, f'operator = "{public}"'), envelopes=study.envelopes)
    mask = ("mask", "-", "--out", "results/data.csv")
    repo.refuses(*mask, stdin=RAW, finding="wrong-key")
    repo.refuses(*mask, "--identity", study.people[0].ssh_key()[0], stdin=RAW, finding="wrong-key")

    theirs = operator.clone(repo, tmp_path / "theirs")
    (operator.home / "raw.csv").write_text(RAW)
    line = "cat ~/raw.csv | prereg mask - --out results/data.csv --identity ~/key"
    assert "--vault" in at_terminal(operator, line, ["open sesame"], theirs.path)[1]
    for more in (f" --vault {study.envelopes}/*.operator.*", ""):
        status, screen = at_terminal(operator, line + more, ["open sesame"], theirs.path)
        assert status == 0, screen
    theirs.git("add", "results")
    theirs.commit({})
    repo.git("pull", "--quiet", theirs.path)
    seal(repo)
    api(repo).unblind(releases=study.released(0, 1)[1::2])
    assert float(repo.read("report/final/effect.txt")) == EFFECT
    blinding = repo.json("verify")["studies"][0]["blinding"]
    assert (blinding["vault_uses"], blinding["operator"]) == (2, ssh_fingerprint(public))
    assert ssh_fingerprint(public) in repo.prereg("verify").stdout


def test_the_operator_can_unblind_a_self_held_study_whose_key_is_lost(repo, me, tmp_path):
    study = frozen(repo, BLINDING + f'operator = "{me.ssh_key()[1]}"', envelopes=tmp_path / "envelopes")
    repo.commit({"results/data.csv": with_codes(repo)})
    seal(repo)
    shutil.rmtree(me.secrets / "vaults")
    study.unblind(vault=next((tmp_path / "envelopes").iterdir()))
    assert unblinded_rightly(Checkout(repo.path, me))
