"""Stands in for the blind coder: reads a sheet, and prints it with the column `kind` filled in by keyword."""

import csv
import sys
from pathlib import Path

KINDS = {"suits": "skill", "cheap": "cost-speed", "spread": "balance"}

with Path(sys.argv[1]).open(encoding="utf-8-sig", newline="") as file:
    sheet = csv.DictReader(file)
    finished = csv.DictWriter(sys.stdout, sheet.fieldnames or (), lineterminator="\n")
    finished.writeheader()
    for row in sheet:
        kind = next((kind for word, kind in KINDS.items() if word in row["reason"]), "other")
        finished.writerow(row | {"kind": kind})
