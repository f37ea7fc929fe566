"""Java jobs on Hadoop's local runner, with and without overhand. `tests/java/run` starts this."""

import os
import random
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from support import (
    EXAMPLES,
    IO,
    NATIVE_MAPS,
    NATIVE_REDUCERS,
    build_jobs,
    counters,
    define,
    java_options,
    parts,
    shuffles,
)

OVERHAND, LIB = Path(sys.argv.pop(1)).resolve(), sys.argv.pop(1)
OUT = object()
SITE = {
    "mapreduce.client.completion.pollinterval": 10,
    "mapreduce.client.progressmonitor.pollinterval": 10,
    "mapreduce.local.map.tasks.maximum": 2,
    "mapreduce.local.reduce.tasks.maximum": 2,
    "mapreduce.job.reduces": 2,
    "mapreduce.task.io.sort.mb": 8,
    "mapreduce.jobtracker.staging.root.dir": "${user.dir}/staging",
    "hadoop.tmp.dir": "${user.dir}/tmp",
}
RECORD_COUNTERS = [
    *("Map input records", "Map output records", "Map output bytes", "Shuffled Maps "),
    *("Reduce input groups", "Reduce output records", "Merged Map outputs", "Failed Shuffles", "IO_ERROR"),
]
# These depend on where spills end, so they are compared only where each map spills once.
SPILL_COUNTERS = [
    *("Combine input records", "Combine output records", "Reduce input records", "Spilled Records"),
    *("Map output materialized bytes", "Reduce shuffle bytes"),
]
STOCK_MAPS = {"mapreduce.job.map.output.collector.class": "org.apache.hadoop.mapred.MapTask$MapOutputBuffer"}
STOCK_REDUCERS = {
    "mapreduce.job.reduce.shuffle.consumer.plugin.class": "org.apache.hadoop.mapreduce.task.reduce.Shuffle"
}
MANY_SPILLS = {"mapreduce.task.io.sort.mb": 1, "test.records": 32_000}
SORT_COMPARATOR = "mapreduce.job.output.key.comparator.class"
COMBINER = "mapreduce.job.combine.class"
REDUCER = "mapreduce.job.reduce.class"
BYTE_ORDERED = "overhand.java.byte.ordered"
jvm = None


def types(key, value):
    key, value = (name if "." in name or "$" in name else IO + name for name in (key, value))
    return {"mapreduce.map.output.key.class": key, "mapreduce.map.output.value.class": value}


def codec(name):
    return {"mapreduce.map.output.compress": "true", "mapreduce.map.output.compress.codec": name}


def run(*words):
    """Runs a program in the one JVM. Returns its status and what it printed."""
    print("\0".join(map(str, words)), file=jvm.stdin, flush=True)
    log = []
    for line in jvm.stdout:
        if line.startswith("exit "):
            return int(line.split()[1]), "".join(log)
        log.append(line)
    raise AssertionError("the JVM ended:\n" + "".join(log))


def engines():
    tasks = Path(f"/proc/{jvm.pid}/task").glob("*/children")
    try:
        return [child for task in tasks for child in task.read_text().split()]
    except OSError:
        return engines()


def write_inputs():
    rng = random.Random(1)
    words = ["".join(rng.choices("abcdé", k=rng.randrange(1, 7))) for _ in range(900)]
    for folder in ("text", "pairs", "seeds", "unique", "empty", "nothing"):
        Path(folder).mkdir()
    Path("empty/file").touch()
    for file in "abc":
        lines = {
            "text": (" ".join(rng.choices(words, k=rng.randrange(12))) for _ in range(2000)),
            "pairs": (f"{rng.randrange(-50, 50)} {rng.randrange(-999, 999)}" for _ in range(3000)),
            "seeds": (f"{file}{seed}" for seed in range(4)),
            "unique": (f"{rng.random()},{rng.randrange(-99, 99)}\t{file}" for _ in range(2000)),
        }
        for folder, content in lines.items():
            Path(folder, file).write_text("".join(f"{line}\n" for line in content), "utf-8")
        Path(f"sorted-{file}").write_text("".join(f"{n:04}\t{file}\n" for n in range(2000) if rng.random() < 0.7))


def setUpModule():
    global jvm
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    write_inputs()
    build_jobs(f"{LIB}/*")
    subprocess.run(["strip", "-o", "stripped", OVERHAND], check=True)
    site = "".join(f"<property><name>{k}</name><value>{v}</value></property>" for k, v in SITE.items())
    Path("classes/mapred-site.xml").write_text(f"<configuration>{site}</configuration>")
    Path("classes/core-site.xml").write_text(f"<configuration>{site}</configuration>")
    log_conf = Path(__file__).parents[1] / "cluster/hadoop/conf"
    quick = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx1g", "-Djava.security.manager=allow"]
    command = ["java", *quick, "-cp", f"classes:{log_conf}:{LIB}/*:{LIB}/../lz4/*", "Commands"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    jvm = unittest.enterModuleContext(subprocess.Popen(command, **pipes, encoding="utf-8", errors="replace"))


class Compared(unittest.TestCase):
    outputs = 0

    def job(self, program, args, settings, options=(), status=0):
        """Runs a job, and checks that it leaves nothing. Returns its part files and its log."""
        Compared.outputs += 1
        output = f"out{Compared.outputs}"
        args = [output if arg is OUT else arg for arg in args]
        found, log = run(program, *options, *define(settings), *args)
        self.assertEqual(found, status, log)
        deadline = time.monotonic() + 60
        while engines():
            self.assertLess(time.monotonic(), deadline, "an engine outlives its job")
            time.sleep(0.02)
        self.assertEqual(list(Path().glob("tmp/**/overhand-scratch-*")), [])
        return parts(output), log

    def ours(self, program, args, settings, status=0):
        return self.job(program, args, settings, java_options(OVERHAND).split(), status)

    def compare(self, program, args, settings, halves=({},), spills_alike=True):
        """Compares stock Hadoop with each of `halves`. Returns whose shuffle each of our jobs used."""
        expected, stock_log = self.job(program, args, settings)
        self.stock_output, used = b"".join(expected.values()), []
        for half in halves:
            found, self.log = self.ours(program, args, settings | half)
            self.assertEqual(sorted(found), sorted(expected))
            self.assertEqual([name for name in found if found[name] != expected[name]], [], half)
            for ours, stock in zip(counters(self.log), counters(stock_log), strict=True):
                for name in RECORD_COUNTERS + SPILL_COUNTERS * spills_alike:
                    self.assertEqual(ours.get(name), stock.get(name), name)
                used.append(shuffles(ours))
        self.stock_log = stock_log
        return used

    def assert_native(self, program, args, settings, maps=3, reducers=2, **how):
        used = self.compare(program, args, settings, **how)
        self.assertEqual(used, [{NATIVE_MAPS: maps, NATIVE_REDUCERS: reducers}])

    def assert_either_half(self, program, args, settings):
        used = self.compare(program, args, settings, ({}, STOCK_MAPS, STOCK_REDUCERS), spills_alike=False)
        maps, reducers = {NATIVE_MAPS: 3}, {NATIVE_REDUCERS: 2}
        self.assertEqual(used, [maps | reducers, reducers, maps])


def fallen_back(reason, maps=3, reducers=2):
    return {f"Maps on Hadoop's shuffle: {reason}": maps, f"Reducers on Hadoop's shuffle: {reason}": reducers}


class Examples(Compared):
    TEXT = ("-inFormat", "org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat", "-outKey", IO + "Text")
    TO_TEXT = ("-outFormat", "org.apache.hadoop.mapreduce.lib.output.TextOutputFormat", "-r", 2)

    def tearDown(self):
        self.assertTrue(self.stock_output or "Estimated" in self.stock_log)

    def test_wordcount(self):
        self.assert_native(EXAMPLES + "WordCount", ["text", OUT], {})

    def test_aggregatewordcount(self):
        self.assert_native(EXAMPLES + "AggregateWordCount", ["text", OUT, 2, "textinputformat"], {})

    def test_grep(self):
        search, sort = self.compare(EXAMPLES + "Grep", ["text", OUT, "a[b-d]+"], {})
        self.assertEqual(search, {NATIVE_MAPS: 3, NATIVE_REDUCERS: 2})
        self.assertEqual(sort, fallen_back("unknown comparator", maps=2, reducers=1))

    def test_sort(self):
        args = [*self.TEXT, *self.TO_TEXT, "-outValue", IO + "Text", "unique", OUT]
        self.assert_native(EXAMPLES + "Sort", args, {})

    def test_join(self):
        args = [*self.TEXT, *self.TO_TEXT, "-joinOp", "outer", "sorted-a", "sorted-b", "sorted-c", OUT]
        self.assert_native(EXAMPLES + "Join", args, {}, maps=1)

    def test_secondarysort(self):
        program, args = EXAMPLES + "SecondarySort", ["pairs", OUT]
        self.assertEqual(self.compare(program, args, {}), [fallen_back("unknown key")])
        self.assertRegex(self.log, r"WARN .*IntPair is not known.*" + BYTE_ORDERED)
        self.assert_either_half(program, args, {BYTE_ORDERED: f"Other, {program}$IntPair"})

    def test_terasort(self):
        self.job(EXAMPLES + "terasort.TeraGen", [30_000, "rows"], {})
        self.assert_native(EXAMPLES + "terasort.TeraSort", ["rows", OUT], {"mapreduce.input.fileinputformat.split.maxsize": 10**6})

    def test_pi(self):
        self.assert_native(EXAMPLES + "QuasiMonteCarlo", [3, 1000], {}, reducers=1)
        estimates = [log.partition("Estimated value")[2] for log in (self.log, self.stock_log)]
        self.assertEqual(*estimates)


class Shuffles(Compared):
    JOB = ("RandomRecords", ["seeds", OUT])

    def test_every_standard_key_sorts_as_in_hadoop(self):
        names = ["Bytes", "Boolean", "Byte", "Short", "Int", "Long", "VInt", "VLong", "Float", "Double", "Null"]
        keys = ["Text", *(f"{name}Writable" for name in names)]
        for key, value in zip(keys, reversed(keys), strict=True):
            with self.subTest(key):
                self.assert_native(*self.JOB, types(key, value))

    def test_either_half_works_with_hadoops_other_half_in_each_codec(self):
        for name in ("Default", "Gzip", "BZip2", "Snappy", "Lz4"):
            with self.subTest(name):
                self.assert_either_half(*self.JOB, types("Text", "Text") | codec(f"{IO}compress.{name}Codec"))

    def test_key_fields_are_native_and_may_tie(self):
        settings = types("Text", "Text") | {
            "mapreduce.job.inputformat.class": "org.apache.hadoop.mapreduce.lib.input.KeyValueTextInputFormat",
            "mapreduce.job.map.class": "org.apache.hadoop.mapreduce.Mapper",
            REDUCER: "Parts$Counting",
            SORT_COMPARATOR: "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
            "mapreduce.partition.keycomparator.options": "-k2,2nr",
            "mapreduce.map.output.key.field.separator": ",",
        }
        self.assert_either_half("RandomRecords", ["unique", OUT], settings)

    def test_many_spills_and_passes_with_a_combiner_of_either_api(self):
        settings = types("ShortWritable", "LongWritable") | MANY_SPILLS | {"mapreduce.task.io.sort.factor": 3}
        new, old = "org.apache.hadoop.mapreduce.lib.reduce", "org.apache.hadoop.mapred.lib"
        for api in (
            {COMBINER: f"{new}.LongSumReducer", REDUCER: f"{new}.LongSumReducer"},
            {"mapred.combiner.class": f"{old}.LongSumReducer", "mapred.reducer.class": f"{old}.LongSumReducer"},
        ):
            with self.subTest(api):
                self.assert_either_half(*self.JOB, settings | api)
                (found,) = counters(self.log)
                self.assertGreater(found["Combine input records"], found["Map output records"])

    def test_the_old_apis_mapper_and_partitioner(self):
        old = "org.apache.hadoop.mapred.lib"
        settings = types("Text", "LongWritable") | {
            "mapred.mapper.class": f"{old}.TokenCountMapper",
            "mapred.partitioner.class": f"{old}.KeyFieldBasedPartitioner",
            "mapred.combiner.class": f"{old}.LongSumReducer",
            "mapred.reducer.class": f"{old}.LongSumReducer",
        }
        self.assert_native("RandomRecords", ["text", OUT], settings)

    def test_records_may_be_larger_than_a_batch_and_the_ring(self):
        sizes = {"test.longest": 1_500_000, "test.records": 40, "mapreduce.task.io.sort.mb": 1}
        settings = types("BytesWritable", "BytesWritable") | sizes
        settings |= {COMBINER: "org.apache.hadoop.mapreduce.Reducer", REDUCER: "Parts$Counting"}
        expected, _ = self.job(*self.JOB, settings)
        found, log = self.ours(*self.JOB, settings)
        self.assertEqual(found, expected)
        self.assertEqual(shuffles(counters(log)[0]), {NATIVE_MAPS: 3, NATIVE_REDUCERS: 2})
        self.assertGreater(counters(log)[0]["Map output bytes"], 5_000_000)

    def test_long_keys_end_the_counting_of_repeats(self):
        settings = types("BytesWritable", "LongWritable") | {"mapreduce.task.io.sort.mb": 1}
        settings |= dict.fromkeys([COMBINER, REDUCER], "org.apache.hadoop.mapreduce.lib.reduce.LongSumReducer")
        for longest in (17_000, 1_500_000):
            sizes = {"test.longest": longest, "test.records": 40}
            self.assertEqual(self.ours(*self.JOB, settings | sizes)[0], self.job(*self.JOB, settings | sizes)[0])

    def test_a_mapper_may_emit_from_several_threads(self):
        threads = {
            "mapreduce.job.map.class": "org.apache.hadoop.mapreduce.lib.map.MultithreadedMapper",
            "mapreduce.mapper.multithreadedmapper.mapclass": "RandomRecords$Generate",
            "test.records": 10_000,
        }
        self.assert_native(*self.JOB, types("Text", "Text") | threads)

    def test_no_records_and_no_maps(self):
        self.assert_native("RandomRecords", ["empty", OUT], types("Text", "Text"), maps=1)
        used = self.compare("RandomRecords", ["nothing", OUT], types("Text", "Text"))
        self.assertEqual(used, [{NATIVE_REDUCERS: 2}])

    def test_a_combiner_may_emit_keys_out_of_order(self):
        self.assert_either_half(*self.JOB, types("LongWritable", "Text") | {COMBINER: "Parts$Reversing"})

    def test_a_combiner_or_a_reducer_may_stop_early(self):
        settings = types("LongWritable", "Text") | {"test.records": 30_000}
        self.assert_native(*self.JOB, settings | {COMBINER: "Parts$FirstKey"})
        self.assert_native(*self.JOB, settings | {REDUCER: "Parts$FirstKey"}, spills_alike=False)

    def test_a_combiner_may_change_and_mark_repeated_records(self):
        settings = types("ByteWritable", "BooleanWritable") | {COMBINER: "Parts$Spoiling", "test.records": 5000}
        self.assert_native(*self.JOB, settings)

    def test_a_reducer_may_mark_and_reset(self):
        self.assert_native(*self.JOB, types("ByteWritable", "Text") | {REDUCER: "Parts$Twice"})

    def test_a_job_sees_its_own_cached_files_and_no_others(self):
        settings = types("Text", "Text") | {"mapreduce.job.map.class": "Parts$CachedFiles"}
        self.assert_native("RandomRecords", ["-files", "sorted-a", "seeds", OUT], settings)
        self.assertEqual(self.stock_output.split()[::3], [b"sorted-a"])

    def test_what_is_not_known_falls_back_and_says_why(self):
        Path("broken").write_text("not a program")
        serialisations = f"{IO}serializer.WritableSerialization,{IO}serializer.JavaSerialization"
        for reason, settings in [
            ("unknown key", types("Parts$Words", "Text")),
            ("unknown comparator", {SORT_COMPARATOR: "Parts$Backwards"}),
            ("unknown comparator", {SORT_COMPARATOR: "Parts$Backwards", BYTE_ORDERED: IO + "Text"}),
            ("unknown codec", codec("Parts$OwnCodec")),
            ("encryption", {"mapreduce.job.encrypted-intermediate-data": "true"}),
            ("a setting", codec(IO + "compress.Lz4Codec") | {"io.compression.codec.lz4.buffersize": 9000}),
            ("cannot start", {"mapreduce.job.cache.sharedcache.files": f"file:{Path.cwd()}/broken#overhand-binary"}),
            (
                "unknown serialisation",
                types("Text", "java.lang.Long") | {"io.serializations": serialisations},
            ),
        ]:
            with self.subTest(reason):
                used = self.compare(*self.JOB, types("Text", "Text") | settings)
                self.assertEqual(used, [fallen_back(reason)])
                self.assertIn(f"uses Hadoop's own shuffle ({reason}): ", self.log)

    def test_a_jobs_own_mistake_is_named(self):
        falsely_declared = types("Parts$Words", "Text") | {BYTE_ORDERED: "Parts$Words"}
        careless = {"mapreduce.job.map.class": "Parts$Careless"}
        for cause, settings in [
            ("no such tide", {COMBINER: "Parts$Failing"}),
            ("no such tide", {COMBINER: "Parts$Failing"} | MANY_SPILLS),
            ("no such tide", {REDUCER: "Parts$Failing", "test.records": 50_000}),
            ("Type mismatch in key", {"mapreduce.job.map.class": "org.apache.hadoop.mapreduce.Mapper"}),
            ("do not sort as their bytes do", falsely_declared | STOCK_MAPS),
            ("do not sort as their bytes do", falsely_declared | STOCK_REDUCERS | careless),
        ]:
            with self.subTest(cause):
                _, log = self.ours(*self.JOB, types("Text", "Text") | settings, status=1)
                self.assertIn(cause, log)


if __name__ == "__main__":
    unittest.main(verbosity=2)
