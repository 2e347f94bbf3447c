"""Finds protocols that only other branches hold, which an audit of one revision leaves out."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.audits import names
from prereg.audits.inventory import Inventory
from prereg.model.audit import UnmergedProtocol

_BRANCHES = ("refs/heads/", "refs/remotes/")


def unmerged_protocols(inventory: Inventory, refs: Mapping[str, str]) -> list[UnmergedProtocol]:
    """Return each plan of a study that the revision never held, with a branch that has."""
    branch_of = _branch_of_each_commit(inventory, refs)
    found: dict[str, UnmergedProtocol] = {}
    for name, commit in inventory.history.commits.items():
        if name in inventory.scope or name not in branch_of:
            continue
        for path, _ in commit.introduced():
            if path not in inventory.versions and _is_named_as_plan(path):
                found.setdefault(path, UnmergedProtocol(path, branch_of[name]))
    return sorted(found.values())


def _is_named_as_plan(path: str) -> bool:
    is_web_page = names.suffix_of(path) == ".html"  # as a branch for GitHub Pages has
    is_plan = names.may_be_protocol(path) and names.says_study_or_analysis_plan(path)
    return is_plan and not is_web_page


def _branch_of_each_commit(inventory: Inventory, refs: Mapping[str, str]) -> dict[str, str]:
    branch_of: dict[str, str] = {}
    for ref, oid in sorted(refs.items()):
        if ref.startswith(_BRANCHES):
            branch_of.setdefault(oid, ref)
    for name in reversed(list(inventory.graph)):  # Children come before their parents.
        if name in branch_of:
            for parent in inventory.graph[name].parents:
                branch_of.setdefault(parent, branch_of[name])
    return branch_of
