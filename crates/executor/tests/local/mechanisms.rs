//! Each mechanism is made to run, is seen in the counters, and changes no byte of the output.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use overhand_job::Counter::{self, *};
use overhand_job::{Control, Event, Reducer, Side, Task};
use overhand_shuffle::{Groups, Result, Sink};

use crate::support::{Case, Join, names};

const FILES: &str = "overhand.shuffle.transport=files";
/// A spill about every 40 records.
const SMALL_RING: &str = "io.sort.mb=1 io.sort.spill.percent=0.001";

#[track_caller]
fn expect(case: &Case, settings: &str, expected: &[(Counter, u64)]) {
    let counters = case.check(&case.job(settings));
    let found: Vec<_> =
        expected.iter().map(|&(counter, _)| (counter, counters.get(counter))).collect();
    assert_eq!(found, expected);
}

#[test]
fn a_job_that_fits_touches_no_disk() {
    let case = Case::new(1, 3, 500, 50);
    expect(&case, "", &[(Spills, 0), (SpilledRecords, 0), (PeakScratchBytes, 0)]);
}

#[test]
fn spills_are_read_in_place_by_default() {
    let case = Case::new(1, 1, 500, 50);
    let counters = case.check(&case.job(SMALL_RING));
    assert!(counters.get(Spills) > 1);
    assert_eq!(counters.get(SpilledRecords), 2 * 500);
}

#[test]
fn one_spill_is_renamed_and_a_small_output_is_fetched_to_memory() {
    let case = Case::new(1, 3, 500, 50);
    let expected = [(Spills, 3), (SpillsRenamed, 3), (FetchedToMemory, 6), (SpilledRecords, 3000)];
    expect(&case, &format!("{FILES} mapreduce.job.reduces=2"), &expected);
    let counters = case.check(&case.job(FILES));
    assert_eq!(counters.get(ReduceShuffleBytes), counters.get(MapOutputMaterializedBytes));
}

/// A file of records that are each too large for a ring of 1 MiB.
fn oversized(records: usize) -> Case {
    let mut case = Case::new(1, 0, 0, 1);
    case.add_file((0..records).map(|n| ("k".into(), n.to_string().repeat(1 << 20))).collect());
    case
}

#[test]
fn oversized_records_are_spills_of_their_own_merged_in_passes() {
    let settings = format!(
        "{FILES} mapred.min.split.size=9999999 io.sort.mb=1 io.sort.factor=2 \
         mapreduce.task.index.cache.limit.bytes=30"
    );
    let expected = [
        (OversizedRecords, 5),
        (Spills, 5),
        (SpillIndexesWritten, 3),
        (IntermediateMergePasses, 3),
    ];
    expect(&oversized(5), &settings, &expected);
}

#[test]
fn too_many_spills_fail_the_job_by_the_settings_name() {
    let case = oversized(3);
    let job = case.job("io.sort.mb=1 mapreduce.task.spill.files.count.limit=2");
    let control = overhand_report::recording(Control::default());
    let error = overhand_executor::run(&job, &control).unwrap_err().to_string();
    assert!(error.contains("spill.files.count.limit") && error.contains("in/0000"), "{error}");
    assert_eq!(names(case.folder.path()), [".out.overhand", "in", "scratch"]);
    assert_eq!(names(&case.folder.path().join(".out.overhand")), [".overhand-job.json"]);
}

/// A combiner that is so slow in a reducer that the fetchers must wait for it.
struct Slow;

impl Reducer for Slow {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        std::thread::sleep(Duration::from_millis(if task.is_map() { 0 } else { 30 }));
        Join.reduce(task, groups, out)
    }
}

#[test]
fn a_full_ring_makes_the_map_wait() {
    let case = Case::new(1, 1, 60_000, 50);
    assert!(case.check(&case.job("io.sort.mb=1 io.sort.spill.percent=1")).get(CollectorWaits) > 0);
}

#[test]
fn the_combiner_runs_again_from_minspills_on() {
    let case = Case::new(1, 1, 2000, 5);
    let reduced = |minspills| {
        let mut job =
            case.job(&format!("{FILES} {SMALL_RING} min.num.spills.for.combine={minspills}"));
        job.combiner = Some(Arc::new(Join));
        case.check(&job).get(ReduceInputRecords)
    };
    assert_eq!(reduced(2), 5);
    assert!(reduced(10_000) > 5);
}

#[test]
fn large_outputs_go_to_disk_and_are_merged_at_twice_the_factor() {
    let settings =
        format!("{FILES} mapreduce.reduce.shuffle.memory.limit.percent=0 io.sort.factor=3");
    expect(&Case::new(1, 4, 50, 9), &settings, &[(FetchedToDisk, 4), (DiskToDiskMerges, 0)]);
    expect(&Case::new(1, 5, 50, 9), &settings, &[(FetchedToDisk, 5), (DiskToDiskMerges, 1)]);
}

#[test]
fn an_output_that_would_gain_nothing_in_memory_goes_to_disk() {
    let mut case = Case::new(1, 2, 50, 9);
    case.add_file((0..50).map(|n| (format!("k{n}"), "v".repeat(100 << 10))).collect());
    let roomy =
        format!("{FILES} overhand.memory=256m overhand.threads=2 mapred.min.split.size=9000000");
    expect(&case, &roomy, &[(FetchedToMemory, 2), (FetchedToDisk, 1)]);
    for reason in ["io.sort.factor=2", "mapreduce.reduce.shuffle.merge.percent=0.66"] {
        expect(&case, &format!("{roomy} {reason}"), &[(FetchedToMemory, 3)]);
    }
    let mut combining = case.job(&roomy);
    combining.combiner = Some(Arc::new(Join));
    assert_eq!(case.check(&combining).get(FetchedToMemory), 3);
}

#[test]
fn outputs_in_memory_are_merged_by_their_number() {
    let case = Case::new(1, 9, 50, 9);
    let settings = format!("{FILES} mapreduce.reduce.merge.inmem.threshold=4");
    expect(&case, &settings, &[(MemoryToDiskMerges, 2), (MemoryToMemoryMerges, 0)]);
    let within =
        "mapreduce.reduce.merge.memtomem.enabled=true mapreduce.reduce.merge.memtomem.threshold=3";
    expect(
        &case,
        &format!("{FILES} {within}"),
        &[(MemoryToDiskMerges, 0), (MemoryToMemoryMerges, 3)],
    );
}

#[test]
fn full_memory_is_merged_to_disk_with_the_combiner_while_fetchers_wait() {
    let case = Case::new(1, 20, 50, 9);
    let mut job = case.job(&format!(
        "{FILES} mapreduce.reduce.memory.totalbytes=2500 mapred.reduce.slowstart.completed.maps=1"
    ));
    job.combiner = Some(Arc::new(Slow));
    let counters = case.check(&job);
    assert!(counters.get(MemoryToDiskMerges) > 1 && counters.get(FetchWaits) > 0, "{counters}");
    assert!(counters.get(CombineInputRecords) > 20 * 50);
}

#[test]
fn segments_may_stay_in_memory_for_reduce() {
    let settings = format!("{FILES} mapreduce.reduce.input.buffer.percent=1");
    expect(&Case::new(1, 3, 500, 50), &settings, &[(SpilledRecords, 1500)]);
}

#[test]
fn slow_start_decides_whether_copying_overlaps_the_maps() {
    let case = Case::new(1, 12, 50, 9);
    let maps_before_reducer = |share| {
        let sides = Arc::new(Mutex::new(Vec::new()));
        let started = sides.clone();
        let control = Control::default().observed_by(move |event: Event| {
            if let Event::TaskStarted { attempt, .. } = event {
                started.lock().unwrap().push(attempt.side);
            }
        });
        let job = case.job(&format!(
            "{FILES} overhand.threads=4 mapred.reduce.slowstart.completed.maps={share}"
        ));
        overhand_executor::run(&job, &control).unwrap();
        std::fs::remove_dir_all(&job.output.folder).unwrap();
        sides.lock().unwrap().iter().position(|&side| side == Side::Reduce).unwrap()
    };
    assert_eq!(maps_before_reducer(1.0), 12);
    assert!((0..20).any(|_| maps_before_reducer(0.05) < 12));
}

#[test]
fn map_outputs_can_be_kept() {
    let case = Case::new(1, 2, 50, 9);
    let kept = case.folder.path().join("kept");
    case.check(&case.job(&format!("overhand.keep.intermediate={}", kept.display())));
    let attempts = names(&kept);
    assert_eq!(attempts.len(), 2);
    assert!(attempts.iter().all(|a| names(&kept.join(a)) == ["file.out", "file.out.index"]));
}

#[test]
fn an_existing_output_is_refused_before_any_work() {
    let case = Case::new(1, 1, 5, 5);
    let job = case.job("");
    std::fs::create_dir(&job.output.folder).unwrap();
    let control = Control::default().observed_by(|event: Event| {
        assert!(matches!(event, Event::JobBuilt { .. }), "the job began")
    });
    let error = overhand_executor::run(&job, &control).unwrap_err();
    assert!(error.to_string().contains("already exists"), "{error}");
}
