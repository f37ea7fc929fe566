"""Slurm jobs from S3 to S3: tests/cluster/slurm tests/cluster/s3 "$(tests/cluster/stores/python)" THIS"""

import os
import unittest

from s3_checks import NO_KEYS, SECRET, Bucket
from store_checks import SORT, records

SHAPE = [*SORT, "-numReduceTasks", "3", "-Dmapreduce.input.fileinputformat.split.maxsize=200000"]


class OnSlurm(Bucket, unittest.TestCase):
    def check(self, launcher, settings, env):
        self.put("in/data", records(6000))
        self.call(*self.job(*SHAPE, output="local"))
        log = self.call(*launcher, *self.job(*SHAPE, "-Doverhand.executor=slurm", *settings), env=env).log
        self.assertEqual(len(self.output()), 4, log)
        self.assertTrue(self.output() == self.output("local"))
        self.assertEqual(self.open_uploads("out"), [])

    def test_job_arrays_with_keys_in_settings(self):
        self.check([], ["-Dfs.s3a.access.key=tester", f"-Dfs.s3a.secret.key={SECRET}"], NO_KEYS)

    def test_an_allocation_with_keys_in_the_environment(self):
        self.check(["salloc", "--quiet", "--nodes=2"], [], os.environ)


if __name__ == "__main__":
    unittest.main()
