"""Strips a report's figure of its metadata. A PNG or JPEG file is drawn again from its pixels."""

from __future__ import annotations

import io
import warnings

from PIL import Image, ImageOps

from prereg.model.exhibits import SVG, Picture
from prereg.review.drawings import plain_svg

MOST_PIXELS = 40_000_000
LONGEST_SIDE = 2000
_JPEG_QUALITY = 90
_RASTER_SIGNATURES = (b"\x89PNG", b"\xff\xd8")
_UNREADABLE = Picture(why_hidden="it cannot be read as a PNG, JPEG or SVG image")
_TOO_LARGE = Picture(why_hidden=f"it has more than {MOST_PIXELS:,} pixels")


def picture(data: bytes) -> Picture:
    """Return an image without its metadata, or the reason why it cannot be shown."""
    if data.startswith(_RASTER_SIGNATURES):
        return _raster(data)
    drawing = plain_svg(data, _raster)
    return Picture(SVG, drawing) if drawing else _UNREADABLE


def _raster(data: bytes) -> Picture:
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(io.BytesIO(data), formats=["PNG", "JPEG"]) as image,
        ):
            if image.width * image.height > MOST_PIXELS:
                return _TOO_LARGE
            return _redrawn(image)
    except Image.DecompressionBombError:
        return _TOO_LARGE
    except Exception:  # Pillow has no one error for damage, and each version adds kinds.
        return _UNREADABLE


def _redrawn(image: Image.Image) -> Picture:
    is_png = image.format == "PNG"
    # A camera notes in the metadata which way is up.
    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I"):  # To convert 16 bits of grey would clip them to white.
        upright = upright.point(lambda grey: grey / 256)
    pixels = upright.convert("RGBA" if upright.has_transparency_data else "RGB")
    pixels.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    pixels.info.clear()

    written = io.BytesIO()
    if is_png:
        pixels.save(written, "PNG")
        return Picture("image/png", written.getvalue())
    pixels.save(written, "JPEG", quality=_JPEG_QUALITY)
    return Picture("image/jpeg", written.getvalue())
