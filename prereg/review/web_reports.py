"""Turns an HTML report, such as R Markdown knits, into Markdown and the figures that it holds."""

from __future__ import annotations

import warnings

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from prereg.model.exhibits import embedded_data

_UNSEEN = "head, script, style, template, noscript, button"
# The line of authors that R Markdown and Quarto put under a title would spoil a blind review.
_AUTHORS = ":is(h3, h4, p).author, address.author_afil, .quarto-title-meta-author"
_WIDEST_SPAN = 100


def text_and_images(data: bytes) -> tuple[str, list[bytes]]:
    """Return a report's text, and the content of its images. One that it only links to is empty.

    In the text, "[image 1]" stands where the first image was.
    """
    with warnings.catch_warnings(action="ignore"):  # It remarks on text that looks like an address.
        page = BeautifulSoup(data, "lxml")  # It ends the cells that a page leaves open.
    images = []
    for unseen in page.select(f"{_UNSEEN}, {_AUTHORS}"):
        unseen.extract()
    for image in page.select(":is(img, svg):not(svg *)"):
        images.append(embedded_data(str(image.get("src", ""))))
        image.replace_with(f" [image {len(images)}] ")
    for mark in page.find_all(["sup", "sub"]):  # Otherwise 10<sup>3</sup> would read as 103.
        mark.insert(0, "^" if mark.name == "sup" else "_")
    for table in page.select("table:not(table table)"):
        _square(page, table)

    # An escape inside an e-mail address would hide it from the search for the authors' traces.
    converter = MarkdownConverter(heading_style="ATX", strip=["a"], escape_underscores=False)
    return converter.convert_soup(page).strip() + "\n", images


def _square(page: BeautifulSoup, table: Tag) -> None:
    """Give each row a cell for each column, so that every number stays under its heading."""
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    grid: list[dict[int, str]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        left = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while left in grid[top]:
                left += 1
            for covered in grid[top : top + _span(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(left, left + _span(cell, "colspan")), ""))
            grid[top][left] = _cell_text(cell)

    width = max((max(cells, default=0) + 1 for cells in grid), default=0)
    if table.caption:
        table.insert_before(page.new_tag("p", string=table.caption.get_text()))
    table.clear()
    for top, cells in enumerate(grid):
        row = page.new_tag("tr")
        for column in range(width):
            row.append(page.new_tag("td" if top else "th", string=cells.get(column, "")))
        table.append(row)


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return min(max(int(value[:4]), 1), _WIDEST_SPAN) if value.isdecimal() else 1


def _cell_text(cell: Tag) -> str:
    """Return a cell's text. A bar in it, as in R's "Pr(>|t|)", must not begin another cell."""
    for line_break in cell.find_all(["br", "p", "div", "td", "th", "li"]):
        line_break.insert_before(" ")
    return " ".join(cell.get_text().split()).replace("|", r"\|")
