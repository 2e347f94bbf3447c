"""Word files, PDFs and notebooks are shown as text, and judged as bytes."""

import prereg
import pytest
from prereg import documents
from prereg.documents import document_text
from tests.support.documents import document, notebook, paragraph, pdf, run, word

STUDY = 'protocol = ["{}"]\noutcomes = ["results/"]\n'


def test_a_word_file_shows_tables_notes_revisions_and_comments_without_authors():
    body = (
        f'<w:p>{run("We take ")}<w:del w:author="A"><w:r><w:delText>80</w:delText></w:r></w:del>'
        f'<w:ins w:author="A">{run("40")}</w:ins>{run(" rats", "<w:strike/>")}{run(" mice.")}'
        '<w:r><w:footnoteReference w:id="1"/></w:r></w:p>'
        f"<w:tbl><w:tr><w:tc>{paragraph('arm')}</w:tc><w:tc>{paragraph('20')}</w:tc></w:tr></w:tbl>"
    )
    footnotes = f'<w:footnote w:id="1">{paragraph("Adults.")}</w:footnote>'
    comments = f'<w:comment w:id="0" w:author="A">{paragraph("Too few?")}</w:comment>'
    assert document_text("p.docx", word(body, footnotes=footnotes, comments=comments)).text.splitlines() == [
        "We take [deleted: 80][inserted: 40][struck out:  rats] mice.[footnote 1]",
        "arm | 20",
        "[footnote 1] Adults.",
        "[comment: Too few?]",
    ]


def test_a_heading_is_marked_in_any_language():
    styles = '<w:style w:styleId="Titre2"><w:name w:val="heading 2"/></w:style>'
    heading = f'<w:p><w:pPr><w:pStyle w:val="Titre2"/></w:pPr>{run("Hypotheses")}</w:p>'
    assert document_text("p.docx", word(heading + paragraph("Naps."), styles=styles)).text == "## Hypotheses\nNaps.\n"


def test_a_pdf_joins_wrapped_lines_and_names_a_page_without_text():
    wrapped = "We expect that the treatment raises the mean\nscore.\nH2 is next."
    assert document_text("p.PDF", pdf(wrapped, "")).text.splitlines() == [
        "We expect that the treatment raises the mean score.",
        "H2 is next.",
        "[page 2 has no text; it may be a scan or a picture]",
    ]


def test_a_notebook_shows_its_cells_and_what_they_printed():
    assert document_text("p.ipynb", notebook("# Plan")).text == "# Plan\n\n    print(1 + 1)\n\n    #> 2\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "make", "why"),
    [
        ("p.pdf", lambda: pdf(""), "has no text"),
        ("p.pdf", lambda: pdf("H1", password="secret"), "damaged or locked"),
        ("p.docx", lambda: word(paragraph("H1"))[:200], "damaged or locked"),
        ("p.ipynb", lambda: b"[" * 100_000, "damaged or locked"),
        ("p.ipynb", lambda: notebook("x" * 2**22), "too large"),
        ("p.pdf", lambda: bytes(documents.MAX_DOCUMENT_BYTES + 1), "too large"),
    ],
)
def test_a_document_without_text_says_why(name, make, why):
    text, remark = document_text(name, make())
    assert text is None and why in remark


@pytest.mark.parametrize("limit", ["_MAX_SECONDS", "_MAX_MEMORY_BYTES"])
def test_a_reader_that_takes_too_much_is_ended(monkeypatch, limit):
    monkeypatch.setattr(documents, limit, 0)
    assert document_text("p.pdf", pdf(limit)) == (None, "this PDF is too large to show as text")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["P.docx", "P.pdf", "P.ipynb", "P.Rmd"])
def test_check_diff_audit_and_the_page_read_a_document(repo, tmp_path, name):
    first = document(name, "Therapy raises WEIGHT. Enter your response here.")
    repo.commit({name: first, "s.prereg.toml": STUDY.format(name)})
    assert [problem.code for problem in prereg.Study(path=repo.path).check()] == ["template-text"]
    repo.prereg("freeze")
    repo.commit({"results/d.csv": "a\n1\n"})
    repo.write({name: document(name, "Therapy raises MOOD. Enter your response here.")})
    assert "raises [-WEIGHT-]{+MOOD+}." in repo.prereg("diff").stdout
    repo.prereg("amend", "-m", "Another outcome")
    audited = repo.prereg("audit", "--protocol", name, "--outcomes", "results/", "--diff", code=1)
    assert "raises [-WEIGHT-]{+MOOD+}." in audited.stdout
    prereg.verify(repo.path, html=tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "<del>WEIGHT</del><ins>MOOD</ins>" in page


@pytest.mark.slow
def test_the_same_text_in_other_bytes_is_still_a_substantive_change(repo):
    repo.commit({"P.docx": word(paragraph("H1")), "s.prereg.toml": STUDY.format("P.docx")})
    repo.prereg("freeze")
    repo.commit({"results/d.csv": "a\n1\n"})
    repo.write({"P.docx": word(paragraph("H1"), author="Other")})
    assert "the text is the same" in repo.prereg("diff").stdout
    repo.prereg("amend", "-m", "Saved again")
    assert prereg.verify(repo.path).verdict == "deviated"
    assert prereg.audit(repo.path, protocol=["P.docx"], outcomes=["results/"]).verdict == "failed"


def test_check_says_that_a_scan_has_no_text(repo):
    repo.write({"P.pdf": pdf(""), "s.prereg.toml": STUDY.format("P.pdf")})
    (problem,) = prereg.Study(path=repo.path).check()
    assert (problem.code, problem.severity) == ("text-unreadable", "warning")


@pytest.mark.parametrize(
    "text",
    [
        "H1: TODO",
        "- **H2a.** TBD",
        "## Hypotheses\n\nTODO: what",
        "H1: therapy raises TODO.",
        "**H2**: a gain of 0.5 in TBD",
    ],
)
def test_freeze_refuses_a_hypothesis_that_is_not_written(repo, text):
    repo.commit({"P.qmd": text, "s.prereg.toml": STUDY.format("P.qmd")})
    with pytest.raises(prereg.Refused) as refusal:
        prereg.Study(path=repo.path).freeze()
    assert refusal.value.code == "template-text"


@pytest.mark.slow
def test_freeze_refuses_a_statement_that_says_todo_and_only_warns_of_others(repo):
    prereg.init("s", path=repo.path, template="short")
    repo.write({"PROTOCOL.md": "H1: ratings differ. Outliers: TODO"})
    repo.refuses("freeze", finding="template-text")
    repo.write({"s.prereg.toml": repo.read("s.prereg.toml").replace("TODO: ", "")})
    assert "template text is left in" in repo.prereg("freeze").stdout
