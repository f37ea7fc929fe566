//! Each verb of a dataset against a plain model.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::BufRead;

use fastrand::Rng;
use overhand::{
    Collector, Dataset, Input, Json, Output, Pipeline, ReadFormat, TaskResult, Value, WriteFormat,
};

use crate::Folder;

type Pairs = Vec<(u16, String)>;

/// Half of the records may have one key, with more bytes than a join keeps in memory.
fn random_pairs(rng: &mut Rng, most: usize) -> Pairs {
    let (keys, is_skewed) = (rng.u16(1..400), rng.bool());
    let pair = |n| {
        let key = if is_skewed && rng.bool() { 0 } else { rng.u16(..keys) };
        (key, format!("{n}{}", "x".repeat(rng.usize(..600))))
    };
    let count = Rng::with_seed(u64::from(keys)).usize(..most);
    (0..count).map(pair).collect()
}

fn run<T: Value>(dataset: Dataset<T>, rng: &mut Rng) -> Vec<T> {
    let pipeline = Pipeline::default()
        .set("overhand.threads", rng.u8(1..5))
        .set("mapreduce.job.maps", rng.u8(1..6));
    pipeline.memory(32 << 20).results(dataset).unwrap().map(Result::unwrap).collect()
}

fn groups(pairs: &Pairs) -> BTreeMap<u16, Vec<String>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    pairs.iter().for_each(|(key, value)| groups.entry(*key).or_default().push(value.clone()));
    groups
}

#[test]
fn the_verbs_on_one_dataset_agree_with_the_model() {
    for seed in 0..6 {
        let rng = &mut Rng::with_seed(seed);
        let pairs = random_pairs(rng, 4000);
        let dataset = || Dataset::from_iter(pairs.clone());

        let fused = dataset()
            .filter(|(key, _)| key % 3 != 1)
            .flat_map(|(key, value)| [usize::from(key), value.len()]);
        let kept = pairs.iter().filter(|(key, _)| key % 3 != 1);
        let expected: Vec<_> =
            kept.flat_map(|(key, value)| [usize::from(*key), value.len()]).collect();
        assert_eq!(run(fused.clone(), rng), expected, "seed {seed}");
        assert_eq!(run(fused.distinct(), rng), Vec::from_iter(BTreeSet::from_iter(expected)));

        let joined: Vec<_> =
            groups(&pairs).into_iter().map(|(key, values)| (key, values.concat())).collect();
        assert!(
            run(dataset().reduce_by_key(|all, more| *all += &more), rng) == joined,
            "seed {seed}"
        );
        let reduced = dataset()
            .reduce_groups(|&key, values, out| out.emit((key, values.collect::<String>())));
        assert!(run(reduced, rng) == joined, "seed {seed}");

        let mut sorted = pairs.clone();
        sorted.sort_by_key(|(key, _)| Reverse(*key));
        assert!(run(dataset().sort_by_key(|(key, _)| Reverse(*key)), rng) == sorted, "seed {seed}");
        for count in [0, 7, 3000] {
            let top = run(dataset().top_k(count, |(key, _)| *key), rng);
            assert!(top == sorted[..count.min(sorted.len())], "seed {seed}");
        }
    }
}

#[test]
fn joins_agree_with_the_model() {
    for seed in 0..8 {
        let rng = &mut Rng::with_seed(seed);
        let (left, right) = (random_pairs(rng, 30), random_pairs(rng, 4000));
        let sides = || {
            (
                Dataset::from_iter(left.clone()).map_values(|it| it.len()),
                Dataset::from_iter(right.clone()),
            )
        };
        let (lefts, rights) = (groups(&left), groups(&right));

        let mut expected = Vec::new();
        for (key, values) in &lefts {
            let matches =
                rights.get(key).map_or(vec![None], |all| all.iter().cloned().map(Some).collect());
            expected.extend(
                values
                    .iter()
                    .flat_map(|it| matches.iter().map(|other| (*key, (it.len(), other.clone())))),
            );
        }
        let (a, b) = sides();
        assert!(run(a.left_join(b), rng) == expected, "seed {seed}");
        let inner: Vec<_> =
            expected.into_iter().filter_map(|(key, (a, b))| Some((key, (a, b?)))).collect();
        let (a, b) = sides();
        assert!(run(a.join(b), rng) == inner, "seed {seed}");

        let both = |key: &u16| {
            let lengths = lefts.get(key).into_iter().flatten().map(String::len).collect::<Vec<_>>();
            (*key, lengths, rights.get(key).cloned().unwrap_or_default())
        };
        let expected: Vec<_> =
            BTreeSet::from_iter(lefts.keys().chain(rights.keys())).into_iter().map(both).collect();
        let (a, b) = sides();
        let grouped = a.cogroup(b, |&key, a, b, out| {
            out.emit((key, a.collect::<Vec<_>>(), b.collect::<Vec<_>>()))
        });
        assert!(run(grouped, rng) == expected, "seed {seed}");
    }
}

#[test]
fn a_sort_is_total_with_several_reducers() {
    let rng = &mut Rng::with_seed(1);
    let mut numbers: Vec<u32> = (0..5000).map(|_| rng.u32(..)).collect();
    let sorted = Dataset::from_iter(numbers.clone()).distinct().sort_by_key(|&n| n);
    let found: Vec<_> =
        Pipeline::default().reducers(5).results(sorted).unwrap().map(Result::unwrap).collect();
    numbers.sort_unstable();
    numbers.dedup();
    assert_eq!(found, numbers);
}

#[test]
fn ids_rise_and_do_not_depend_on_the_other_inputs_of_a_step() {
    let folder = Folder::new();
    let lines: String = (0..3000).map(|n| format!("{n}\n")).collect();
    let (a, b) = (folder.write("a", &lines), folder.write("b", &lines));
    let numbered = || Dataset::lines(&a).chain(Dataset::lines(&b).distinct()).with_ids();
    let rng = &mut Rng::with_seed(2);
    let all = run(numbered(), rng);
    assert!(all.len() == 6000 && all.is_sorted_by(|a, b| a.0 < b.0));
    let pairs = run(numbered().join(numbered()), rng);
    assert!(pairs.len() == 6000 && pairs.iter().all(|(_, (a, b))| a == b));
}

#[test]
fn typed_jobs_are_steps_too() {
    let folder = Folder::new();
    let counts = Input::lines(folder.write("in", "b a b\nc b a\n"))
        .map(|line, out| line.split(' ').try_for_each(|word| out.emit(word, 1u64)))
        .reduce(|word, ones, out| out.emit(word, ones.sum::<u64>()))
        .into_dataset();
    counts
        .map(|(word, count)| ((count > 1, Reverse(count)), word))
        .into_mapped()
        .group_by_leading(1)
        .reduce(|key, words, out| out.emit(key.0, words.collect::<Vec<_>>().join(" ")))
        .run(Output::text(folder.path("out")))
        .unwrap();
    assert_eq!(folder.read("out/part-r-00000"), "false\tc\ntrue\tb a\n");

    let squares = Input::numbers(4).map(|n, out| out.emit(n, n * n)).unsorted().into_dataset();
    assert_eq!(squares.map(|(n, square)| n + square).collect().unwrap(), [0, 2, 6, 12]);
}

#[test]
fn a_format_of_the_users_own_is_written_and_read() {
    struct Fasta;

    impl WriteFormat<(String, String)> for Fasta {
        fn append(&self, (name, bases): &(String, String), out: &mut Vec<u8>) -> TaskResult {
            out.extend(format!(">{name}\n{bases}\n").bytes());
            Ok(())
        }

        fn header(&self) -> Vec<u8> {
            b";genes\n".into()
        }

        fn extension(&self) -> &str {
            ".fa"
        }
    }

    impl ReadFormat for Fasta {
        type Record = (String, String);

        fn read(
            &self,
            file: &mut dyn BufRead,
            out: &mut Collector<'_, Self::Record>,
        ) -> TaskResult {
            file.split(b'>').skip(1).try_for_each(|entry| {
                let entry = String::from_utf8(entry?)?;
                let (name, bases) = entry.trim_end().split_once('\n').ok_or("no bases")?;
                out.emit((name.into(), bases.into()))
            })
        }
    }

    let folder = Folder::new();
    let genes: Vec<_> =
        (0..20_000).map(|n| (format!("g{n:05}"), "ACGT".repeat(n % 20 + 1))).collect();
    let write = |name| {
        Dataset::from_iter(genes.clone())
            .sort_by_key(|it| it.0.clone())
            .write_as(folder.path(name), Fasta)
    };
    write("plain").run().unwrap();
    assert!(folder.read("plain/part-r-00000.fa").starts_with(";genes\n>g00000\nACGT\n>g00001\n"));
    write("packed").set("mapreduce.output.fileoutputformat.compress", true).run().unwrap();
    assert!(folder.path("packed/part-r-00000.fa.deflate").exists());
    for name in ["plain", "packed"] {
        assert!(Dataset::read(folder.path(name), Fasta).collect().unwrap() == genes);
    }
}

#[test]
fn json_carries_what_postcard_cannot() {
    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    struct Event {
        id: Id,
        #[serde(flatten)]
        rest: BTreeMap<String, serde_json::Value>,
    }

    #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
    #[serde(untagged)]
    enum Id {
        Number(f64),
        Name(String),
    }

    let rng = &mut Rng::with_seed(3);
    let mut event = |n: u32| {
        let id = if n == 0 { Id::Name("a".into()) } else { Id::Number(rng.f64() * 1e-30) };
        Json(Event { id, rest: [("n".to_owned(), n.into())].into() })
    };
    let events: Vec<_> = (0..300).map(&mut event).collect();
    let shuffled = || Dataset::from_iter(events.clone()).sort_by_key(|it| it.rest["n"].as_u64());
    assert_eq!(shuffled().collect().unwrap(), events);
    let folder = Folder::new();
    shuffled().write_json_lines(folder.path("out")).run().unwrap();
    assert!(folder.read("out/part-r-00000.jsonl").starts_with("{\"id\":\"a\",\"n\":0}\n"));
}
