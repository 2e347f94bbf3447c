"""The figures, tables and documents of a report, as the page shows them."""

import io
import random
import re

import prereg
import pytest
from PIL import Image
from prereg.model.exhibits import embedded_data
from prereg.render import filters, report_files
from prereg.review import exhibits, pictures
from prereg.review.web_reports import text_and_images
from tests.render.figures import NAME, RED, address, images, jpeg, png, put, svg
from tests.render.support import PLAN, STUDY, Page, analysed, page_of
from tests.support.people import needs


@pytest.mark.parametrize(("data", "size"), [(png(), (8, 4)), (jpeg(), (4, 8))], ids=["png", "jpeg"])
def test_only_the_pixels_of_an_image_remain(data, size):
    assert NAME.encode() in data
    shown = pictures.picture(data).data
    assert NAME.encode() not in shown
    image = Image.open(io.BytesIO(shown))
    assert image.size == size and image.getpixel((1, 1)) == pytest.approx(RED, abs=3)
    assert all(key.startswith("jfif") for key in image.info)


@pytest.mark.parametrize(
    ("mode", "colour", "expected"),
    [("I;16", 0x8000, (128, 128, 128)), ("LA", (9, 0), (9, 9, 9, 0)), ("1", 1, (255, 255, 255))],
)
def test_an_image_keeps_its_colours(mode, colour, expected):
    written = io.BytesIO()
    Image.new(mode, (4000, 2), colour).save(written, "PNG")
    image = Image.open(io.BytesIO(pictures.picture(written.getvalue()).data))
    assert image.size == (2000, 1)
    assert image.getpixel((0, 0))[-1] == expected[-1] and len(image.getbands()) == len(expected)


def test_a_drawing_keeps_only_what_it_draws():
    drawing = pictures.picture(svg()).data.decode()
    assert not re.search(f"{NAME}|probe|ran\\(|script|editor", drawing)
    for part in ('<use href="#r"', 'clip-path="url(#c)"', "stroke: red", "Score</text>"):
        assert part in drawing
    (inner,) = re.findall(r'"(data:[^"]+)"', drawing)
    assert Image.open(io.BytesIO(embedded_data(inner))).info == {}


@pytest.mark.parametrize(
    "data",
    [
        png()[:60],
        jpeg()[:30],
        b"GIF89a",
        b"<html/>",
        svg()[:-9],
        svg().replace(b"data:image", b"/elsewhere"),
        b'<svg xmlns="http://www.w3.org/2000/svg">' + b"<g>" * 5000 + b"</g>" * 5000 + b"</svg>",
    ],
    ids=range(7),
)
def test_a_damaged_image_is_named_as_such(data):
    assert pictures.picture(data) == ("", b"", "it cannot be read as a PNG, JPEG or SVG image")


def test_no_damage_to_an_image_ends_in_an_error():
    chance = random.Random(1)
    outcomes = set()
    for data in [png(), jpeg(), svg()] * 1000:
        damaged = bytearray(data)
        for _ in range(2):
            damaged[chance.randrange(min(len(data), 200))] = chance.randrange(256)
        outcomes.add(pictures.picture(bytes(damaged)).media_type)
    assert outcomes == {"", "image/png", "image/jpeg", "image/svg+xml"}


def test_a_table_that_spans_too_much_is_refused():
    with pytest.raises(ValueError, match="too large"):
        text_and_images(b"<table><tr><td colspan=999999999>a")


def test_a_huge_image_is_not_unpacked():
    written = io.BytesIO()
    Image.new("1", (7000, 7000)).save(written, "PNG")
    assert "40,000,000 pixels" in pictures.picture(written.getvalue()).why_hidden


def test_a_web_page_becomes_text_with_each_number_under_its_heading():
    html = f"""<head><title>{NAME}</title><script>ran()</script></head><h4 class="author">{NAME}</h4>
    <p onclick="ran()">p &lt; 10<sup>-3</sup> &lt;b&gt; <a href="/probe">a_b@example.invalid</a></p>
    <img src="{address(b"one")}"><img src="/probe"><iframe src="/probe"></iframe>
    <table><caption>Fit</caption><tr><th colspan="2">Term<th>Pr(&gt;|t|)</tr>
    <tr><td rowspan="2">arm</td><td>a</td><td>0.1***</td></tr><tr><td>b<td>0.2</table>"""
    text, found = text_and_images(html.encode())
    page = Page(filters.markdown(text))
    assert found == [b"one", b""] and "a_b@example.invalid" in text
    assert page.text.startswith("p < 10^-3 <b> a_b@example.invalid [image 1] [image 2] Fit")
    rows = [re.findall(r"<t[hd]>(.*?)</t", row) for row in page.html.split("<tr>")[1:]]
    assert rows == [["Term", "", "Pr(&gt;|t|)"], ["arm", "a", "0.1***"], ["", "b", "0.2"]]


@pytest.mark.parametrize("text", ['"","p"\n"x",0.5\n', '\ufeff"";"p"\r\n"x";0.5\r\n', "\tp\nx\t0.5\n"])
def test_a_table_in_any_common_dialect(text):
    assert report_files.excerpt("a.csv", text) == (["", "p"], [["x", "0.5"]], 1, 2)


@pytest.mark.parametrize("text", ["p\nx,0.5\n", 'a,b\n"1,2\n', "\n"])
def test_a_table_whose_cells_have_no_sure_heading_stays_text(text):
    assert report_files.excerpt("a.csv", text) is None


@pytest.mark.slow
def test_the_authors_own_files_are_told_apart_and_blind_ones_are_not_shown(repo, monkeypatch):
    study = analysed(repo, blinded=True)
    put(repo, {"report/draft.md": b"Dummy finding", "report/draft.png": png((3, 3))})
    study.seal()
    blind = page_of(repo)
    assert not images(blind) and "Dummy finding" not in blind.text

    study.unblind()
    study.amend("Add figures")
    wide = "".join(",".join(f"r{row}c{n}" for n in range(21)) + "\n" for row in range(52))
    files = {
        "report/a.png": png(),
        "report/b.svg": svg(),
        "report/c.svg": svg("Drawn by researcher"),
        "report/d.jpg": jpeg(),
        "report/copy.txt": (repo.path / "report/blinded/report.md").read_bytes(),
        "report/wide.csv": wide.encode(),
        "report/notes.txt": b"Written by researcher",
    }
    put(repo, files)
    study.analyze()
    study.seal()
    page = page_of(repo)
    assert len(images(page)) == 4 and "Dummy finding" not in page.text
    assert "Added by the authors No analysis on record wrote these files" in page.text
    for name in ("copy.txt", "draft.md", "draft.png"):
        assert f"report/{name} made before the unblinding" in page.text
    assert "the first 50 of 51 rows, and the first 20 of 21 columns" in page.text
    assert page.inside("td").count("r50c19") == 1 and not re.search("r51c|r1c20", page.text)

    anonymous = page_of(repo, anonymous=True)
    assert len(images(anonymous)) == 3 and "researcher" not in anonymous.html
    assert not re.search(f"{NAME}|researcher".encode(), b"".join(images(anonymous)))

    monkeypatch.setattr(exhibits, "MOST_PICTURES", 1)
    assert page_of(repo).text.count("no room for more figures") == 3
    monkeypatch.setattr(exhibits, "MOST_FILE_BYTES", 10)
    assert not images(page_of(repo))


@pytest.mark.slow
def test_late_work_is_not_called_registered(repo):
    study = analysed(repo, blinded=True)
    study.seal()
    study.unblind()
    changed = repo.read("s1.prereg.toml").replace("raises the score", "changes the id")
    changed = changed.replace('outcome = "score"', 'outcome = "id"')
    changed += (
        '[plan.hypotheses.late]\nstatement = "Found later."\noutcome = "score"\nrole = "exploratory"\ntest = "none"\n'
    )
    changed += '[plan.criteria]\nlarge = "late.estimate > 1"\n'
    repo.write({"s1.prereg.toml": changed})
    study.amend("Clarify")
    study.analyze()
    page = page_of(repo)
    assert "The treatment raises the score." in page.inside("h3")
    assert re.search(
        r"As registered raise · confirmatory · Estimate: contrast in score.*? positive 77 \[.*?"
        r"As reported changed after unblinding, by s1-amendment-1 The treatment changes the id\.",
        page.text,
    )
    assert "Found later. As registered It was not in the last plan from before the outcomes" in page.text
    assert len(page.of_class("unplotted")) == 2  # The two outcomes of "raise" share no axis.
    assert "Amended criterion" in page.text and "Registered criterion" not in page.text


@pytest.mark.slow
@needs("Rscript")
def test_what_an_r_script_draws(repo):
    script = """setwd(Sys.getenv("PREREG_OUT"))
    png("a.png"); plot(1:3); dev.off()
    svg("b.svg"); plot(1:3); dev.off()
    write.csv(data.frame(estimate = 1.25), "c.csv")"""
    protocol = "# Plan\n\n## Hypotheses\n\nNaps help.\n\n### Also\n\nA lot.\n\n## Design\n\nTwo arms.\n"
    study_file = STUDY.replace('"PROTOCOL.md"', '"PROTOCOL.md", "a.R"')
    study_file += '[analysis]\ncommand = ["Rscript", "a.R"]\n'
    repo.commit({"s1.prereg.toml": study_file, "PROTOCOL.md": protocol, "a.R": script})
    study = prereg.Study(path=repo.path)
    study.freeze()
    repo.commit({"results/a.csv": "x\n1\n"})
    study.analyze()
    page = page_of(repo)
    results = page.text.partition("Changes after the freeze")[0]
    assert "Naps help. Also A lot. The study's script wrote" in results and "estimate 1 1.25" in results
    assert [image[:4] for image in images(page)] == [b"\x89PNG", b"<svg"]


@pytest.mark.slow
def test_many_exploratory_hypotheses_follow_the_timeline(repo):
    extra = '[plan.hypotheses.e{0}]\nstatement = "Extra {0}."\nrole = "exploratory"\n'
    extra += 'outcome = "score"\ntest = "none"\n'
    analysed(repo, plan=PLAN + "".join(extra.format(n) for n in range(3)))
    before, _, after = page_of(repo).text.partition("Timeline")
    assert "The treatment raises the score." in before and "Extra 0." not in before
    assert "4 exploratory hypotheses follow the timeline" in before
    assert re.search("Exploratory hypotheses More cures more.*Extra 2. e2", after)
