import pytest

import gpubn


@pytest.fixture
def read(tmp_path):
    def read_contents(name, contents, **options):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return gpubn.read(tmp_path / name, **options)

    return read_contents
