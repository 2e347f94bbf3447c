import pytest
from prereg.tables import delimited, delimited_writing


@pytest.fixture(params=["python", "arrow"])
def either_reader(request, monkeypatch):
    """Sends small files down the path that long ones take."""
    if request.param == "arrow":
        monkeypatch.setattr(delimited, "LONG_BYTES", 0)
        monkeypatch.setattr(delimited_writing, "LONG_ROWS", 0)
