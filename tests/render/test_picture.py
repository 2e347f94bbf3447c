import sys

import pytest
from PIL import Image
from tests.support.people import ROOT, needs

MOST_BYTES = 200_000


@pytest.mark.slow
@needs("chromium")
def test_the_script_makes_a_picture_like_the_committed_one(me, tmp_path_factory):
    folder = tmp_path_factory.mktemp("p")  # short, since the browser puts a socket there
    made = folder / "page.png"
    script = ROOT / "docs/page_picture.py"
    said = me.run(sys.executable, script, made, env={"TMPDIR": str(folder)}).stdout
    assert "The test for H1 was changed after the result was known" in said
    committed = ROOT / "docs/page.png"
    assert made.stat().st_size < MOST_BYTES and committed.stat().st_size < MOST_BYTES
    with Image.open(made) as new, Image.open(committed) as old:
        assert new.width == old.width
        assert len(new.getcolors()) > 50  # An empty window would have one.
