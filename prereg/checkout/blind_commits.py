"""Tells the commits in which `exposure_search` could find nothing, wherever they stand."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.blinding.exposing import Examiner, shared_codes
from prereg.blinding.leaks import text_of
from prereg.blinding.lost_secrets import may_hold_secrets
from prereg.checkout.exposure_search import labels_in_stray, listed_in
from prereg.evidence.seen_rows import MAX_SEARCHED_BYTES
from prereg.evidence.table_reader import TableReader
from prereg.git.additions import messages_of
from prereg.git.objects import Objects
from prereg.model.history import Commit
from prereg.model.ledger import Draw, ledger_path
from prereg.model.study_file import StudyFile


def show_nothing(
    objects: Objects,
    study: StudyFile,
    draw: Draw,
    commits: Mapping[str, Commit],
    *,
    may_share_codes: bool,
) -> bool:
    """Return True if no message, name or content of these commits even mentions a condition."""
    examiner = Examiner(study, shared_codes(draw.codes))
    paths: dict[str, list[str]] = {}  # by object
    for name, message in messages_of(objects, commits).items():
        files = commits[name].introduced()
        adds_outcomes = any(study.is_outcome(path) for path, _ in files)
        if examiner.message_tells(message, adds_outcomes=adds_outcomes):
            return False
        for path, entry in files:
            if not entry.is_link and not path.startswith(ledger_path(study.id)):
                paths.setdefault(entry.oid, []).append(path)

    listed = listed_in(study)
    contents = TableReader(objects, study).contents(dict.fromkeys(paths, ""), MAX_SEARCHED_BYTES)
    for oid, data in contents:
        if data is None or may_hold_secrets(data):
            return False
        for path in paths.pop(oid):
            if not study.is_outcome(path):
                is_plain = _is_plain_stray(examiner, path, data)
            elif listed.matches(path) or examiner.name_tells(path):
                is_plain = False
            else:
                shares_codes = not may_share_codes and examiner.has_shared_codes(path, data)
                is_plain = not shares_codes and examiner.in_outcome(path, data) == "nothing"
            if not is_plain:
                return False
    return not paths  # or some content is not here


def _is_plain_stray(examiner: Examiner, path: str, data: bytes) -> bool:
    table, logs = labels_in_stray(examiner, path, data)
    return not table and not logs and not examiner.is_key(text_of(data))
