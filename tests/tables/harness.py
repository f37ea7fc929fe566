"""What the table checks share. `.ci/suites/tables` runs them."""

import os
import subprocess
import tempfile
import unittest
from pathlib import Path

import duckdb

# Small splits, so that even these files are read by many maps.
SETTINGS = ("-S", "128M", "-D", "mapreduce.input.fileinputformat.split.maxsize=20000")


class TableTest(unittest.TestCase):
    """Each test runs in an empty folder, with a DuckDB of its own."""

    def setUp(self):
        self.addCleanup(os.chdir, Path.cwd())
        os.chdir(self.enterContext(tempfile.TemporaryDirectory()))
        self.duckdb = self.enterContext(duckdb.connect(config={"autoinstall_known_extensions": False}))

    def rows(self, query):
        return self.duckdb.execute(query).fetchall()

    def overhand(self, *args, succeeds=True):
        """Returns what it wrote to stderr."""
        done = subprocess.run([os.environ["OVERHAND"], *args], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode == 0, succeeds, done.stderr)
        return done.stderr

    def command(self, line, succeeds=True):
        return self.overhand(*line.split(), *SETTINGS, succeeds=succeeds)

    def assert_rows(self, found, expected):
        """Like `assertEqual`, whose diff of two long lists takes minutes."""
        self.assertTrue(expected, "the check would pass with any program")
        for number, (ours, theirs) in enumerate(zip(found, expected, strict=False)):
            # Unlike `==`, `repr` tells -0.0 from 0.0 and finds NaN equal to itself.
            self.assertEqual(repr(ours), repr(theirs), f"row {number}")
        self.assertEqual(len(found), len(expected))
