"""A small study with a plan, and a page as its elements and text."""

from html.parser import HTMLParser

import prereg
from tests.support.studies import BLINDING, PROTOCOL

PLAN = """
[plan]
seed = 1
alpha = 0.05
design = { total = 40, unique = ["id"] }
exclude = { too_high = "score > 500" }

[plan.columns]
id = "integer"
condition = ["control", "treatment"]
score = "number"
dose = [1, 2, 3, 4]
cured = "boolean"

[plan.hypotheses.raise]
statement = "The treatment raises the score."
outcome = "score"
contrast.condition = { treatment = 1, control = -1 }
test = "t"

[plan.hypotheses.dose]
statement = "More cures more."
role = "exploratory"
outcome = "cured"
curve = "dose"
"""
STUDY = 'protocol = ["PROTOCOL.md"]\noutcomes = ["results/"]\n'
TABLE = "id,condition,score,dose,cured\n" + "".join(
    f"{n},{'treatment' if n % 2 else 'control'},{n // 2 % 5 + 77 * (n % 2)},{n // 10 + 1},{n % 10 < 2 + n // 10 * 2}\n"
    for n in range(40)
)


def analysed(repo, *, blinded=False, plan=PLAN, protocol=PROTOCOL, head=""):
    if blinded:
        plan = BLINDING + plan.replace('condition = ["control", "treatment"]', "")
    repo.commit({"s1.prereg.toml": head + STUDY + plan, "PROTOCOL.md": protocol})
    study, table = prereg.Study(path=repo.path), TABLE
    if blinded:
        study.blind()
    study.freeze()
    if blinded:
        table = repo.prereg("mask", "-", "--out", "-", stdin=TABLE).stdout
    repo.commit({"results/data.csv": table})
    study.analyze()
    return study


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.elements, self._texts = html, [], []
        self.feed(html)
        self.text = " ".join(" ".join(text for _, text in self._texts).split())

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))
        self._inside = tag

    def handle_endtag(self, tag):
        self._inside = ""

    def handle_data(self, data):
        if getattr(self, "_inside", "") != "style":
            self._texts.append((getattr(self, "_inside", ""), data))

    def inside(self, tag):
        return [text for name, text in self._texts if name == tag]

    def of_class(self, name):
        return [attributes for _, attributes in self.elements if name in attributes.get("class", "").split()]


def page_of(repo, **options):
    file = repo.path.parent / "page.html"
    prereg.verify(repo.path, html=file, **options)
    return Page(file.read_text(encoding="utf-8"))
