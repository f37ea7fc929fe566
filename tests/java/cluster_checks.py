"""Java jobs on the mini-cluster. `tests/cluster/yarn` runs them: cluster_checks.py BINARY [unittest options]"""

import collections
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

from support import IO, NATIVE_MAPS, NATIVE_REDUCERS, build_jobs, counters, define, java_options, parts, shuffles

OVERHAND = Path(sys.argv.pop(1)).resolve()
CLUSTER, LIB = Path(os.environ["YARN_CLUSTER_DIR"]), Path(os.environ["YARN_CLUSTER_LIB"])
EXAMPLES_JAR = next(LIB.glob("hadoop-mapreduce-examples-*.jar"))
PATIENCE = 600
# With its defaults, a JVM alone passes the limit on virtual memory. The heap stays at 80% of the container.
CONTAINERS = {
    "mapreduce.map.memory.mb": 768,
    "mapreduce.reduce.memory.mb": 768,
    "mapred.child.java.opts": "-XX:CompressedClassSpaceSize=64m -XX:ReservedCodeCacheSize=48m",
    "mapreduce.map.env.GLIBC_TUNABLES": "glibc.malloc.arena_max=2",
    "mapreduce.reduce.env.GLIBC_TUNABLES": "glibc.malloc.arena_max=2",
    "mapreduce.job.reduce.slowstart.completedmaps": 1,
    "mapreduce.map.speculative": "false",
    "mapreduce.reduce.speculative": "false",
}


def setUpModule():
    os.chdir(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    subprocess.run(["strip", "-o", "stripped", OVERHAND], check=True)


def engine_of(attempt):
    """The process ids of the running engine and JVM of an attempt, such as `m_000000_0`."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes() == b"./overhand-binary\0":
                jvm = re.search(r"PPid:\s*(\d+)", (process / "status").read_text())[1]
                if f"_{attempt}\0".encode() in Path("/proc", jvm, "cmdline").read_bytes():
                    return int(process.name), int(jvm)
        except OSError:
            continue
    return None


class JavaJobs(unittest.TestCase):
    def setUp(self):
        self.work = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.input, self.log = self.work / "in", self.work / "log"
        self.input.mkdir()

    def start(self, program, settings, env=None):
        options = [] if env else java_options(OVERHAND).split()
        paths = [f"file:{self.input}", self._testMethodName]
        with self.log.open("w") as log:
            command = ["hadoop", "jar", *program, *options, *define(CONTAINERS | settings), *paths]
            self.job = subprocess.Popen(command, stdout=log, stderr=log, env=os.environ | (env or {}))
        self.addCleanup(self.job.kill)

    def wait_for(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            self.assertIsNone(self.job.poll(), self.log.read_text())
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.02)
        return found

    def finish(self):
        """Returns the job's output, its parts joined in order, and its counters."""
        self.assertEqual(self.job.wait(PATIENCE), 0, self.log.read_text())
        subprocess.run(["hadoop", "fs", "-get", self._testMethodName, self.work / "out"], check=True)
        output = b"".join(content for _, content in sorted(parts(self.work / "out").items()))
        return output, counters(self.log.read_text())[0]

    def write_words(self):
        """Returns what wordcount must make of them."""
        rng, counts = random.Random(1), collections.Counter()
        for file in "ab":
            words = [f"w{int(rng.paretovariate(0.3))}" for _ in range(150_000)]
            (self.input / file).write_text("".join(f"{word}\n" for word in words))
            counts.update(words)
        return "".join(f"{word}\t{count}\n" for word, count in sorted(counts.items())).encode()

    def test_terasort_outlives_a_killed_container_and_a_killed_engine(self):
        rng = random.Random(2)
        rows = [rng.randbytes(100) for _ in range(200_000)]
        (self.input / "a").write_bytes(b"".join(rows[::2]))
        (self.input / "b").write_bytes(b"".join(rows[1::2]))
        settings = {"mapreduce.job.reduces": 2, "mapreduce.task.io.sort.mb": 4, "mapreduce.reduce.maxattempts": 2}
        self.start([EXAMPLES_JAR, "terasort"], settings)
        _, jvm = self.wait_for(lambda: engine_of("m_000000_0"))
        os.kill(jvm, signal.SIGKILL)
        engine, _ = self.wait_for(lambda: engine_of("r_000001_0"))
        # The task cannot fall back once its engine has begun to fetch.
        self.wait_for(lambda: len(os.listdir(f"/proc/{engine}/task")) > 1)
        os.kill(engine, signal.SIGKILL)

        output, found = self.finish()
        self.assertTrue(output == b"".join(sorted(rows)))
        last_attempt = "Reducers on Hadoop's shuffle: last attempt"
        self.assertEqual(shuffles(found), {NATIVE_MAPS: 2, NATIVE_REDUCERS: 1, last_attempt: 1})
        self.assertEqual((found["Launched map tasks"], found["Failed reduce tasks"]), (3, 1))
        self.assertEqual((found["Map output records"], found["Reduce input records"]), (200_000, 200_000))
        self.assertEqual(found["Reduce shuffle bytes"], found["Map output materialized bytes"])
        self.assertIn("the overhand worker ended early", self.log.read_text())

    def test_wordcount_has_a_deleted_map_output_made_again(self):
        expected = self.write_words()
        settings = {
            "mapreduce.reduce.shuffle.retry-delay.max.ms": 200,
            "mapreduce.map.output.compress": "true",
        }
        self.start([EXAMPLES_JAR, "wordcount"], settings)
        job = self.wait_for(lambda: re.search(r"Running job: job_(\d+_\d+)", self.log.read_text()))[1]
        pattern = f"yarn/*/*/usercache/*/appcache/application_{job}/output/*_m_000000_0/*.index"
        index = self.wait_for(lambda: next(CLUSTER.glob(pattern), None))
        self.wait_for(lambda: not engine_of("m_000000_0"))
        shutil.rmtree(index.parent)

        output, found = self.finish()
        self.assertTrue(output == expected)
        self.assertEqual(shuffles(found), {NATIVE_MAPS: 2, NATIVE_REDUCERS: 1})
        self.assertEqual(found["Failed map tasks"], 1)
        self.assertGreater(found["Failed Shuffles"], 0)

    def test_the_xml_serves_an_uber_job_that_is_given_no_options(self):
        expected = self.write_words()
        conf = shutil.copytree(CLUSTER / "conf", self.work / "conf")
        site = (conf / "mapred-site.xml").read_text().replace("</configuration>", "")
        ours = java_options(OVERHAND, "--xml").replace("<configuration>", "")
        (conf / "mapred-site.xml").write_text(site + ours)
        self.start([EXAMPLES_JAR, "wordcount"], {"mapreduce.job.ubertask.enable": "true"}, {"HADOOP_CONF_DIR": conf})

        output, found = self.finish()
        self.assertTrue(output == expected)
        self.assertEqual(shuffles(found), {NATIVE_MAPS: 2, NATIVE_REDUCERS: 1})
        self.assertIn("running in uber mode : true", self.log.read_text())

    def test_the_engine_makes_way_for_a_mapper_that_fills_its_heap(self):
        build_jobs(f"{LIB}/*")
        (self.input / "a").write_text("one line\n")
        settings = {
            "mapreduce.job.map.class": "Parts$Growing",
            "mapreduce.map.output.key.class": IO + "IntWritable",
            "mapreduce.map.output.value.class": IO + "BytesWritable",
            "mapreduce.task.io.sort.mb": 160,
            "mapreduce.map.maxattempts": 1,
            "mapreduce.reduce.maxattempts": 1,
        }
        self.start(["jobs.jar", "RandomRecords"], settings)

        output, found = self.finish()
        self.assertEqual([line.split()[1] for line in output.splitlines()], [b"500", b"500", b"500", b"1"])
        self.assertEqual(shuffles(found), {NATIVE_MAPS: 1, NATIVE_REDUCERS: 1})
        logs = "".join(log.read_text() for log in CLUSTER.glob("yarn/*/*logDir*/*/*/*"))
        self.assertIn("sort buffer shrinks", logs)


if __name__ == "__main__":
    unittest.main(verbosity=2)
