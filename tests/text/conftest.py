import pytest


@pytest.fixture
def save(tmp_path):
    """Writes a file byte for byte, and returns its path."""

    def save(name, content):
        file = tmp_path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        return file

    return save
