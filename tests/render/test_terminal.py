import os
import re
import shlex
import subprocess
import sys

import pytest
from prereg.render.terminal import aligned, paint, plain
from tests.support.people import needs


def on_a_terminal(repo, *args, **env):
    pty = pytest.importorskip("pty")
    reader, writer = pty.openpty()
    command = [sys.executable, "-P", "-m", "prereg", *args]
    subprocess.run(command, cwd=repo.path, env=repo.person.env | env, stdout=writer, check=True)
    try:
        return os.read(reader, 2**16).decode().replace("\r\n", "\n")
    finally:
        os.close(reader)
        os.close(writer)


def test_colour_is_only_for_a_terminal_that_wants_it(study_at):
    repo = study_at("sealed")
    piped, coloured = repo.prereg("log").stdout, on_a_terminal(repo, "log")
    assert "\x1b[32mverified" in coloured and "\x1b" not in piped
    assert re.sub(r"\x1b\[\d+m", "", coloured) == piped == on_a_terminal(repo, "log", NO_COLOR="1")
    assert len({line.index("s1-") for line in piped.splitlines() if "s1-" in line}) == 1


def test_columns_line_up_with_colour_and_wide_letters():
    rows = [[paint("ab", "red"), "1"], ["実験", "2"], ["e\u0301", "3"]]
    assert list(aligned(rows, "")) == ["\x1b[31mab\x1b[0m    1", "実験  2", "e\u0301     3"]


def test_no_character_steers_the_terminal():
    assert plain("a\x1b]0;x\x07\r\n\x9b\u202e\udcff é") == "a\\x1b]0;x\\x07\\r\\n\\x9b\\u202e\\udcff é"


@needs("bash")
def test_bash_completes_commands_options_and_tags(study_at):
    script = 'eval "$(prereg completion bash)"\nf=$(complete -p prereg); f=${f#*-F }; f=${f%% *}\n'
    for typed in ("prereg ver", "prereg audit --out", "prereg diff s1-s"):
        script += f"COMP_WORDS=({typed}); COMP_CWORD={len(shlex.split(typed)) - 1}; COMPREPLY=(); $f prereg\n"
        script += 'echo "${COMPREPLY[*]}"\n'
    assert study_at("sealed").run("bash", "-c", script).stdout.split("\n") == ["verify", "--outcomes", "s1-sealed", ""]
