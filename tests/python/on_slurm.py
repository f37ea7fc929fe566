"""Run by `tests/cluster/slurm PYTHON -m pytest THIS`."""

import operator
import os
from pathlib import Path

import overhand


def test_a_job_on_slurm_gives_the_same_bytes():
    os.mkdir("in")
    for number in range(3):
        Path(f"in/{number}.txt").write_text("".join(f"w{line * 7 % 101} w{number}\n" for line in range(2000)))
    prefix = "the "

    def words(line):
        overhand.count("Lines", "On a node" if "SLURMD_NODENAME" in os.environ else "Here")
        return [(prefix + word, 1) for word in line.split()]

    counts = overhand.read("in", reducers=2).flat_map(words).reduce_by_key(operator.add).sort_by(operator.itemgetter(1))
    assert counts.write("cluster.jsonl", executor="slurm").counters["Lines"] == {"On a node": 6000}
    assert counts.write("local.jsonl").counters["Lines"] == {"Here": 6000}
    assert Path("cluster.jsonl").read_bytes() == Path("local.jsonl").read_bytes()
    assert sorted(os.listdir()) == ["cluster.jsonl", "in", "local.jsonl"]
