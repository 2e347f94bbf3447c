"""Stands in for the blind coder: prints a sheet with the column `kind` filled in by keyword."""

import csv
import sys
from pathlib import Path

KIND_BY_KEYWORD = {
    "suits": "provider-skill",
    "my own": "provider-affinity",
    "cheap": "cost-speed",
    "spread": "balance",
}


def kind_of(reason: str) -> str:
    """Return the kind of the first keyword that the reason has, or "other"."""
    for keyword, kind in KIND_BY_KEYWORD.items():
        if keyword in reason:
            return kind
    return "other"


with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
    sheet = csv.DictReader(file)
    finished = csv.DictWriter(sys.stdout, sheet.fieldnames or (), lineterminator="\n")
    finished.writeheader()
    for row in sheet:
        row["kind"] = kind_of(row["reason"])
        finished.writerow(row)
