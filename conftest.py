"""The examples in docstrings write files, so each runs in an empty folder."""

import pytest


@pytest.fixture(autouse=True)
def _examples_in_an_empty_folder(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
