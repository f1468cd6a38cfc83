"""Prints Markdown tables, and on request writes them into the docs."""

import os
import re
from collections.abc import Iterable, Sequence

from tools.versions import ROOT


def ratio(value: float | None) -> str:
    """None stands for a peer that is not installed."""
    return "skipped" if value is None else f"{value:.{0 if value >= 20 else 1 if value >= 3 else 2}f}x"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.{0 if abs(value) >= 100 else 1 if abs(value) >= 10 else 2}f}"
    return "skipped" if value is None else f"{value:,}" if isinstance(value, int) else str(value).replace("|", "\\|")


def table(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """With LINDEL_BENCH_WRITE set, also replaces what stands between `<!-- table:NAME -->` and `<!-- end -->`."""
    lines = [header, ["---"] * len(header), *([_cell(value) for value in row] for row in rows)]
    text = "".join(f"| {' | '.join(line)} |\n" for line in lines)
    print(f"\n## {name}\n\n{text}", flush=True)
    if os.environ.get("LINDEL_BENCH_WRITE"):
        marker = f"<!-- table:{name} -->\n"
        [page] = [page for page in (ROOT / "docs").rglob("*.md") if marker in page.read_text()]
        old = re.compile(f"(?<={re.escape(marker)}).*?(?=<!-- end -->)", re.DOTALL)
        page.write_text(old.sub(lambda _: text, page.read_text(), count=1))
