"""Checks of the YARN executor. `tests/cluster/yarn` runs them: checks.py BINARY [unittest options]"""

import json
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tarfile
import tempfile
import time
import unittest
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
sys.dont_write_bytecode = True
from record_checks import check_record, job_options, write_input

OVERHAND = Path(sys.argv.pop(1)).resolve()
CLUSTER = Path(os.environ["YARN_CLUSTER_DIR"])
PATIENCE = 600

# The first attempt of the map named in `hold.map` says who it is, and waits to be let go.
MAPPER = """#!/bin/sh
if [ "${mapreduce_task_attempt_id#*_m_}" = "00000${hold_map}_0" ]; then
    echo "$JVM_PID $$" > "$hold_in/draft" && mv "$hold_in/draft" "$hold_in/held"
    while [ ! -e "$hold_in/go" ]; do sleep 0.1; done
fi
echo "reporter:counter:Checks,maps,1" >&2
exec cat
"""
# Joins each key's values, so the output shows their order. It serves as the combiner too.
JOIN = r"""
BEGIN { FS = "\t" }
{ key = $1 FS $2 }
NR > 1 && key != last { print "" }
{ printf "%s%s", key == last ? "," : key FS, $3; last = key }
END { if (NR) print "" }
"""
KEY_FIELD_JOB = [
    *("-files", "job/map.sh,job/join all.awk#join.awk"),
    *("-D", "stream.num.map.output.key.fields=2"),
    *("-D", "stream.num.reduce.output.key.fields=2"),
    *("-D", "mapreduce.partition.keypartitioner.options=-k1,1"),
    *("-D", "mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr"),
    *("-D", "mapreduce.job.output.key.comparator.class=KeyFieldBasedComparator"),
    *("-partitioner", "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner"),
    *("-mapper", "map.sh", "-reducer", "awk -f join.awk", "-input", "in"),
]


def hadoop(*args):
    return subprocess.run(["hadoop", *args], check=True, capture_output=True, text=True).stdout


def define(settings):
    return [word for name, value in settings.items() for word in ("-D", f"{name}={value}")]


def files_in(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def counters(log):
    lines = re.findall(r"^\t\t(.+)=(-?\d+)$", log.rpartition("Counters:")[2], re.MULTILINE)
    return {name: int(value) for name, value in lines}


def wait_for(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError
        time.sleep(0.05)
    return found


def child_towards(ancestor, process):
    """The child of `ancestor` from which `process` descends."""
    parent = int(re.search(r"PPid:\s*(\d+)", Path(f"/proc/{process}/status").read_text())[1])
    return process if parent == ancestor else child_towards(ancestor, parent)


def setUpModule():
    work = Path(unittest.enterModuleContext(tempfile.TemporaryDirectory()))
    os.chdir(work)
    for folder in ("in", "job", "links"):
        Path(folder).mkdir()
    Path("job/map.sh").write_text(MAPPER)
    Path("job/join all.awk").write_text(JOIN)
    # Hadoop by itself would number these in the opposite order.
    rng = random.Random(1)
    for name, count in (("a", 2_000), ("b é", 10_000), ("c", 60_000)):
        lines = (f"w{rng.randrange(40)}\t{rng.randrange(-9, 30)}\t{name}{i}\n" for i in range(count))
        Path("in", name).write_text("".join(lines), "utf-8")
    Path("in/_hidden").write_text("not input\n")
    # Three splits, which are to share one container.
    lines = (f"w{i % 7}\t{i % 5}\t{i:01000}\n" for i in range(10_000))
    Path("long").write_text("".join(lines))
    write_input(Path("skewed"))
    hadoop("fs", "-mkdir", "-p", ".")
    hadoop("fs", "-put", "-f", "in", "long", "skewed", ".")

    # Our own link comes first on the path, and must be passed over.
    Path("links/hadoop").symlink_to(OVERHAND)
    # Debug information would be most of what each job uploads.
    subprocess.run(["strip", "-o", work / "stripped", OVERHAND], check=True)


class Yarn(unittest.TestCase):
    def setUp(self):
        self.name = self._testMethodName
        self.hold = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, args, settings=None, output=None):
        """Starts a job on YARN."""
        settings = {
            "overhand.executor": "yarn",
            "overhand.yarn.binary": "stripped",
            "hold.in": self.hold,
            **(settings or {}),
        }
        self.log = self.hold / "log"
        with self.log.open("w") as log:
            job = subprocess.Popen(
                [OVERHAND, "streaming", *define(settings), *args, "-output", output or self.name],
                env=os.environ | {"PATH": f"{Path.cwd()}/links:{os.environ['PATH']}"},
                stderr=log,
                start_new_session=True,
            )
        self.addCleanup(job.kill)
        return job

    def failure(self, job):
        self.assertGreater(job.wait(PATIENCE), 0, self.log.read_text())
        return self.log.read_text()

    def assert_as_local(self, job, args, output=None):
        """Checks the job's files and record counts against a local run. Returns its counters."""
        self.assertEqual(job.wait(PATIENCE), 0, self.log.read_text())
        local = [OVERHAND, "streaming", *args, "-output", self.hold / "local"]
        expected = counters(subprocess.run(local, check=True, capture_output=True, text=True).stderr)
        if not output:
            output = self.hold / "copy"
            hadoop("fs", "-get", self.name, output)
        got, want = files_in(output), files_in(self.hold / "local")
        self.assertEqual(sorted(got), sorted(want))
        self.assertEqual([name for name in want if got[name] != want[name]], [])

        found = counters(self.log.read_text())
        for name in ("Map input records", "Map output records", "Reduce output records", "maps"):
            self.assertEqual(found.get(name), expected.get(name), name)
        return found

    def held(self, job):
        """Waits for the held map. Returns the process ids of its container and its script."""
        wait_for(lambda: (self.hold / "held").exists() or job.poll() is not None)
        self.assertIsNone(job.poll(), self.log.read_text())
        return map(int, (self.hold / "held").read_text().split())

    def application(self):
        return "application_" + re.search(r"job_(\d+_\d+)", self.log.read_text())[1]

    def test_a_key_field_job_with_a_combiner_gives_the_local_bytes(self):
        args = [*KEY_FIELD_JOB, "-combiner", "awk -f join.awk", "-numReduceTasks", "3"]
        found = self.assert_as_local(self.start(args), args)
        self.assertEqual(found["maps"], 3)
        self.assertEqual(found["Shuffled Maps "], 9)
        self.assertEqual(found["Reduce shuffle bytes"], found["Map output materialized bytes"])
        self.assertLess(found["Combine output records"], found["Combine input records"])
        self.assertEqual(found["Data-local map tasks"], 3)

    def test_compressed_map_output_is_spilled_merged_and_fetched(self):
        settings = {
            "mapreduce.map.output.compress": "true",
            "mapreduce.map.output.compress.codec": "org.apache.hadoop.io.compress.ZStandardCodec",
            "mapreduce.task.io.sort.mb": 1,
        }
        args = [*KEY_FIELD_JOB, "-input", "long"]
        found = self.assert_as_local(self.start(args, settings), args)
        self.assertEqual((found["maps"], found["Shuffled Maps "]), (6, 4))
        self.assertLess(found["Reduce shuffle bytes"], found["Map output bytes"] * 0.8)
        self.assertGreater(found["Spills"], 3)
        record = json.loads((self.hold / "copy/.overhand-job.json").read_text())
        self.assertEqual(record["maps"]["tasks"], 4)
        self.assertTrue(any(it.get("input", "").endswith("the next 2 splits") for it in record["attempts"]))

    def test_a_typed_job_gives_the_local_bytes(self):
        job = [OVERHAND, "example", "wordcount", "-D", "mapreduce.job.reduces=2"]
        on_yarn = define({"overhand.executor": "yarn", "overhand.yarn.binary": "stripped"})
        for arguments in ([*on_yarn, "in", self.name], ["in", self.hold / "local"]):
            result = subprocess.run([*job, *arguments], capture_output=True, text=True, check=False)
            self.assertEqual(result.returncode, 0, result.stderr)
        hadoop("fs", "-get", self.name, self.hold / "copy")
        self.assertEqual(files_in(self.hold / "copy"), files_in(self.hold / "local"))

    def assert_same_on_yarn(self, command, on_yarn):
        """Runs `command(output, settings)` on YARN and locally, with sales.csv as its input."""
        Path("sales.csv").write_text("shop,cents\n" + "".join(f"s{n % 37},{n}\n" for n in range(2000)))
        hadoop("fs", "-put", "-f", "sales.csv", ".")
        for output, settings in ((self.name, on_yarn), (self.hold / "local", [])):
            result = subprocess.run(command(output, settings), capture_output=True, text=True, check=False)
            self.assertEqual(result.returncode, 0, result.stderr)
        hadoop("fs", "-get", self.name, self.hold / "copy")
        self.assertEqual(files_in(self.hold / "copy"), files_in(self.hold / "local"))
        self.assertNotIn(f".{self.name}", hadoop("fs", "-ls", "."))

    def test_a_pipeline_gives_the_local_bytes(self):
        subprocess.run(["strip", "-o", "shop_totals", OVERHAND.with_name("examples") / "shop_totals"], check=True)
        self.assert_same_on_yarn(
            lambda output, settings: ["./shop_totals", "sales.csv", output, *settings], ["overhand.executor=yarn"]
        )

    def test_a_table_command_gives_the_local_bytes(self):
        dedup = [OVERHAND, "dedup", "--by", "shop", "--shards", "1", "sales.csv"]
        on_yarn = define({"overhand.executor": "yarn", "overhand.yarn.binary": "stripped"})
        self.assert_same_on_yarn(lambda output, settings: [*dedup, "-o", output, *settings], on_yarn)

    def test_a_default_job_stays_within_containers_of_1_gib(self):
        # Each script lingers, so that the NodeManager measures its task with the buffers in use.
        linger = "sh -c 'cat; sleep 3'"
        args = ["-input", "long", "-mapper", linger, "-reducer", linger]
        sizes = {"mapreduce.map.memory.mb": 1024, "mapreduce.reduce.memory.mb": 1024}
        once = {"mapreduce.map.maxattempts": 1, "mapreduce.reduce.maxattempts": 1}
        self.assert_as_local(self.start(args, sizes | once), args)

    def test_a_script_that_passes_the_containers_memory_is_named_as_the_cause(self):
        script = 'python3 -c "import mmap, time; held = mmap.mmap(-1, 3 << 30); time.sleep(60)"'
        args = ["-input", "in/a", "-mapper", script]
        log = self.failure(self.start(args, {"mapreduce.map.maxattempts": 1}))
        self.assertIn("beyond the 'VIRTUAL' memory limit", log)

    def test_a_killed_container_is_run_again(self):
        job = self.start(KEY_FIELD_JOB, {"hold.map": 0})
        container, script = self.held(job)
        # The container is a shell, and its JVM would outlive it for as long as Hadoop takes to notice.
        os.kill(child_towards(container, script), signal.SIGKILL)
        found = self.assert_as_local(job, KEY_FIELD_JOB)
        self.assertGreaterEqual(found["Launched map tasks"], 4)
        self.assertFalse(Path(f"/proc/{script}").exists(), "the script outlived its container")
        attempts = json.loads((self.hold / "copy/.overhand-job.json").read_text())["attempts"]
        self.assertNotEqual(attempts[0]["ending"], "Succeeded")
        self.assertEqual([it["name"] for it in attempts[:2]], ["m_000000_0", "m_000000_1"])

    def test_a_deleted_map_output_is_made_again(self):
        settings = {
            "hold.map": 2,
            "mapreduce.map.speculative": "false",
            "mapreduce.job.reduce.slowstart.completedmaps": 1,
            "mapreduce.reduce.shuffle.retry-delay.max.ms": 200,
        }
        job = self.start(KEY_FIELD_JOB, settings)
        self.held(job)
        pattern = f"yarn/*/*/usercache/*/appcache/{self.application()}/output/*_m_000000_0/*.index"
        index = wait_for(lambda: next(CLUSTER.glob(pattern), None))
        # Its files are there a little before its attempt has succeeded.
        time.sleep(3)
        shutil.rmtree(index.parent)
        (self.hold / "go").touch()
        found = self.assert_as_local(job, KEY_FIELD_JOB)
        self.assertEqual(found["Failed map tasks"], 1)
        self.assertIn("m_000000_0 again: Too many fetch failures", self.log.read_text())

    def test_a_map_only_job_on_local_files_with_an_archive_and_a_warning(self):
        with tarfile.open("tools.tar.gz", "w:gz") as archive:
            archive.add("job")
        Path("wide.txt").write_text("a\tb\n", "utf-16")
        args = [
            *("-archives", "tools.tar.gz#tools", "-mapper", "sh tools/job/map.sh"),
            *("-input", f"file://{Path.cwd()}/wide.txt", "-numReduceTasks", "0"),
            *("-input", f"file:{Path.cwd()}/long"),
        ]
        output = self.hold / "out"
        self.assert_as_local(self.start(args, output=f"file:{output}"), args, output)
        self.assertRegex(self.log.read_text(), r"(?m)^warning: .*UTF-16")

    def test_a_failing_script_is_quoted(self):
        script = "python3 -c \"raise KeyError('no such tide')\""
        args = ["-input", "in/a", "-mapper", script]
        log = self.failure(self.start(args, {"mapreduce.map.maxattempts": 1}))
        self.assertIn("KeyError: 'no such tide'", log)
        self.assertRegex(log, r"hdfs://localhost:8020/user/\w+/in/a")
        self.assertNotIn("\tat ", log)
        self.assertNotIn(self.name, hadoop("fs", "-ls", "."))

    def test_the_record_has_every_part_whether_the_job_fails_or_not(self):
        log = self.failure(self.start(job_options(fails=True), output="visits"))
        output = re.search(r"(?m)overhand report '?([^']+)'?$", log.partition("\nerror")[0])[1]
        check_record(self, OVERHAND, output, "yarn-failed")
        # Hadoop's committer may have published the other reducers' parts.
        hadoop("fs", "-rm", "-r", "-f", "visits")
        job = self.start(job_options(fails=False), output="visits")
        self.assertEqual(job.wait(PATIENCE), 0, self.log.read_text())
        check_record(self, OVERHAND, output, "yarn")
        self.assertEqual(list(Path().glob(".visits*")), [])

    def test_a_binary_for_a_newer_glibc_is_named_as_the_cause(self):
        newer = re.sub(rb"GLIBC_2\.3(\d)\0", b"GLIBC_9.3\\1\0", Path("stripped").read_bytes())
        Path("newer").write_bytes(newer)
        settings = {"overhand.yarn.binary": "newer", "mapreduce.map.maxattempts": 1}
        log = self.failure(self.start(["-input", "in/a"], settings))
        self.assertIn("the overhand binary cannot start on the node", log)
        self.assertIn("GLIBC_9.3", log)

    def test_ctrl_c_kills_the_application(self):
        job = self.start(KEY_FIELD_JOB, {"hold.map": 0})
        _, script = self.held(job)
        os.killpg(job.pid, signal.SIGINT)
        self.assertNotEqual(job.wait(PATIENCE), 0)
        self.assertIn("Final-State : KILLED", hadoop("application", "-status", self.application()))
        wait_for(lambda: not Path(f"/proc/{script}").exists())

    def test_what_cannot_work_is_refused_before_submitting(self):
        for args, output, cause in [
            (["-input", "in", *define({"mapreduce.shuffle.ssl.enabled": "true"})], None, "TLS"),
            (
                ["-input", "in", *define({"mapreduce.job.encrypted-intermediate-data": "true"})],
                None,
                "encrypted spills",
            ),
            (["-input", "in", *define({"mapreduce.map.memory.mb": 200})], None, "leaves no memory"),
            (["-input", "absent"], None, "absent does not exist"),
            (["-input", "in/*"], "in", "already exists"),
        ]:
            with self.subTest(cause):
                log = self.failure(self.start(args, output=output))
                self.assertIn(cause, log)
                self.assertNotIn("job_", log)


if __name__ == "__main__":
    unittest.main(verbosity=2)
