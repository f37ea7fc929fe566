"""Writes events.parquet, for the tests that have no pyarrow to write one with."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

rows = [{"n": n, "user": {"id": n * 7 % 10} if n % 50 else None, "tags": ["é\n"] * (n % 3)} for n in range(600)]
pq.write_table(pa.Table.from_pylist(rows), Path(__file__).with_name("events.parquet"), row_group_size=100)
