"""Images that name their author wherever their format has room."""

import base64
import io

from PIL import Image, PngImagePlugin
from prereg.model.exhibits import embedded_data

NAME = "Placeholder Name"
RED = (200, 0, 0)


def png(size=(8, 4)):
    notes = PngImagePlugin.PngInfo()
    notes.add_text("Author", NAME)
    notes.add_itxt("XML:com.adobe.xmp", NAME)
    written = io.BytesIO()
    Image.new("RGB", size, RED).save(written, "PNG", pnginfo=notes, icc_profile=NAME.encode())
    return written.getvalue() + NAME.encode()


def jpeg():
    exif = Image.Exif()
    exif[0x013B] = NAME  # the artist
    exif[0x0112] = 6  # The camera was on its side.
    written = io.BytesIO()
    Image.new("RGB", (8, 4), RED).save(written, "JPEG", exif=exif, comment=NAME, xmp=NAME.encode())
    return written.getvalue()


def address(data):
    return "data:image/png;base64," + base64.b64encode(data).decode()


def svg(label="Score"):
    return f"""<?xml version="1.0"?><!-- {NAME} --><?xml-stylesheet href="/probe"?>
<svg xmlns="http://www.w3.org/2000/svg" xmlns:x="http://www.w3.org/1999/xlink" xmlns:e="urn:editor"
  width="40" height="20" e:file="{NAME}" data-name="{NAME}" onload="ran()">
<title>{NAME}</title><metadata><e:creator>{NAME}</e:creator></metadata><script>ran()</script>
<style>/* {NAME} */ @import "/probe"; rect {{ fill: url(/probe); stroke: red }}</style>
<foreignObject><img xmlns="http://www.w3.org/1999/xhtml" src="/probe"/></foreignObject>
<a x:href="javascript:ran()"><rect id="r" width="9" height="9" clip-path="url(#c)"/></a>
<use x:href="#r"/><use href="/probe#r"/><image x:href="{address(png())}"/>
<text><title>{NAME}</title>{label}</text></svg>""".encode()


def images(page):
    return [embedded_data(found["src"]) for tag, found in page.elements if tag == "img"]


def put(repo, files):
    for path, content in files.items():
        (repo.path / path).parent.mkdir(parents=True, exist_ok=True)
        (repo.path / path).write_bytes(content)
    repo.git("add", ".")
    repo.git("commit", "-m", "Add files")
