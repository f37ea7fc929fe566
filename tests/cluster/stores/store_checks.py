"""What must hold on every remote store. s3_checks.py and hdfs_checks.py run these on theirs."""

import os
import random
import subprocess
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
OVERHAND = os.environ.get("OVERHAND") or ROOT / os.environ.get("CARGO_TARGET_DIR", "target") / "debug/overhand"
SORT = ["-inputformat", "KeyValueTextInputFormat", "-Dmapreduce.job.output.key.class=org.apache.hadoop.io.Text"]
ODD_NAMES = ["a b", "c+d", "50%", "%41", "é山😀", "x#y&z=1", "tilde~'q\""]
RECORD = ".overhand-job.json"


def records(count, seed=0):
    rng = random.Random(seed)
    return "".join(f"{rng.randbytes(5).hex()}\t{rng.randbytes(44).hex()}\n" for _ in range(count)).encode()


def sort(data):
    return b"".join(sorted(data.splitlines(keepends=True)))


def in_parallel(work, items, threads=4):
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, items))


class Workspace:
    """A local folder, and a folder on the store. A subclass reaches the store by another client."""

    root: str

    def put(self, name, data):
        raise NotImplementedError

    def files(self, folder):
        """The contents of every file under a folder, by its path from there."""
        raise NotImplementedError

    def setUp(self):
        self.here = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.prefix = f"checks/{uuid.uuid4().hex}"
        self.overhand("hadoop-home", "home")
        self.link = self.here / "home/bin/hadoop"

    def uri(self, name):
        return f"{self.root}/{self.prefix}/{name}"

    def call(self, *command, fails=False, stdin=None, env=None):
        ran = subprocess.run(
            command, cwd=self.here, env=env, input=stdin, capture_output=True, timeout=300, check=False
        )
        ran.log = ran.stderr.decode(errors="replace")
        if fails is not None:
            self.assertEqual(ran.returncode, int(fails), f"{command}\n{ran.log}")
        return ran

    def overhand(self, *args, **options):
        return self.call(OVERHAND, *args, **options)

    def fs(self, *args, **options):
        return self.call(self.link, "fs", *args, **options)

    def job(self, *args, source="in", output="out"):
        return [OVERHAND, "streaming", *args, "-input", self.uri(source), "-output", self.uri(output)]

    def output(self, folder="out"):
        return {name: data for name, data in self.files(folder).items() if name != RECORD}


class StoreChecks(Workspace):
    def test_a_job_of_many_splits_and_a_large_part_keeps_its_budget(self):
        data = records(300_000)
        self.put("in/data", data)
        settings = ["-Doverhand.memory=64m", "-Dmapreduce.input.fileinputformat.split.maxsize=7000001"]
        peak = self.call(ROOT / "tests/peak-memory", *self.job(*SORT, *settings, "-numReduceTasks", "1")).stdout
        self.assertTrue(self.output() == {"_SUCCESS": b"", "part-00000": sort(data)})
        self.assertLess(int(peak) / 1024, 64 * 1.1 + 16)
        self.assertEqual({name.split("/")[0] for name in self.files("")}, {"in", "out"})

    def test_plain_sort_reads_checks_and_merges(self):
        data = records(3000)
        self.put("data", data)
        self.overhand("sort", self.uri("data"), "-o", self.uri("sorted"))
        self.overhand("sort", "-c", self.uri("sorted"))
        self.overhand("sort", "-c", self.uri("data"), fails=True)
        self.assertTrue(self.overhand("sort", "-m", self.uri("sorted"), self.uri("sorted")).stdout == sort(data * 2))

    def test_any_name_can_be_read_written_and_globbed(self):
        for name in ODD_NAMES:
            self.put(f"in {name}/{name}", f"{name}\t1\n".encode())
        output = "".join(ODD_NAMES)
        self.call(*self.job("-mapper", "cat", "-numReduceTasks", "1", source="in*/*", output=output))
        expected = sort("".join(f"{name}\t1\n" for name in ODD_NAMES).encode())
        self.assertEqual(self.output(output)["part-00000"], expected)
        listed = self.fs("-ls", "-C", self.uri("in*")).stdout.decode().splitlines()
        self.assertEqual(listed, sorted(self.uri(f"in {name}/{name}") for name in ODD_NAMES))

    def test_files_are_shipped_from_the_store_and_report_reads_the_record(self):
        self.put("in/data", b"a\t1\n")
        self.put("code/map.sh", b"sed s/a/shipped/\n")
        self.call(*self.job("-files", self.uri("code/map.sh#run.sh"), "-mapper", "sh run.sh", "-reducer", "NONE"))
        self.assertEqual(self.output()["part-00000"], b"shipped\t1\n")
        self.assertIn(b"job_", self.overhand("report", self.uri("out")).stdout)

    def test_a_failed_job_leaves_nothing_and_resumes(self):
        self.put("in/data", b"".join(b"%d\tx\n" % number for number in range(100)))
        (self.here / "task.sh").write_text(
            f'echo "$mapreduce_task_partition" >> {self.here}/seen\ncat\n'
            f'[ "$mapreduce_task_partition" = 0 ] || [ -e {self.here}/mended ]\n'
        )
        job = self.job(
            *("-Dmapreduce.reduce.maxattempts=1", "-Doverhand.threads=1", "-numReduceTasks", "2"),
            *("-files", "task.sh", "-mapper", "cat", "-reducer", "sh task.sh"),
        )
        self.call(*job, fails=True)
        self.assertEqual(self.files("out"), {})
        self.call(*job, "-Doverhand.resume=true", fails=True)
        (self.here / "mended").touch()
        (self.here / "seen").write_text("")
        self.call(*job, "-Doverhand.resume=true")
        self.assertEqual((self.here / "seen").read_text(), "1\n")
        self.assertEqual(sort(b"".join(self.output().values())), sort(self.files("in")["data"]))

    def test_an_existing_output_is_refused_and_of_racing_jobs_one_wins(self):
        self.put("in/data", b"a\t1\nb\t2\nc\t3\n")
        # Each job waits in its map until all have passed the first check of the output.
        (self.here / "wait.sh").write_text(
            f"touch {self.here}/ready$1\n"
            f"until [ $(ls {self.here} | grep -c ready) = 3 ]; do sleep 0.05; done\nsed s/$/$1/\n"
        )
        jobs = [self.job("-files", "wait.sh", "-mapper", f"sh wait.sh {n}", "-numReduceTasks", "3") for n in range(3)]
        ran = in_parallel(lambda job: self.call(*job, fails=None), jobs)
        [winner] = [n for n in range(3) if ran[n].returncode == 0]
        self.assertEqual(sum("already exists" in it.log for it in ran), 2, [it.log for it in ran])
        output = self.output()
        self.assertEqual(sort(b"".join(output.values())), b"a\t1%d\nb\t2%d\nc\t3%d\n" % (winner, winner, winner))
        self.assertEqual(sorted(output), ["_SUCCESS", "part-00000", "part-00001", "part-00002"])
        self.assertIn("already exists", self.call(*jobs[0], fails=True).log)
        self.assertEqual(self.output(), output)

    def test_fs_verbs(self):
        uri, big = self.uri, records(120_000)
        (self.here / "data/deep").mkdir(parents=True)
        (self.here / "data/big").write_bytes(big)
        (self.here / "data/deep/é +%").write_text("small\n")
        self.fs("-mkdir", "-p", uri("up"), uri("empty"))
        self.fs("-put", "data", uri("up"))
        self.assertTrue(self.files("up/data") == {"big": big, "deep/é +%": b"small\n"})
        self.assertIn("File exists", self.fs("-put", "data/big", uri("up/data"), fails=True).log)
        self.fs("-put", "-", uri("piped"), stdin=b"first")
        self.fs("-put", "-f", "-", uri("piped"), stdin=b"second")
        self.fs("-touchz", uri("zero"))
        self.assertEqual(self.fs("-tail", uri("up/data/big")).stdout, big[-1024:])
        self.assertEqual(self.fs("-count", uri("up")).stdout.split()[:3], [b"3", b"2", b"%d" % (len(big) + 6)])
        self.assertEqual(self.fs("-stat", "%F", uri("{empty,zero}")).stdout, b"directory\nregular file\n")
        self.fs("-mv", uri("up/data"), uri("moved"))
        self.fs("-cp", uri("piped"), uri("moved/copy"))
        self.fs("-get", uri("moved"), "back")
        self.assertTrue((self.here / "back/big").read_bytes() == big)
        self.assertEqual(self.fs("-cat", uri("moved/{copy,deep/*}")).stdout, b"secondsmall\n")
        self.assertIn("not empty", self.fs("-rmdir", uri("moved"), fails=True).log)
        self.assertIn("cannot be removed", self.fs("-rm", "-r", f"{self.root}/", fails=True).log)
        self.fs("-rmdir", uri("empty"))
        self.fs("-rm", "-r", uri("moved"), uri("pip*"))
        self.assertEqual(self.files(""), {"zero": b""})
        missing = self.fs("-ls", uri("moved"), fails=True).log
        self.assertEqual(missing, f"ls: `{uri('moved')}': No such file or directory\n")

    def test_text_prints_a_sequence_file(self):
        self.put("in/data", b"b\t1\na\t2\n")
        self.call(*self.job("-mapper", "cat", "-outputformat", "SequenceFileOutputFormat"))
        self.assertEqual(self.fs("-text", self.uri("out/*")).stdout, b"a\t2\nb\t1\n")

    def test_the_table_commands_give_what_they_give_locally(self):
        rng = random.Random(5)
        sales = "".join(f'{rng.randrange(300)},"note\n{number}",{rng.random():.3f}\n' for number in range(3000))
        users = "".join(f"{number},name{number}\n" for number in range(200))
        for name, text in {"sales.csv": f"user,note,amount\n{sales}", "users.csv": f"id,name\n{users}"}.items():
            (self.here / name).write_text(text)
            self.put(name, text.encode())
        (self.here / "out").mkdir()
        for line in [
            "sort --by amount:num:desc @sales.csv -o @out/sorted.csv",
            "dedup --by user @sales.csv -o @out/first.csv.gz",
            "shuffle --seed 7 @sales.csv -o @out/shards/ --shards 3",
            "join --by user=id @sales.csv @users.csv -o @out/joined.csv",
            "sort --by name @out/joined.csv -o @out/joined.csv",
        ]:
            self.overhand(*line.replace("@", "").split())
            self.overhand(*line.replace("@", self.uri("")).split())
        paths = [path for path in (self.here / "out").rglob("[!.]*") if path.is_file()]
        expected = {str(path.relative_to(self.here / "out")): path.read_bytes() for path in paths}
        actual = {name: data for name, data in self.files("out").items() if not name.endswith(RECORD)}
        self.assertEqual(sorted(actual), sorted(expected))
        self.assertTrue(actual == expected)

    def check_conformance(self, patterns):
        def run(pattern):
            command = [ROOT / "tests/conformance/run", "--tier", "core", "--only", pattern, "--"]
            return self.call(*command, HERE / "through-store", self.link, self.root, fails=None)

        failed = [ran.stdout.decode() + ran.log for ran in in_parallel(run, patterns) if ran.returncode]
        self.assertFalse(failed, "\n".join(failed))
