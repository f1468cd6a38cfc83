"""Runs the SQL and Python blocks of each page in order, in an empty directory.

A page that mentions `cities` or `flights` starts with that table. After a statement, lines of the form `--> a | b` give
its rows, and `--! text` gives part of its error. Python blocks find the page's connection as `con`.
"""

import re

import pytest

import sqllogic
from conftest import BUILD
from tools import datasets
from tools.extension import connect
from tools.versions import ROOT

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
# test_install.py runs these with the package and the repository really installed.
INSTALL_PAGE = ROOT / "docs" / "install.md"


def blocks(page):
    return re.findall(r"^```(sql|python)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def run_sql(con, block):
    pieces = re.split(r"((?:^--[>!] .*\n)+)", block, flags=re.MULTILINE)
    for sql, marks in zip(pieces[::2], [*pieces[1::2], ""], strict=True):
        expected = [line[4:] for line in marks.splitlines()]
        if marks.startswith("--!"):
            sqllogic.expect_error(con, sql, expected[0])
        elif marks:
            assert [" | ".join(row) for row in sqllogic.text_rows(con, sql)] == expected, sql
        elif con.extract_statements(sql):
            con.execute(sql).fetchall()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if page != INSTALL_PAGE and blocks(page)], ids=lambda p: p.stem
)
def test_examples(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with connect(BUILD) as con:
        for name in datasets.NAMES:
            if any(re.search(rf"\b{name}\b", code) for _, code in blocks(page)):
                datasets.load(con, name)
        namespace = {"con": con}
        for language, code in blocks(page):
            if language == "sql":
                run_sql(con, code)
            else:
                exec(code, namespace)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "ARCHITECTURE.md"], ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
