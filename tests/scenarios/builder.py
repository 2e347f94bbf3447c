"""Builds studies with real git: honestly through the commands, or by forging what the commands would refuse.

A forged record is well formed and validly signed, as an author with the key and a text editor could make it.
"""

import hashlib
import os
import shutil
import subprocess
import time
import tomllib
import zlib
from contextlib import contextmanager
from unittest import mock

import prereg
import pyrage
import tomli_w
from prereg.model.ledger import RECORD_NAME, iso_time, tag_name
from prereg.studyfile.parse import parse_study
from tests.support.people import Checkout
from tests.support.studies import BLINDING, PROTOCOL

STUDY = 'protocol = ["PROTOCOL.md", "analysis/"]\noutcomes = ["results/", "!results/pilot/"]\n'
FILE, SCRIPT, DATA, REPORT = "s1.prereg.toml", "analysis/run.py", "results/data.csv", "report/report.md"
FROZEN, AMENDED, SEALED, UNBLINDED = "s1-preregistered", "s1-amendment-1", "s1-sealed", "s1-unblinded"
LEDGER = ".prereg/s1/"
FREEZE = LEDGER + "001-freeze.toml"
EDIT = {"PROTOCOL.md": PROTOCOL + "\nOr it lowers the score.\n"}


def rows(*span):
    return "id,score\n" + "".join(f"{row:03},{row * 37 % 101}\n" for row in range(*span))


ROWS = rows(20)
KEYED = 'key = ["id"]\n' + STUDY
WITH_SCRIPT = (
    'environment = ["settings.txt", "uv.lock"]\n'
    + KEYED
    + '[analysis]\ncommand = ["python3", "-S", "analysis/run.py"]\n'
)
MEAN = """\
import csv, glob, os
scores = [float(row["score"]) for name in glob.glob("results/*.csv") for row in csv.DictReader(open(name))]
open(os.environ["PREREG_OUT"] + "/mean.txt", "w").write(f"{sum(scores) / len(scores):.4f}\\n")
"""
WITH_PLAN = (
    STUDY
    + """\
[plan.columns]
id = "text"
score = { type = "number", optional = true }
[plan.design]
unique = "id"
total = { min = 10, max = 80 }
[plan.hypotheses.H1]
statement = "The score is above zero."
outcome = "score"
test = "t"
"""
)


def sha256(data):
    return hashlib.sha256(data if isinstance(data, bytes) else data.encode()).hexdigest()


def dated(days):
    date = f"@{int(time.time() + days * 86400)} +0000"
    return {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}


def declaration(code, path, content=""):
    return {"code": code, "path": path, "content": content, "message": "declared"}


def store(git_dir, kind, data, name=None):
    """Writes a loose object, under another object's name if one is given."""
    raw = b"%b %d\0%b" % (kind.encode(), len(data), data)
    hash_name = "sha256" if b"objectformat = sha256" in (git_dir / "config").read_bytes() else "sha1"
    name = name or hashlib.new(hash_name, raw).hexdigest()
    file = git_dir / "objects" / name[:2] / name[2:]
    file.parent.mkdir(exist_ok=True)
    file.unlink(missing_ok=True)
    file.write_bytes(zlib.compress(raw, 1))
    return name


def signed(payload, key, namespace="git"):
    command = ["ssh-keygen", "-q", "-Y", "sign", "-n", namespace, "-f", key]
    return payload + subprocess.run(command, input=payload, capture_output=True, check=True).stdout


class Lab(Checkout):
    """The author's checkout, without hooks."""

    @property
    def key(self):
        return self.person.secrets / "signing-key"

    def study(self, id="s1"):
        return prereg.Study(id, self.path)

    def draft(self, study=STUDY, folder=""):
        files = {FILE: study, "PROTOCOL.md": PROTOCOL, SCRIPT: "print('effect')\n"}
        self.commit({folder + path: text for path, text in files.items()})

    def freeze(self, id="s1"):
        return self.study(id).freeze().fingerprint

    def amend(self, files=None, reason="A stated reason", **options):
        self.write(files or {})
        return self.study().amend(reason, **options).fingerprint

    def collect(self, text=ROWS, path=DATA, days=0):
        return self.commit({path: text}, "Collect", env=dated(days))

    def analyze(self):
        self.study().analyze()

    def seal(self):
        self.write({REPORT: "The effect is 3.\n"})
        return self.study().seal().fingerprint

    def oid(self, name):
        return self.git("rev-parse", name)

    def made_up_name(self, digit):
        """As long as this repository's object names are."""
        return digit * len(self.oid("HEAD"))

    def raw(self, *args):
        """Not through text, which would turn a carriage return inside an object's name into a line feed."""
        return subprocess.check_output(["git", *args], cwd=self.path, env=self.person.env)

    def fingerprint(self, tag):
        return self.git("cat-file", "tag", tag).split("Prereg-Fingerprint: ")[1][:64]

    def move(self, old, new):
        (self.path / new).parent.mkdir(parents=True, exist_ok=True)
        self.git("mv", old, new)
        return self.commit({}, "Move")

    def link(self, path, target):
        (self.path / path).parent.mkdir(parents=True, exist_ok=True)
        (self.path / path).symlink_to(target)
        self.git("add", "--all", "--", path)
        return self.commit({}, "Link")

    def submodule(self, path, digit="1"):
        commit = self.made_up_name(digit)
        (self.path / path).mkdir(parents=True, exist_ok=True)
        self.git("update-index", "--add", "--cacheinfo", f"160000,{commit},{path}")
        return self.commit({}, "Submodule")

    @contextmanager
    def on(self, branch, start="HEAD"):
        """Work on a new branch, then come back to main."""
        self.git("switch", "--quiet", "--create", branch, start)
        yield
        self.git("switch", "--quiet", "main")

    @contextmanager
    def clock(self, days):
        with mock.patch.dict(os.environ, dated(days)):
            yield

    def merge(self, branch, files=None, *options):
        """`files` settle a conflict, or are slipped into the merge commit."""
        self.git("merge", "--no-ff", "--no-commit", *options, branch, code=None)
        return self.commit(files or {}, "Merge")

    def squash(self, branch, keep=False):
        self.git("merge", "--squash", branch)
        self.commit({}, "Squash")
        if not keep:
            self.git("branch", "-D", branch)

    def rebase(self, branch, onto="main"):
        """Main ends up as the rebased branch, and the branch is gone."""
        self.git("rebase", "--quiet", onto, branch)
        self.git("switch", "--quiet", "--force-create", "main")
        self.git("branch", "-D", branch)

    def reset(self, commit, *tags):
        self.git("reset", "--quiet", "--hard", commit)
        if tags:
            self.git("tag", "--delete", *tags)

    def clone(self, *options, name="clone"):
        """By the transport that a remote would use, so that only reachable objects arrive."""
        copy = self.person.clone(self.path.as_uri(), self.path.parent / name, "--template=", *options)
        return Lab(copy.path, self.person)

    def become(self, name):
        """Lose the signing key, and get another. Gives its public half."""
        key, public = self.person.ssh_key(name)
        shutil.copy(key, self.key)
        return public

    def signers_file(self, key=None):
        file = self.person.home / "allowed_signers"
        file.write_text("author@example.invalid " + self.run("ssh-keygen", "-y", "-f", key or self.key).stdout)
        return file

    def tag(self, name, target=None, fingerprint=None, key="own", stated=None, kind="commit", edit=bytes, **signing):
        """Makes or replaces a tag. With no key it is unsigned; `edit` alters it after signing."""
        line = self.fingerprint(name) if fingerprint is None else fingerprint
        payload = (
            f"object {self.oid(target or name + '^{}')}\ntype {kind}\ntag {stated or name}\n"
            f"tagger forger <forger@example.invalid> {int(time.time())} +0000\n\nForged\n\n"
            + (f"Prereg-Fingerprint: {line}\n" if line else "")
        ).encode()
        data = signed(payload, self.key if key == "own" else key, **signing) if key else payload
        self.git("update-ref", f"refs/tags/{name}", store(self.path / ".git", "tag", edit(data)))

    def forge(self, event, files=None, /, key="own", listing=bytes, text=bytes, **fields):
        """Commits `files` with the next record, and tags it. `fields` replace the record's own.

        `listing` alters the manifest's bytes and `text` the record's, before they are hashed and signed.
        """
        if files:
            self.stage(files)
        held = [path for path in self.git("ls-files", "-z").split("\0") if path]
        paths = [path for path in held if RECORD_NAME.fullmatch(path.removeprefix(LEDGER))]
        earlier = [tomllib.loads(self.read(path)) for path in paths]
        study_file = fields.get("study_file", FILE)
        study = parse_study(study_file, (self.path / study_file).read_bytes())
        roles = [study.is_frozen] + ([study.is_outcome, study.is_report] if event in ("seal", "unblind") else [])
        bound = [path for path in held if any(role(path) for role in roles) and not (self.path / path).is_symlink()]
        manifest = listing("".join(f"{sha256((self.path / one).read_bytes())}  {one}\n" for one in bound).encode())
        inherited = {name: earlier[-1][name] for name in ("signers", "commitment") if earlier and name in earlier[-1]}
        record = {
            "format": 1,
            "study": "s1",
            "study_file": study_file,
            "event": event,
            "number": len(earlier) + 1,
            "tag": tag_name("s1", event, [one["event"] for one in earlier]),
            "time": iso_time(int(time.time())),
            "parent": self.oid("HEAD"),
            "previous": sha256(self.read(paths[-1])) if paths else "",
            "manifest": sha256(manifest),
            "signers": inherited.get("signers") or [self.run("ssh-keygen", "-y", "-f", self.key).stdout.strip()],
            **inherited,
            **fields,
        }
        stem, data = f"{LEDGER}{record['number']:03}-{event}", text(tomli_w.dumps(record).encode())
        self.commit({stem + ".toml": data, stem + ".sha256": manifest}, f"Forged {event}")
        name = record["tag"] if record["tag"].isascii() and " " not in record["tag"] else AMENDED
        self.tag(name, "HEAD", sha256(data), key)
        return sha256(data)

    def mapping(self):
        """The true mapping, which whoever holds the vault can read at any time."""
        (vault,) = (self.person.secrets / "vaults").glob("*.age")
        key = pyrage.x25519.Identity.from_str(vault.with_suffix(".key").read_text().strip())
        return pyrage.decrypt(vault.read_bytes(), [key])

    def forge_reveal(self, mapping=None, files=None, **fields):
        mapping = mapping or self.mapping()
        files = {LEDGER + "mapping.json": mapping, **(files or {})}
        self.forge("unblind", files, attachments={"mapping.json": sha256(mapping)}, **fields)


def _begin(lab):
    lab.person.init(lab.path, "--template=")
    lab.person.secrets.mkdir(mode=0o700)
    lab.become("author")


def _freeze_blind(lab):
    lab.draft(STUDY + BLINDING)
    lab.study().blind()
    lab.freeze()


def _freeze_with(study, files=None):
    def step(lab):
        lab.draft(study)
        lab.commit(files or {})
        lab.freeze()

    return step


def _collect_blind(lab):
    codes = lab.study().codes()["condition"]
    lab.collect("id,condition,score\n" + "".join(f"{row},{codes[row % 2]},{row}\n" for row in range(20)))


# Each stage: the one before it, and the step between.
STAGES = {
    "empty": (None, _begin),
    "draft": ("empty", Lab.draft),
    "frozen": ("draft", Lab.freeze),
    "collected": ("frozen", Lab.collect),
    "sealed": ("collected", Lab.seal),
    "keyed-frozen": ("empty", _freeze_with(KEYED)),
    "keyed": ("keyed-frozen", Lab.collect),
    "script-frozen": ("empty", _freeze_with(WITH_SCRIPT, {SCRIPT: MEAN, "settings.txt": "a\n", "uv.lock": "1\n"})),
    "script-collected": ("script-frozen", Lab.collect),
    "script-analysed": ("script-collected", Lab.analyze),
    "plan-frozen": ("empty", _freeze_with(WITH_PLAN)),
    "plan-collected": ("plan-frozen", Lab.collect),
    "plan-analysed": ("plan-collected", Lab.analyze),
    "blind-frozen": ("empty", _freeze_blind),
    "blind-collected": ("blind-frozen", _collect_blind),
    "blind-sealed": ("blind-collected", Lab.seal),
    "unblinded": ("blind-sealed", lambda lab: lab.study().unblind()),
}


def lab_at(stage, person, cache):
    """A study beside the person's home. Each stage is built once, and copied from then on."""
    root, (before, step) = person.home.parent, STAGES[stage]
    lab = Lab(root / "repo", person)
    if (cache / stage).exists():
        shutil.copytree(cache / stage, root, symlinks=True, dirs_exist_ok=True)
        return lab
    if before:
        lab_at(before, person, cache)
    step(lab)
    shutil.copytree(root, cache / stage, symlinks=True)
    return lab
