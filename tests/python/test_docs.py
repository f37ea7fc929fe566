"""The programs in docs/python.md."""

import gzip
import json
import os
import re
from pathlib import Path

import overhand
from support import run_script

PAGE = (Path(__file__).parents[2] / "docs/python.md").read_text()
# By the heading above each.
PROGRAMS = dict(re.findall(r"^#+ ([^\n]+)\n(?:(?!^#).)*?^```python\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE))


def test_every_program_is_run_here():
    assert PAGE.count("```python") == len(PROGRAMS) == Path(__file__).read_text().count("run_script" + "(PROGRAMS[")


def write_books():
    os.mkdir("books")
    Path("books/a.txt").write_text("to be or not to be\n\nTo do\n")


def test_first_program():
    write_books()
    assert run_script(PROGRAMS["Python"]) == "['be', 2]\n['to', 2]\n['To', 1]\n['do', 1]\n['not', 1]\n['or', 1]\n"


def test_dedup():
    os.mkdir("corpus")
    texts = ["Hello  world", "short", "hello world", "Another text", "Another text"]
    lines = "".join(json.dumps({"id": number, "text": text}) + "\n" for number, text in enumerate(texts))
    Path("corpus/a.jsonl.gz").write_bytes(gzip.compress(lines.encode()))
    run_script(PROGRAMS["Dedup a corpus"])
    assert [record["id"] for record in overhand.read("exact")] == [0, 1, 2, 3]
    assert sorted(record["id"] for record in overhand.read("train")) == [0, 3]


def test_sessions():
    Path("clicks.csv").write_text("user,time\nann,5000\nbob,7\nann,900\nann,1000\n")
    run_script(PROGRAMS["Sessions"])
    assert list(overhand.read("sessions.parquet")) == [
        {"user": "ann", "start": 900, "end": 1000, "clicks": 2},
        {"user": "ann", "start": 5000, "end": 5000, "clicks": 1},
        {"user": "bob", "start": 7, "end": 7, "clicks": 1},
    ]


def test_join():
    Path("orders.csv").write_text("customer,amount\n1,2.5\n2,4\n1,1\n9,8\n")
    Path("customers.csv").write_text("id,country\n1,NZ\n2,PE\n")
    run_script(PROGRAMS["A join"])
    assert Path("revenue.csv").read_text() == "country,revenue\nunknown,8.0\nPE,4.0\nNZ,3.5\n"


def test_from_mrjob():
    write_books()
    assert run_script(PROGRAMS["From mrjob"]) == "{'Empty': 1}\n"
    assert list(overhand.read("commonest")) == [[2, ["to", "be", "do", "or"]], [3, ["not"]]]


def test_from_spark():
    Path("links.tsv").write_text("a\tb\na\tb\nc\tb\nb\ta\n")
    Path("titles.tsv").write_text("a\tAlpha\nb\tBeta\n")
    assert run_script(PROGRAMS["From Spark's RDDs"]) == "[('b', (2, 'Beta')), ('a', (1, 'Alpha'))]\n"
