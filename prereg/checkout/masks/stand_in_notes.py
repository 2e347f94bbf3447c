"""Says that a script which runs on dummy labels does not see the values of hidden cells."""

from __future__ import annotations

from contextlib import suppress

from prereg.blinding.hidden_cells import columns_with_hidden_cells
from prereg.checkout.labelling import read_table
from prereg.checkout.outcomes import contents
from prereg.git.objects import Objects
from prereg.model.errors import TableError
from prereg.model.evidence import Evidence
from prereg.model.study_file import StudyFile
from prereg.rules.wording import listed
from prereg.tables.table import shown

_MOST_FILES = 8  # Later tables hide what earlier ones do, so the last few are enough.


def stand_in_notes(objects: Objects, evidence: Evidence, study: StudyFile) -> list[str]:
    """Return a note that names the hidden columns, if there are any and a script reads them."""
    if not study.runs_code:
        return []
    paths = [path for path in evidence.current if study.is_data(path) and study.is_table(path)]
    chosen = {path: evidence.current[path] for path in paths[-_MOST_FILES:]}
    columns: set[str] = set()
    for path, data in contents(objects, evidence, chosen):
        with suppress(TableError):
            columns.update(columns_with_hidden_cells(read_table(study, path, data)))
    if not columns:
        return []
    note = (
        f"the hidden cells of {listed(sorted(map(shown, columns)))} had made-up values in this "
        "run, which need not lie in their real range; the final run gets the true ones"
    )
    return [note]
