"""The figures of a report, as the page shows them."""

from typing import NamedTuple

SVG = "image/svg+xml"


class Picture(NamedTuple):
    """A figure without its metadata, or the reason why it is not shown."""

    media_type: str = ""
    data: bytes = b""
    why_hidden: str = ""
