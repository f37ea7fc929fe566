"""Jobs and commands on the server that `tests/cluster/s3` has started. Run that, not this."""

import gzip
import os
import signal
import subprocess
import sys
import threading
import unittest

import boto3
from proxy import Proxy
from store_checks import HERE, ROOT, SORT, StoreChecks, Workspace, in_parallel, records, sort

S3 = boto3.client("s3")
SECRET = os.environ["AWS_SECRET_ACCESS_KEY"]
NO_KEYS = {name: value for name, value in os.environ.items() if "ACCESS_KEY" not in name}


class Bucket(Workspace):
    """Reads and writes with boto3."""

    root = "s3a://test"

    def put(self, name, data):
        S3.put_object(Bucket="test", Key=f"{self.prefix}/{name}", Body=data)

    def files(self, folder):
        prefix = f"{self.prefix}/{folder}".rstrip("/") + "/"
        pages = S3.get_paginator("list_objects_v2").paginate(Bucket="test", Prefix=prefix)
        keys = [item["Key"] for page in pages for item in page.get("Contents", []) if not item["Key"].endswith("/")]
        return {key.removeprefix(prefix): S3.get_object(Bucket="test", Key=key)["Body"].read() for key in keys}

    def open_uploads(self, folder):
        uploads = S3.list_multipart_uploads(Bucket="test").get("Uploads", [])
        return [it["Key"] for it in uploads if it["Key"].startswith(f"{self.prefix}/{folder}/")]


class Jobs(Bucket, StoreChecks, unittest.TestCase):
    def test_conformance(self):
        self.check_conformance(["[a-e]*", "[f-k]*", "[l-r]*", "[s-z]*"])

    def test_listings_are_paged_and_folder_markers_are_not_data(self):
        self.put("in/", b"")
        in_parallel(lambda number: self.put(f"in/{number}", b"%d\tx\n" % number), range(1100), 8)
        self.call(*self.job(*SORT, "-numReduceTasks", "1"))
        self.assertEqual(self.output()["part-00000"], sort(b"".join(b"%d\tx\n" % n for n in range(1100))))

    def test_hadoops_client_reads_our_output(self):
        data = records(120_000)
        self.put("in/data.gz", gzip.compress(data, 1))
        self.call(*self.job(*SORT, "-numReduceTasks", "1", output="a +%é"))
        self.assertTrue(self.call(HERE / "s3a", "-cat", self.uri("a +%é/part-*")).stdout == sort(data))

    def test_mrjob(self):
        text = (ROOT / "LICENSE-MIT").read_bytes()
        self.put("in/text", text)
        job = [sys.executable, "-m", "mrjob.examples.mr_next_word_stats", "--no-conf"]
        expected = self.call(*job, "-r", "inline", ROOT / "LICENSE-MIT").stdout
        paths = ["--hadoop-tmp-dir", self.uri("tmp"), "--output-dir", self.uri("out"), self.uri("in/text")]
        env = os.environ | {"HADOOP_HOME": str(self.here / "home"), "TMPDIR": str(self.here)}
        ran = self.call(*job, "-r", "hadoop", "--python-bin", sys.executable, "--cat-output", *paths, env=env)
        self.assertGreater(len(expected), 1000)
        self.assertEqual(sort(ran.stdout), sort(expected))
        self.assertEqual(sort(b"".join(self.output().values())), sort(expected))
        self.assertEqual(self.files("tmp"), {})


class Credentials(Bucket, unittest.TestCase):
    def setUp(self):
        super().setUp()
        self.put("in/data", b"a\t1\n")

    def test_from_a_profile(self):
        (self.here / "keys").write_text(f"[lab]\r\naws_access_key_id = tester\r\naws_secret_access_key={SECRET}\r\n")
        self.call(*self.job(), env=NO_KEYS | {"AWS_PROFILE": "lab", "AWS_SHARED_CREDENTIALS_FILE": "keys"})

    def test_from_hadoops_keys_which_stay_secret(self):
        keys = {"access.key": "tester", "secret.key": SECRET, "path.style.access": "true"}
        keys |= {"endpoint": os.environ["AWS_ENDPOINT_URL"], "endpoint.region": "us-east-1"}
        settings = [f"-Dfs.s3a.{name}={value}" for name, value in keys.items()]
        # The settings must override this endpoint, where nothing listens.
        env = NO_KEYS | {"AWS_ENDPOINT_URL": "http://127.0.0.1:1", "TMPDIR": str(self.here)}
        shown = self.call(*self.job(*settings, "-verbose", "-mapper", "cat"), env=env).stderr
        shown += self.call(*self.job(*settings, "-mapper", "false", output="failed"), env=env, fails=True).stderr
        shown += self.overhand("report", self.uri("out")).stdout + b"".join(self.files("").values())
        shown += b"".join(path.read_bytes() for path in self.here.rglob("*") if path.is_file() and not path.is_symlink())
        self.assertEqual([line for line in shown.splitlines() if SECRET.encode() in line], [])
        self.assertEqual(self.fs(*settings, "-cat", self.uri("out/*"), env=env).stdout, b"a\t1\n")

    def test_anonymous(self):
        S3.put_object(Bucket="public", Key=self.prefix, Body=b"open")
        provider = "-Dfs.s3a.aws.credentials.provider=org.apache.hadoop.fs.s3a.AnonymousAWSCredentialsProvider"
        self.assertEqual(self.fs(provider, "-cat", f"s3://public/{self.prefix}", env=NO_KEYS).stdout, b"open")

    def test_each_mistake_is_named_without_retries(self):
        stranger = {"AWS_ACCESS_KEY_ID": "stranger", "AWS_SECRET_ACCESS_KEY": "stranger-secret"}
        for env, words in [(NO_KEYS, "credentials"), (os.environ | stranger, "denied")]:
            with self.subTest(words), Proxy() as proxy:
                log = self.call(*self.job(), env=env | {"AWS_ENDPOINT_URL": proxy.url}, fails=True).log
                self.assertIn(words, log.lower())
                self.assertLess(len(proxy.requests), 6)
        self.assertIn("bucket", self.overhand("streaming", "-input", "s3://absent/x", "-output", "o", fails=True).log)


class Faults(Bucket, unittest.TestCase):
    """A small job, with each of its requests broken in turn."""

    def setUp(self):
        super().setUp()
        # Each part file is large enough to be a multipart upload.
        self.put("in/a", records(250, 1))
        self.put("in/b", records(250, 2))
        with Proxy() as proxy:
            self.call(*self.small_job("out"), env=proxy.environment())
        self.requests, self.expected = range(len(proxy.requests)), self.output()
        self.assertEqual(sort(b"".join(self.expected.values())), sort(b"".join(self.files("in").values())))

    def small_job(self, output):
        return self.job(*SORT, "-numReduceTasks", "2", "-Doverhand.threads=1", output=output)

    def sweep(self, trial):
        """`trial` gives a complaint or None."""
        complaints = [it for it in in_parallel(trial, self.requests, 6) if it]
        self.assertFalse(complaints, "\n" + "\n".join(complaints))

    def check_fault(self, fault, must_recover):
        def trial(number):
            output = f"{fault}-{number}"
            with Proxy(lambda request: fault if request.number == number else None) as proxy:
                ran = self.call(*self.small_job(output), env=proxy.environment(), fails=None)
            left, uploads = self.output(output), self.open_uploads(output)
            if "_SUCCESS" in left and not must_recover:
                # The marker stays if its removal is what was refused.
                left.pop("_COMMITTING", None)
            is_right = ran.returncode == 0 and left == self.expected
            is_clean = ran.returncode == 1 and not must_recover and (left == self.expected or "_SUCCESS" not in left)
            if not (is_right or is_clean) or (uploads and must_recover):
                return f"{fault} at {proxy.requests[number]}: exit {ran.returncode}, {[*left]}, {uploads}\n{ran.log}"
            return None

        self.sweep(trial)

    def test_passing_faults_are_retried(self):
        for fault in ("503", "reset", "lose", "cut"):
            with self.subTest(fault):
                self.check_fault(fault, must_recover=True)

    def test_a_refusal_gives_the_right_output_or_none_that_looks_finished(self):
        self.check_fault("403", must_recover=False)

    def test_the_next_run_mends_what_a_killed_one_left(self):
        def trial(number):
            output, started = f"killed-{number}", threading.Event()

            def kill(request):
                if request.number == number:
                    started.wait()
                    job.send_signal(signal.SIGKILL)
                    job.wait()
                return "reset" if request.number >= number else None

            with Proxy(kill) as proxy:
                job = subprocess.Popen(
                    self.small_job(output), cwd=self.here, env=proxy.environment(), stderr=subprocess.DEVNULL
                )
                started.set()
                job.wait(300)
            where, left = f"killed at {proxy.requests[-1]}", self.output(output)
            if "_SUCCESS" in left:
                is_whole = self.expected.items() <= left.items()
                return None if is_whole else f"{where}: {[*left]} looks finished"
            again = self.call(*self.small_job(output), fails=None)
            if self.output(output) != self.expected or self.open_uploads(output):
                return f"{where}: then {[*self.output(output)]}, {self.open_uploads(output)}\n{again.log}"
            return None

        self.sweep(trial)

    def test_a_failed_job_aborts_its_uploads(self):
        script = "sh -c 'cat; exit $mapreduce_task_partition'"
        job = self.job("-Doverhand.threads=1", "-numReduceTasks", "2", "-reducer", script, output="failed")
        with Proxy() as proxy:
            self.call(*job, env=proxy.environment(), fails=True)
        self.assertTrue(any("partNumber" in request.target for request in proxy.requests))
        self.assertEqual((self.files("failed"), self.open_uploads("failed")), ({}, []))

    def test_an_object_that_changes_fails_the_job(self):
        def change(request):
            if request.method == "GET" and request.target.endswith("/in/b"):
                self.put("in/b", records(250, 3))

        with Proxy(change) as proxy:
            log = self.call(*self.small_job("changed"), env=proxy.environment(), fails=True).log
        self.assertRegex(log, "in/b.* changed")
        self.assertEqual(self.files("changed"), {})


if __name__ == "__main__":
    unittest.main()
