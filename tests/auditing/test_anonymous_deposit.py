"""No byte of a deposit for blind review says who made it."""

import base64
import hashlib
import io
import re

import prereg
import pytest
from PIL import Image, PngImagePlugin
from prereg.review.redaction import BlindRedactor, Identifiers
from tests.render.support import PLAN, TABLE, Page
from tests.support import documents
from tests.support.documents import notebook, paragraph, pdf, run, word
from tests.support.studies import BLINDING, RAW, STUDY_FILE, draft_files

HYPOTHESIS = "H1: We will find that sleep raises the price by 1.2345678e-05."
SVG = '<svg xmlns="http://www.w3.org/2000/svg"><metadata>Metadata Author</metadata><text>{}</text></svg>'


def image(kind):
    exif, notes, data = Image.Exif(), PngImagePlugin.PngInfo(), io.BytesIO()
    exif[0x013B] = documents.AUTHOR
    notes.add_text("Author", documents.AUTHOR, zip=True)
    Image.new("RGB", (4, 4)).save(data, kind, exif=exif, pnginfo=notes, comment=documents.AUTHOR)
    return data.getvalue()


def contents(folder):
    """Every name and byte, with the pictures that a page embeds. Nothing may be packed, so that this is all."""
    found = []
    for file in filter(lambda file: file.is_file(), folder.rglob("*")):
        data = file.read_bytes()
        found += [str(file.relative_to(folder)).encode(), data]
        found += map(base64.b64decode, re.findall(rb";base64,([\w+/=]+)", data))
    for data in found:
        if data.startswith((b"\x89PNG", b"\xff\xd8")):
            picture = Image.open(io.BytesIO(data))
            picture.load()
            assert not picture.getexif() and all(key.startswith("jfif") for key in picture.info)
        else:
            assert "\0" not in data.decode()
    return b"\n".join(found).decode(errors="replace").lower()


def leaked(secrets, folder):
    everything = contents(folder)
    return [secret for secret in secrets if secret.lower() in everything]


@pytest.mark.slow
def test_nobody_is_named_in_any_byte(other, tmp_path):
    author = other("zorvath")
    author.run("git", "config", "--global", "user.name", "Ilka Zorväth")
    author.run("git", "config", "--global", "user.email", "izq@uni-quell.example")
    repo = author.init(tmp_path / "nap-lab-2026")
    repo.git("remote", "add", "origin", "git@git.quell.example:quellgroup/nap_repo.git")
    second = other("second").ssh_key()[1].replace(" test", " Odalys Brevik")
    body = (
        paragraph("Ilka Zorvath, Odalys Brevik, Tamsin Okoro1 and Caspian de Vrieling")
        + paragraph("Wendeline Pruitt and Vrieling gave advice.")
        + paragraph("Affiliation: Quellburg Sleep Centre")
        + paragraph("Ask izq@uni-quell.example, or see osf.io/k7xq2 and entry k7xq2, at QuellGroup.")
        + paragraph(HYPOTHESIS)
        + f'<w:p><w:ins w:author="Tracking Reviser">{run("Adults only.")}</w:ins></w:p>'
    )
    comments = f'<w:comment w:id="0" w:author="Commenting Reader">{paragraph("Fine.")}</w:comment>'
    head = (
        'title = "Naps and bidding at Quellburg"\nregistry = "https://osf.io/k7xq2"\n'
        f'signers = ["{second}"]\nprotocol = ["plan/"]\noutcomes = ["results/"]\n'
    )
    files = {
        "zorvathnaps.prereg.toml": head + PLAN,
        "plan/Hallorann_protocol.docx": word(body, comments=comments),
        "plan/consent.pdf": pdf("Call ZORVAETH."),
        "plan/power.ipynb": notebook(f"Run in {repo.path}/plan by IZorvath."),
        "plan/model.Rmd": "---\nauthor:\n  - Yusra Ferncastle\n---\n`read.csv('/Users/yfern/x.csv')`\n",
        "plan/old.doc": b"\xd0\xcf\0Metadata Author",
        "plan/form.rtf": r"{\rtf1{\info{\operator Metadata Author}}}",
        "plan/photo.jpg": image("JPEG"),
    }
    repo.commit(files, "Plan\n\nCo-authored-by: Tamsin Okoro <tok@example.invalid>")
    repo.prereg("freeze")
    repo.commit({"results/okoro_site.csv": TABLE})
    repo.write({"plan/Hallorann_protocol.docx": word(body + paragraph("More."), comments=comments)})
    repo.prereg("amend", "-m", "As brevik asked, see https://git.quell.example/quellgroup/nap_repo/pull/3")
    repo.prereg("analyze")
    knitted = f'<meta name="author" content="Metadata Author"><h4 class="author">Metadata Author</h4><p>Knitted.<img src="data:image/png;base64,{base64.b64encode(image("PNG")).decode()}">'  # noqa: E501
    report = {
        "report/Pruitt.png": image("PNG"),
        "report/b.jpg": image("JPEG"),
        "report/plain.svg": SVG.format("Score"),
        "report/signed.svg": SVG.format("Zor<tspan>väth</tspan>"),
        "report/linked.svg": SVG.format("osf.io/k7xq2"),
        "report/knitted.html": knitted,
        "report/paper.docx": word(paragraph("By Okoro.")),
    }
    repo.commit(report)
    repo.prereg("seal")
    out = tmp_path / "out"
    said = repo.prereg("export", "--anonymous", "--withhold", "Wendeline Pruitt", "--out", out).stdout
    assert re.search(r"only the text is kept.* of plan/file-\d+\.pdf", said)

    (study,) = prereg.verify(repo.path).studies
    secrets = [
        "ilka", "zorv", "väth", "izq", "quell", "odalys", "brevik", "tamsin", "okoro", "wendeline", "pruitt",
        "caspian", "vrieling",
        "hallorann", "yusra", "ferncastle", "yfern", "k7xq2", "osf.io", "nap-lab", "nap_repo", "naps and bidding",
        "Metadata Author", "Tracking Reviser", "Commenting Reader", "example.invalid", "SHA256:", "ssh-ed25519",
        second.split()[1][-20:], str(tmp_path), *(event.fingerprint[:10] for event in study.events),
        *(commit[:10] for commit in repo.git("rev-list", "--all").split()),
        *(hashlib.sha256(file.read_bytes()).hexdigest()[:10] for file in repo.path.glob("plan/*")),
    ]  # fmt: skip
    assert leaked(secrets, out) == []
    page = Page((out / "review.html").read_text())
    assert HYPOTHESIS in page.text and "Knitted." in page.text and "What can only be checked later" in page.text
    assert sorted(file.suffix for file in out.glob("report/*.*") if file.suffix != ".txt") == [
        ".jpg", ".png", ".png", ".svg",
    ]  # fmt: skip
    methods = (out / "methods.txt").read_text()
    command = re.search("run: (printf.*)", methods)[1].replace("FINGERPRINT", study.latest)
    assert f"must print {author.run('sh', '-c', command).stdout[:64]}" in methods


@pytest.mark.slow
def test_a_blind_study_shows_no_custodian_no_code_and_no_result(repo, other, tmp_path):
    keys = [other(name).ssh_key()[1].replace(" test", f" {name}") for name in ("Brevik", "Okoro")]
    blinding = f"{BLINDING}custodians = {keys}\nthreshold = 2\noperator = '{other('x').ssh_key()[1]}'\n"
    files = draft_files() | {"s1.prereg.toml": STUDY_FILE + blinding, "PROTOCOL.md": "Brevik and Okoro hold it.\n"}
    repo.commit(files)
    repo.prereg("blind", "--envelopes", tmp_path / "envelopes")
    repo.prereg("freeze")
    prereg.export(tmp_path / "out", path=repo.path, anonymous=True)
    commitment = prereg.verify(repo.path).studies[0].blinding.commitment
    secrets = ["brevik", "okoro", "researcher", "AAAA", "SHA256:", commitment[:10]]
    assert leaked(secrets, tmp_path / "out") == []


@pytest.mark.slow
def test_a_sealed_blind_study_has_no_codes_and_no_dummy_results(study_at, tmp_path):
    repo = study_at("sealed", blinded=True)
    prereg.export(tmp_path / "anonymous", path=repo.path, anonymous=True)
    prereg.export(tmp_path / "named", path=repo.path)
    assert not list(tmp_path.glob("anonymous/report")) + list(tmp_path.glob("named/report"))
    header, *rows = [line.split(",") for line in repo.read("results/data.csv").splitlines()]
    assert leaked([row[header.index("condition")] for row in rows], tmp_path / "anonymous") == []


@pytest.mark.slow
def test_a_copy_of_external_data_or_of_a_key_is_not_shown(repo, me, tmp_path):
    repo.commit(draft_files() | {"s1.prereg.toml": 'external = ["results/private/"]\n' + STUDY_FILE})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.write({"results/private/people.csv": RAW})
    study.record()
    for content, named in ((RAW, "external data"), (me.ssh_key()[0].read_text(), "a private key")):
        repo.write({"report/table.csv": content})
        repo.git("add", "report")
        repo.git("commit", "--no-verify", "-m", "Oops")
        with pytest.raises(prereg.Refused, match=f"holds {named}, in report/table.csv"):
            prereg.export(tmp_path / "out", path=repo.path, anonymous=True)
    repo.commit({"report/table.csv": None})
    prereg.export(tmp_path / "out", path=repo.path, anonymous=True)
    assert leaked(RAW.splitlines()[1:], tmp_path / "out") == []


def redacted(text, *people, studies=()):
    return BlindRedactor(Identifiers(people, (), (), studies, (), ())).text(text)


@pytest.mark.parametrize(
    "text",
    [
        "Müller",
        "Mu\u0308ller",
        "MULLER",
        "Mueller",
        "JMüller",
        "muller_2",
        r"M\u00fcller",
        r"M\"{u}ller",
        "山田",
        "Hogstad",
    ],
)
def test_a_name_is_withheld_however_it_is_written(text):
    assert "[withheld 1]" in redacted(f"ask {text} now", "Jo Müller", "山田", "Høgstad")


def test_ordinary_words_and_the_hypotheses_stay():
    assert redacted(HYPOTHESIS, "Will Price", studies=["sleep"]) == HYPOTHESIS
    assert redacted("Ask Will.", "Will Price") == "Ask [withheld 1]."
    title_page = "Authors\nA. Brevik\nT. Okoro\nHypotheses\nNaps help.\n"
    assert redacted(title_page) == "Authors\n[withheld 1]\nHypotheses\nNaps help.\n"


@pytest.mark.parametrize("options", [{"anonymous": True, "registration": True}, {"withhold": "Brevik"}])
def test_options_that_would_not_hide_a_name_are_refused(tmp_path, options):
    with pytest.raises(prereg.UsageError, match="anonymous"):
        prereg.export(tmp_path / "out", **options)
