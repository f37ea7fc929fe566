"""Each command on each format gives the rows that DuckDB's query gives, in the same order."""

import json
from pathlib import Path

from harness import TableTest

# `n` numbers the rows. Every other field has ties and nulls.
EVENTS = r"""
select n::bigint as n,
    nullif(hash(n, 1) % 300, 7)::bigint - 100 as who,
    (nullif(hash(n, 2) % 500, 9)::int / 4 - 20)::decimal(9, 2) as amount,
    date '1969-11-20' + nullif(hash(n, 3) % 90, 3)::int as day,
    ['plain', 'a,b', 'a "b"', e'two\nlines', e'a\tb', 'é', 'z', 'Z', '語', '😀', 'back\slash', null]
        [1 + (hash(n, 4) % 12)::int] || (n % 5) as note
from range(3000) as numbers(n)
"""
USERS = """
select m::bigint as m, nullif(hash(m) % 260, 5)::int - 20 as id, 'user ' || m as note from range(200) as numbers(m)
"""


class Commands:
    extension: str
    # What DuckDB needs to write and to read the format.
    writing: str
    reading: str
    # CSV has no types, so they are given with the fields.
    num = date = ""

    def setUp(self):
        super().setUp()
        self.duckdb.execute(f"create table events as {EVENTS}; create table users as {USERS}")
        Path("events").mkdir()
        self.write("from events where n < 1800", "events/a")
        self.write("from events where n >= 1800", "events/b")
        self.write("from users", "users")

    def write(self, query, name):
        self.duckdb.execute(f"copy ({query}) to '{name}{self.extension}' ({self.writing})")

    def read(self, files, like):
        """The rows of `files`, read with the columns of the query `like`."""
        columns = {name: kind for name, kind, *_ in self.rows(f"describe {like}")}
        return self.rows("from " + self.reading.format(files=files, columns=columns))

    def check(self, line, query):
        log = self.command(f"{line} -o out{self.extension}")
        self.assert_rows(self.read([f"out{self.extension}"], query), self.rows(query))
        return log

    def shards(self, folder):
        return sorted(str(path) for path in Path(folder).glob("part-*"))

    def test_sort(self):
        for fields, order in [
            (f"--by day{self.date} --by amount{self.num}:desc", "day, amount desc nulls last"),
            (f"--by note:desc --by who{self.num}", "note desc nulls last, who"),
        ]:
            with self.subTest(fields):
                self.check(f"sort {fields} events", f"from events order by {order}, n")

    def test_sort_into_shards(self):
        query = "from events order by who, n"
        for folder, option in [("counted", "--shards 3"), ("sized", "--shard-size 20K")]:
            with self.subTest(option):
                self.command(f"sort --by who{self.num} events -o {folder} {option}")
                shards = [self.read([name], query) for name in self.shards(folder)]
                self.assertGreaterEqual(len(shards), 3)
                self.assertTrue(all(shards))
                self.assert_rows([row for shard in shards for row in shard], self.rows(query))

    def test_dedup(self):
        for keep, pick in [("first", "min"), ("last", "max")]:
            with self.subTest(keep):
                query = f"from events where n in (select {pick}(n) from events group by day, note) order by n"
                log = self.check(f"dedup --by day --by note --keep {keep} events", query)
                self.assertIn(str(3000 - len(self.rows(query))), log.replace(",", ""))

    def test_dedup_of_whole_records(self):
        self.write("select day, note from events", "pairs")
        # In CSV, a record of nulls alone is an empty row, and is left out.
        rows = "events where day is not null or note is not null" if self.num else "events"
        self.check(f"dedup pairs{self.extension}", f"select day, note from {rows} group by all order by min(n)")

    def test_shuffle(self):
        self.command(f"shuffle --seed 7 events -o one{self.extension} --parallel 1")
        self.command("shuffle --seed 7 events -o many --shards 4")
        found = self.read([f"one{self.extension}"], "from events")
        self.assert_rows(self.read(self.shards("many"), "from events"), found)
        self.assert_rows(sorted(found), self.rows("from events order by n"))
        self.assertLess(sum(row[0] == place for place, row in enumerate(found)), 10)

    def test_join(self):
        line = f"join --by who=id{self.num} events users{self.extension}"
        for option, kind in [("", "inner"), ("--left", "left"), ("--outer", "full")]:
            with self.subTest(kind):
                self.check(
                    f"{line} {option}",
                    f"select events.*, m, id, users.note as note_right from events {kind} join users on who = id"
                    " order by coalesce(who, id), n, m",
                )
        self.check(f"{line} --anti", "from events anti join users on who = id order by who, n")

    def test_outer_join_on_one_name(self):
        self.write("select id as who, m from users", "right")
        self.check(
            f"join --outer --by who{self.num} events right{self.extension}",
            "select * from events full join (select id as who, m from users) using (who) order by who, n, m",
        )


class NestedCommands(Commands):
    def test_sort_by_a_nested_field(self):
        nested = "select n, if(n % 11 = 0, null, {who: {id: who}, notes: [note, null]}) as event from events"
        self.write(nested, "nested")
        query = f"from ({nested}) order by event.who.id desc nulls last, n"
        self.check(f"sort --by event.who.id:desc nested{self.extension}", query)


class Csv(Commands, TableTest):
    extension, writing = ".csv", "format csv"
    reading = "read_csv({files}, columns={columns}, header=true, auto_detect=false, quote='\"', escape='\"')"
    num, date = ":num", ":date"

    def test_streaming_gets_objects_of_strings(self):
        self.overhand("streaming", "-inputformat", "csv", "-input", "events", "-output", "out", *MAP_ONLY)
        expected = self.rows("select coalesce(columns(*)::text, '') from events")
        self.assert_rows([tuple(row.values()) for row in streamed("out")], expected)


class GzippedTsv(Commands, TableTest):
    extension, writing = ".tsv.gz", "format csv, delimiter '\t'"
    reading = Csv.reading.replace("header=true", "header=true, delim='\t'")
    num, date = ":num", ":date"


class JsonLines(NestedCommands, TableTest):
    extension, writing = ".jsonl.zst", "format json"
    reading = "read_json({files}, columns={columns}, format='newline_delimited')"


class Parquet(NestedCommands, TableTest):
    extension, writing = ".parquet", "format parquet, row_group_size 2048"
    reading = "read_parquet({files})"

    def test_conversions(self):
        query = "from events order by note, n"
        for other in (Csv, GzippedTsv, JsonLines):
            with self.subTest(other.extension):
                self.extension, self.reading = other.extension, other.reading
                self.check("sort --by note events", query)
                self.check(
                    "join --left --by who=id events users.parquet",
                    "select events.*, m, id, users.note as note_right from events left join users on who = id"
                    " order by who, n, m",
                )

    def test_streaming_gets_the_objects_that_duckdb_writes(self):
        self.overhand("streaming", "-inputformat", "parquet", "-input", "events", "-output", "out", *MAP_ONLY)
        expected = [json.loads(text) for (text,) in self.rows("select to_json(events) from events")]
        self.assert_rows(streamed("out"), expected)


MAP_ONLY = ("-mapper", "cat", "-numReduceTasks", "0")


def streamed(folder):
    return [json.loads(line) for part in sorted(Path(folder).glob("part-*")) for line in part.read_bytes().splitlines()]
