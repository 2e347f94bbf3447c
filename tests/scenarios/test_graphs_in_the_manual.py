"""The commit graphs of docs/how-it-works.md, built as they are drawn, get what the page says."""

import re

import prereg
import pytest
from tests.scenarios.builder import DATA, ROWS
from tests.support.docs import blocks
from tests.support.people import ROOT

PAGE = "docs/how-it-works.md"
COMMITS = {
    "freeze": lambda lab: lab.forge("freeze"),
    "data": lambda lab: lab.collect(),
    "more-data": lambda lab: lab.commit({DATA: ROWS + ROWS.splitlines(keepends=True)[-1]}),
    "delete-data": lambda lab: lab.commit({DATA: None}),
    "merge": lambda lab: lab.merge("side"),
}


@pytest.mark.parametrize("heading", ["After the freeze", "Before the freeze", "Beside the freeze"])
def test_a_graph_gets_its_finding_and_verdict(lab, heading):
    (graph,) = blocks(PAGE, "text", heading)
    main, _, side = graph.partition("\n")
    first, *later = main.split(" --- ")
    study = lab(first)
    with study.on("side"):
        for name in re.findall(r"[a-z]+", side):
            COMMITS[name](study)
    for name in later:
        COMMITS[name](study)

    (report,) = prereg.verify(study.path).studies
    explanation = (ROOT / PAGE).read_text().split(graph)[1].split("\n\n")[1]
    said = re.findall(r"(?:finding|verdict)\sis\s`([a-z-]+)`", explanation)
    assert said == [*(finding.code for finding in report.findings), report.verdict]
