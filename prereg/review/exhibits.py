"""Reads the figures and the HTML files of a report, within limits that keep the page small."""

from __future__ import annotations

from collections.abc import Mapping

from prereg.evidence.texts import bound_objects
from prereg.git.lfs import lfs_content
from prereg.git.objects import Objects
from prereg.model.changes import Version
from prereg.model.evidence import Evidence
from prereg.model.exhibits import Picture
from prereg.model.review import Analysis

MOST_FILE_BYTES = 10_000_000
MOST_PICTURES = 50
MOST_PICTURE_BYTES = 15_000_000  # of all that one study shows

_IMAGES = (".png", ".jpg", ".jpeg", ".svg")
_WEB_PAGES = (".html", ".htm")
_ABSENT = Picture(why_hidden="it is over 10 MB, or is not in this copy")
_NOT_EMBEDDED = Picture(why_hidden="the report does not hold it as an image file")
_NO_ROOM = Picture(why_hidden="the page has no room for more figures")


def with_exhibits(objects: Objects, evidence: Evidence, analysis: Analysis) -> Analysis:
    """Return the analysis with its pictures, and with the text of each HTML file as Markdown."""
    reader = _Reader(objects, evidence)
    return analysis._replace(
        outputs=reader.read(analysis.outputs),
        as_registered=reader.read(analysis.as_registered),
        before_corrections=reader.read(analysis.before_corrections),
        sealed_earlier={tag: reader.read(files) for tag, files in analysis.sealed_earlier.items()},
        first_look=reader.read(analysis.first_look),
        by_hand=reader.read(analysis.by_hand),
        pictures=reader.pictures,
    )


class _Reader:
    """Gathers the pictures of one study, until the page has no room for more."""

    def __init__(self, objects: Objects, evidence: Evidence) -> None:
        self._objects = objects
        self._evidence = evidence
        self._pictures_left = MOST_PICTURES
        self._bytes_left = MOST_PICTURE_BYTES
        self.pictures: dict[str, tuple[Picture, ...]] = {}

    def read(self, files: Mapping[str, Version]) -> dict[str, Version]:
        """Return the files with the text that a reader should see, and keep their pictures."""
        shown = dict(files)
        wanted = {}
        for path, version in sorted(files.items()):
            if path.lower().endswith(_IMAGES + _WEB_PAGES):
                wanted[path] = version.digest
        if not wanted:
            return shown

        stored_as = bound_objects(self._objects, self._evidence, wanted)
        for path, digest in wanted.items():
            data = self._content(stored_as.get(digest))
            text = None
            if not data:
                self.pictures[digest] = (_ABSENT,)
            elif path.lower().endswith(_IMAGES):
                self.pictures[digest] = (self._picture(data),)
            else:
                text = self._web_page(digest, data)
            shown[path] = Version(digest, text)
        return shown

    def _content(self, oid: str | None) -> bytes:
        if oid is None:
            return b""
        data = self._objects.blobs([oid], MOST_FILE_BYTES).get(oid, b"")
        return b"" if lfs_content(data) else data

    def _web_page(self, digest: str, data: bytes) -> str | None:
        from prereg.review.web_reports import text_and_images

        try:
            text, images = text_and_images(data)
        except (RecursionError, ValueError):
            return None
        self.pictures[digest] = tuple(map(self._picture, images))
        return text

    def _picture(self, data: bytes) -> Picture:
        from prereg.review.pictures import picture

        if not data:
            return _NOT_EMBEDDED
        if not self._pictures_left:
            return _NO_ROOM
        self._pictures_left -= 1
        drawn = picture(data)
        if len(drawn.data) > self._bytes_left:
            return _NO_ROOM
        self._bytes_left -= len(drawn.data)
        return drawn
