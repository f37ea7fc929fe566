"""Reading, writing, and keys that are fields' names."""

import csv
import dataclasses
import datetime
import gzip
import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import overhand
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SPLIT_SIZE, Point, dataset

COMMAND = Path(sys.executable).with_name("overhand")
EVENTS = Path(__file__).parents[1] / "tables/events.parquet"
SALES = 'shop;day;amount\r\nb;02/01/2024;10\r\na;01/02/2024;9.5\r\n"c;";02/01/2024;\r\na;03/01/2024;10.0\r\n'


def parts(folder):
    return sorted(Path(folder).glob("part-*"))


def write_json_lines(name, records):
    Path(name).write_text("".join(json.dumps(record) + "\n" for record in records))


def test_lines_as_people_save_them():
    os.makedirs("in/deeper")
    Path("in/a.txt").write_bytes("\ufeffone\r\n\r\ntwö".encode())
    Path("in/deeper/b.gz").write_bytes(gzip.compress(b"three\n"))
    assert list(overhand.read("in")) == ["one", "", "twö", "three"]
    assert list(overhand.read([Path("in/deeper"), "in/*.txt"])) == ["three", "one", "", "twö"]


def test_csv_gives_dicts():
    Path("sales.csv").write_bytes(SALES.encode("utf-16"))
    assert list(overhand.read("sales.csv")) == list(csv.DictReader(SALES.splitlines(), delimiter=";"))
    Path("bare").write_text("1:2\n3:4\n")
    bare = overhand.read("bare", format="csv", delimiter=":", header=False)
    assert list(bare.sort_by("1:num:desc")) == [{"1": "3", "2": "4"}, {"1": "1", "2": "2"}]


def test_parquet_gives_what_the_command_does():
    subprocess.run([COMMAND, "-q", "shuffle", "--seed", "1", EVENTS, "-o", "events.jsonl"], check=True)
    expected = [json.loads(line) for line in Path("events.jsonl").read_text().splitlines()]
    assert expected
    assert list(overhand.read(EVENTS).shuffle(1)) == expected
    overhand.read(EVENTS).write("copy.jsonl")
    assert list(overhand.read("copy.jsonl")) == list(overhand.read(EVENTS))
    with pytest.raises(ZeroDivisionError) as caught:
        list(overhand.read(EVENTS).map(lambda _: 1 / 0))
    assert "events.parquet, row 1)" in str(caught.value.__cause__)


def test_input_is_never_unpickled():
    payload = pickle.EMPTY_LIST + pickle.STOP
    lines = [bytes([tag, len(payload)]) + payload for tag in range(32) if tag not in b"\r\n"]
    Path("in.txt").write_bytes(b"\n".join(lines))
    assert list(overhand.read("in.txt").sort_by(len)) == [line.decode() for line in lines]


@pytest.mark.parametrize(
    ("name", "content", "error", "place"),
    [
        ("in.txt", b"fine\r\n" * 30_000 + b"\xff\n", UnicodeDecodeError, "in.txt, line 30001"),
        ("in.jsonl", b'{"a":1}\n\n{"a":\n', json.JSONDecodeError, "in.jsonl, line 3"),
        ("in.csv", b"a,b\n1,2\n3,4,5\n", overhand.Error, "in.csv, line 3"),
    ],
    ids=["lines", "json", "csv"],
)
def test_a_broken_record_has_its_place(name, content, error, place):
    Path(name).write_bytes(content)
    with pytest.raises(error) as caught:
        list(overhand.read(name))
    assert place in str(caught.value.__cause__ or caught.value)


def test_bad_paths_are_refused():
    os.mkdir("mixed")
    os.mkfifo("../pipe")
    Path("mixed/a.csv").write_text("a\n1\n")
    Path("mixed/b.txt").write_text("a\n")
    lines = overhand.read("mixed/b.txt").map(str.upper)
    for run, message in [
        (lambda: list(overhand.read("absent")), "absent"),
        (lambda: list(overhand.read("mixed")), "different formats"),
        (lambda: lines.write("mixed/"), "already exists"),
        (lambda: lines.write("mixed"), "is a folder"),
        (lambda: lines.write("../pipe"), "a device or a pipe"),
        (lambda: overhand.read("-", format="lines").dedup().write("out"), "standard input"),
        (lambda: lines.write("out.xlsx"), "cannot write a .xlsx file"),
        (lambda: lines.write("out", compress="rar"), "the codecs are"),
        (lambda: lines.write("out", memory="lots"), "overhand.memory"),
    ]:
        with pytest.raises(overhand.Error, match=message):
            run()
    assert os.listdir() == ["mixed"]


def test_strings_are_lines_and_the_rest_is_json():
    dataset(["a", "", "é"]).write("lines/")
    assert [part.read_text() for part in parts("lines")] == ["a\n\né\n"]
    records = [("é", 2**70), {"at": datetime.date(2024, 1, 2)}, None, 1.5]
    dataset(records).write("json/")
    assert list(overhand.read("json")) == [["é", 2**70], {"at": "2024-01-02"}, None, 1.5]
    with pytest.raises(TypeError, match="type set cannot be written"):
        dataset([{1}]).write("sets/")
    assert not Path("sets").exists()


@pytest.mark.parametrize("name", ["out.txt", "out.gz"])
@pytest.mark.parametrize("count", [0, 100])
def test_one_file_replaces_another(name, count):
    numbers = dataset(list(range(100))).filter(lambda number: number < count).map(str)
    for result in (numbers, numbers.dedup()):
        Path(name).write_text("old")
        result.write(name)
        with (gzip.open if name.endswith(".gz") else open)(name, "rt") as file:
            assert file.read().split() == [str(number) for number in range(count)]


def test_shards_hold_the_records_in_order():
    records = [{"n": number} for number in range(1000)]
    dataset(records).write("four", shards=4, compress="zst")
    assert [part.name for part in parts("four")] == [f"part-0000{number}.jsonl.zst" for number in range(4)]
    assert all(150 < len(list(overhand.read(part))) < 350 for part in parts("four"))
    dataset(records).sort_by("n").write("small", shard_size="1k", format="csv")
    assert len(parts("small")) == 4
    assert all(part.stat().st_size <= 1024 and part.read_text().startswith("n\n") for part in parts("small"))
    assert list(overhand.read("four")) == records
    assert [int(record["n"]) for record in overhand.read("small")] == list(range(1000))


@dataclasses.dataclass
class Row:
    name: str
    tags: list


def test_csv_has_a_column_for_each_field():
    late = {"big": 2**70, "name": 'a,"b"\n', "at": datetime.date(2024, 1, 2)}
    dataset([Row("x", [1])] * 50 + [late, Point(0.5, None)]).write("out.csv")
    with open("out.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["name", "tags", "big", "at", "x", "y"],
            *[["x", "[1]", "", "", "", ""]] * 50,
            ['a,"b"\n', "", str(2**70), "2024-01-02", "", ""],
            ["", "", "", "", "0.5", ""],
        ]
    dataset([("a", 1)]).write("pairs.tsv")
    assert Path("pairs.tsv").read_text() == "1\t2\na\t1\n"
    dataset(["a,b", "1,2"]).write("own.csv")
    assert Path("own.csv").read_text() == "a,b\n1,2\n"


maybe = lambda kind: st.none() | kind
rows = st.fixed_dictionaries(
    {
        "id": maybe(st.integers(-(2**63), 2**63 - 1)),
        "text": maybe(st.text()),
        "blob": maybe(st.binary()),
        "scores": maybe(st.lists(maybe(st.floats()), max_size=3)),
        "user": maybe(st.fixed_dictionaries({"active": maybe(st.booleans()), "extra": st.just({})})),
    }
)


@given(st.lists(rows, min_size=1, max_size=20))
def test_parquet_comes_back(records):
    dataset(records).write("out.parquet")
    back = list(overhand.read("out.parquet"))
    assert json.dumps(back, sort_keys=True, default=repr) == json.dumps(records, sort_keys=True, default=repr)


def test_a_parquet_column_has_one_type():
    dataset([{"n": 1}] * 50 + [{"n": 0.5}]).write("out.parquet")
    assert [record["n"] for record in overhand.read("out.parquet")] == [1.0] * 50 + [0.5]
    with pytest.raises(overhand.Error, match='in the field "n": both int and str'):
        dataset([{"n": 1}, {"n": "one"}]).write("mixed.parquet")
    assert not Path("mixed.parquet").exists()


def test_names_alone_start_no_worker_and_keep_the_bytes(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/python")
    Path("sales.csv").write_bytes(SALES.encode())
    Path("shops.csv").write_text("shop,town\na,Ely\nb,Rye\n")
    sales = overhand.read("sales.csv")
    result = sales.dedup("amount:num").sort_by("amount:num", reverse=True).write("out.csv")
    assert (
        Path("out.csv").read_bytes()
        == b'shop;day;amount\r\nb;02/01/2024;10\r\na;01/02/2024;9.5\r\n"c;";02/01/2024;\r\n'
    )
    assert result.counters["Job Counters"]["Launched reduce tasks"] == 3
    sales.shuffle(1).join(overhand.read("shops.csv"), "shop", how="anti").write("out.jsonl")
    assert json.loads(Path("out.jsonl").read_text()) == {"shop": "c;", "day": "02/01/2024", "amount": ""}
    with pytest.raises(overhand.Error, match="cannot start /no/python"):
        list(sales.map(dict))


tables = st.lists(
    st.fixed_dictionaries(
        {
            "a": maybe(st.integers(0, 3)),
            "n": st.sampled_from(["", "9", "10", "1e1", "-2.5"]),
            "at": st.fixed_dictionaries({"day": st.sampled_from(["02/01/2024", "01/02/2024"])}),
        }
    ),
    min_size=6,
    max_size=16,
)
names = st.lists(st.sampled_from(["a", "n:num", "n:text", "at.day:date=%d/%m/%Y"]), min_size=1, max_size=2, unique=True)


@given(tables, names, st.booleans())
def test_names_mean_the_same_on_files_and_after_a_function(records, names, reverse):
    write_json_lines("in.jsonl", [{**record, "row": number} for number, record in enumerate(records)])
    table = overhand.read("in.jsonl", settings={SPLIT_SIZE: 200})
    in_python = table.map(dict)
    assert list(in_python.sort_by(names, reverse=reverse).dedup(names[-1])) == list(
        table.sort_by(names, reverse=reverse).dedup(names[-1])
    )


@pytest.mark.parametrize("how", ["inner", "left", "outer", "anti"])
def test_a_join_by_names_is_the_same_on_files_and_after_a_function(how):
    write_json_lines("left.jsonl", [{"id": key, "v": number} for number, key in enumerate([2, None, 1, 2, 5])])
    write_json_lines(
        "right.jsonl", [{"id": key, "v": -number, "w": 0} for number, key in enumerate([None, 2, 3, 2, 1])]
    )
    left, right = overhand.read("left.jsonl"), overhand.read("right.jsonl")
    on_files = list(left.join(right, "id", how=how))
    assert len(on_files) == {"inner": 5, "left": 7, "outer": 9, "anti": 2}[how]
    # After a function, a right record with no left one keeps its own names.
    on_files = [it if "v" in it else {"id": it["id"], "v": it["v_right"], "w": 0} for it in on_files]
    assert sorted(map(repr, left.map(dict).join(right, "id", how=how))) == sorted(map(repr, on_files))


def test_an_empty_csv_field_matches_nothing_after_a_function_too():
    Path("in.csv").write_text("k,v\n1,x\n,y\n")
    table = overhand.read("in.csv")
    assert (
        list(table.filter(bool).join(table, "k"))
        == list(table.join(table, "k"))
        == [{"k": "1", "v": "x", "v_right": "x"}]
    )


@pytest.mark.parametrize("name", ["out/", "out.jsonl", "out.csv", "out.parquet"])
def test_an_empty_result_can_be_read(name):
    dataset([{"a": 1}]).filter(lambda _: False).write(name)
    assert list(overhand.read(name).map(dict) if name == "out.parquet" else overhand.read(name).dedup("a")) == []


def test_one_column_of_csv_comes_back():
    records = [{"title": f"{word} {mark} Site"} for mark in "|;\t" for word in "abc"]
    for start in (0, 3, 6):
        dataset(records[start : start + 3]).write("out.csv")
        assert list(overhand.read("out.csv")) == records[start : start + 3]


def test_dedup_compares_dataclasses():
    assert list(dataset([Row("a", [1]), Row("a", [2]), Row("a", [1])]).dedup()) == [Row("a", [1]), Row("a", [2])]


def test_a_warning_points_at_the_caller():
    Path("in.csv").write_text("n\n10\n9\n")
    with pytest.warns(RuntimeWarning, match="looks numeric") as caught:
        overhand.read("in.csv").sort_by("n").write("out.csv")
    assert caught[0].filename == __file__


def test_names_in_group_by_and_on_attributes():
    result = dataset([Point("a", 1), Point("b", None), Point("b", 2), Point("a", 3)]).group_by("x", order_by="y:desc")
    assert list(result.map_groups(lambda x, points: [(x, [point.y for point in points])])) == [
        ("a", [3, 1]),
        ("b", [2, None]),
    ]
    with pytest.raises(KeyError, match="no field 'z'"):
        list(dataset([{"x": 1}]).dedup("z"))
