"""`bench.bytes_read` on 30M rows, which `lindel_write` puts in a folder."""

from bench.bytes_read import CONTENDERS, OURS, Contender, installed, measure
from bench.support.tables import table

if __name__ == "__main__":
    to_folder = Contender(CONTENDERS[OURS].label, lambda rows: rows.lindel("folder"))
    contenders = installed(["hilbert", "delta", "hilbert-pages"]) | {OURS: to_folder}
    rows = [
        [
            contenders[key].label,
            result.query.bytes / 1e3,
            result.query.reads,
            result.query.seconds * 1e3,
            result.scan_seconds * 1e3,
            result.file_bytes / 1e6,
            result.write_seconds,
        ]
        for key, result in measure("orders_30m", ["placed", "amount", "items"], contenders).items()
    ]
    header = ["Written by", "KB read", "Reads", "Query ms", "Full scan ms", "MB stored", "Seconds to write"]
    table("bytes-read-large", header, rows)
