//! Each command against a plain model, on random tables, splits, threads and shards.

use std::cmp::Ordering;
use std::collections::HashSet;

use fastrand::Rng;

use super::{parts_in, run};
use crate::sandbox::Sandbox;

const ROUNDS: u64 = 12;

#[derive(Clone, Debug)]
struct Record {
    word: Option<String>,
    /// In hundredths.
    number: Option<i64>,
    /// The fields as they are in the file: `id`, `word` and `number`. JSON may leave one out.
    fields: [Option<String>; 3],
}

#[derive(Clone, Copy, PartialEq)]
enum Syntax {
    Csv { delimiter: char, line_end: &'static str },
    Json,
}

impl Syntax {
    fn random(rng: &mut Rng) -> Self {
        let (delimiter, line_end) = (rng.choice([',', ';', '\t', '|']), rng.choice(["\n", "\r\n"]));
        let csv = Self::Csv { delimiter: delimiter.unwrap(), line_end: line_end.unwrap() };
        if rng.u8(..3) == 0 { Self::Json } else { csv }
    }

    fn extension(self) -> &'static str {
        if self == Self::Json { "jsonl" } else { "csv" }
    }

    fn record(self, id: usize, rng: &mut Rng) -> Record {
        let pieces = ["a", "b", "é", "😀", "\"", "\n", ",", ";", "\\", "\u{1}", "\"\n\""];
        let word = |rng: &mut Rng| (0..rng.usize(1..3)).flat_map(|_| rng.choice(pieces)).collect();
        let word: Option<String> = (rng.u8(..8) > 0).then(|| word(rng));
        let number = (rng.u8(..8) > 0).then(|| rng.i64(-3..4) * rng.choice([1, 50, 1000]).unwrap());
        let spelt = number.map(|number| match rng.bool() {
            true => format!("{number}e-2"),
            false => (number as f64 / 100.0).to_string(),
        });
        let null = |rng: &mut Rng| (self == Self::Json && rng.bool()).then(|| "null".to_owned());
        let quoted = word.as_deref().map(|word| self.quote(word, rng));
        let fields =
            [Some(id.to_string()), quoted.or_else(|| null(rng)), spelt.or_else(|| null(rng))];
        Record { word, number, fields }
    }

    fn quote(self, word: &str, rng: &mut Rng) -> String {
        match self {
            Self::Json if rng.bool() => serde_json::to_string(word).unwrap(),
            Self::Json => {
                let escapes = word.encode_utf16().map(|unit| format!("\\u{unit:04x}"));
                format!("\"{}\"", escapes.collect::<String>())
            }
            Self::Csv { delimiter, .. } => {
                let must = word.starts_with('"') || word.contains(['\n', delimiter]);
                if must || rng.bool() {
                    format!("\"{}\"", word.replace('"', "\"\""))
                } else {
                    word.into()
                }
            }
        }
    }

    fn line(self, names: &[&str], fields: &[Option<String>]) -> String {
        let Self::Csv { delimiter, line_end } = self else {
            let member =
                |(name, value): (_, &Option<_>)| Some(format!("\"{name}\":{}", value.as_ref()?));
            let members: Vec<_> = names.iter().zip(fields).filter_map(member).collect();
            return format!("{{{}}}\n", members.join(","));
        };
        let fields: Vec<_> = fields.iter().map(|it| it.as_deref().unwrap_or_default()).collect();
        fields.join(&delimiter.to_string()) + line_end
    }

    fn header(self, names: &[&str]) -> String {
        let fields: Vec<_> = names.iter().map(|name| Some(name.to_string())).collect();
        if self == Self::Json { String::new() } else { self.line(names, &fields) }
    }
}

const NAMES: [&str; 3] = ["id", "word", "number"];

struct Case {
    sandbox: Sandbox,
    syntax: Syntax,
    rng: Rng,
    runs: usize,
}

impl Case {
    fn new(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        Self { sandbox: Sandbox::new(), syntax: Syntax::random(&mut rng), rng, runs: 0 }
    }

    /// Writes a random table to two files in `folder`.
    fn table(&mut self, folder: &str, most: usize) -> Vec<Record> {
        let count = self.rng.usize(most / 2..most);
        let records: Vec<_> = (0..count).map(|id| self.syntax.record(id, &mut self.rng)).collect();
        let (first, second) = records.split_at(self.rng.usize(..count));
        for (name, records) in [("a", first), ("b", second)] {
            let text = self.syntax.header(&NAMES) + &self.lines(records).concat();
            let text = if self.rng.bool() { text.trim_end_matches(['\r', '\n']) } else { &text };
            self.sandbox.write(&format!("{folder}/{name}.{}", self.syntax.extension()), text);
        }
        records
    }

    fn lines(&self, records: &[Record]) -> Vec<String> {
        records.iter().map(|record| self.syntax.line(&NAMES, &record.fields)).collect()
    }

    /// The records that `command` writes, under random settings that must make no difference.
    fn output(&mut self, command: &str, names: &[&str]) -> String {
        let (rng, header) = (&mut self.rng, self.syntax.header(names));
        let split = rng.choice([97, 700, 1 << 20]).unwrap();
        let shards = rng.choice(["--shards 1", "--shards 3", "--shard-size 900"]).unwrap();
        let transport = rng.choice(["auto", "auto", "files"]).unwrap();
        self.runs += 1;
        let (folder, threads) = (format!("out{}", self.runs), rng.usize(1..4));
        let line = format!(
            "{command} -o {folder} {shards} --parallel {threads} -D overhand.shuffle.transport={transport} \
             -D mapreduce.input.fileinputformat.split.maxsize={split}"
        );
        run(&self.sandbox, &line).ok();
        let parts = parts_in(&self.sandbox, &folder);
        parts.iter().map(|part| part.strip_prefix(&header).expect("a header")).collect()
    }
}

fn nulls_last<T: Ord>(a: &Option<T>, b: &Option<T>, descending: bool) -> Ordering {
    a.is_none().cmp(&b.is_none()).then(if descending { b.cmp(a) } else { a.cmp(b) })
}

#[test]
fn sort_is_a_stable_sort() {
    for seed in 0..ROUNDS {
        let mut case = Case::new(seed);
        let mut records = case.table("in", 300);
        let descending = [case.rng.bool(), case.rng.bool()];
        let [first, second] = descending.map(|it| if it { ":desc" } else { "" });
        records.sort_by(|a, b| {
            nulls_last(&a.word, &b.word, descending[0]).then(nulls_last(
                &a.number,
                &b.number,
                descending[1],
            ))
        });
        let sorted =
            case.output(&format!("sort --by word{first} --by number:num{second} in"), &NAMES);
        assert_eq!(sorted, case.lines(&records).concat(), "seed {seed}");
    }
}

#[test]
fn dedup_keeps_the_first_or_the_last_in_input_order() {
    for seed in 0..ROUNDS {
        let mut case = Case::new(seed);
        let (mut records, mut seen) = (case.table("in", 400), HashSet::new());
        let keep = if seed % 2 == 0 { "first" } else { "last" };
        let turn = |records: &mut Vec<_>| (keep == "last").then(|| records.reverse());
        turn(&mut records);
        records.retain(|record: &Record| seen.insert((record.word.clone(), record.number)));
        turn(&mut records);
        let kept =
            case.output(&format!("dedup --by word --by number:num --keep {keep} in"), &NAMES);
        assert_eq!(kept, case.lines(&records).concat(), "seed {seed}");
    }
}

#[test]
fn shuffle_gives_every_record_once_and_one_order_for_a_seed() {
    for seed in 0..ROUNDS / 2 {
        let mut case = Case::new(seed);
        let records = case.table("in", 200);
        let [first, again, other] =
            [7, 7, 8].map(|it| case.output(&format!("shuffle --seed {it} in"), &NAMES));
        assert!(first == again && first != other, "seed {seed}");
        let (mut left, mut rest) = (case.lines(&records), first.as_str());
        assert_ne!(left.concat(), first);
        while let Some(at) = left.iter().position(|line| rest.starts_with(line)) {
            rest = &rest[left.swap_remove(at).len()..];
        }
        assert!(left.is_empty() && rest.is_empty(), "seed {seed}");
    }
}

#[test]
fn join_agrees_with_two_loops() {
    const JOINED: [&str; 5] = ["id", "word", "number", "id_right", "word_right"];
    for seed in 0..2 * ROUNDS {
        let mut case = Case::new(seed);
        let (left, right) = (case.table("left", 60), case.table("right", 24));
        let kind = ["", "--left", "--outer", "--anti"][seed as usize % 4];
        let matches = |a: &Record, b: &Record| a.number.is_some() && a.number == b.number;

        let mut pairs = Vec::new();
        for a in &left {
            let found: Vec<_> = right.iter().filter(|b| matches(a, b)).collect();
            if found.is_empty() && !kind.is_empty() {
                pairs.push((Some(a), None));
            } else if kind != "--anti" {
                pairs.extend(found.into_iter().map(|b| (Some(a), Some(b))));
            }
        }
        let alone =
            right.iter().filter(|b| kind == "--outer" && !left.iter().any(|a| matches(a, b)));
        pairs.extend(alone.map(|b| (None, Some(b))));
        let key = |(a, b): &(Option<&Record>, Option<&Record>)| a.or(*b).unwrap().number;
        pairs.sort_by(|x, y| nulls_last(&key(x), &key(y), false));

        let names = &JOINED[..if kind == "--anti" { 3 } else { 5 }];
        let line = |(a, b): (Option<&Record>, Option<&Record>)| {
            let [id, word, number] = b.map(|b| b.fields.clone()).unwrap_or_default();
            if a.is_none() && case.syntax == Syntax::Json {
                return case
                    .syntax
                    .line(&["id_right", "word_right", "number"], &[id, word, number]);
            }
            let left = a.map_or([None, None, number], |a| a.fields.clone());
            case.syntax.line(names, &[&left[..], &[id, word]].concat()[..names.len()])
        };
        let expected: String = pairs.into_iter().map(line).collect();
        let joined = case.output(&format!("join {kind} --by number:num left right"), names);
        assert_eq!(joined, expected, "seed {seed}");
    }
}

#[test]
fn shuffle_is_uniform() {
    const SIDE: usize = 10;
    const LINES: usize = 20_000;
    let sandbox = Sandbox::new();
    sandbox.write("in.txt", (0..LINES).map(|line| format!("{line}\n")).collect::<String>());
    let stdout = run(&sandbox, "shuffle --seed 1 in.txt").ok().stdout;
    let order: Vec<usize> = stdout.lines().map(|line| line.parse().unwrap()).collect();
    let tenth = |line: usize| line * SIDE / LINES;
    let by_place: Vec<_> =
        order.iter().enumerate().map(|(at, &it)| (tenth(at), tenth(it))).collect();
    let by_neighbour = order.array_windows().map(|[a, b]| (a % SIDE, b % SIDE)).collect();
    for pairs in [by_place, by_neighbour] {
        let mut counts = [[0.0_f64; SIDE]; SIDE];
        pairs.into_iter().for_each(|(row, column)| counts[row][column] += 1.0);
        let expected = (LINES / SIDE / SIDE) as f64;
        let chi_squared: f64 =
            counts.iter().flatten().map(|it| (it - expected).powi(2) / expected).sum();
        // With 81 degrees of freedom, chance leaves this range about once in 10,000 seeds.
        assert!((40.0..140.0).contains(&chi_squared), "{chi_squared}");
    }
}

/// Long enough for several chunks of each codec, with a line longer than any block.
#[test]
fn long_compressed_output_does_not_depend_on_the_threads() {
    let (sandbox, mut rng) = (Sandbox::new(), Rng::with_seed(1));
    let mut line = |_| format!("{}\n", rng.u16(..).to_string().repeat(40));
    let mut lines: Vec<String> = (0..40_000).map(&mut line).collect();
    lines[25_000] = "long".repeat(200_000) + "\n";
    for (number, lines) in lines.chunks(8000).enumerate() {
        sandbox.write(&format!("in/{number}.txt"), lines.concat());
    }
    let mut seen = HashSet::new();
    lines.retain(|line| seen.insert(line.clone()));
    for extension in ["zst", "lz4"] {
        let [one, four] = [1, 4].map(|threads| {
            let name = format!("{threads}.txt.{extension}");
            run(&sandbox, &format!("dedup in -S 256M --parallel {threads} -o {name}")).ok();
            std::fs::read(sandbox.path(&name)).unwrap()
        });
        assert!(one == four, "{extension}");
        run(&sandbox, &format!("dedup 4.txt.{extension} -o {extension}.txt")).ok();
        assert!(sandbox.read(&format!("{extension}.txt")) == lines.concat(), "{extension}");
    }
}
