import os

import pytest

from tools.extension import connect

BUILD = os.environ.get("LINDEL_BUILD", "release")


@pytest.fixture
def con():
    with connect(BUILD) as connection:
        yield connection
