"""Spark writes Parquet, and reads ours. Its one session listens on loopback alone."""

import os
import sys
import tempfile
from pathlib import Path

from harness import TableTest
from pyspark.sql import SparkSession

THINGS = """
select id as n, nullif(cast(hash(id) % 100 as int), 0) as k, cast(k / 4 as decimal(7, 2)) as small,
    cast(k * 1e20 as decimal(30, 2)) as large, k / 3 as real, concat('é', k) as text, k > 0 as flag,
    timestamp_micros(k * 1234567891234) as at, date_add(date '1970-01-01', k) as day,
    array(k, null) as list, map(id, array(named_struct('a', k))) as map, named_struct('id', -k) as owner
from range(0, 3000, 1, 2)
"""


class Spark(TableTest):
    @classmethod
    def setUpClass(cls):
        home = cls.enterClassContext(tempfile.TemporaryDirectory())
        os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
        settings = {
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",
            "spark.local.dir": home,
            "spark.log.level": "ERROR",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": home,
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
        }
        cls.spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        cls.addClassCleanup(cls.spark.stop)

    def write(self, query, name, legacy=False):
        self.spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
        self.spark.sql(query).write.parquet(Path(name).absolute().as_uri())
        return self.read(name)

    def read(self, name):
        return self.spark.read.parquet(Path(name).absolute().as_uri())

    def test_sort_keeps_the_rows_and_the_schema(self):
        for name, legacy, key in [("new", False, "owner.id"), ("old", True, "at")]:
            with self.subTest(name):
                before = self.write(THINGS, name, legacy)
                self.command(f"sort --by {key}:desc {name} -o {name}.parquet")
                after = self.read(f"{name}.parquet")
                self.assertEqual(after.schema, before.schema)
                self.assert_rows(after.collect(), before.orderBy(before[key].desc_nulls_last(), "n").collect())
                # Spark skips row groups by their statistics and dictionaries.
                wanted = "k = 99 and text = 'é99' and small > 24 and large > 0 and real > 32 and day > '1970-04-01'"
                self.assert_rows(sorted(after.where(wanted).collect()), sorted(before.where(wanted).collect()))

    def test_joined_shards_are_a_table(self):
        left = self.write(THINGS, "left")
        right = self.write("select id - 20 as key, array(id) as ids from range(0, 200, 1, 1)", "right")
        self.command("join --outer --by k=key left right -o joined --shards 3")
        expected = left.join(right, left.k == right.key, "full").collect()
        self.assert_rows(sorted(map(repr, self.read("joined").collect())), sorted(map(repr, expected)))

    def test_old_lists_and_maps_become_json(self):
        table = self.write(f"select n, list, map, array(array(k)) as deep, array(n) as ns from ({THINGS})", "old", True)
        self.command("sort --by n old -o out.jsonl")
        expected = table.withColumn("map", table["map"].cast("map<string,array<struct<a:int>>>")).orderBy("n")
        found = self.spark.read.json(Path("out.jsonl").absolute().as_uri(), schema=expected.schema, mode="FAILFAST")
        self.assert_rows(found.collect(), expected.collect())
