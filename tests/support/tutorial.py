"""Follows a tutorial as its reader would, so that the page cannot drift from the product.

    readers = follow("docs/tutorial-trial.md", {"you": me, "reviewer": other("reviewer")}, tmp_path / "desk")
    assert readers["reviewer"].json("verify")["verdict"] == "verified"

Everyone starts in the same empty folder, and the first person named begins. The page is read from the top:

* A code block is a file if the paragraph before it ends with "as `NAME`:". It is written in the current folder.
  After a paragraph that ends with "to the end of `NAME`:", it is appended, and after "under the first line of
  `NAME`:", it is put there. No other block but `console` is used.
* In a `console` block, each line that starts with "$ " is run by bash, and a final backslash continues it.
  `cd`, `export` and `source` last for that person's later commands, as in a terminal.
* The lines under a command are all that it prints, on both streams. Under a command with none, output is not checked.
  "..." stands for any text within a line, and alone on a line for any number of lines. Blank lines and the width of
  spaces do not count. Digests, keys, dates and times on the page match any other, so paste the real ones.
* Every command must succeed, unless a comment says otherwise.

A comment on a line of its own, which readers do not see, steers what follows it:

    <!-- exit 1 -->       The last command of the next block ends with this status.
    <!-- not run -->      The next block is skipped, for example because it needs the network.
    <!-- as reviewer -->  From here on, this person types, with their own home, folder and variables.
                          With ", in the same folder" after the name, they begin where the last person was.
"""

import re
from dataclasses import dataclass, field

from markdown_it import MarkdownIt
from tests.support.people import ROOT, Checkout

_FILE_NAME = re.compile(r"\b(as|to the end of|under the first line of) `([^`]+)`:$")
_COMMENT = re.compile(r"<!-- (exit|as|not run) ?(.*?) -->")
_VARYING = [
    r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d(?::\d\d)?Z?)?",
    r"SHA256:[\w+/]+",
    r"AAAA[\w+/=]+",
    r"(?<![\w.])[0-9a-f]{7,}\b",
]
_PIECE = re.compile("(" + "|".join([r"\.\.\.", *_VARYING]) + ")")
# This runs after each command, and keeps the folder and the variables for the next one.
_KEEP_STATE = """trap '{ export -p; printf "cd %q\\n" "$PWD"; } > "$HOME/terminal"' EXIT"""


@dataclass
class Command:
    line: str
    shown: list = field(default_factory=list)


class Terminal:
    """One person's shell, which remembers its folder and its variables."""

    def __init__(self, person, folder):
        self.person = person
        (person.home / "terminal").write_text(f"cd '{folder}'\n")

    def type(self, line, code=0):
        """Run a command, and return what it printed on both streams."""
        script = f'. "$HOME/terminal"\n{_KEEP_STATE}\nexec 2>&1\nset -o pipefail\n{line}'
        return self.person.run("bash", "-c", script, code=code, env={"PYTHONUNBUFFERED": "1"}).stdout

    def checkout(self):
        return Checkout(self.type("pwd").strip(), self.person)


def follow(page, people, folder):
    """Do all that the page says. Return each person's Checkout, at the folder where they ended."""
    folder.mkdir(parents=True, exist_ok=True)
    terminals = {name: Terminal(person, folder) for name, person in people.items()}
    terminal = next(iter(terminals.values()))
    paragraph = ""
    comments = {}
    for token in _tokens(page):
        if token.type == "inline":
            paragraph = " ".join(token.content.split())
        elif token.type == "html_block":
            comments.update(_COMMENT.findall(token.content))
        elif token.type == "fence":
            if "as" in comments:
                terminal = _hand_over(terminal, terminals, comments["as"])
            if "not run" in comments:
                pass
            elif token.info == "console":
                _type_block(terminal, token.content, int(comments.get("exit", 0)))
            else:
                _save_block(terminal, token.content, paragraph)
            paragraph = ""
            comments = {}
    return {name: terminal.checkout() for name, terminal in terminals.items()}


def prereg_commands(page):
    """Return every call of prereg in the page's console blocks, such as "prereg freeze"."""
    calls = []
    for token in _tokens(page):
        if token.type == "fence" and token.info == "console":
            for command in _commands(token.content):
                calls += re.findall(r"(?:^|[&|;(] ?)(prereg [\w-]+)", command.line)
    return calls


def is_shown(shown, printed):
    """Return True if the lines on a page stand for this output."""
    pattern = ""
    for line in _squeezed(shown):
        if line == "...":
            pattern += r"(?:.*\n)*"
        else:
            pattern += "".join(_pattern_of(piece) for piece in _PIECE.split(line)) + r"\n"
    text = "".join(f"{line}\n" for line in _squeezed(printed.splitlines()))
    return re.fullmatch(pattern, text) is not None


def _hand_over(terminal, terminals, comment):
    name, _, in_the_same_folder = comment.partition(", ")
    if in_the_same_folder:
        terminals[name].type(f"cd '{terminal.checkout().path}'")
    return terminals[name]


def _pattern_of(piece):
    if piece == "...":
        return ".*"
    for varying in _VARYING:
        if re.fullmatch(varying, piece):
            return varying
    return re.escape(piece)


def _squeezed(lines):
    return [" ".join(line.split()) for line in lines if line.strip()]


def _tokens(page):
    return MarkdownIt().parse((ROOT / page).read_text(encoding="utf-8"))


def _commands(block):
    commands = []
    for line in block.replace("\\\n", " ").splitlines():
        if line.startswith("$ "):
            commands.append(Command(line.removeprefix("$ ")))
        else:
            commands[-1].shown.append(line)
    return commands


def _type_block(terminal, block, last_code):
    commands = _commands(block)
    for command in commands:
        printed = terminal.type(command.line, code=last_code if command is commands[-1] else 0)
        print(f"$ {command.line}\n{printed}", end="")  # `pytest -s` gives the text to paste into the page.
        if _squeezed(command.shown):
            assert is_shown(command.shown, printed), f"`{command.line}` printed:\n{printed}"


def _save_block(terminal, content, paragraph):
    named = _FILE_NAME.search(paragraph)
    if not named:
        return
    how, name = named.groups()
    checkout = terminal.checkout()
    if how == "to the end of":
        content = checkout.read(name) + content
    elif how == "under the first line of":
        first, rest = checkout.read(name).split("\n", 1)
        content = f"{first}\n{content}{rest}"
    checkout.write({name: content})
