import pytest
from prereg.model.errors import StudyFileError
from prereg.studyfile.parse import parse_study

BASE = 'protocol = ["P.md"]\noutcomes = ["results/"]\n'


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (BASE + "titel = 'x'", "`titel` is not a known key"),
        (BASE + "title = 3", "`title` must be text"),
        (BASE + "[analysis]\ncommand = 'python run.py'", "`analysis.command` must be a list"),
        (BASE + "[analysis]\ncommand = ['x']\nreport = 'r'", "`analysis.report` is not a known key"),
        (BASE + "inputs = ['/etc/passwd']", "`inputs`"),
        (BASE + "inputs = ['.git/config']", "`inputs`"),
        (BASE + "inputs = ['data\\a.csv']", "backslash"),
        (BASE + "inputs = ['results/old.csv']", "both `inputs` and `outcomes`"),
        (BASE + "report = 'results/report'", "both `outcomes` and `report`"),
        (BASE + "environment = ['P.md']", "both `protocol` and `environment`"),
        (BASE + "report = '.'", "`report`"),
        (BASE + "report = '.prereg/r'", "`report`"),
        (BASE + "witnesses = ['file:///etc/passwd']", "`witnesses`"),
        (BASE + "signers = ['ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIFx0']", "`signers`"),
        (BASE + "follows = 's1'", "`follows`"),
        (BASE + "[plan]", "`plan`"),
        ('protocol = ["P.md"]\noutcomes = ["!x"]', "only excludes"),
        ('protocol = ["P.md"]\noutcomes = ["*.toml"]', "both `protocol` and `outcomes`"),
        ("a = " + "[" * 5000, "nested too deeply"),
    ],
)
def test_errors_name_the_key(text, named):
    with pytest.raises(StudyFileError) as error:
        parse_study("s1.prereg.toml", text.encode())
    assert named in error.value.message


def test_a_byte_order_mark_and_crlf_change_nothing():
    study = parse_study("sub/s1.prereg.toml", b"\xef\xbb\xbf" + BASE.replace("\n", "\r\n").encode())
    assert study.is_frozen("sub/P.md")
    assert study.is_outcome("sub/results/a.csv")
    assert not study.is_outcome("sub/results/.gitkeep")


def test_another_encoding_gets_a_message():
    with pytest.raises(StudyFileError, match="save it as UTF-8"):
        parse_study("s1.prereg.toml", BASE.encode("utf-16"))
