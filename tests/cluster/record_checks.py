"""A job's record from a cluster must have the same parts as the one that the browser suite opens.

With KEEP_RECORDS=1, the fresh records replace those in tests/page/records.
"""

import json
import os
import subprocess
from pathlib import Path

KEPT = Path(__file__).resolve().parents[1] / "page/records"


def write_input(folder):
    """Two files, in which one key has half of the records."""
    folder.mkdir()
    for name in "ab":
        lines = (f"{f'user{n % 499}' if n % 2 else 'robot'}\t{n:060}\n" for n in range(30_000))
        (folder / name).write_text("".join(lines))


def job_options(fails):
    """Maps spill and merge in passes. If the job `fails`, the reducer of the hot key does."""
    settings = ("task.io.sort.mb=1", "task.io.sort.factor=2", "reduce.maxattempts=1")
    return [
        *(f"-Dmapreduce.{setting}" for setting in settings),
        *("-input", "skewed", "-mapper", "cat", "-numReduceTasks", "3"),
        *("-reducer", f"awk '/^robot/ {{ found = 1 }} END {{ exit found * {int(fails)} }}'"),
    ]


def parts(report):
    """What does not depend on timing."""
    done = [attempt for attempt in report["attempts"] if attempt["ending"] == "Succeeded"]
    maps = [attempt for attempt in done if attempt["name"].startswith("m")]
    return {
        "fields": sorted(report),
        "failed": report["failure"] is not None,
        "tasks": (report["maps"]["tasks"], report["reduces"]["tasks"]),
        "maps": [(it["records_in"], len(it["spills"]) > 2, it["merges"][-1]["kind"]) for it in maps],
        "phases": [[phase for phase, _ in it["phases"]] for it in maps],
        "failed partitions": [partition["number"] for partition in report["partitions"]["failed"]],
        "hot key": report["hot_keys"][0]["key"],
        "findings": sorted({it["kind"] for it in report["findings"]} - {"slow-script"}),
        "time": [part["name"] for part in report["time"]],
    }


def check_record(test, overhand, output, kept_name, cwd=None):
    def report_of(path):
        command = [overhand, "report", path, "--json"]
        return json.loads(subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE).stdout)

    fresh, kept = report_of(output), KEPT / f"{kept_name}.json"
    if os.environ.get("KEEP_RECORDS"):
        record = {name: value for name, value in fresh.items() if name not in ("findings", "checks", "time")}
        kept.write_text(json.dumps(record, separators=(",", ":")) + "\n")
    test.assertEqual(parts(fresh), parts(report_of(kept)))
    test.assertIn("hot-key", parts(fresh)["findings"])

    # The times are the workers' own, so a map's steps fit within it, however late the news came.
    for attempt in fresh["attempts"]:
        for spill in attempt.get("spills", []):
            test.assertTrue(attempt["start"] < spill["start"] < spill["end"] <= attempt["end"], attempt)
    if fresh["failure"] is None:
        counters = {line["name"]: line["value"] for line in fresh["counters"]}
        test.assertEqual(sum(len(it.get("spills", [])) for it in fresh["attempts"]), counters["Spills"])
        test.assertEqual(fresh["partitions"]["records"], counters["Reduce input records"])
