"""Recognises copies of outcomes on a branch such as gh-pages, which `verify` does not count."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from prereg.evidence.gather import gather
from prereg.evidence.survey import Survey
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.model.evidence import Event, Trust
from prereg.rules.novelty import objects_to_seek
from prereg.rules.timeline import Timeline


def is_apart_from(repo: Repository, commit: str, events: Iterable[Event]) -> bool:
    """Return True if a commit shares no history with the events. "" is a branch's first commit.

    Any other branch may yet be merged, and its copies would then fail the study.
    """
    if not commit:
        return True
    tagged = [event.commit for event in events if event.commit]
    if not tagged or repo.merge_base(commit, tagged[0]):
        return False
    return not repo.is_shallow()  # or the shared history may only be cut off


def contents_in_order(objects: Objects, refs: Mapping[str, str], study: str) -> frozenset[str]:
    """Return the object of each outcome that comes after the study's freeze, on any ref."""
    survey = Survey(objects, refs, revision="", only=[study])
    return objects_to_seek(Timeline(gather(survey, study, Trust())))
