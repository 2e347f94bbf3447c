"""Small Word files, PDFs and notebooks, each with an author in its metadata."""

import io
import json
import zipfile

from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

AUTHOR = "Metadata Author"
_WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
_KINDS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def run(text, properties=""):
    return f'<w:r><w:rPr>{properties}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(text):
    return f"<w:p>{run(text)}</w:p>"


def _links(**targets):
    links = "".join(f'<Relationship Id="{kind}" Type="{_KINDS}/{kind}" Target="{to}"/>' for kind, to in targets.items())
    return (
        f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{links}</Relationships>'
    )


def word(body, author=AUTHOR, **parts):
    """`parts` are the contents of further parts, such as `footnotes`."""
    namespaces = f'{_WORD} xmlns:r="{_KINDS}"' if parts else _WORD
    files = {
        "_rels/.rels": _links(officeDocument="word/document.xml"),
        "word/_rels/document.xml.rels": _links(**{name: f"{name}.xml" for name in parts}),
        "word/document.xml": f"<w:document {namespaces}><w:body>{body}</w:body></w:document>",
        "docProps/core.xml": f"<creator>{author}</creator>",
    }
    for name, content in parts.items():
        files[f"word/{name}.xml"] = f"<w:{name} {namespaces}>{content}</w:{name}>"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    return data.getvalue()


def pdf(*pages, password=None):
    writer = PdfWriter()
    writer.add_metadata({"/Author": AUTHOR})
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    for text in pages:
        page = writer.add_blank_page(600, 800)
        fonts = DictionaryObject({NameObject("/F"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        lines = " ".join(f"({line}) Tj T*" for line in text.splitlines())
        content = DecodedStreamObject()
        content.set_data(f"BT /F 10 Tf 14 TL 50 700 Td {lines} ET".encode())
        page.replace_contents(content.flate_encode())
    if password:
        writer.encrypt(password)
    data = io.BytesIO()
    writer.write(data)
    return data.getvalue()


def notebook(text):
    printed = {"output_type": "stream", "text": ["2\n"]}
    cells = [
        {"cell_type": "markdown", "source": [text]},
        {"cell_type": "code", "source": "print(1 + 1)", "outputs": [printed]},
    ]
    return json.dumps({"metadata": {"authors": [{"name": AUTHOR}]}, "cells": cells}).encode()


def document(name, text):
    """Return a file with this text, in the format that its name says."""
    makers = {"docx": lambda text: word(paragraph(text)), "pdf": pdf, "ipynb": notebook}
    return makers.get(name.rpartition(".")[2], str.encode)(text)
