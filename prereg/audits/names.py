"""What the name of a file suggests that it is. Nothing here reads a file."""

from __future__ import annotations

import posixpath
import re
from typing import Literal

from prereg.model.study_file import TABLE_SUFFIXES, may_be_outcome

# How surely a name marks an outcome, the surest first.
Sign = Literal[
    "results",  # results/a.json
    "output",  # runs/a.json, sweep_results.csv, RESULTS.md
    "raw",  # 00_rawdata/a.csv, or a file whose checksum a worcs project records
    "data",  # data/a.csv or a.sav, which could be an input too
    "report",  # fig_results.pdf, or a table that holds statistics
    "other",  # any other table, figures, and a batch of like files
]

# The formats of a protocol. A source comes before what is rendered from it.
DOCUMENT_SUFFIXES = (
    *(".rmd", ".qmd", ".md", ".org", ".rst", ".typ", ".tex", ".txt", ".ipynb"),
    *(".docx", ".doc", ".odt", ".pdf", ".html", ".yaml", ".yml", ".toml", ".json"),
)
_SCRIPT_SUFFIXES = (
    *(".py", ".pyc", ".r", ".rmd", ".qmd", ".rproj", ".do", ".sps", ".sas", ".jl", ".m", ".stan"),
    *(".sh", ".ps1", ".bat", ".js", ".mjs", ".ts", ".tsx", ".css", ".rs", ".go", ".java", ".c"),
)
_DATA_SUFFIXES = (*TABLE_SUFFIXES, ".xls", ".txt", ".dat", ".gz", ".zip", ".npy", ".npz", ".mat")
_STATISTICS_SUFFIXES = (".sav", ".zsav", ".dta", ".rds", ".rdata", ".rda")
_FIGURE_SUFFIXES = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")
_SETTINGS_SUFFIXES = (".json", ".yaml", ".yml", ".toml")


def _any_word(words: str) -> re.Pattern[str]:
    """Return a pattern that finds one of these words, but not inside a longer one."""
    return re.compile(rf"(?<![a-z])(?:{'|'.join(words.split())})(?![a-z])")


_LITTER = re.compile(
    r"\.ds_store|thumbs\.db|desktop\.ini|\.r(app\.)?history|\.(git)?keep|\._.*|~\$.*"
)
# What knitr and Quarto keep between renderings.
_RENDERING_CACHE = re.compile(r"_[0-9a-f]{32}\.(rdata|rdb|rdx)$|/__packages$|/execute-results")
_ABOUT_THE_STUDY = re.compile(
    r"_?(readme|licen[cs]e|makefile)\b[^/]*|.*manuscript.*\.(md|tex|docx?|odt|pdf|html)"
)
_INSTALLED = re.compile(
    r"(^|/)(node_modules|renv|packrat|\.?venv|site-packages|__pycache__|site_libs|_freeze)$"
)

_REGISTRATION = re.compile(r"(?<![a-z])pre.?reg(?![nru])|pre.?regist|aspredicted")
_PLAN = _any_word(
    r"protocols? (pre)?analy(sis|tic|tical).?plan sap pap registration hypothes[ei]s "
    r"(?<![_-])study(?=\.json)"
)
_ANALYSIS_PLAN = _any_word("(pre)?analy(sis|tic|tical).?plan sap pap")
_PLAN_OF_A_STUDY = _any_word("(pre|statistical).?analysis.?plan (study|trial|research).?protocol")
_NOT_THE_PLAN = _any_word(
    "templates? examples? fixtures? schema checklist amendments? addend(um|a) deviations? "
    "errat(um|a) results? report review lock hash(es)? sha log changes "
    "preregistered.analys[ei]s hypothesis.tests?"
)
_SAMPLE_FOLDER = _any_word("templates? examples? fixtures? skills vendor figures? figs img images")
_ARCHIVE = _any_word("archived? old legacy superseded deprecated retracted")
_REGISTRATION_FOLDER = re.compile(r"(^|/)[\d_-]*pre.?reg(istration)?s?/")
_PLAN_FOLDER = re.compile(r"pap|(pre.?)?analysis.?plan")
_TEST_FOLDER = re.compile(r"(^|/)(tests?|testthat|__tests__)/")
_FOLDER_OF_DOCUMENTS = _any_word(
    r"docs? documents? documentation papers? manuscripts? writeup reports? notes plans? protocols? "
    r"pre.?reg\w* registrations? osf analysis archived? old superseded rendered materials "
    r"planning (study.)?design methods? methodology specs? texts? writing admin irb ethics "
    r"(pre)?analysis.?plans? sap pap (replication|registered).reports? "
    r"rmd scripts? code vignettes supplement(al|ary)? results? outputs?"
)
_FOLDER_OF_STUDIES = re.compile(r"studies|experiments|research")
_NO_LABEL = _any_word(
    r"pre.?reg[a-z]* aspredicted registration ((study|trial|research|master).?)?protocols? "
    r"(pre.?|statistical.?)?analy(sis|tic|tical).?plan hypothes[ei]s sap pap "
    r"final draft signed frozen osf copy form \d{4}-?\d\d-?\d\d \d{5,}"
)
_VERSION_OR_PART = _any_word(
    r"(v|version.?|rev.?)\d+(\.\d+)* code scripts? materials appendix supplement(al|ary)? "
    r"chronology statement summary details?"
)
_TAG = re.compile(r"pre.?reg|regist|osf|freez|frozen|protocol")

_RESULTS_FOLDER = _any_word("(?<!search.)results? outcomes?")
_OUTPUT_FOLDER = _any_word("(?<!search.)results? outcomes? outputs? runs")
_RESULTS_FILE = _any_word("results? findings")
_RAW = _any_word("raw.?data data.?raw raw responses measurements anonymi[sz]ed de.?identified")
_DATA = _any_word("[a-z]*(?<!meta)data datasets?")
_OTHER_FOLDER = _any_word("figures? figs plots tables reports logs artifacts out evidence")
_NOT_OBSERVED = _any_word(
    "pilots? pretest smoke dry.?run dummy mock fixtures? templates? configs? codebooks? "
    "dictionary schema cache manifests?"
)
_INPUT = _any_word(
    "previous prior fake simulat[a-z]* synthetic examples? power stimuli stimulus "
    "materials prompts? references(?=/)"
)
_PILOT = _any_word("pilots? pretest")
_MADE_UP = _any_word("(fake|mock|dummy).?data")
_STIMULI = _any_word("stimuli stimulus stims")
_INPUT_STEM = re.compile(r"train|val|valid|dev|test|tasks|items|questions|problems|te?mp")
_DRAWING = _any_word(r"architecture diagrams? schematic workflow dag logos? icons? assets(?=/)")
_DERIVED = _any_word("clean(ed)? processed derived merged imputed tidy")
_NAMES_A_STUDY = _any_word(r"exp experiment study phase stage round part results? findings \d+")
_PERHAPS_OTHER_WORK = _any_word("exploratory preliminary test.?data")


def suffix_of(path: str) -> str:
    """Return the last suffix of a file's name, in lower case."""
    return posixpath.splitext(path)[1].lower()


def stem_of(path: str) -> str:
    """Return a file's name without its folder and its last suffix, in lower case."""
    return posixpath.splitext(posixpath.basename(path))[0].lower()


def spaced(name: str) -> str:
    """Return a name in lower case, with its words apart: "fakeData.csv" gives "fake data.csv"."""
    return re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).lower()


def is_visible(path: str, is_folder: bool) -> bool:
    """Return False for a folder of installed packages, which holds nothing of a study."""
    return not (is_folder and _INSTALLED.search(path))


def is_litter(path: str) -> bool:
    """Return True for what a file manager or an editor leaves behind, such as .DS_Store."""
    return bool(_LITTER.fullmatch(posixpath.basename(path).lower()))


def is_companion(path: str) -> bool:
    """Return True for a README, a script or a manuscript, which often lie among outcomes."""
    name = posixpath.basename(path).lower()
    return name.endswith(_SCRIPT_SUFFIXES) or bool(_ABOUT_THE_STUDY.fullmatch(name))


def is_boilerplate(path: str) -> bool:
    """Return True for what a new repository starts with, such as README.md and .gitignore."""
    return path.lower().startswith((".git", "readme", "license", "licence"))


def is_table(path: str) -> bool:
    """Return True for a format of rows and columns. JSON is too often something else."""
    return suffix_of(path) in (*TABLE_SUFFIXES, ".xls") and not path.endswith((".json", ".jsonl"))


def is_figure(path: str) -> bool:
    """Return True for a format that plots are saved in."""
    return suffix_of(path) in _FIGURE_SUFFIXES


def is_of_a_pilot(path: str) -> bool:
    """Return True for a path such as "pilot/a.csv" or "PilotReport.Rmd"."""
    return bool(_PILOT.search(spaced(path)))


def is_made_up(path: str) -> bool:
    """Return True for a table such as "fake_data.csv", unless it serves a program's tests."""
    return is_table(path) and bool(_MADE_UP.search(path.lower())) and not _is_aside(path)


def is_analysis_script(path: str) -> bool:
    """Return True for a script in R or Stata, unless it is named for a pilot or a simulation."""
    is_script = suffix_of(path) in (".r", ".rmd", ".qmd", ".do") and not _is_aside(path)
    is_preparation = is_of_a_pilot(path) or may_be_other_work(path) or may_be_protocol(path)
    return is_script and not is_preparation


def is_stimulus(path: str) -> bool:
    """Return True for a file in a folder such as "stimuli"."""
    return bool(_STIMULI.search(posixpath.dirname(path).lower()))


def may_be_other_work(path: str) -> bool:
    """Return True for a name such as "simulated" or "preliminary", whatever the file holds."""
    text = spaced(path)
    return bool(_INPUT.search(text) or _PERHAPS_OTHER_WORK.search(text))


def is_registration_tag(name: str) -> bool:
    """Return True for a tag such as "prereg-v1"."""
    return bool(_TAG.search(name.lower()))


def says_registration(path: str) -> bool:
    """Return True if a document's own name calls it a preregistration."""
    is_prose = suffix_of(path) not in _SETTINGS_SUFFIXES
    return is_prose and bool(_REGISTRATION.search(stem_of(path)))


def says_study_plan(path: str) -> bool:
    """Return True for a name such as "pre-analysis plan", which only a study's plan would have."""
    return says_registration(path) or bool(_PLAN_OF_A_STUDY.search(stem_of(path)))


def says_study_or_analysis_plan(path: str) -> bool:
    """Return True for "SAP.md" too, but not for "rating_protocol.md", which may be a procedure."""
    return says_study_plan(path) or bool(_ANALYSIS_PLAN.search(stem_of(path)))


def names_a_study(label: str) -> bool:
    """Return True for a label such as " study 2 " or " b ", as against an author's name."""
    return any(len(word) == 1 or _NAMES_A_STUDY.fullmatch(word) for word in label.split())


def is_archived(path: str) -> bool:
    """Return True for a path that leads through a folder such as "archive" or "legacy"."""
    return bool(_ARCHIVE.search(posixpath.dirname(path).lower()))


def is_derived(path: str) -> bool:
    """Return True for data such as cleaned.csv, which were made from other data."""
    return bool(_DERIVED.search(path.lower()))


def may_be_protocol(path: str) -> bool:
    """Return True for a document that is named like a protocol, or is in a folder of them."""
    folder, name = posixpath.split(path.lower())
    if not name.endswith(DOCUMENT_SUFFIXES) or is_litter(path) or _is_aside(path):
        return False
    if _NOT_THE_PLAN.search(name) or _SAMPLE_FOLDER.search(folder):
        return False
    is_settings = name.endswith(_SETTINGS_SUFFIXES)
    if _OUTPUT_FOLDER.search(folder) and not says_registration(path):
        return False
    if _REGISTRATION.search(name) or _PLAN.search(name):
        return True
    if is_settings or _INPUT.search(name):
        return False
    if stem_of(name) == "readme" and _PLAN_FOLDER.fullmatch(posixpath.basename(folder)):
        return True
    return bool(_REGISTRATION.search(posixpath.basename(folder)))


def home_of(protocol: str) -> str:
    """Return the folder of the study that a protocol belongs to, with a final slash, or "".

    "studies/a/docs/plan.md" gives "studies/a/", and "docs/plan.md" gives "".
    """
    folders = protocol.split("/")[:-1]
    while folders and _holds_only_documents(folders[-1].lower()):
        folders.pop()
    return "".join(f"{folder}/" for folder in folders)


def _holds_only_documents(folder: str) -> bool:
    """Return True for "docs" and "05_prereg", but not for "prereg_memory" or "paper2"."""
    rest, found = _FOLDER_OF_DOCUMENTS.subn("", folder.lstrip("0123456789"))
    return bool(found and not rest.strip("_-. ")) or bool(_FOLDER_OF_STUDIES.fullmatch(folder))


def label_of(name: str) -> str:
    """Return the `words_of` a protocol's name that tell it from others.

    "PREREG_Study-02" gives " study 2 ", and "preregistration_final" gives "".
    """
    return words_of(_NO_LABEL.sub(" ", name.lower()))


def subject_of(name: str) -> str:
    """Return the label that a protocol's versions and parts share, as PREREG_v2 and PREREG_code."""
    return label_of(_VERSION_OR_PART.sub(" ", name))


def words_of(text: str) -> str:
    """Return the words and numbers of a name, each with a space on both sides, or ""."""
    words = re.findall(r"\d+[a-z]?(?![a-z])|\d+|[a-z]+", text.lower())
    joined = "".join(f" {word.lstrip('0') or '0'}" for word in words)
    return f"{joined} " if joined else ""


def series_of(path: str) -> tuple[str, str, str] | None:
    """Return what a file shares with the others of its series, such as run1.csv with run2.csv.

    Return None where the next file could be another study's, as exp2.csv is after exp1.csv.
    """
    first_word, *_ = words_of(stem_of(path)).split() or [""]
    if len(first_word) < 3 or _NAMES_A_STUDY.fullmatch(first_word):
        return None
    return posixpath.dirname(path), first_word, suffix_of(path)


def sign_of(path: str, *, in_batch: bool = False) -> Sign | None:
    """Return how surely a path marks an outcome, or None if it does not at all.

    `in_batch` says that the file came with many like it, as exported records do.
    """
    if not may_be_outcome(path) or is_litter(path) or is_companion(path) or _is_aside(path):
        return None
    text = path.lower()
    words = spaced(path)
    if _NOT_OBSERVED.search(words) or _RENDERING_CACHE.search(text) or _is_copy_of_plan(text):
        return None
    sign = _sign_by_name(text)
    if sign in ("data", "report", "other") and _only_serves_the_study(text):
        return None
    if _INPUT.search(words):
        return "other" if sign in ("results", "output") else None
    if not sign and in_batch and text.endswith(_DATA_SUFFIXES):
        return "other"
    return "other" if sign and _PERHAPS_OTHER_WORK.search(words) else sign


def _is_copy_of_plan(path: str) -> bool:
    """Return True for a document such as output/protocol.pdf, and for the figures in a plan."""
    rendered, has_figures, _ = path.partition("_files/")
    if has_figures:
        return may_be_protocol(f"{posixpath.basename(rendered)}.md")
    return path.endswith((".pdf", ".docx")) and may_be_protocol(posixpath.basename(path))


def _only_serves_the_study(path: str) -> bool:
    """Return True for data/train.csv, a diagram, or a table or figure of the preregistration."""
    if _REGISTRATION_FOLDER.search(path) or _INPUT_STEM.fullmatch(stem_of(path)):
        return True
    place = "/".join(path.split("/")[-2:])  # Its own folder counts, and none above that.
    return path.endswith((*_FIGURE_SUFFIXES, ".tex")) and bool(_DRAWING.search(place))


def _sign_by_name(path: str) -> Sign | None:
    folder, name = posixpath.split(path)
    is_data = name.endswith(_DATA_SUFFIXES)
    if _RESULTS_FOLDER.search(folder):
        return "results"
    if _OUTPUT_FOLDER.search(folder) or name.endswith(".eval"):  # a log of Inspect
        return "output"
    if _RESULTS_FILE.search(name) and (is_data or name.endswith(".md")):
        return "output"
    marks = f"{folder}/{stem_of(name)}" if name.endswith(TABLE_SUFFIXES) else folder
    if is_data and _RAW.search(marks):
        return "raw"
    if is_data and _DATA.search(marks if is_table(path) else folder):
        return "data"
    if name.endswith(_STATISTICS_SUFFIXES):
        return "data"
    if _RESULTS_FILE.search(name) and name.endswith(_FIGURE_SUFFIXES):
        return "report"
    if is_table(path) or name.endswith(".jsonl") or _OTHER_FOLDER.search(folder):
        return "other"
    return None


def outcome_folder_of(path: str) -> str:
    """Return a path up to its outermost folder that is named for outcomes, or "" if none is.

    "eval/results/a/b.json" gives "eval/results/".
    """
    folders = path.split("/")[:-1]
    for signs in ([_OUTPUT_FOLDER], [_RAW, _DATA], [_OTHER_FOLDER]):
        for depth, folder in enumerate(folders, start=1):
            if any(sign.search(folder.lower()) for sign in signs):
                return "/".join(folders[:depth]) + "/"
    return ""


def is_output_folder(path: str) -> bool:
    """Return True if a path leads through a folder such as "results" or "runs"."""
    return bool(_OUTPUT_FOLDER.search(path.lower()))


def _is_aside(path: str) -> bool:
    """Return True for a hidden file, and for one among a program's tests."""
    return "/." in f"/{path}" or bool(_TEST_FOLDER.search(path))
