"""Makes the README's picture of the page, from a small study on synthetic data.

    python docs/page_picture.py [FILE]

It needs git and chromium, and writes docs/page.png unless it is given another file.
"""

import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image

import prereg

WIDTH = 880
HEIGHT = 1185
ROWS = 60
SEED = 2  # chosen so that the amendment changes the conclusion

PROTOCOL = "# Does a nap improve recall?\n\nSixty people nap or rest. We then test their recall.\n"
STUDY_FILE = """\
title = "Does a nap improve recall? (synthetic data)"
protocol = ["PROTOCOL.md"]
outcomes = ["results/"]

[plan]
seed = 1
alpha = 0.05
design = { total = 60, unique = ["id"] }

[plan.columns]
id = "integer"
group = ["rest", "nap"]
recall = "number"

[plan.hypotheses.H1]
statement = "People who nap recall more words."
outcome = "recall"
contrast.group = { nap = 1, rest = -1 }
test = "t"
"""
AMENDED_TEST = 'alternative = "greater"\n'


def git(folder: Path, *arguments: str) -> None:
    subprocess.run(["git", *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder: Path, path: str, text: str) -> None:
    file = folder / path
    file.parent.mkdir(exist_ok=True)
    file.write_text(text)
    git(folder, "add", path)
    git(folder, "commit", "--message", f"Add {path}")


def synthetic_table() -> str:
    chance = random.Random(SEED)
    lines = ["id,group,recall"]
    for person in range(ROWS):
        group, mean = ("nap", 21.5) if person % 2 else ("rest", 20)
        lines.append(f"{person},{group},{round(chance.gauss(mean, 4))}")
    return "\n".join(lines) + "\n"


def run_study(folder: Path) -> None:
    """Run a study whose test is made one-sided once its result is known."""
    folder.mkdir()
    git(folder, "init")
    git(folder, "config", "user.name", "prereg demo")
    git(folder, "config", "user.email", "demo@example.invalid")
    commit(folder, "PROTOCOL.md", PROTOCOL)
    commit(folder, "nap.prereg.toml", STUDY_FILE)
    study = prereg.Study(path=folder)
    study.freeze()
    commit(folder, "results/recall.csv", synthetic_table())
    study.analyze()
    (folder / "nap.prereg.toml").write_text(STUDY_FILE + AMENDED_TEST)
    study.amend("The hypothesis has a direction, so its test should be one-sided.")
    study.analyze()
    study.seal()


def photograph(page: Path, picture: Path) -> None:
    screenshot = page.with_suffix(".png")
    command = [
        "chromium",
        "--headless",
        "--no-sandbox",  # It does not start as root otherwise, and the page is our own.
        "--hide-scrollbars",
        "--disable-lcd-text",
        "--disable-background-networking",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--force-device-scale-factor=1.5",
        f"--window-size={WIDTH},{HEIGHT}",
        f"--user-data-dir={page.parent / 'browser'}",
        f"--screenshot={screenshot}",
        page.as_uri(),
    ]
    subprocess.run(command, check=True, capture_output=True, timeout=120)
    with Image.open(screenshot) as image:
        image.convert("RGB").quantize(256).save(picture, optimize=True)


def main(picture: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        os.environ.update(HOME=name, PREREG_HOME=str(home / "keys"), PREREG_OFFLINE="1")
        run_study(home / "study")
        verification = prereg.verify(home / "study", html=home / "page.html")
        photograph(home / "page.html", picture)
    print(f"{picture}: {verification.studies[0].headline}")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("page.png"))
