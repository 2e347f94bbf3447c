"""Commits and pushes that go through the hooks."""

from tests.support.people import Checkout

OUTCOME = {"results/run1.csv": "id,score\n1,2\n"}
EDIT = {"PROTOCOL.md": "Something else.\n"}
NOTES = {"notes.txt": "Nothing to do with the study.\n"}


def blocked(checkout, finding, *git_args, **options):
    """Asserts that git fails with the finding and a hint, and that no ref moved. Gives what was said."""
    before = checkout.git("for-each-ref")
    done = checkout.run("git", *(git_args or ("commit", "-m", "Work")), code=None, **options)
    assert done.returncode and f" {finding}: " in done.output and "hint: " in done.output, done.output
    assert checkout.git("for-each-ref") == before
    return done.output


def committed(checkout, files, *git_args, **options):
    """Gives what the hooks said."""
    if files:
        checkout.stage(files)
    return checkout.run("git", "commit", "--quiet", "-m", "Work", *git_args, **options).output


def on_branch(checkout, name, start, files):
    """Commits past the hooks on a new branch, and comes back."""
    checkout.git("switch", "--quiet", "-c", name, start)
    commit = checkout.commit(files)
    checkout.git("switch", "--quiet", "-")
    return commit


def bare_remote(checkout):
    remote = Checkout(checkout.path.with_name("study.git"), checkout.person)
    checkout.git("init", "--quiet", "--bare", remote.path)
    checkout.git("remote", "add", "origin", remote.path)
    return remote


def typed(checkout, lines, **options):
    """Runs commands from the manual. Gives what the last one printed."""
    return [checkout.run("sh", "-ec", line, **options) for line in lines][-1].output


def script(path, body, interpreter="/bin/sh"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!{interpreter}\n{body}\n")
    path.chmod(0o755)
