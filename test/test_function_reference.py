"""Every public function is described, has an example that runs, is tested, and stands in docs/functions.md."""

import re

from tools import reference
from tools.versions import ROOT


def test_the_page_is_current(con):
    assert reference.PAGE.read_text() == reference.render(con), "run: make reference"


def test_every_function_is_described(con):
    for name, parameters, _, _, description, example in reference.overloads(con):
        assert description and description.endswith("."), name
        assert f"{name}(" in (example or ""), name
        assert parameters and not any(re.fullmatch(r"col\d+", parameter) for parameter in parameters), name


def test_no_function_escapes_the_reference(con):
    registered = con.execute("SELECT DISTINCT function_name FROM duckdb_functions() WHERE 'lindel' IN categories")
    public = {name for (name,) in registered.fetchall() if not name.startswith("__")}
    assert public == {overload[0] for overload in reference.overloads(con)}


def test_each_morton_twin_mirrors_its_hilbert_function(con):
    """The page shows only the Hilbert examples, so the Morton ones run here."""
    overloads = reference.overloads(con)
    hilbert, morton = ([o for o in overloads if o[0].startswith(curve)] for curve in ("hilbert", "morton"))
    assert [(name.replace("hilbert", "morton"), *rest) for name, *rest, _, _ in hilbert] == [o[:4] for o in morton]
    for _, _, _, kinds, _, example in morton:
        assert con.execute(reference.statement(kinds, example)).fetchall(), example


def test_every_function_has_a_sql_test(con):
    tests = "".join(path.read_text() for path in (ROOT / "test" / "sql").glob("*.test"))
    tests = "".join(tests.replace("${curve}", curve) for curve in ("hilbert", "morton"))
    assert [name for name, *_ in reference.overloads(con) if not re.search(rf"\b{name}\(", tests)] == []
