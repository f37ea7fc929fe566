//! Typed jobs that succeed.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use overhand::{Input, Job, JobProgress, Key, Mapped, Output, Program, Value};
use serde::{Deserialize, Serialize};

use crate::{FRAMEWORK, Folder, results};

/// Scatters the numbers among `keys` keys.
fn scattered(number: u64, keys: u64) -> u64 {
    (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) % keys
}

/// Enough maps, and little enough memory, that there are spills to merge.
fn cramped<K: Key, V: Value>(job: Job<K, V>) -> Job<K, V> {
    job.memory(2 << 20).set("mapreduce.job.maps", 5)
}

/// For each number, a key of a user and a time.
fn visits(count: u64) -> Mapped<(String, Reverse<u64>), u64> {
    Input::numbers(count).map(|&n, out| {
        out.emit((format!("u\0{}", scattered(n, 7)), Reverse(scattered(n, 1000))), n)
    })
}

#[test]
fn values_arrive_in_input_order_with_or_without_a_combiner() {
    let mut model = BTreeMap::<_, Vec<u64>>::new();
    (0..30_000).for_each(|n| model.entry(scattered(n, 300)).or_default().push(n));
    for (combine, transport) in [(false, "auto"), (true, "auto"), (true, "files")] {
        let mut mapped = Input::numbers(30_000).map(|&n, out| out.emit(scattered(n, 300), vec![n]));
        if combine {
            mapped = mapped.combine(|all, more| all.extend(more));
        }
        let job =
            mapped.reduce(|key, lists, out| out.emit(key, lists.flatten().collect::<Vec<_>>()));
        let found = results(cramped(job).reducers(3).set("overhand.shuffle.transport", transport));
        assert!(found.len() == 300 && BTreeMap::from_iter(found) == model, "{combine} {transport}");
    }
}

#[test]
fn folding_before_the_ring_does_not_show_in_the_map_counters() {
    let count = |mapped: Mapped<u64, u64>| {
        let job = mapped.reduce(|key, counts, out| out.emit(key, counts.sum::<u64>()));
        let results = cramped(job).results().unwrap();
        (results.counters().clone(), results.map(Result::unwrap).collect::<Vec<_>>())
    };
    let mapped =
        || Input::numbers(50_000).map(|&n, out| out.emit(scattered(n, n / 9 + 1), n % 200));
    let (plain, expected) = count(mapped());
    let (combined, found) = count(mapped().combine(|total, n| *total += n));
    assert!(found == expected);
    for name in ["Map input records", "Map output records", "Map output bytes"] {
        assert_eq!(combined.get(FRAMEWORK, name), plain.get(FRAMEWORK, name), "{name}");
    }
    let get = |name| combined.get(FRAMEWORK, name);
    let folded = get("Combine input records") - get("Combine output records");
    assert!(folded > 0 && get("Reduce input records") == 50_000 - folded);
}

#[test]
fn a_secondary_sort_keeps_each_group_whole_and_in_order() {
    let mut model = BTreeMap::<_, Vec<_>>::new();
    for ((user, Reverse(time)), n) in results(visits(8000).sorted()) {
        model.entry(user).or_default().push((time, n));
    }
    assert!(model.values().all(|visits| visits.is_sorted_by_key(|&(time, n)| (Reverse(time), n))));
    let by_closures = |mapped: Mapped<(String, _), _>| {
        mapped.group_by(|a, b| a.0 == b.0).partition_by(|key, n| u32::from(key.0.as_bytes()[2]) % n)
    };
    let ways = [
        visits(8000).group_by_leading(1),
        visits(8000).group_by_leading(1).total_order(),
        visits(8000).total_order_at([("u\u{0}3", Reverse(500))]).group_by_leading(1),
        by_closures(visits(8000)),
    ];
    for (way, mapped) in ways.into_iter().enumerate() {
        let job = mapped.reduce(|(user, _), visits, out| {
            out.emit(user, visits.with_keys().map(|((_, time), n)| (time.0, n)).collect::<Vec<_>>())
        });
        let found = results(cramped(job).reducers(4));
        assert!(found.len() == 7 && BTreeMap::from_iter(found) == model, "way {way}");
    }
}

#[test]
fn a_total_order_follows_a_custom_key_order() {
    let job = Input::numbers(5000)
        .map(|&n, out| out.emit(scattered(n, 100_000).to_string(), ()))
        .sort_by_key(|text| Reverse(text.parse::<u64>().ok()))
        .total_order()
        .reduce(|key, copies, out| out.emit(key, (copies.count(), out.task().number())));
    let found = results(job.reducers(4));
    assert!(found.is_sorted_by_key(|(key, _)| Reverse(key.parse::<u64>().unwrap())));
    for part in 0..4 {
        let records: usize = found.iter().filter(|(_, v)| v.1 == part).map(|(_, v)| v.0).sum();
        assert!((1000..1500).contains(&records), "part {part} has {records}");
    }
}

#[test]
fn sorted_leaves_one_record_a_key_only_with_a_combiner() {
    let mapped = || Input::numbers(10).map(|&n, out| out.emit(n % 2, n));
    assert_eq!(results(cramped(mapped().sorted())).len(), 10);
    assert_eq!(results(cramped(mapped().combine(|a, b| *a += b).sorted())), [(0, 20), (1, 25)]);
}

#[test]
fn a_reducer_with_state_sees_every_key_in_order() {
    let mapped = || Input::numbers(100_000).map(|&n, out| out.emit(n, ()));
    let next = AtomicU64::new(0);
    let captured = mapped().reduce(move |key, _, out| out.emit(key, next.fetch_add(1, Relaxed)));
    let per_task = mapped().reduce_task(|groups, out| {
        let mut rank = 0;
        while let Some((key, _)) = groups.next()? {
            out.emit(key, rank)?;
            rank += 1;
        }
        Ok(())
    });
    let stateless = mapped().reduce(|key, _, out| out.emit(key, key));
    let expected: String = (0..100_000).map(|n| format!("{n}\t{n}\n")).collect();
    for job in [captured, per_task, stateless] {
        let folder = Folder::new();
        job.set("overhand.threads", 4).run(Output::text(folder.path("out"))).unwrap();
        assert!(folder.read("out/part-r-00000") == expected);
    }
}

#[test]
fn a_map_only_job_has_a_part_for_each_map_and_tasks_know_their_place() {
    let folder = Folder::new();
    let job = Input::lines(folder.write("b", "one\r\ntwo"))
        .and(folder.write("a", "\u{feff}three\n"))
        .map_task(|lines, out| {
            let task = out.task();
            let name = task.input().and_then(|path| path.file_name()?.to_str()).ok_or("no name")?;
            while let Some(line) = lines.next()?.map(str::to_owned) {
                out.emit((task.number(), name, lines.position().1), line)?;
                out.count("lines", task.setting("my.label").unwrap_or_default(), 1)?;
            }
            Ok(fs::write(task.output_folder()?.join(name), "seen")?)
        })
        .unsorted();
    let counters = job.set("my.label", "all").run(Output::text(folder.path("out"))).unwrap();
    assert_eq!(folder.read("out/part-m-00000"), "0\tb\t0\tone\n0\tb\t5\ttwo\n");
    assert_eq!(folder.read("out/part-m-00001"), "1\ta\t0\tthree\n");
    assert_eq!(folder.read("out/a"), "seen");
    assert_eq!((counters.get("lines", "all"), counters.get("lines", "none")), (3, 0));
    assert!(counters.to_string().contains("\n\tlines\n\t\tall=3"));
}

#[test]
fn a_mapper_sees_the_same_splits_when_maps_take_several() {
    let folder = Folder::new();
    let input = folder.write("in", ("x".repeat(4095) + "\n").repeat(12 << 10));
    let maps = [1, 64].map(|threads| {
        let job = Input::lines(&input)
            .map_task(|lines, out| {
                let mut count = 0u64;
                while lines.next()?.is_some() {
                    count += 1;
                }
                out.emit(out.task().number(), count)
            })
            .combine(|total, count| *total += count)
            .reduce(|split, counts, out| out.emit(split, counts.sum::<u64>()));
        let out = format!("out{threads}");
        let counters =
            job.set("overhand.threads", threads).run(Output::text(folder.path(&out))).unwrap();
        // A line that starts at a split's end belongs to it.
        let lines = |split| 1024 + u64::from(split == 0) - u64::from(split == 11);
        let expected: String =
            (0..12).map(|split| format!("{split}\t{}\n", lines(split))).collect();
        assert_eq!(folder.read(&format!("{out}/part-r-00000")), expected);
        counters.get("Job Counters", "Launched map tasks")
    });
    assert_eq!(maps, [9, 12]);
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Sale {
    item: String,
    prices: BTreeMap<String, f32>,
    note: Option<Box<Sale>>,
}

#[derive(Debug, Key, PartialEq)]
enum Shop {
    Online,
    Street(String, f64),
}

#[test]
fn one_job_feeds_the_next() {
    fn sale(n: u64) -> Sale {
        let note = n.checked_sub(1).map(|n| Box::new(sale(n)));
        Sale { item: "x".repeat(n as usize), prices: [("eur".into(), 0.5)].into(), note }
    }
    let folder = Folder::new();
    let shop = |n| if n == 2 { Shop::Online } else { Shop::Street("a\0".into(), -(n as f64)) };
    Input::numbers(3)
        .map(move |&n, out| out.emit(shop(n), sale(n)))
        .unsorted()
        .set("mapreduce.output.fileoutputformat.compress", true)
        .run(Output::records(folder.path("sales")))
        .unwrap();
    let second = Input::<(Shop, Sale)>::records(folder.path("sales"))
        .map(|(shop, sale), out| out.emit(shop, sale))
        .sorted();
    assert_eq!(results(second), [2, 1, 0].map(|n| (shop(n), sale(n))));
}

#[test]
fn text_output_is_plain_where_it_can_be_and_json_elsewhere() {
    fn line<K: Key, V: Value + Clone>(key: K, value: V) -> String {
        let folder = Folder::new();
        let job = Input::numbers(1).map(move |_, out| out.emit(&key, value.clone())).sorted();
        job.run(Output::text(folder.path("out"))).unwrap();
        folder.read("out/part-r-00000")
    }
    assert_eq!(line("a b".to_owned(), "\"c\"".to_owned()), "a b\t\"c\"\n");
    assert_eq!(line((-1, Some('é'), None::<u8>, Reverse(1.0)), ()), "-1\té\t\t1.0\n");
    assert_eq!(line((), b"bytes".to_vec()), "bytes\n");
    assert_eq!(line(Shop::Street("high".into(), 0.5), f64::NAN), "Street\thigh\t0.5\tNaN\n");
    assert_eq!(line(true, (1, vec!["a".to_owned()])), "true\t[1,[\"a\"]]\n");
}

#[test]
fn progress_and_warnings_reach_their_callbacks() {
    let (seen, warnings) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(String::new())));
    let (log, warned) = (seen.clone(), warnings.clone());
    let job = cramped(visits(10).sorted())
        .reducers(2)
        .memory(1 << 20)
        .set("mapreduce.task.io.sort.mb", 100)
        .on_progress(move |now: &JobProgress| log.lock().unwrap().push(*now))
        .on_warning(move |text| warned.lock().unwrap().push_str(text));
    assert_eq!(results(job).len(), 10);
    let seen = seen.lock().unwrap();
    let done: Vec<_> = seen.iter().map(|now| now.maps_done + now.reducers_done).collect();
    assert_eq!(done, [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!((seen[0].maps, seen[0].reducers), (5, 2));
    assert!(warnings.lock().unwrap().contains("overhand.memory"));
}

#[test]
fn a_program_runs_its_jobs_locally_too() {
    fn squares(count: u64) -> Job<u64, u64> {
        Input::numbers(count).map(|&n, out| out.emit(n, n * n)).sorted()
    }
    let program = Program::builder().job(squares).start();
    assert_eq!(results(program.job(squares, 3)), [(0, 0), (1, 1), (2, 4)]);
}
