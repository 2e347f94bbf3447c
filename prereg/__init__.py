"""Preregister, blind and seal a study in git, so that anyone can check it from a clone.

These are the public names. Each is imported when it is first used.
"""

from typing import TYPE_CHECKING

from prereg.lazy import import_on_first_use

if TYPE_CHECKING:
    from prereg import stats as stats
    from prereg.api.auditing import audit as audit
    from prereg.api.auditing import audit_candidates as audit_candidates
    from prereg.api.collecting import mapping as mapping
    from prereg.api.collecting import seed as seed
    from prereg.api.custody import release as release
    from prereg.api.gating import require as require
    from prereg.api.reviewing import diff as diff
    from prereg.api.reviewing import export as export
    from prereg.api.reviewing import log as log
    from prereg.api.reviewing import verify as verify
    from prereg.api.running import finish_runs as finish_runs
    from prereg.api.running import run as run
    from prereg.api.running import run_command as run_command
    from prereg.api.setup import export_keys as export_keys
    from prereg.api.setup import import_keys as import_keys
    from prereg.api.setup import init as init
    from prereg.api.setup import install_hooks as install_hooks
    from prereg.api.setup import public_key as public_key
    from prereg.api.setup import uninstall_hooks as uninstall_hooks
    from prereg.api.study import Study as Study
    from prereg.blinding.mapping import Key as Key
    from prereg.model.allocation import AllocationReport as AllocationReport
    from prereg.model.allocation import ArmFlow as ArmFlow
    from prereg.model.allocation import Assignment as Assignment
    from prereg.model.allocation import Assignments as Assignments
    from prereg.model.allocation import BrokenCode as BrokenCode
    from prereg.model.allocation import UnitNote as UnitNote
    from prereg.model.assurance import Assurance as Assurance
    from prereg.model.audit import Audit as Audit
    from prereg.model.audit import AuditedTag as AuditedTag
    from prereg.model.audit import Candidates as Candidates
    from prereg.model.audit import Discovery as Discovery
    from prereg.model.audit import Edit as Edit
    from prereg.model.audit import FoundStudy as FoundStudy
    from prereg.model.audit import Moment as Moment
    from prereg.model.audit import UnmergedProtocol as UnmergedProtocol
    from prereg.model.beacon import BeaconReport as BeaconReport
    from prereg.model.changes import FileChange as FileChange
    from prereg.model.changes import Hunk as Hunk
    from prereg.model.changes import Version as Version
    from prereg.model.collection_runs import Ran as Ran
    from prereg.model.collection_runs import Running as Running
    from prereg.model.collection_runs import RunReport as RunReport
    from prereg.model.collection_runs import RunsReport as RunsReport
    from prereg.model.copy_check import CopyCheck as CopyCheck
    from prereg.model.errors import AnalysisFailed as AnalysisFailed
    from prereg.model.errors import CannotTell as CannotTell
    from prereg.model.errors import PreregError as PreregError
    from prereg.model.errors import Refused as Refused
    from prereg.model.errors import SetupError as SetupError
    from prereg.model.errors import StudyFileError as StudyFileError
    from prereg.model.errors import TableError as TableError
    from prereg.model.errors import UsageError as UsageError
    from prereg.model.errors import VaultError as VaultError
    from prereg.model.findings import Declaration as Declaration
    from prereg.model.findings import Finding as Finding
    from prereg.model.problems import Pilot as Pilot
    from prereg.model.problems import Preflight as Preflight
    from prereg.model.problems import Problem as Problem
    from prereg.model.repeats import Repeats as Repeats
    from prereg.model.results import Amended as Amended
    from prereg.model.results import ArmRows as ArmRows
    from prereg.model.results import BlindingReport as BlindingReport
    from prereg.model.results import Changes as Changes
    from prereg.model.results import DataReport as DataReport
    from prereg.model.results import Estimate as Estimate
    from prereg.model.results import EventReport as EventReport
    from prereg.model.results import LookEstimate as LookEstimate
    from prereg.model.results import LookOutput as LookOutput
    from prereg.model.results import Ratio as Ratio
    from prereg.model.results import Reading as Reading
    from prereg.model.results import RelatedStudy as RelatedStudy
    from prereg.model.results import ResultReport as ResultReport
    from prereg.model.results import SealedEstimate as SealedEstimate
    from prereg.model.results import Status as Status
    from prereg.model.results import Step as Step
    from prereg.model.results import StudyReport as StudyReport
    from prereg.model.results import Verification as Verification
    from prereg.model.review import Diff as Diff
    from prereg.model.review import Log as Log
    from prereg.model.review import LogEntry as LogEntry
    from prereg.version import __version__ as __version__
else:
    _SOURCES = {
        "audit": "prereg.api.auditing",
        "audit_candidates": "prereg.api.auditing",
        "mapping": "prereg.api.collecting",
        "seed": "prereg.api.collecting",
        "release": "prereg.api.custody",
        "diff": "prereg.api.reviewing",
        "export": "prereg.api.reviewing",
        "log": "prereg.api.reviewing",
        "verify": "prereg.api.reviewing",
        "finish_runs": "prereg.api.running",
        "run": "prereg.api.running",
        "run_command": "prereg.api.running",
        "Ran": "prereg.model.collection_runs",
        "Running": "prereg.model.collection_runs",
        "export_keys": "prereg.api.setup",
        "import_keys": "prereg.api.setup",
        "init": "prereg.api.setup",
        "install_hooks": "prereg.api.setup",
        "public_key": "prereg.api.setup",
        "uninstall_hooks": "prereg.api.setup",
        "Study": "prereg.api.study",
        "require": "prereg.api.gating",
        "CopyCheck": "prereg.model.copy_check",
        "Key": "prereg.blinding.mapping",
        "Assignment": "prereg.model.allocation",
        "Assignments": "prereg.model.allocation",
        "BrokenCode": "prereg.model.allocation",
        "Audit": "prereg.model.audit",
        "AuditedTag": "prereg.model.audit",
        "Candidates": "prereg.model.audit",
        "UnmergedProtocol": "prereg.model.audit",
        "Repeats": "prereg.model.repeats",
        "Discovery": "prereg.model.audit",
        "FoundStudy": "prereg.model.audit",
        "Edit": "prereg.model.audit",
        "Moment": "prereg.model.audit",
        "FileChange": "prereg.model.changes",
        "Hunk": "prereg.model.changes",
        "Version": "prereg.model.changes",
        "AnalysisFailed": "prereg.model.errors",
        "CannotTell": "prereg.model.errors",
        "PreregError": "prereg.model.errors",
        "Refused": "prereg.model.errors",
        "SetupError": "prereg.model.errors",
        "StudyFileError": "prereg.model.errors",
        "TableError": "prereg.model.errors",
        "UsageError": "prereg.model.errors",
        "VaultError": "prereg.model.errors",
        "Finding": "prereg.model.findings",
        "Declaration": "prereg.model.findings",
        "Preflight": "prereg.model.problems",
        "Problem": "prereg.model.problems",
        "Amended": "prereg.model.results",
        "ArmRows": "prereg.model.results",
        "Assurance": "prereg.model.assurance",
        "Ratio": "prereg.model.results",
        "Reading": "prereg.model.results",
        "AllocationReport": "prereg.model.allocation",
        "ArmFlow": "prereg.model.allocation",
        "UnitNote": "prereg.model.allocation",
        "BeaconReport": "prereg.model.beacon",
        "RunReport": "prereg.model.collection_runs",
        "RunsReport": "prereg.model.collection_runs",
        "Pilot": "prereg.model.problems",
        "Changes": "prereg.model.results",
        "DataReport": "prereg.model.results",
        "Estimate": "prereg.model.results",
        "RelatedStudy": "prereg.model.results",
        "ResultReport": "prereg.model.results",
        "LookEstimate": "prereg.model.results",
        "LookOutput": "prereg.model.results",
        "SealedEstimate": "prereg.model.results",
        "BlindingReport": "prereg.model.results",
        "EventReport": "prereg.model.results",
        "Status": "prereg.model.results",
        "Step": "prereg.model.results",
        "StudyReport": "prereg.model.results",
        "Verification": "prereg.model.results",
        "Diff": "prereg.model.review",
        "Log": "prereg.model.review",
        "LogEntry": "prereg.model.review",
        "__version__": "prereg.version",
    }
    __all__ = [*_SOURCES, "stats"]
    __getattr__ = import_on_first_use(__name__, _SOURCES)

    def __dir__() -> list[str]:
        """Return the public names, without importing any of them."""
        return sorted(__all__)
