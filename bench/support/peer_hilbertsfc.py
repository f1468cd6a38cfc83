"""Times hilbertsfc on the cells that bench/rust/kernels.rs reads, in that peer's environment."""

import json
import sys
from functools import partial

import hilbertsfc
import numpy as np

from bench.support.timing import best_seconds


def nanoseconds(path: str, case: str) -> list[float]:
    dims, bits, points = map(int, case.split("x"))
    words = np.fromfile(path, np.uint64, dims * points).reshape(dims, points)
    axes = (words & (2**bits - 1)).astype(np.min_scalar_type(2**bits - 1))
    encode, decode = (getattr(hilbertsfc, f"hilbert_{direction}_{dims}d") for direction in ("encode", "decode"))
    keys = encode(*axes, nbits=bits)
    outputs = {f"out_{name}": axis for name, axis in zip("xyz", axes, strict=False)}
    cases = {
        "encode": partial(encode, *axes, nbits=bits, out=keys),
        "decode": partial(decode, keys, nbits=bits, **outputs),
    }
    return [seconds * 1e9 / points for seconds in best_seconds(cases, rounds=30).values()]


request = json.load(sys.stdin)
print(json.dumps({case: nanoseconds(request["words"], case) for case in request["cases"]}))
