//! The steps of a record's path, one at a time: `cargo bench -p overhand-job`.

use divan::Bencher;
use divan::counter::ItemsCount;
use overhand_formats::ifile::RecordTypes;
use overhand_job::Settings;
use overhand_job::input::{self, InputFormat, ReadContext, SplitRule, TextInput};
use overhand_shuffle::{
    Budget, Collector, Disk, Hold, MergeLimits, Ring, Scratch, Shuffle, Sink, SpillOptions,
    segments_of,
};

const RECORDS: usize = 160_000;
const VALUE: &[u8] = &[b'v'; 88];

#[derive(Clone, Copy, Debug)]
enum Keys {
    Random,
    SharedPrefix,
    Few,
}

const KEYS: [Keys; 3] = [Keys::Random, Keys::SharedPrefix, Keys::Few];

fn keys(kind: Keys) -> Vec<String> {
    let mut rng = fastrand::Rng::with_seed(1);
    let key = |_| match kind {
        Keys::Random => (0..10).map(|_| rng.alphanumeric()).collect(),
        Keys::SharedPrefix => format!("https://example.org/{}/page/{:x}", rng.u8(..9), rng.u32(..)),
        Keys::Few => format!("key{}", rng.u8(..10)),
    };
    (0..RECORDS).map(key).collect()
}

fn shuffle() -> Shuffle {
    Shuffle::new(RecordTypes::TEXT, Scratch::new(Disk::default(), Vec::new()))
}

/// A collector that never goes to disk.
fn collector() -> Collector {
    let hold = Hold::EveryBuffer(Budget::new(usize::MAX));
    let options = SpillOptions { hold, ..SpillOptions::default() };
    Collector::new(shuffle(), Ring::new(32 << 20, 1.0).unwrap(), options)
}

fn filled(mut collector: Collector, keys: &[String]) -> Collector {
    keys.iter().for_each(|key| collector.emit(key.as_bytes(), VALUE).unwrap());
    collector
}

#[divan::bench(args = [10, 100, 1000], sample_count = 20)]
fn split_lines(bencher: Bencher, line_len: usize) {
    let file = tempfile::Builder::new().prefix("lines").tempfile().unwrap();
    std::fs::write(&file, format!("{}\n", "x".repeat(line_len - 1)).repeat(RECORDS)).unwrap();
    let (settings, context, format) =
        (Settings::new(), ReadContext::default(), TextInput::default());
    let files = input::list(&[file.path()], &settings, &context.disk).unwrap();
    let splits = Vec::from(format.splits(&files, &settings, SplitRule::NewApi, &context).unwrap());
    bencher.counter(ItemsCount::new(RECORDS)).bench_local(|| {
        for split in &splits {
            let mut reader = format.open(split, &context).unwrap();
            while divan::black_box(reader.next().unwrap()).is_some() {}
        }
    });
}

#[divan::bench(args = KEYS, sample_count = 20)]
fn collect(bencher: Bencher, kind: Keys) {
    let keys = keys(kind);
    let bencher = bencher.counter(ItemsCount::new(RECORDS)).with_inputs(collector);
    bencher.bench_local_values(|collector| filled(collector, &keys));
}

/// It includes writing the sorted records as a run in memory.
#[divan::bench(args = KEYS, sample_count = 20)]
fn sort(bencher: Bencher, kind: Keys) {
    let keys = keys(kind);
    let bencher =
        bencher.counter(ItemsCount::new(RECORDS)).with_inputs(|| filled(collector(), &keys));
    bencher.bench_local_values(|collector| collector.finish().unwrap());
}

#[divan::bench(args = KEYS, consts = [4, 64], sample_count = 20)]
fn merge<const RUNS: usize>(bencher: Bencher, kind: Keys) {
    let run = |keys| filled(collector(), keys).finish().unwrap().0;
    let (keys, shuffle) = (keys(kind), shuffle());
    let runs: Vec<_> = keys.chunks(RECORDS / RUNS).flat_map(run).collect();
    bencher.counter(ItemsCount::new(RECORDS)).bench_local(|| {
        let segments = segments_of(&shuffle, &runs, 0).unwrap();
        let mut groups = overhand_shuffle::merge(&shuffle, segments, MergeLimits::within(64 << 20));
        groups.as_mut().unwrap().drain().unwrap();
    });
}

fn main() {
    divan::main();
}
