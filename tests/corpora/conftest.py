import json

import pytest


@pytest.fixture
def save(tmp_path):
    """Write a text as it is, or a list of records as JSON lines."""

    def write(content, name="file.txt", encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in content)
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
