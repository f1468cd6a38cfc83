"""lindel_score against the rows of the files, on lindel's own output, and on what its advice leads to."""

import numpy as np
import pyarrow.parquet as pq
import pytest

from tools import datasets

pytestmark = pytest.mark.usefixtures("in_scratch_directory")


def test_scores_predict_what_lookups_of_real_rows_read(con):
    datasets.load(con, "cities")
    orders = {"hash(id)": "unsorted", "id": "partly sorted", "lon": "uneven", "hilbert_encode_latlon(lat, lon)": "good"}
    together = []
    for order, wanted in orders.items():
        con.execute(f"COPY (SELECT lon, lat FROM cities ORDER BY {order}) TO 'f.parquet' (ROW_GROUP_SIZE 2048)")
        scores = con.execute("SELECT expected_share, verdict FROM lindel_score('f.parquet', ['lon', 'lat'])").fetchall()
        for column, (expected, _) in zip(pq.read_table("f.parquet").columns, scores, strict=False):
            values = column.to_numpy()
            groups = np.split(values, range(2048, len(values), 2048))
            read = sum(len(group) * np.mean((values >= group.min()) & (values <= group.max())) for group in groups)
            assert expected == pytest.approx(read / len(values), rel=0.25), order
        assert scores[2][1].split(":")[0] == wanted
        together.append(scores[2][0])
    assert together == sorted(together, reverse=True)


