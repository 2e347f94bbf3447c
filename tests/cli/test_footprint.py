"""What a command loads, and how much memory it holds."""

import io
import sys

import openpyxl
import pytest

RUN_THEN_PRINT = """
import atexit, resource, sys
atexit.register(lambda: print("\\n", {expression}))
from prereg.cli import main
main()
"""


def at_exit(repo, expression, *args):
    """Runs the command. Gives what the expression prints as the process ends."""
    pytest.importorskip("resource")
    shell = ["sh", "-c", '"$@"; exit', "sh"]  # A direct child would inherit the peak memory of pytest.
    done = repo.run(*shell, sys.executable, "-P", "-c", RUN_THEN_PRINT.format(expression=expression), *args)
    return done.stdout.splitlines()[-1].split()


def loaded(repo, prefixes, *args):
    return {name for name in at_exit(repo, "*sys.modules", *args) if name.startswith(prefixes)}


def test_help_loads_no_command_and_no_library_but_click(repo):
    unwanted = ("prereg.commands", "prereg.review", "prereg.checkout", "prereg.git.", "msgspec", "jinja2", "numpy")
    unwanted += ("subprocess", "hashlib", "click.shell_completion")
    assert loaded(repo, unwanted, "--help") == set()


def test_a_hook_loads_no_click_and_no_other_guard(study_at):
    watched = ("click", "prereg.commands", "prereg.guards.commit", "prereg.guards.push", "prereg.guards.rebase")
    assert loaded(study_at("frozen"), watched, "hooks", "run", "pre-commit") == {"prereg.guards.commit_guard"}


@pytest.mark.parametrize(("command", "expected"), [("status", {"prereg.commands.status"}), ("verify", set())])
def test_a_command_loads_no_other_command(study_at, command, expected):
    assert loaded(study_at("frozen"), ("prereg.commands.", "prereg.audits", "jinja2", "numpy"), command) == expected


def workbook(number, codes):
    book = openpyxl.Workbook()
    book.active.append(["id", "condition", *(f"item{column}" for column in range(8))])
    for row in range(500):
        book.active.append([row, codes[row % 2], *range(number, number + 8)])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()


@pytest.mark.slow
def test_the_hooks_memory_does_not_grow_with_the_number_of_workbooks(study_at):
    repo = study_at("frozen", blinded=True)
    codes = repo.json("blind", "--codes")["codes"]
    peaks = []
    for numbers in (range(20), range(20, 60)):
        repo.stage({f"results/{number}.xlsx": workbook(number, codes) for number in numbers})
        peak = "resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, 'openpyxl' in sys.modules"
        memory, read_workbooks = at_exit(repo, peak, "hooks", "run", "pre-commit")
        assert read_workbooks == "True"
        peaks.append(int(memory))
    assert peaks[1] < 1.2 * peaks[0]


def test_a_study_of_csv_files_loads_no_other_format_and_no_writer(study_at):
    others = ("json_rows", "json_writing", "delimited_writing", "inspect_logs", "workbook", "parquet")
    assert loaded(study_at("collected"), tuple(f"prereg.tables.{name}" for name in others), "verify") == set()
