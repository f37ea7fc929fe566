//! The recorder, driven by made-up events, with more of everything than it may keep.

use std::sync::Arc;
use std::time::Duration;

use overhand_formats::ifile::RecordTypes;
use overhand_job::input::{Piece, Split};
use overhand_job::output::OutputFormat;
use overhand_job::*;
use overhand_report::{Record, Recorder};
use overhand_shuffle::{
    self as shuffle, Error, FrequentKey, KeptKey, MergeKind, RingShape, RunSummary,
};

const RUN: RunSummary = RunSummary { id: 0, map: 0, bytes: 1 << 26, on_disk: true };

/// A spill of 100 records: 30 with the key "hot", and 10 with a key that no other map has.
fn spill(map: u32) -> shuffle::Event {
    let key = |start: String, records| FrequentKey {
        key: KeptKey::new(start.as_bytes()),
        partition: 7,
        records,
    };
    let size = 1 << 27;
    let ring = RingShape {
        size,
        soft_limit: size,
        equator: size,
        records: 100,
        record_bytes: size,
        next_equator: size,
    };
    let keys = vec![key("hot".into(), 30), key(map.to_string(), 10)];
    shuffle::Event::Spilled(shuffle::Spill {
        took: Duration::ZERO,
        ring: Some(ring),
        run: RUN,
        keys,
        groups: Vec::new(),
    })
}

fn merge() -> shuffle::Event {
    let (kind, inputs) = (MergeKind::Intermediate, vec![RunSummary { id: 1, ..RUN }; 3]);
    shuffle::Event::Merged(shuffle::Merge { took: Duration::ZERO, kind, inputs, output: Some(RUN) })
}

#[test]
fn a_hundred_thousand_tasks_leave_a_small_record_with_true_totals() {
    const MAPS: u32 = 90_000;
    const REDUCES: u32 = 10_000;
    let folder = tempfile::tempdir().unwrap();
    let (output, control) = (folder.path().to_owned(), Control::default());
    let settings = Settings::from_iter([(keys::REDUCES.name(), REDUCES)]);
    let nowhere = Output { folder: output.clone(), format: OutputFormat::Null, lazy: false };
    let job = Job::new(settings, Vec::new(), RecordTypes::TEXT, nowhere);
    let split = Split::from(Piece { path: "folder/".repeat(40).into(), ..Piece::default() });
    let plan = Arc::new(Plan::with_splits(&job, vec![split; MAPS as usize], output));

    let recorder = Recorder::new(&job, &control);
    recorder.observe(Event::JobStarted(&plan));
    let (progress, failure) = (Arc::default(), Error::user("traceback\n".repeat(2000)));
    let tasks = (0..MAPS)
        .map(|it| Attempt::map(it, 0))
        .chain((0..REDUCES).map(|it| Attempt::reduce(it, 0)));
    for mut attempt in tasks {
        if attempt.task % 100 == 0 {
            recorder.observe(Event::TaskStarted { attempt, progress: &progress });
            recorder.observe(Event::TaskEnded { attempt, outcome: Err(&failure) });
            attempt.number += 1;
        }
        recorder.observe(Event::TaskStarted { attempt, progress: &progress });
        let step = if attempt.side == Side::Map { spill(attempt.task) } else { merge() };
        for _ in 0..if attempt.task % 90 == 0 { 70 } else { 1 } {
            recorder.observe(Event::Shuffle { attempt, step: &step });
        }
        let mut counters = Counters::default();
        counters.add(Counter::ReduceInputRecords, if attempt.task == 4321 { 999 } else { 1 });
        recorder.observe(Event::TaskEnded { attempt, outcome: Ok(&counters) });
    }
    recorder.observe(Event::Publishing { folder: folder.path(), counters: &Counters::default() });

    let len = folder.path().join(Record::FILE_NAME).metadata().unwrap().len();
    assert!(len < 2_000_000, "{len}");
    let record = Record::find(folder.path()).unwrap();
    assert_eq!((record.maps.attempts, record.maps.failed_attempts), (90_900, 900));
    assert_eq!(record.bytes.spilled, (90_000 + 1000 * 69) * RUN.bytes);
    let hot_keys: Vec<_> = record.hot_keys.iter().map(|hot| (&*hot.key, hot.share)).collect();
    assert_eq!(hot_keys, [("hot", 0.3)]);
    assert!(record.partitions.largest.iter().any(|it| (it.number, it.records) == (4321, 999)));
    for late in ["m_0899", "r_0099"] {
        assert!(record.attempts.iter().any(|attempt| attempt.name.starts_with(late)), "{late}");
    }
}
