"""Finds a remote's tags that only have the name of an event's tag.

A hosting site makes one for a release, if the branch was pushed without the signed tag.
"""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Mapping

from prereg.git import remotes
from prereg.git.graph import peel
from prereg.git.objects import Objects
from prereg.git.repository import Repository
from prereg.ledger.tags import read_tag
from prereg.model.errors import Refused
from prereg.model.evidence import Tag


def refuse_stand_ins(
    repo: Repository, remote: str, tags: Iterable[Tag], theirs: Mapping[str, str]
) -> None:
    """Refuse if a tag that vouches for no record has taken the name of one of these."""
    for tag in tags:
        ref = f"refs/tags/{tag.name}"
        oid = theirs.get(ref, tag.oid)
        if oid == tag.oid or _states_a_fingerprint(repo, remote, oid):
            continue
        command = shlex.join(["git", "push", remote, "--delete", ref])
        if not repo.resolve(oid + "^{commit}"):  # The hook deletes no tag that it cannot read.
            command = f"{shlex.join(['git', 'fetch', '--no-tags', remote, ref])} && {command}"
        raise Refused(
            f"{tag.name} on {remote} is a lightweight or other stand-in for your signed tag, "
            "as a hosting site makes for a release",
            f"delete it there, and publish yours: `{command} && prereg push {shlex.quote(remote)}`",
            code="push-failed",
        )


def _states_a_fingerprint(repo: Repository, remote: str, oid: str) -> bool:
    with remotes.holding(repo, remote, oid) as copy, Objects(copy) as objects:
        target = peel(objects, [oid])[oid]
    return target.is_absent or bool(read_tag(target.tag).fingerprint)
