"""The figures of a report, as the page shows them."""

from base64 import b64decode, b64encode
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

SVG = "image/svg+xml"


class Picture(NamedTuple):
    """A figure without its metadata, or the reason why it is not shown."""

    media_type: str = ""
    data: bytes = b""
    why_hidden: str = ""

    @property
    def address(self) -> str:
        """Return the picture as a `data:` address, which loads nothing."""
        return f"data:{self.media_type};base64,{b64encode(self.data).decode()}"


def embedded_data(address: str) -> bytes:
    """Return what a `data:` address holds. Any other address, or a damaged one, holds nothing."""
    header, _, content = address.strip().partition(",")
    if not header.startswith("data:"):
        return b""
    data = unquote_to_bytes(content)
    try:
        return b64decode(data) if header.endswith(";base64") else data
    except ValueError:
        return b""
