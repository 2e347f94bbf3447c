"""A program that reads a Jupyter notebook on its input, and writes Markdown on its output."""

from __future__ import annotations

import json
import sys
import textwrap
from collections.abc import Iterator
from typing import Any


def notebook_passages(data: bytes) -> Iterator[str]:
    """Yield each cell, and what it printed. Code and output are indented, as Markdown has it."""
    for cell in json.loads(data)["cells"]:
        source = "".join(cell["source"]).rstrip()
        yield source if cell["cell_type"] == "markdown" else textwrap.indent(source, "    ")
        for output in cell.get("outputs", ()):
            yield textwrap.indent(_printed(output).rstrip(), "    #> ")


def _printed(output: dict[str, Any]) -> str:
    if output["output_type"] == "error":
        return f"{output['ename']}: {output['evalue']}"
    return "".join(output.get("text") or output.get("data", {}).get("text/plain", ""))


if __name__ == "__main__":
    passages = filter(None, notebook_passages(sys.stdin.buffer.read()))
    sys.stdout.buffer.write("\n\n".join(passages).encode(errors="replace"))
