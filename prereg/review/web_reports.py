"""Turns an HTML report, such as R Markdown knits, into Markdown and the figures that it holds."""

from __future__ import annotations

import warnings

from bs4 import BeautifulSoup, Tag
from markdownify import MarkdownConverter

from prereg.model.exhibits import embedded_data

_UNSEEN = "head, script, style, template, noscript, button"
# The line of authors that R Markdown and Quarto put under a title would spoil a blind review.
_AUTHORS = ":is(h3, h4, p).author, address.author_afil, .quarto-title-meta-author"
_MOST_CELLS = 50_000


def text_and_images(data: bytes) -> tuple[str, list[bytes]]:
    """Return a report's text, and the content of its images. One that it only links to is empty.

    In the text, "[image 1]" stands where the first image was. Tables of more cells than the page
    could show raise ValueError.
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
    cells_left = _MOST_CELLS
    for table in page.select("table:not(table table)"):
        grid = _grid(table, cells_left)
        cells_left -= sum(map(len, grid))
        _refill(page, table, grid)

    # An escape inside an e-mail address would hide it from the search for the authors' traces.
    converter = MarkdownConverter(heading_style="ATX", strip=["a"], escape_underscores=False)
    return converter.convert_soup(page).strip() + "\n", images


def _grid(table: Tag, most_cells: int) -> list[list[str]]:
    """Return a cell for each row and column, so that every number stays under its heading."""
    rows = [row for row in table.find_all("tr") if row.find_parent("table") is table]
    placed: list[dict[int, str]] = [{} for _ in rows]
    width = 0
    for top, row in enumerate(rows):
        left = 0
        for cell in row.find_all(["td", "th"], recursive=False):
            while left in placed[top]:
                left += 1
            right = left + _span(cell, "colspan")
            width = max(width, right)
            if width * len(rows) > most_cells:
                raise ValueError("the tables are too large")
            for covered in placed[top : top + _span(cell, "rowspan")]:
                covered.update(dict.fromkeys(range(left, right), ""))
            placed[top][left] = _cell_text(cell)
    return [[cells.get(column, "") for column in range(width)] for cells in placed]


def _refill(page: BeautifulSoup, table: Tag, grid: list[list[str]]) -> None:
    """Replace a table's content with plain rows, of which Markdown takes the first as headings."""
    if table.caption:
        table.insert_before(page.new_tag("p", string=table.caption.get_text()))
    table.clear()
    for top, cells in enumerate(grid):
        row = page.new_tag("tr")
        for text in cells:
            row.append(page.new_tag("td" if top else "th", string=text))
        table.append(row)


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute, ""))
    return max(int(value), 1) if value.isdecimal() else 1


def _cell_text(cell: Tag) -> str:
    """Return a cell's text. A bar in it, as in R's "Pr(>|t|)", must not begin another cell."""
    for line_break in cell.find_all(["br", "p", "div", "td", "th", "li"]):
        line_break.insert_before(" ")
    return " ".join(cell.get_text().split()).replace("|", r"\|")
