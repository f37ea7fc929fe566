"""Jobs on the cluster that `tests/cluster/slurm` has started. Run that, not this."""

import json
import os
import shutil
import signal
import time
import unittest
from pathlib import Path

from record_checks import check_record, job_options, write_input
from slurm_harness import (
    BUILD,
    MAPS,
    OVERHAND,
    Harness,
    cluster_processes,
    contents,
    counter,
    queue,
    run,
    signal_tasks,
    wait_for,
)


class Checks(Harness):
    """What must hold for both ways of running."""

    def test_a_streaming_job_runs_on_several_nodes_and_gives_the_local_bytes(self):
        gates = [self.mark(f"gate-m{task}") for task in range(MAPS)]
        job = self.streaming("mapreduce.job.name=$(touch x)'\n")
        wait_for(lambda: len(set(self.nodes_of("m"))) > 1)
        for gate in gates:
            gate.unlink()
        log = self.finish(job)
        self.assertEqual((counter(log, "m"), counter(log, "r")), (MAPS, 4))
        served = counter(log, "Reduce shuffle bytes") if self.launcher else 0
        self.assertEqual(counter(log, "Segment bytes served"), served)

        local_log = self.assert_same_as_local()
        for name in ("Map output records", "Reduce input groups", "Reduce output records"):
            self.assertEqual(counter(log, name), counter(local_log, name))
        self.assertIn(b" shipped+ shipped+\n", (self.folder / "out/part-00000").read_bytes())
        left = {"in", "out", "local", "seen", "task.sh", "shipped.txt"}
        self.assertEqual(set(os.listdir(self.folder)), left)
        self.assertEqual(set(os.listdir(self.top)), {self.folder.name, "log"})

    def test_a_job_without_reducers(self):
        self.finish(self.streaming("mapreduce.job.reduces=0", "overhand.slurm.elements=2"))
        self.assert_same_as_local("mapreduce.job.reduces=0")

    def test_an_example(self):
        for executor, launcher in (("slurm", None), ("local", ())):
            settings = (f"-Doverhand.executor={executor}", "-Dmapreduce.job.reduces=2")
            command = (OVERHAND, "example", "wordcount", *settings, "in", executor)
            self.finish(self.start(*command, launcher=launcher))
        self.assertEqual(contents(self.folder / "slurm"), contents(self.folder / "local"))

    def test_tables_give_the_local_bytes(self):
        events = Path(__file__).resolve().parent.parent / "tables/events.parquet"
        shutil.copy(events, self.folder)
        for executor, launcher in (("slurm", None), ("local", ())):
            settings = (f"-Doverhand.executor={executor}", "-Dmapreduce.input.fileinputformat.split.maxsize=2000")
            sort = ("sort", "--by", "user.id", events.name, "-o", executor, "--shards", "2")
            dedup = ("dedup", "--by", "tags", executor, "-o", f"{executor}.jsonl")
            for command in (sort, dedup):
                self.finish(self.start(OVERHAND, *command, *settings, launcher=launcher))
        self.assertEqual(contents(self.folder / "slurm"), contents(self.folder / "local"))
        kept = (self.folder / "slurm.jsonl").read_text()
        self.assertEqual([json.loads(line)["n"] for line in kept.splitlines()], [10, 20, 30])

    def test_a_users_own_program(self):
        for executor, launcher in (("slurm", None), ("local", ())):
            settings = (f"overhand.executor={executor}", "mapreduce.job.reduces=2")
            command = (BUILD / "examples/on_a_cluster", "in", executor, *settings)
            self.finish(self.start(*command, launcher=launcher))
        self.assertEqual(contents(self.folder / "slurm"), contents(self.folder / "local"))

    def test_a_pipeline_with_a_loop(self):
        documents = [f'{{"text": "document {n % 3}"}}\n' for n in range(9)]
        (self.folder / "documents").write_text("".join(documents))
        command = (BUILD / "examples/near_duplicates", "documents", "out", "overhand.executor=slurm")
        self.finish(self.start(*command))
        self.assertEqual((self.folder / "out/part-r-00000.jsonl").read_text(), "".join(documents[:3]))
        self.assertEqual(list(self.folder.glob(".out*")), [])

    def test_a_failing_script_is_reported_and_the_job_resumes(self):
        broken = self.mark("fail-r3")
        log = self.finish(self.streaming("overhand.resume=true"), succeeds=False)
        self.assertIn("r3 is broken", log)
        self.assertEqual(len(self.nodes_of("r3")), 4)
        self.assertFalse((self.folder / "out").exists())
        broken.unlink()
        self.finish(self.streaming("overhand.resume=true"))
        self.assertEqual(len(self.nodes_of("m")), MAPS)
        self.assert_same_as_local()

    def test_the_record_has_every_part_whether_the_job_fails_or_not(self):
        write_input(self.folder / "skewed")
        for name, fails in (("slurm-failed", True), ("slurm", False)):
            command = (OVERHAND, "streaming", "-Doverhand.executor=slurm", *job_options(fails))
            self.finish(self.start(*command, "-output", "out"), succeeds=not fails)
            check_record(self, OVERHAND, "out", name, cwd=self.folder)

    def test_a_node_killed_during_the_maps(self):
        gate = self.mark("gate-m0")
        job = self.streaming()
        self.kill_node(wait_for(lambda: self.nodes_of("m0"))[0])
        gate.unlink()
        self.finish(job)
        self.assertEqual(len(set(self.nodes_of("m0"))), 2)
        self.assert_same_as_local()

    def test_ctrl_c_ends_our_work_and_nobody_elses(self):
        other = run("sbatch", "--parsable", "--hold", "--output=/dev/null", "--wrap=true").strip()
        self.mark("gate-m0")
        job = self.streaming()
        wait_for(lambda: self.nodes_of("m0"))
        is_submitter = f"{OVERHAND}\0streaming".encode()
        [pid] = [pid for pid, line, _ in cluster_processes() if line.startswith(is_submitter)]
        os.killpg(os.getpgid(pid), signal.SIGINT)
        self.finish(job, succeeds=False)
        wait_for(lambda: queue() == [other], seconds=30)
        wait_for(lambda: not any(b"task.sh" in line for _, line, _ in cluster_processes()), 10)
        self.assertFalse((self.folder / "out").exists())


class FromALoginNode(Checks, unittest.TestCase):
    def test_options_reach_sbatch_and_an_element_runs_several_tasks(self):
        gate = self.mark("gate-m0")
        options = "overhand.slurm.options=--comment='a $b' --time=7"
        job = self.streaming(options, "overhand.slurm.elements=2")
        wait_for(lambda: self.nodes_of("m0"))
        elements = run("squeue", "--noheader", "--array", "--states=all", "--format=%k %l")
        self.assertEqual(elements.splitlines().count("a $b 7:00"), 4)
        gate.unlink()
        self.finish(job)
        self.assert_same_as_local()

    def test_a_refused_submission_gives_slurms_reason(self):
        job = self.streaming("overhand.slurm.options=--partition=none")
        self.assertIn("nvalid partition", self.finish(job, succeeds=False))

    def test_an_array_that_cannot_start_is_warned_of_once(self):
        job = self.streaming("overhand.slurm.options=--time=11", "mapreduce.job.reduces=0")
        wait_for(lambda: "PartitionTimeLimit" in (self.top / "log").read_text())
        array = run("squeue", "--noheader", "--name=overhand-map", "--format=%F").split()[0]
        run("scontrol", "update", f"JobId={array}", "TimeLimit=5")
        self.assertEqual(self.finish(job).count("cannot start"), 1)

    def test_an_element_that_is_stopped_as_at_a_time_limit_is_submitted_again(self):
        gate = self.mark("gate-m1")
        job = self.streaming("overhand.slurm.elements=1")
        signal_tasks(wait_for(lambda: self.nodes_of("m1"))[0], signal.SIGTERM)
        wait_for(lambda: self.nodes_of("m1")[1:])
        gate.unlink()
        self.assertIn("submitting the unfinished tasks again", self.finish(job))
        self.assertEqual(len(self.nodes_of("m0")), 1)
        self.assert_same_as_local()

    def test_failed_attempts_are_counted_across_rounds(self):
        self.mark("fail-m0")
        script = self.folder / "task.sh"
        hold = 'while [ "$(grep -c ^m0 "$CHECK_DIR/seen")" = 3 ]; do sleep 0.1; done\n'
        script.write_text(script.read_text().replace("if [ -e", hold + "if [ -e"))
        job = self.streaming("overhand.slurm.elements=1")
        # Two attempts fail, and the third is stopped as at a time limit.
        signal_tasks(wait_for(lambda: self.nodes_of("m0")[2:])[0], signal.SIGTERM)
        log = self.finish(job, succeeds=False)
        self.assertIn("submitting the unfinished tasks again", log)
        self.assertIn("m0 is broken", log)
        # The third counts as failed if its script dies before its worker sees the signal.
        self.assertIn(len(self.nodes_of("m0")), (4, 5))

    def test_scancel_fails_the_job(self):
        self.mark("gate-m0")
        job = self.streaming()
        wait_for(lambda: self.nodes_of("m0"))
        run("scancel", "--name=overhand-map")
        self.assertIn("was cancelled", self.finish(job, succeeds=False))

    def test_a_killed_submitter_leaves_nothing_in_the_queue(self):
        self.mark("gate-m0")
        job = self.streaming()
        wait_for(lambda: self.nodes_of("m0"))
        job.kill()
        wait_for(lambda: not queue(), seconds=30)

    def test_a_requeued_attempt_races_the_first(self):
        gate = self.mark("gate-r0")
        job = self.streaming()
        self.kill_node(wait_for(lambda: self.nodes_of("r0"))[0], with_its_tasks=False)
        wait_for(lambda: len(self.nodes_of("r0")) == 2)
        gate.unlink()
        self.assertEqual(counter(self.finish(job), "r"), 4)
        self.assert_same_as_local()

    def test_a_damaged_map_output_is_made_again(self):
        gate = self.mark("gate-m0")
        job = self.streaming("overhand.job.dir=shared")
        outputs = self.folder / "shared"
        wait_for(lambda: len(list(outputs.rglob("file.out.index"))) == MAPS - 1)
        with next(outputs.rglob("file.out")).open("r+b") as output:
            output.write(b"damage")
        gate.unlink()
        self.finish(job)
        self.assertEqual(len(self.nodes_of("m")), MAPS + 1)
        self.assert_same_as_local()


class InsideAnAllocation(Checks, unittest.TestCase):
    launcher = ("salloc", "--quiet", "--nodes=3", "--exclusive", "--no-kill")

    def lose_a_node_during_the_copy(self, lose, *settings):
        """The reducers cannot finish copying while one map stands at its gate."""
        gate = self.mark("gate-m0")
        job = self.streaming(*settings)
        wait_for(lambda: len(self.nodes_of("m")) == MAPS)
        wait_for(lambda: len(list(self.top.rglob("file.out.index"))) == MAPS - 1)
        time.sleep(1)
        node = next(node for node in self.nodes_of("m") if node not in self.nodes_of("m0"))
        lose(node)
        wait_for(lambda: len(self.nodes_of("m")) > MAPS)
        gate.unlink()
        self.assertGreater(counter(self.finish(job), "Killed reduce tasks"), 0)
        self.assertNotIn(node, self.nodes_of("r"))
        self.assert_same_as_local()

    def test_a_node_killed_during_the_copy(self):
        self.lose_a_node_during_the_copy(self.kill_node)

    def test_a_node_that_freezes_during_the_copy(self):
        def freeze(node):
            signal_tasks(node, signal.SIGSTOP)

        self.lose_a_node_during_the_copy(freeze, "overhand.slurm.worker.timeout=5000")


if __name__ == "__main__":
    unittest.main(verbosity=2)
