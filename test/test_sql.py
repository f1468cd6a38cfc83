from pathlib import Path

import pytest

import sqllogic
from conftest import BUILD
from tools.extension import connect


def run(text, directory):
    sqllogic.run(text, lambda database: connect(BUILD, database), directory)


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("sql").glob("*.test")), ids=lambda path: path.stem)
def test_file(path, tmp_path):
    run(path.read_text(), tmp_path)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("query I\nSELECT 1.0\n----\n1\n", "but got"),
        ("query I\nSELECT 1, 2\n----\n1\t2\n", "expected 1 columns"),
        ("query I\nSELECT 1\n----\n", "but got"),
        ("loop i 0 3\n\nquery I\nSELECT ${i} < 2\n----\ntrue\n\nendloop\n", "SELECT 2 < 2"),
        ("foreach i 1\n\nquery I\nSELECT 1\n----\n1\n", "no endloop"),
        ("statement error\nSELECT 1\n----\noops\n", "expected the error"),
        ("statement error\nSELECT nothing\n----\noops\n", "but got"),
        ("foreach x oops\n\nstatement error\nSELECT ${x}\n----\n${x}\n\nendloop\n", "line 3: .* no loop variable"),
        ("statement ok\nSELECT 1\n", "checks nothing"),
        ("mode skip\n", "unknown directive"),
    ],
)
def test_the_runner_is_strict(text, complaint, tmp_path):
    with pytest.raises(AssertionError, match=complaint):
        run(text, tmp_path)
