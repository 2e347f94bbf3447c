"""The page in a real browser, for a study whose every text is markup."""

import html
import json
import os
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from tests.render.figures import png, put, svg
from tests.render.support import PLAN, Page, analysed, page_of
from tests.support.people import needs

MARKUP = "</pre></title></svg><script>document.title='ran'</script><img src=/probe onerror=ran()> {{ 7*7 }} &amp;"
PROSE = f"# Plan\n\n{MARKUP}\n\n![a](/probe) [b](javascript:ran())\n\n<!-- hidden -->\n\n{'long' * 90} \u202e\n"
MEASURE = """<iframe src="/page" width="340" height="600"></iframe><iframe src="/page" width="1200"></iframe><pre></pre>
<script>onload = () => document.querySelector("pre").textContent = JSON.stringify([...Array(2).keys()].map(n => {
  const page = frames[n].document, root = page.documentElement;
  const boxes = [...page.querySelectorAll(".timeline span")].map(one => one.getBoundingClientRect());
  const meet = (a, b) => a != b && a.left < b.right && b.left < a.right && Math.abs(a.bottom - b.bottom) < 8;
  return {labels: boxes.length,
    spill: root.scrollWidth - root.clientWidth, overlap: boxes.some(a => boxes.some(b => meet(a, b))),
    plot: page.querySelector(".forest").getBoundingClientRect().height, title: page.title, text: page.body.innerText};
}))</script>"""
WIDTHS = """<iframe srcdoc="PAGE" width="340"></iframe><pre></pre><script>onload = () => {
  const page = frames[0].document, root = page.documentElement;
  document.querySelector("pre").textContent = JSON.stringify({spill: root.scrollWidth - root.clientWidth,
    widths: [...page.images].map(image => image.naturalWidth), title: page.title});
}</script>"""
FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]  # fmt: skip


@pytest.fixture
def page(repo):
    plan = PLAN.replace("More cures more.", MARKUP)
    study = analysed(repo, plan=plan, protocol=PROSE, head=f'title = "{MARKUP}"\n')
    repo.git("config", "user.name", "\"'&amp;")
    repo.write({"PROTOCOL.md": PROSE + MARKUP})
    study.amend(MARKUP)
    study.analyze()
    return page_of(repo)


@needs("chromium", "pdftotext")
def test_text_stays_text_and_fits_a_phone_a_desk_and_paper(page, me, tmp_path_factory):
    assert not {tag for tag, _ in page.elements} & {"script", "img", "iframe", "a", "object", "form"}
    assert [value for _, found in page.elements for key, value in found.items() if key in ("href", "src")] == ["data:,"]
    assert "url(" not in page.html and "@import" not in page.html and "\u202e" not in page.html
    asked, folder = [], tmp_path_factory.mktemp("c")  # short, since the browser puts a socket there

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n")
            self.wfile.write((page.html if self.path == "/page" else MEASURE).encode())

    def browse(*args):
        return me.run("chromium", *FLAGS, f"--user-data-dir={folder}/data", *args, env={"TMPDIR": str(folder)}).stdout

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            address = f"http://127.0.0.1:{server.server_port}"
            measured = json.loads(Page(browse("--dump-dom", address)).inside("pre")[0])
            browse(f"--print-to-pdf={folder}/page.pdf", f"{address}/page")
        finally:
            server.shutdown()
    assert set(asked) - {"/favicon.ico"} == {"/", "/page"}
    for one in measured:
        assert (one["spill"], one["overlap"], one["title"]) == (0, False, "Preregistration check: s1")
        assert one["labels"] >= 16
        assert one["plot"] > 15 and one["text"].count(MARKUP) >= 5
        assert "![a](/probe) [b](javascript:ran())" in one["text"] and "<!-- hidden -->" in one["text"]
    printed = me.run("pdftotext", folder / "page.pdf", "-").stdout
    assert re.search(r"Deviated.*Timeline.*\[plan\.hypotheses\.raise\].*prereg verify", printed, re.DOTALL)


@needs("chromium")
def test_figures_appear_and_a_report_loads_nothing(repo, me, tmp_path_factory):
    study = analysed(repo)
    wide = ",".join(["0.123456789012"] * 20) + "\n"
    web_page = f"<pre>{'wide ' * 60}</pre>{MARKUP}<link rel=stylesheet href=/probe>"
    files = {"a.svg": svg(), "b.png": png((3000, 90)), "c.html": web_page.encode()}
    files["d.csv"] = (wide * 2).encode()
    put(repo, {f"report/{name}": content for name, content in files.items()})
    study.seal()
    page = page_of(repo)
    assert not {tag for tag, _ in page.elements} & {"script", "iframe"}
    assert [found["href"] for tag, found in page.elements if tag == "a"] == ["#files-1"]
    assert "/probe" not in page.html

    folder = tmp_path_factory.mktemp("c")
    (folder / "frame.html").write_text(WIDTHS.replace("PAGE", html.escape(page.html)))
    browser = ["chromium", *FLAGS, f"--user-data-dir={folder}/data", "--dump-dom"]
    shown = me.run(*browser, (folder / "frame.html").as_uri(), env={"TMPDIR": str(folder)}).stdout
    measured = json.loads(Page(shown).inside("pre")[0])
    assert measured == {"spill": 0, "widths": [40, 2000], "title": "Preregistration check: s1"}
