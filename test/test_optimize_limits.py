"""What lindel_optimize keeps its hands off: table formats, links, forbidden paths, and what a journal may point at."""

import pytest

from test_optimize import contents, files, folder, plan, put, refuses, rows  # noqa: F401

RUN = "0123456789abcdef"


@pytest.fixture(autouse=True)
def two_files(folder):  # noqa: F811
    for value in (1, 2):
        put(folder / "k=1" / f"{value}.parquet", {"x": [value]})
