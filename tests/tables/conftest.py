import warnings

import pytest

from steadfit import SteadfitWarning, read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "table"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always", SteadfitWarning)
            frame = read_table(path, **options)
        read.notes = " ".join(str(note.message) for note in notes)
        return frame

    return read
