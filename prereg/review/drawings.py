"""Reduces an SVG file to what it draws.

The page shows it in an <img>, where a browser runs and loads nothing. It is reduced all the same,
since editors note names and paths in it, and a reader may save the figure and open it by itself.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from prereg.model.exhibits import Picture, embedded_data

_NAMESPACE = "http://www.w3.org/2000/svg"
_LINKS = ("href", "{http://www.w3.org/1999/xlink}href")
_SPACE = "{http://www.w3.org/XML/1998/namespace}space"
_DRAWING_ELEMENTS = re.compile(
    "svg|g|a|defs|symbol|use|switch|style|image|marker|pattern|mask|clipPath"
    "|path|rect|circle|ellipse|line|polyline|polygon|text|tspan|textPath"
    "|linearGradient|radialGradient|stop|filter|fe[A-Z][A-Za-z]+"
)
# Handlers, notes, and the attributes of an editor's own namespace.
_NOT_DRAWN = re.compile(r"(?i)on|data-|aria-|content$|\{")
# A comment, an import, or an address outside the drawing.
_NOT_STYLE = re.compile(r"""(?is)/\*.*?(?:\*/|$)|@import[^;]*;?|url\((?![\s'"]*#)[^)]*\)?""")

Redraw = Callable[[bytes], Picture]


def plain_svg(data: bytes, redraw: Redraw) -> bytes:
    """Return the drawing alone, or b"" if this is no SVG. `redraw` cleans the images inside it."""
    try:
        root = ElementTree.fromstring(data)
        if root.tag != f"{{{_NAMESPACE}}}svg":
            return b""
        _reduce(root, redraw)
        root.set("xmlns", _NAMESPACE)
        return ElementTree.tostring(root, encoding="unicode").encode()
    except (ElementTree.ParseError, LookupError, RecursionError, ValueError):
        return b""


def _name(element: Element) -> str:
    return element.tag.removeprefix(f"{{{_NAMESPACE}}}")


def _reduce(element: Element, redraw: Redraw) -> None:
    element.tag = _name(element)
    element.attrib = _attributes(element, redraw)
    if element.tag == "style":
        element.text = _NOT_STYLE.sub("", element.text or "")
    for child in element:
        if _DRAWING_ELEMENTS.fullmatch(_name(child)):
            _reduce(child, redraw)
        else:
            # It is emptied and not removed, since a label's text may go on after it.
            following_text = child.tail
            child.clear()
            child.tag = "metadata"
            child.tail = following_text


def _attributes(element: Element, redraw: Redraw) -> dict[str, str]:
    kept = {}
    for name, value in element.attrib.items():
        if name not in _LINKS:
            if name == _SPACE or not _NOT_DRAWN.match(name):
                kept[name] = _NOT_STYLE.sub("", value)
        elif value.startswith("#"):
            kept["href"] = value
        elif element.tag in ("image", "feImage"):
            inner = redraw(embedded_data(value))
            if inner.why_hidden:
                raise ValueError("the figure would lack a part")
            kept["href"] = inner.address
    return kept
