"""Parquet that pyarrow and DuckDB write keeps its rows, schema and metadata, and they can read ours."""

import datetime
import decimal
import os
import random
import subprocess
import sys
import uuid
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from harness import TableTest

ROWS = 600


def arrow_table():
    """A column of each type, with nulls, and `n` from last to first."""
    rng = random.Random(1)

    def small():
        return rng.randrange(-99, 99)

    def text():
        return rng.choice(["", "a", "é\n\"", "語" * 70]) + str(rng.randrange(9))

    def maybe(make):
        return None if rng.random() < 0.1 else make()

    def some(make):
        return [maybe(make) for _ in range(rng.randrange(4))]

    point = pa.struct([pa.field("x", pa.float32(), nullable=False), ("tags", pa.list_(pa.string()))])
    columns = {
        pa.bool_(): lambda: rng.random() < 0.5,
        pa.int8(): small,
        pa.int64(): lambda: rng.randrange(-(2**63), 2**63),
        pa.uint32(): lambda: rng.randrange(2**32),
        pa.uint64(): lambda: rng.randrange(2**64),
        pa.float32(): lambda: small() / 7,
        pa.float64(): lambda: rng.choice([small() / 7, 1e300, -1e-300, float("inf")]),
        pa.decimal128(5, 2): lambda: decimal.Decimal(small()) / 100,
        pa.decimal128(38, 4): lambda: decimal.Decimal(small() * 10**30),
        pa.decimal256(60, 0): lambda: decimal.Decimal(small() * 10**50),
        pa.date32(): lambda: small() * 999,
        pa.time64("us"): lambda: rng.randrange(86_400 * 10**6),
        pa.timestamp("ms"): lambda: small() * 10**11 + small(),
        pa.timestamp("us", "UTC"): lambda: small() * 10**14 + small(),
        pa.duration("s"): small,
        pa.string(): text,
        pa.large_string(): text,
        pa.binary(): lambda: rng.randbytes(rng.randrange(3)),
        pa.binary(3): lambda: rng.randbytes(3),
        pa.dictionary(pa.int32(), pa.string()): text,
        pa.null(): lambda: None,
        pa.list_(pa.list_(pa.int32())): lambda: some(lambda: some(small)),
        pa.map_(pa.string(), pa.int16()): lambda: {text(): value for value in some(small)},
        pa.list_(point): lambda: some(lambda: {"x": small(), "tags": maybe(lambda: some(text))}),
        point: lambda: {"x": small(), "tags": maybe(lambda: some(text))},
    }
    fields = [pa.field(f"c{at}", kind, metadata={"PARQUET:field_id": str(at)}) for at, kind in enumerate(columns)]
    arrays = [pa.array([maybe(make) for _ in range(ROWS)], kind) for kind, make in columns.items()]
    schema = pa.schema([pa.field("n", pa.int32(), nullable=False), *fields], metadata={"origin": "pyarrow"})
    return pa.table([range(ROWS, 0, -1), *arrays], schema=schema)


class Pyarrow(TableTest):
    def test_each_way_of_writing(self):
        table = arrow_table()
        deltas = {"n": "DELTA_BINARY_PACKED", "c6": "BYTE_STREAM_SPLIT", "c15": "DELTA_BYTE_ARRAY"}
        for options in [
            *({"compression": codec} for codec in ("none", "snappy", "gzip", "brotli", "lz4", "zstd")),
            {"data_page_version": "2.0", "data_page_size": 100, "write_batch_size": 7, "write_page_checksum": True},
            {"use_dictionary": False, "column_encoding": deltas | {"c16": "DELTA_LENGTH_BYTE_ARRAY"}},
            {"use_compliant_nested_type": False, "store_decimal_as_integer": True, "write_page_index": True},
            {"version": "1.0", "store_schema": False},
        ]:
            with self.subTest(options):
                pq.write_table(table, "in.parquet", row_group_size=250, **options)
                self.command("sort --by n in.parquet -o out.parquet")
                before, after = pq.ParquetFile("in.parquet"), pq.ParquetFile("out.parquet")
                self.assertTrue(after.schema.equals(before.schema))
                self.assertTrue(after.schema_arrow.equals(before.schema_arrow, check_metadata=True))
                self.assertEqual(after.metadata.metadata, before.metadata.metadata)
                self.assert_rows(after.read().to_pylist(), before.read().to_pylist()[::-1])

    def test_each_type_sorts_as_its_values_do(self):
        table = arrow_table()
        pq.write_table(table, "in.parquet", row_group_size=250)
        for field in table.schema:
            if pa.types.is_nested(field.type):
                continue
            with self.subTest(field.type):
                self.command(f"sort --by {field.name} in.parquet -o out.parquet")
                rows = zip(table[field.name].to_pylist(), table["n"].to_pylist(), strict=True)
                expected = sorted(rows, key=lambda row: (1,) if row[0] is None else (0, row[0]))
                self.assert_rows(pq.read_table("out.parquet")["n"].to_pylist(), [n for _, n in expected])

    def test_statistics_and_sorting_columns(self):
        pq.write_table(arrow_table(), "in.parquet")
        self.command("sort --by c10:desc --by n in.parquet -o out.parquet")
        theirs, ours = (pq.read_metadata(name).row_group(0) for name in ("in.parquet", "out.parquet"))
        self.assertEqual(ours.sorting_columns, (pq.SortingColumn(11, descending=True), pq.SortingColumn(0)))
        for at in range(ours.num_columns):
            found, expected = ours.column(at).statistics, theirs.column(at).statistics
            with self.subTest(ours.column(at).path_in_schema):
                self.assertEqual(ours.column(at).compression, "SNAPPY")
                if expected is None:
                    continue
                self.assertEqual(found.null_count, expected.null_count)
                if isinstance(expected.max, str):
                    self.assertEqual(found.min, expected.min)
                    self.assertTrue(expected.max <= found.max and found.max[:20] == expected.max[:20])
                else:
                    self.assertEqual((found.min_raw, found.max_raw), (expected.min_raw, expected.max_raw))

    def test_a_file_without_rows(self):
        pq.write_table(arrow_table().slice(0, 0), "in.parquet")
        self.command("sort --by n in.parquet -o out.parquet")
        self.assertTrue(pq.read_table("out.parquet").equals(pq.read_table("in.parquet"), check_metadata=True))

    def test_files_of_two_writers_in_two_orders(self):
        Path("in").mkdir()
        first = {"id": [3, 1], "price": pa.array([1, None], pa.decimal128(9, 2)), "tags": [["a"], []], "z": [None] * 2}
        pq.write_table(pa.table(first), "in/a.parquet", use_compliant_nested_type=False)
        second = "select 'text' as z, [null, 'b'] as tags, -2.5::decimal(9, 2) as price, 2::bigint as id"
        self.duckdb.execute(f"copy ({second}) to 'in/b.parquet'")
        self.command("sort --by id in -o out.parquet")
        expected = self.rows("from read_parquet('in/*', union_by_name=true) order by id")
        self.assert_rows(self.rows("from 'out.parquet'"), expected)
        self.assert_rows([tuple(row.values()) for row in pq.read_table("out.parquet").to_pylist()], expected)

        self.duckdb.execute(f"copy (select * replace ('2' as id) from ({second})) to 'in/c.parquet'")
        log = self.command("sort --by id in -o other.parquet", succeeds=False)
        self.assertRegex(log, r'"id" is int64 in \S*a.parquet, but string in \S*c.parquet')
        self.assertFalse(Path("other.parquet").exists())


class Duckdb(TableTest):
    def test_each_type_in_both_versions(self):
        self.duckdb.execute("""
            create type mood as enum ('sad', 'glad');
            create table things as select n, nullif(hash(n) % 200, 0)::int - 100 as k,
                k::tinyint as a, hash(n) as b, (k / 3)::float as c, if(k = 1, 'nan'::double, k / 3) as d,
                (k / 4)::decimal(4, 2) as e, (k * 1e25)::decimal(38, 3) as f, md5(k::text)::uuid as g,
                timestamp '1970-01-01' + to_microseconds(k * 123456789123) as h, h::timestamp_ns as i, h::time as j,
                if(k = 2, 'infinity'::date, h::date) as l, to_days(abs(k)) + to_seconds(n) as m,
                if(k > 0, 'sad', 'glad')::mood as o, to_json([k]) as p, unhex(md5(k::text)) as q,
                [k, null, n]::int[3] as r, map {n: [{s: k::text}]} as s
            from range(5000) as numbers(n)
        """)
        for version in ("v1", "v2"):
            options = f"parquet_version {version}, row_group_size 2048, kv_metadata {{origin: 'duckdb'}}"
            self.duckdb.execute(f"copy things to 'in.parquet' ({options})")
            for key in "abcdefghijlmq"[version == "v2" :: 2]:
                with self.subTest(version=version, key=key):
                    self.command(f"sort --by {key}:desc in.parquet -o out.parquet")
                    expected = self.rows(f"select n from 'in.parquet' order by {key} desc nulls last, n")
                    self.assert_rows(self.rows("select n from 'out.parquet'"), expected)
            for query in [
                "select columns(*)::text from '{}' t order by t.n",
                "select * exclude (file_name) from parquet_schema('{}') offset 1",
                "select key, value from parquet_kv_metadata('{}')",
                # DuckDB answers these from the statistics, where it can.
                "select min(columns('^[a-k]$'))::text, max(columns('^[a-k]$'))::text from '{}'",
                "select n from '{}' where b > 1.8e19 or d > 33 or f < -9e26 order by n",
            ]:
                self.assert_rows(self.rows(query.format("out.parquet")), self.rows(query.format("in.parquet")))

    def test_keys_match_across_types(self):
        values = {
            "tinyint": ["ubigint", "decimal(20, 3)", "float", "double"],
            "date": ["timestamp_ms", "timestamp_ns", "timestamptz"],
        }
        self.duckdb.execute("set timezone = 'UTC'")
        for left, rights in values.items():
            key = "n" if left == "tinyint" else "(date '1969-12-30' + n::int)"
            self.duckdb.execute(f"copy (select {key}::{left} as a, n from range(0, 9) t(n)) to 'left.parquet'")
            for right in rights:
                with self.subTest(right):
                    self.duckdb.execute(f"copy (select {key}::{right} as b, n from range(6, 20) t(n)) to 'right.parquet'")
                    self.command("join --by a=b left.parquet right.parquet -o out.parquet")
                    self.assert_rows(self.rows("select n, n_right from 'out.parquet'"), [(6, 6), (7, 7), (8, 8)])

    def test_text_reads_back_as_the_values(self):
        moment = datetime.datetime.fromisoformat("1969-12-31T23:59:59.000250")
        row = (moment, moment.date(), moment.time(), uuid.UUID(int=2**127 + 5), decimal.Decimal("-0.05"), 1e-7, "")
        self.duckdb.execute("copy (select ? a, ? b, ? c, ? d, ? e, ? f, ? g) to 'in.parquet'", row)
        columns = {name: kind for name, kind, *_ in self.rows("describe 'in.parquet'")}
        for name, reader in [("out.csv", "read_csv('{}', allow_quoted_nulls=false"), ("out.jsonl", "read_json('{}'")]:
            self.command(f"sort --by a in.parquet -o {name}")
            self.assert_rows(self.rows(f"from {reader.format(name)}, columns={columns})"), [row])


class Memory(TableTest):
    """Each file has a row group that is much larger than the budget."""

    def assert_sorted_within_budget(self, mebibytes, options=""):
        measure = Path(__file__).parents[1] / "peak-memory"
        line = f"sort -q -S {mebibytes}M {options} --by n:desc in.parquet -o out.parquet".split()
        peak = int(subprocess.check_output([sys.executable, measure, os.environ["OVERHAND"], *line]))
        self.assertLess(peak / 1024, mebibytes * 1.1 + 16)
        self.assertTrue(pq.read_table("out.parquet").equals(pq.read_table("in.parquet").sort_by([("n", "descending")])))

    def test_a_wide_table(self):
        rng = random.Random(2)
        columns = {f"c{at}": [rng.randbytes(500) for _ in range(1000)] for at in range(400)}
        pq.write_table(pa.table({"n": range(1000), **columns}), "in.parquet")
        self.assert_sorted_within_budget(64)

    def test_integers_that_grow_in_pages_on_many_threads(self):
        columns = ", ".join(f"n % 15000 * {1 + 7919 * at} as c{at}" for at in range(40))
        self.duckdb.execute(f"copy (select n, {columns} from range(1600000) t(n)) to 'in.parquet'")
        self.assert_sorted_within_budget(256, "--parallel 16")

    def test_pages_of_100_megabytes(self):
        self.duckdb.execute(
            "copy (select n, repeat(md5(n::text), 300) as text from range(30000) t(n)) to 'in.parquet'"
        )
        self.assert_sorted_within_budget(160)


class FromRust(TableTest):
    def test_a_pipelines_parquet_is_read_by_pyarrow_and_duckdb(self):
        Path("sales.csv").write_text("Shop;Cents\n" + "".join(f"s{n % 37};{n}\n" for n in range(2000)))
        example = Path(os.environ["OVERHAND"]).with_name("examples") / "shop_totals"
        subprocess.run([example, "sales.csv", "out"], check=True)
        expected = self.rows("select Shop, sum(Cents) from 'sales.csv' group by 1 order by 2 desc")
        self.assert_rows(self.rows("from 'out/*.parquet'"), expected)
        self.assert_rows([(row["shop"], row["cents"]) for row in pq.read_table("out").to_pylist()], expected)
