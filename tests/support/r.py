"""Runs real R, for tests that compare with it."""

import json
import shutil
import subprocess
from functools import cache

import pytest


@cache
def evaluate(code):
    """Return the value of the last expression, or skip the test where R or jsonlite is missing."""
    if not shutil.which("Rscript"):
        pytest.skip("R is not installed")
    script = (
        'if (!requireNamespace("jsonlite", quietly = TRUE)) quit(status = 77)\n'
        f"value <- suppressWarnings({{\n{code}\n}})\n"
        "cat(jsonlite::toJSON(value, digits = NA, auto_unbox = TRUE))\n"
    )
    done = subprocess.run(["Rscript", "--vanilla", "-"], input=script, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("R lacks jsonlite")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)
