"""The curve kernels alone, beside hilbertsfc and the lindel crate."""

import os
import random
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.support.processes import ask_peer, cargo_bench
from bench.support.tables import ratio, table
from tools.versions import ROOT

IN_CACHE, IN_MEMORY = 65_536, 4_000_000
HILBERTSFC_SHAPES = ["2x8", "2x16", "2x32", "3x10", "3x21"]
HILBERTSFC_CASES = [f"{shape}x{points}" for shape in HILBERTSFC_SHAPES for points in (IN_CACHE, IN_MEMORY)]
CRATE_CASES = [f"{dims}x{bits}x16384" for bits in (8, 16, 32, 64) for dims in range(2, 128 // bits + 1)]
SHOWN_SHAPES = ["2x8", "2x16", "2x32", "2x64", "3x32", "4x16", "8x8", "8x16", "16x8"]
DIRECTIONS = ["encode", "decode"]

# Nanoseconds to encode and to decode, by case, curve and implementation.
Times = dict[tuple[str, str, str], list[float]]


def measure(words: Path) -> Times:
    """Times lindel in the profile that it ships in, and the crate in its own."""
    lines = cargo_bench("kernels", str(words), *HILBERTSFC_CASES, *CRATE_CASES)
    run = ["cargo", "run", "--quiet", "--locked", "--release", "--target-dir", str(ROOT / "target/peer"), "--"]
    output = subprocess.check_output([*run, str(words), *CRATE_CASES], cwd=ROOT / "bench/rust/peer", text=True)
    lines += [line.split("\t") for line in output.splitlines()]
    return {(case, curve, name): [float(encode), float(decode)] for case, curve, name, encode, decode in lines}


def beside_hilbertsfc(times: Times, sets: list[str], peer: dict[str, list[float]] | None) -> None:
    rows = []
    for case in HILBERTSFC_CASES:
        shape, _, points = case.rpartition("x")
        for index, direction in enumerate(DIRECTIONS):
            theirs = peer[case][index] if peer else None
            ours = [times[case, "hilbert", name][index] for name in sets]
            rows.append([shape, int(points), direction, theirs, ours[0], *(ratio(theirs and theirs / t) for t in ours)])
    table("hilbertsfc", ["Shape", "Points", "Work", "hilbertsfc ns", "lindel ns", *sets], rows)


def beside_the_crate(times: Times, sets: list[str]) -> None:
    rows: list[list[object]] = []
    for curve in ("hilbert", "morton"):

        def lead(cases: list[str], name: str, curve: str = curve) -> str:
            pairs = [(times[case, curve, "crate"], times[case, curve, name]) for case in cases]
            return " / ".join(ratio(min(theirs[i] / ours[i] for theirs, ours in pairs)) for i in range(2))

        for shape in SHOWN_SHAPES:
            case = f"{shape}x16384"
            both = [" / ".join(f"{t:.2f}" for t in times[case, curve, name]) for name in ("crate", sets[0])]
            rows.append([curve, shape, *both, *(lead([case], name) for name in sets)])
        rows.append([curve, f"worst of all {len(CRATE_CASES)}", "", "", *(lead(CRATE_CASES, name) for name in sets)])
    table("lindel-crate", ["Curve", "Shape", "crate ns", "lindel ns", *sets], rows)


def main() -> None:
    # NumPy puts large arrays in huge pages, which is worth a tenth out of cache. This does so for every side.
    os.environ["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
    with TemporaryDirectory() as directory:
        words = Path(directory) / "words"
        words.write_bytes(random.Random(1).randbytes(3 * IN_MEMORY * 8))
        times = measure(words)
        peer = ask_peer("hilbertsfc", {"words": str(words), "cases": HILBERTSFC_CASES})
    sets = list(dict.fromkeys(name for _, _, name in times if name != "crate"))
    beside_hilbertsfc(times, sets, peer)
    beside_the_crate(times, sets)


if __name__ == "__main__":
    main()
