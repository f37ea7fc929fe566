//! The shuffle alone, against a plain stable sort.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use fastrand::Rng;
use overhand::{Budget, Cancel, ErrorKind, SortProgress, Sorted, Sorter, SorterBuilder};

type Record = (Vec<u8>, u32);

/// Each value is the record's number, so the order of a key's values shows.
fn records(rng: &mut Rng, count: u32) -> Vec<Record> {
    let (letters, longest) = (rng.choice([2, 255]).unwrap(), rng.choice([3, 40]).unwrap());
    let mut key = || (0..rng.usize(..longest)).map(|_| rng.u8(..letters)).collect();
    (0..count).map(|number| (key(), number)).collect()
}

fn stably_sorted(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by(|a, b| a.0.cmp(&b.0));
    records
}

fn filled(builder: SorterBuilder<Vec<u8>, u32>, records: &[Record]) -> Sorter<Vec<u8>, u32> {
    let mut sorter = builder.build();
    records.iter().for_each(|(key, value)| sorter.push(key, value).unwrap());
    sorter
}

fn small(scratch: &Path) -> SorterBuilder<Vec<u8>, u32> {
    Sorter::builder().budget(&Budget::new(100_000)).scratch(scratch)
}

/// Leaves out the empty file by which a sorter signs its folder.
fn spills_under(folder: &Path) -> Vec<std::path::PathBuf> {
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| !path.to_str().unwrap().contains("/owner-"));
    paths.flat_map(|path| if path.is_dir() { spills_under(&path) } else { vec![path] }).collect()
}

/// Reads `sorted` in the way numbered `way`.
fn read(mut sorted: Sorted<Vec<u8>, u32>, way: u64) -> Vec<Record> {
    let mut records = Vec::new();
    match way % 5 {
        0 => records.extend(sorted.map(Result::unwrap)),
        1 => {
            while let Some((key, value)) = sorted.next_ref().unwrap() {
                records.push((key.clone(), *value));
            }
        }
        2 => {
            while let Some((key, values)) = sorted.next_group().unwrap() {
                assert!(records.last().is_none_or(|(last, _): &Record| last != key));
                records.extend(values.map(|value| (key.clone(), value)));
            }
        }
        way => {
            records.extend(sorted.by_ref().take(way as usize - 3).map(Result::unwrap));
            let mut json = Vec::new();
            let format = |key: &_, value: &_, out: &mut _| {
                serde_json::to_writer(out, &(key, value)).unwrap();
            };
            sorted.write_to(&mut json, format).unwrap();
            let written = serde_json::Deserializer::from_slice(&json).into_iter::<Record>();
            records.extend(written.map(Result::unwrap));
        }
    }
    records
}

#[test]
fn every_way_of_reading_gives_a_stable_sort() {
    let scratch = tempfile::tempdir().unwrap();
    for seed in 0..20 {
        let mut rng = Rng::with_seed(seed);
        let records = records(&mut rng, [0, 1, 9000, 25_000][seed as usize / 5]);
        let budget = Budget::new(rng.choice([0, 300_000, 64 << 20]).unwrap());
        let mut builder =
            small(scratch.path()).budget(&budget).threads(3).partitions(rng.u32(1..4));
        if rng.bool() {
            builder = builder.compress_scratch();
        }
        let found = read(filled(builder, &records).finish().unwrap(), seed);
        assert!(found == stably_sorted(records), "seed {seed}");
    }
}

#[test]
fn a_combiner_sees_values_in_order_and_leaves_one() {
    // Composing these maps is associative and not commutative. A `Box` keeps out of the fold table.
    fn compose(total: u32, next: u32) -> u32 {
        let [a, b, c, d] = [total >> 16, total & 0xffff, next >> 16, next & 0xffff];
        (a * c) << 16 | (b * c + d) & 0xffff
    }
    let scratch = tempfile::tempdir().unwrap();
    for seed in 0..5 {
        let mut rng = Rng::with_seed(seed);
        let mut records = records(&mut rng, 15_000);
        records.iter_mut().for_each(|(_, value)| *value = rng.u32(..) | 1 << 16);
        let mut model = BTreeMap::new();
        for (key, value) in records.clone() {
            model.entry(key).and_modify(|total| *total = compose(*total, value)).or_insert(value);
        }
        let model: Vec<_> = model.into_iter().collect();

        let builder = small(scratch.path()).combine(|total, next| *total = compose(*total, next));
        assert!(read(filled(builder, &records).finish().unwrap(), seed) == model, "seed {seed}");

        let mut boxed = Sorter::<_, Box<u32>>::builder()
            .budget(&Budget::new(0))
            .combine(|total, next| **total = compose(**total, *next))
            .build();
        records.iter().for_each(|(key, value)| boxed.push(key, Box::new(*value)).unwrap());
        let unboxed = boxed.finish().unwrap().map(Result::unwrap).map(|(key, value)| (key, *value));
        assert!(unboxed.eq(model), "seed {seed}");
    }
}

#[test]
fn feeders_give_values_in_the_order_they_were_made() {
    let scratch = tempfile::tempdir().unwrap();
    let records = records(&mut Rng::with_seed(1), 20_000);
    let (own, rest) = records.split_at(2000);
    let sorter = filled(small(scratch.path()), own);
    std::thread::scope(|scope| {
        for part in rest.chunks(5000) {
            let mut feeder = sorter.feeder();
            scope.spawn(move || part.iter().try_for_each(|(key, value)| feeder.push(key, value)));
        }
    });
    assert!(read(sorter.finish().unwrap(), 0) == stably_sorted(records));
}

#[test]
fn partitions_can_be_read_on_threads_of_their_own() {
    let scratch = tempfile::tempdir().unwrap();
    let records = records(&mut Rng::with_seed(2), 10_000);
    let builder = small(scratch.path()).partitions(3).partition_by(|key, n| key.len() as u32 % n);
    let parts = filled(builder, &records).finish_partitions().unwrap();
    let readers: Vec<_> =
        parts.into_iter().map(|part| std::thread::spawn(|| read(part, 0))).collect();
    assert_eq!(readers.len(), 3);
    for (number, reader) in readers.into_iter().enumerate() {
        let own = records.iter().filter(|(key, _)| key.len() % 3 == number);
        assert!(reader.join().unwrap() == stably_sorted(own.cloned().collect()));
    }
}

#[test]
fn scratch_goes_where_it_is_told_and_is_removed_on_drop() {
    let scratch = tempfile::tempdir().unwrap();
    let records = records(&mut Rng::with_seed(3), 20_000);
    for stop_after in [None, Some(0), Some(10)] {
        let sorter = filled(small(scratch.path()), &records);
        assert!(!spills_under(scratch.path()).is_empty());
        match stop_after {
            None => drop(sorter),
            Some(count) => assert_eq!(sorter.finish().unwrap().take(count).count(), count),
        }
        assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
    }
}

#[test]
fn only_a_large_input_needs_the_disk() {
    let records = records(&mut Rng::with_seed(4), 50_000);
    let nowhere = || small("/dev/null/scratch".as_ref());
    let sorter = filled(nowhere().budget(&Budget::new(8 << 20)), &records);
    assert_eq!(sorter.finish().unwrap().count(), records.len());

    let mut sorter = nowhere().build();
    let error = records.iter().try_for_each(|(key, value)| sorter.push(key, value)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Io);
    assert!(error.to_string().contains("/dev/null/scratch"), "{error}");
    assert!(sorter.push(&b"more"[..], 0).is_err());
    assert_eq!(sorter.finish().unwrap_err().kind(), ErrorKind::Io);
}

#[test]
fn sorters_share_a_budget_and_give_it_back() {
    let (scratch, budget) = (tempfile::tempdir().unwrap(), Budget::new(2 << 20));
    let records: Vec<_> = (0..10_000).map(|n| (vec![n as u8; 40], n)).collect();
    let fill = |_| filled(small(scratch.path()).budget(&budget), &records);
    let sorters: Vec<_> = (0..6).map(fill).collect();
    assert!(budget.available() < 1 << 20);
    // Until then, a spill may still be on its way to the disk.
    let finished: Vec<_> = sorters.into_iter().map(|sorter| sorter.finish().unwrap()).collect();
    assert!(!spills_under(scratch.path()).is_empty(), "the six do not fit, though one would");
    let model = stably_sorted(records.clone());
    for sorted in finished {
        assert!(read(sorted, 1) == model);
    }
    assert_eq!(budget.available(), 2 << 20);
}

#[test]
fn cancelling_stops_pushes_and_reads() {
    let scratch = tempfile::tempdir().unwrap();
    let records = records(&mut Rng::with_seed(6), 20_000);
    let cancel = Cancel::new();
    let mut pushing = filled(small(scratch.path()).cancel_on(&cancel), &records);
    let mut reading = filled(small(scratch.path()).cancel_on(&cancel), &records).finish().unwrap();
    reading.next().unwrap().unwrap();
    cancel.cancel();

    let error = records.iter().try_for_each(|(key, value)| pushing.push(key, value)).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Cancelled);
    assert_eq!(reading.find_map(Result::err).unwrap().kind(), ErrorKind::Cancelled);
    assert!(reading.next().is_none());
    assert!(spills_under(scratch.path()).is_empty());
}

#[test]
fn progress_ends_at_the_totals() {
    let scratch = tempfile::tempdir().unwrap();
    let records = records(&mut Rng::with_seed(7), 20_000);
    for way in [0, 3] {
        let seen = Arc::new(Mutex::new(Vec::<SortProgress>::new()));
        let log = seen.clone();
        let builder = small(scratch.path()).on_progress(move |now| log.lock().unwrap().push(*now));
        read(filled(builder, &records).finish().unwrap(), way);
        let seen = seen.lock().unwrap();
        assert!(seen.iter().any(|progress| (1..20_000).contains(&progress.pushed)));
        let last = seen.last().unwrap();
        assert_eq!((last.pushed, last.read), (20_000, 20_000));
        assert!(last.spills > 1 && last.spilled_bytes > 20_000);
    }
}

#[test]
fn a_damaged_spill_is_an_error() {
    let scratch = tempfile::tempdir().unwrap();
    let sorter = filled(small(scratch.path()), &records(&mut Rng::with_seed(8), 20_000));
    let mut sorted = sorter.finish().unwrap();
    let spill = &spills_under(scratch.path())[0];
    let mut bytes = std::fs::read(spill).unwrap();
    *bytes.last_mut().unwrap() ^= 1;
    std::fs::write(spill, bytes).unwrap();
    assert_eq!(sorted.find_map(Result::err).unwrap().kind(), ErrorKind::Damaged);
}

#[test]
fn a_feeder_that_fails_or_panics_fails_the_sorter() {
    let sorter = small("/dev/null/scratch".as_ref()).build();
    let mut feeder = sorter.feeder();
    assert!((0..100_000).any(|n| feeder.push(&b"key"[..], n).is_err()));
    drop(feeder);
    assert_eq!(sorter.finish().unwrap_err().kind(), ErrorKind::Io);

    let sorter = Sorter::<u8, ()>::new();
    let work = || {
        sorter.feeder().push(1, ()).unwrap();
        let _second = sorter.feeder();
        panic!("halfway");
    };
    std::thread::scope(|scope| scope.spawn(work).join().unwrap_err());
    assert_eq!(sorter.finish().unwrap_err().kind(), ErrorKind::Panic);
}

#[test]
fn long_records_stay_within_the_budget() {
    // Peak memory is the whole process's, so the test runs itself again, alone.
    if std::env::var_os("MEASURE_PEAK").is_none() {
        let mut alone = std::process::Command::new("python3");
        alone.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/peak-memory"));
        alone.arg(std::env::current_exe().unwrap());
        alone.args(["--exact", "sorter::long_records_stay_within_the_budget"]);
        let output = alone.env("MEASURE_PEAK", "1").output().unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        assert!(report.contains(" 1 passed"), "{report}");
        let peak: u32 = report.lines().last().unwrap().parse().unwrap();
        return assert!(peak <= (32 << 10) * 11 / 10 + (16 << 10), "{peak} KiB");
    }
    let mut sorter = Sorter::<u32, Vec<u8>>::builder().budget(&Budget::new(32 << 20)).build();
    for key in (0..16_000).rev() {
        let len = if key % 5000 == 0 { 16 << 20 } else { 1000 };
        sorter.push(key, vec![key as u8 | 1; len]).unwrap();
    }
    let (mut sorted, mut count) = (sorter.finish().unwrap(), 0);
    while let Some((&key, value)) = sorted.next_ref().unwrap() {
        assert_eq!((key, value.last()), (count, Some(&(count as u8 | 1))));
        count += 1;
    }
    assert_eq!(count, 16_000);
}
