import pytest

from fourfold.files import streams
from fourfold.files.source import open_source


@pytest.fixture
def saved(tmp_path):
    """Save text or bytes and give the path."""

    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save


@pytest.fixture
def read(saved):
    """Save text or bytes and read it back as a dictionary of columns."""

    def read(content, names=None, **options):
        source = open_source(saved(content))
        return source.read(names or source.columns, **options).to_dict(as_series=False)

    return read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(streams, "BLOCK", 64)
