"""Jobs and commands on real HDFS, with no JVM on our side: tests/cluster/yarn python3 THIS"""

import json
import os
import re
import subprocess
import unittest
from urllib.error import HTTPError
from urllib.parse import quote, urlsplit
from urllib.request import Request, urlopen

from store_checks import HERE, SORT, StoreChecks, records, sort

# Each line is given to Hadoop's `fs`, and to ours on real HDFS and on the stand-in.
FS_SCRIPT = """\
-mkdir -p d/sub empty
-mkdir d
-put a b c d
-put a d/sub/e
-put a d
-put none d
-put a
-cp d/a d/b
-cp -f d/b d/copy
-cp d d/sub
-mv d/copy d/sub
-mv d/a d/b
-appendToFile a a log
-appendToFile a log
-cat log none d/a
-text d/sub/{e,none}
-head d/b
-tail d/b
-tail d
-touchz d/zero
-touchz d/a
-touch -t 20010203:040506 d/b
-stat %n,%b,%F,%y d/b
-chmod 640 d/b
-ls d
-ls -h -S d/sub
-ls -R -C .
-ls -d d ./d/sub/
-ls d/[ab] none
-du d
-du -h -v d
-du -s d d/sub
-count -v -h d empty
-count -q d
-test -d d
-test -z d/a
-test -e none
-setrep 1 d/sub
-getmerge -nl d merged
-moveFromLocal merged
-du merged
-rmdir d
-rmdir --ignore-fail-on-non-empty d empty
-rm d
-rm -f none
-rm d/[ab]
-rmr d
-ls -C
"""


def webhdfs(method, path, operation, data=None):
    target = f"/webhdfs/v1/{quote(path)}"
    url = f"http://localhost:9870{target}?user.name=root&op={operation}"
    if operation in ("CREATE", "OPEN"):
        # The path comes back with only some of its characters escaped.
        location = json.loads(webhdfs(method, path, f"{operation}&noredirect=true"))["Location"]
        query = f"op={operation}&namenoderpcaddress=localhost:8020&user.name=root"
        url = f"http://localhost:{urlsplit(location).port}{target}?{query}&blocksize=4194304"
    with urlopen(Request(url, data, method=method)) as reply:
        return reply.read()


class Hdfs(StoreChecks, unittest.TestCase):
    """Reads and writes through WebHDFS, in blocks of 4 MiB."""

    root = "hdfs://localhost:8020"

    def put(self, name, data):
        webhdfs("PUT", f"{self.prefix}/{name}", "CREATE", data)

    def files(self, folder):
        path, found = f"{self.prefix}/{folder}".rstrip("/"), {}
        try:
            entries = json.loads(webhdfs("GET", path, "LISTSTATUS"))["FileStatuses"]["FileStatus"]
        except HTTPError as error:
            self.assertEqual(error.code, 404)
            return {}
        for entry in entries:
            name = entry["pathSuffix"]
            if entry["type"] == "FILE":
                found[name] = webhdfs("GET", f"{path}/{name}", "OPEN")
            else:
                inside = self.files(f"{folder}/{name}".lstrip("/"))
                found |= {f"{name}/{below}": data for below, data in inside.items()}
        return found

    def test_conformance(self):
        self.check_conformance(["input-*", "split-*", "codec-*", "output-*"])

    def test_a_host_needs_no_port_and_a_name_service_fails_over(self):
        self.put("a", b"text")
        self.assertEqual(self.fs("-cat", f"hdfs://localhost/{self.prefix}/a").stdout, b"text")
        service = ["-Ddfs.ha.namenodes.lab=dead,live", "-Ddfs.namenode.rpc-address.lab.dead=localhost:1"]
        service.append("-Ddfs.namenode.rpc-address.lab.live=localhost:8020")
        self.assertEqual(self.fs(*service, "-cat", f"hdfs://lab/{self.prefix}/a").stdout, b"text")

    def test_mistakes_are_named(self):
        self.put("in/a", b"a\t1\n")
        log = self.call(*self.job(), env=os.environ | {"HADOOP_USER_NAME": "stranger"}, fails=True).log
        self.assertIn("Permission denied: user=stranger", log)
        self.assertNotIn("\tat ", log)
        quickly = "-Ddfs.client.failover.sleep.base.millis=1"
        self.assertIn("refused", self.fs(quickly, "-ls", "hdfs://localhost:1/", fails=True).log)

    def test_a_killed_job_shows_nothing_and_the_next_clears_its_files(self):
        data = records(3000)
        self.put("in/a", data)
        killer = "sh -c 'cat; [ $mapreduce_task_partition = 0 ] || kill -KILL $(cat $0)' " + str(self.here / "pid")
        job = self.job("-Doverhand.threads=1", "-numReduceTasks", "2", "-reducer", killer)
        killed = self.call("sh", "-c", 'echo $$ > pid; exec "$@"', "sh", *job, fails=None)
        self.assertEqual(killed.returncode, -9, killed.log)
        self.assertEqual({name.split("/")[0] for name in self.files("")}, {"in", ".out.overhand"})
        self.call(*self.job(*SORT, "-numReduceTasks", "1"))
        self.assertEqual({name.split("/")[0] for name in self.files("")}, {"in", "out"})
        self.assertTrue(self.output()["part-00000"] == sort(data))

    def test_fs_prints_what_hadoops_does(self):
        for name, data in {"a": b"one\n", "b": records(15), "c": records(10_485)}.items():
            (self.here / name).write_bytes(data)
        (self.here / "script").write_text(FS_SCRIPT)
        hadoop = subprocess.check_output(["hadoop", "classpath"], text=True).strip()
        self.fs("-mkdir", "-p", f"{self.root}/user/root", f"{self.root}/user/ours")
        theirs = self.call("java", "-XX:TieredStopAtLevel=1", "-cp", hadoop, HERE / "FsScript.java", "script").stdout

        def steady(transcript):
            """Without owners, the present time, and Hadoop's own log."""
            text = re.sub(r"(?m)^([-d]\S{9} +\S) \S+ \S+", r"\1 OWNER", transcript.decode())
            text = re.sub(r"(?m)^(log4j:|\d\d\S+ \S+ (INFO|WARN) ).*\n", "", text)
            return re.sub(r"20[2-9]\d-\d\d-\d\d \d\d:\d\d", "NOW", text).split("\n$ ")

        for store in (self.root, "hdfs:///"):
            ours = b""
            for line in FS_SCRIPT.splitlines():
                command = ["sh", "-c", '"$@" 2>&1', "sh", self.link, "fs", "-fs", store, *line.split()]
                ran = self.call(*command, env=os.environ | {"USER": "ours"}, fails=None)
                ours += b"$ %s\n%s[%d]\n" % (line.encode(), ran.stdout, ran.returncode)
            for expected, actual in zip(steady(theirs), steady(ours), strict=True):
                with self.subTest(store=store, line=expected.splitlines()[0]):
                    self.assertEqual(actual, expected)


if __name__ == "__main__":
    unittest.main()
