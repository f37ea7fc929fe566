"""What real sites do to a job. Where the test cluster cannot cause it, a wrapper around Slurm's own
command does. `tests/cluster/slurm` runs these.
"""

import shutil
import unittest

from slurm_harness import MAPS, Harness, queue, run, wait_for

TIMED_OUT = """
echo "sbatch: error: Batch job submission failed: Socket timed out on send/recv operation" >&2
exit 1
"""
# Refuses an array that would bring the user's elements in the queue to more than $LIMIT.
SUBMIT_LIMIT = """
for word; do case $word in --array=0-*) wanted=$((${word#--array=0-} + 1)) ;; esac; done
if [ $((wanted + $(squeue --noheader --array | wc -l))) -gt "$LIMIT" ]; then
    echo "sbatch: error: AssocMaxSubmitJobLimit" >&2
    echo "sbatch: error: Batch job submission failed: Job violates accounting/QOS policy" \\
        "(job submit limit, user's size and/or time limits)" >&2
    exit 1
fi
exec "$real" "$@"
"""


class Site(Harness):
    def setUp(self):
        super().setUp()
        # The last check's elements may still be leaving the queue.
        wait_for(lambda: not queue())

    def wrap(self, program, body):
        """Puts a script before `program` on the job's path. It has the program in $real, and the
        number of this call in $call.
        """
        folder = self.top / "wrappers"
        folder.mkdir(exist_ok=True)
        wrapper = folder / program
        wrapper.write_text(
            f'#!/bin/sh\nreal={shutil.which(program)}\necho >> "$0.calls"\n'
            f'call=$(wc -l < "$0.calls")\n{body}\n'
        )
        wrapper.chmod(0o755)
        self.environment["PATH"] = f"{folder}:{self.environment['PATH']}"

    def calls(self, program):
        return len((self.top / "wrappers" / f"{program}.calls").read_text())

    def wait_for_log(self, words):
        wait_for(lambda: words in (self.top / "log").read_text())

    @staticmethod
    def array(name):
        listing = ("squeue", "--noheader", f"--name=overhand-{name}", "--format=%F")
        return wait_for(lambda: run(*listing).split())[0]


class AnUnansweredSubmission(Site, unittest.TestCase):
    def test_a_job_that_was_taken_is_adopted_whatever_its_name(self):
        self.wrap("sbatch", f'"$real" "$@" > /dev/null\n{TIMED_OUT}')
        log = self.finish(self.streaming("overhand.slurm.options=--job-name=mine"))
        self.assertIn("Socket timed out", log)
        self.assertEqual((self.calls("sbatch"), len(self.nodes_of("m"))), (2, MAPS))
        self.assert_same_as_local()

    def test_a_job_that_was_not_taken_is_submitted_again(self):
        self.wrap("sbatch", f'[ "$call" = 1 ] || exec "$real" "$@"\n{TIMED_OUT}')
        self.finish(self.streaming("mapreduce.job.reduces=0", "overhand.slurm.elements=2"))
        self.assertEqual((self.calls("sbatch"), len(self.nodes_of("m"))), (2, MAPS))

    def test_a_job_that_is_taken_after_the_search_is_cancelled_at_the_end(self):
        late = '[ "$call" = 1 ] || { "$real" --hold "$@" > /dev/null; exec "$real" "$@"; }'
        self.wrap("sbatch", late + TIMED_OUT)
        self.finish(self.streaming("mapreduce.job.reduces=0", "overhand.slurm.elements=2"))
        wait_for(lambda: not queue(), seconds=30)

    def test_a_job_for_one_of_several_clusters_is_not_guessed_at(self):
        self.wrap("sbatch", TIMED_OUT)
        job = self.streaming("overhand.slurm.options=--clusters=east,west")
        self.assertIn("may have taken the job", self.finish(job, succeeds=False))
        self.assertEqual(self.calls("sbatch"), 1)

    def test_a_submitter_that_is_killed_during_sbatch_leaves_nothing(self):
        gate = self.mark("gate-sbatch")
        self.wrap(
            "sbatch",
            'touch "$CHECK_DIR/asked"; while [ -e "$CHECK_DIR/gate-sbatch" ]; do sleep 0.1; done\n'
            '"$real" --hold "$@" > "$CHECK_DIR/id"',
        )
        job = self.streaming()
        wait_for((self.folder / "asked").exists)
        job.kill()
        job.wait()
        gate.unlink()
        wait_for(lambda: (self.folder / "id").exists() and (self.folder / "id").read_text())
        wait_for(lambda: not queue(), seconds=30)


class AJobThatWouldWaitForEver(Site, unittest.TestCase):
    def test_an_element_in_special_exit_is_warned_of(self):
        self.mark("gate-m0")
        job = self.streaming("mapreduce.job.reduces=0", "overhand.slurm.elements=1")
        wait_for(lambda: self.nodes_of("m0"))
        run("scontrol", "requeuehold", "State=SpecialExit", f"{self.array('map')}_0")
        self.wait_for_log("its state is SPECIAL_EXIT")
        job.terminate()
        self.finish(job, succeeds=False)
        wait_for(lambda: not queue(), seconds=30)

    def test_a_held_requeue_and_an_account_out_of_hours_are_warned_of(self):
        self.wrap(
            "squeue",
            '"$real" "$@" | sed "s/^0 PENDING JobHeld.*/0 REQUEUE_HOLD None/;'
            ' s/^1 PENDING JobHeld.*/1 PENDING AssocGrpCPUMinutesLimit/"',
        )
        options = ("overhand.slurm.options=--hold", "overhand.slurm.elements=2")
        job = self.streaming("mapreduce.job.reduces=0", *options)
        self.wait_for_log("REQUEUE_HOLD")
        self.wait_for_log("AssocGrpCPUMinutesLimit")
        run("scontrol", "release", self.array("map"))
        self.assertEqual(self.finish(job).count("cannot start"), 2)

    def test_a_dependency_that_is_never_satisfied_fails_the_job(self):
        other = run("sbatch", "--parsable", "--output=/dev/null", "--wrap=false").strip()
        job = self.streaming(f"overhand.slurm.options=--dependency=afterok:{other}")
        self.assertIn("DependencyNeverSatisfied", self.finish(job, succeeds=False))
        wait_for(lambda: not queue(), seconds=30)


class CancelledReducers(Site, unittest.TestCase):
    def assert_cancelling_them_fails_the_job(self):
        self.mark("gate-m0")
        job = self.streaming("overhand.slurm.elements=2")
        self.wait_for_log("Submitted the reduce tasks")
        run("scancel", self.array("reduce"))
        log = self.finish(job, succeeds=False)
        self.assertIn("the job was cancelled", log)
        self.assertEqual(log.count("Submitted the"), 2)
        self.assertEqual(self.nodes_of("r"), [])
        wait_for(lambda: not queue(), seconds=30)

    def test_the_job_fails_while_its_maps_still_run(self):
        self.assert_cancelling_them_fails_the_job()

    def test_the_job_fails_if_slurm_has_forgotten_them(self):
        # The wrapper forgets a cancelled job at once, as Slurm does after MinJobAge.
        self.wrap(
            "squeue",
            '"$real" "$@" | grep -v CANCELLED && exit\n'
            'echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1',
        )
        self.assert_cancelling_them_fails_the_job()


class ALimitOnSubmittedJobs(Site, unittest.TestCase):
    def test_the_arrays_get_fewer_elements(self):
        self.wrap("sbatch", f"LIMIT=2{SUBMIT_LIMIT}")
        log = self.finish(self.streaming())
        self.assertIn("refused 6 elements, so the map tasks share 2", log)
        self.assertIn("refused 4 elements, so the reduce tasks share 2", log)
        self.assertNotIn("warning", log)
        self.assertEqual((len(self.nodes_of("m")), len(self.nodes_of("r"))), (MAPS, 4))
        self.assert_same_as_local()

    def test_a_job_that_has_begun_waits_for_room(self):
        full = self.mark("queue-full")
        limit = 'LIMIT=1; [ "$call" -gt 1 ] && [ -e "$CHECK_DIR/queue-full" ] && LIMIT=0'
        self.wrap("sbatch", limit + SUBMIT_LIMIT)
        job = self.streaming("overhand.slurm.elements=1")
        self.wait_for_log("waiting for room in the queue")
        full.unlink()
        self.finish(job)
        self.assertEqual((len(self.nodes_of("m")), len(self.nodes_of("r"))), (MAPS, 4))

    def test_with_no_room_at_all_slurms_words_are_shown(self):
        self.wrap("sbatch", f"LIMIT=0{SUBMIT_LIMIT}")
        self.assertIn("AssocMaxSubmitJobLimit", self.finish(self.streaming(), succeeds=False))


class AnAllocationForOtherTasks(Site, unittest.TestCase):
    launcher = ("salloc", "--quiet", "--nodes=3", "--exclusive")

    def test_tasks_per_gpu(self):
        launcher = ("salloc", "--quiet", "--nodes=3", "--gpus=3", "--ntasks-per-gpu=2")
        self.finish(self.streaming(launcher=launcher))
        self.assertGreater(len(set(self.nodes_of("m"))), 1)
        self.assert_same_as_local()

    def test_slurm_exact(self):
        self.environment["SLURM_EXACT"] = "1"
        self.finish(self.streaming())
        self.assert_same_as_local()

    def test_an_srun_that_refuses_is_quoted(self):
        self.wrap("srun", 'exec "$real" --gres=gpu:9 "$@"')
        log = self.finish(self.streaming(), succeeds=False)
        self.assertRegex(log, "(?s)before any worker had started; it said:.*Invalid generic resource")


if __name__ == "__main__":
    unittest.main(verbosity=2)
