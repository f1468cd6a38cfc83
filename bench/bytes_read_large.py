"""`bench.bytes_read` on 30M rows, which `lindel_write` puts in a folder."""

from bench.bytes_read import DELTA, HILBERT, NOW, OURS, installed_writers, measure
from bench.support.tables import table

if __name__ == "__main__":
    writers = {label: writer for label, writer in installed_writers().items() if label in (NOW, DELTA, HILBERT)}
    results = measure("orders_30m", ["placed", "amount", "items"], writers | {OURS: lambda rows: rows.lindel("folder")})
    rows = [
        [label, query.bytes / 1e3, query.reads, query.seconds * 1e3, result.file_bytes / 1e6, result.write_seconds]
        for label, result in results.items()
        for query in [result.query]
    ]
    table("bytes-read-large", ["Written by", "KB read", "Reads", "Query ms", "MB stored", "Seconds to write"], rows)
