import pytest

import kb


@pytest.fixture
def imported(tmp_path):
    """Imports text as if it were a file with this ending."""

    def read(text, ending="xml", **options):
        path = tmp_path / f"model.{ending}"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return kb.import_rules(path, **options)

    return read
