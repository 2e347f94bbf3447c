"""What a deposit holds of one study."""

from collections.abc import Mapping
from typing import NamedTuple

from prereg.model.changes import Version
from prereg.model.review import Dossier

# The digest of these words and a fingerprint fixes the record, and no search finds it.
LATER_CHECK_PREFIX = "blind review "


class PlanInWords(NamedTuple):
    """The plan that is in force, as sentences for a paper or a registry."""

    tests: Mapping[str, str] = {}  # by hypothesis
    rules: tuple[str, ...] = ()  # on adjusted p-values and interim looks
    exclusions: Mapping[str, str] = {}  # each rule's condition, by its name
    rerun: str = ""  # when an attempt is made again
    command: tuple[str, ...] = ()  # the study's own analysis, with or without a plan


class DepositedStudy(NamedTuple):
    dossier: Dossier
    plan: PlanInWords
    # The loose files, by the deposit's folder that holds them, and then by their path inside it.
    files: Mapping[str, Mapping[str, Version]]
    later_check: str = ""  # In an anonymous deposit, this stands in for the latest fingerprint.
