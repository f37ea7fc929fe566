//! What the report draws agrees with the counters, whatever path the shuffle takes.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{report_of, with_lines};

/// Each kind of merge that has a counter.
const COUNTERS: [(&str, &str); 5] = [
    ("Intermediate", "Intermediate merge passes"),
    ("MemoryToMemory", "Memory-to-memory merges"),
    ("MemoryToDisk", "Memory-to-disk merges"),
    ("DiskToDisk", "Disk-to-disk merges"),
    ("Flush", "Flushes before reduce"),
];

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or(0)
}

fn counter(job: &Value, name: &str) -> u64 {
    number(&items(&job["counters"]).find(|line| line["name"] == name).unwrap()["value"])
}

fn random_options(rng: &mut fastrand::Rng) -> String {
    let choices: [&[&str]; 8] = [
        &["overhand.shuffle.transport=files", "overhand.shuffle.transport=http", "x=y"],
        &["io.sort.factor=2", "io.sort.factor=3", "x=y"],
        &["mapred.map.tasks=1", "mapred.map.tasks=3", "mapred.map.tasks=12"],
        &["mapred.reduce.tasks=1", "mapred.reduce.tasks=3"],
        &[
            "mapreduce.reduce.memory.totalbytes=100k",
            "mapreduce.reduce.memory.totalbytes=3m",
            "x=y",
        ],
        &["mapreduce.reduce.merge.inmem.threshold=3", "x=y"],
        &["mapreduce.reduce.merge.memtomem.enabled=true", "x=y"],
        &["x=y -combiner cat", "x=y", "x=y"],
    ];
    let chosen = choices.map(|options| format!("-D {}", options[rng.usize(..options.len())]));
    format!("-inputformat KeyValueTextInputFormat -D io.sort.mb=1 {}", chosen.join(" "))
}

#[test]
fn spills_and_merges_agree_with_the_counters_over_many_jobs() {
    // The keys move on, so that some partitions are missing from some spills.
    let sandbox = with_lines(1200, |n| format!("k{}\t{:4000}", n / 150 + n % 2, ""));
    let mut seen = BTreeMap::<_, u64>::new();
    for seed in 0..40 {
        let options = random_options(&mut fastrand::Rng::with_seed(seed));
        let job = report_of(&sandbox, &options);
        let attempts = || items(&job["attempts"]).filter(|it| it["ending"] == "Succeeded");
        let merges = || attempts().flat_map(|attempt| items(&attempt["merges"]));
        for (kind, name) in COUNTERS {
            let of_kind = merges().filter(|merge| merge["kind"] == kind);
            let mut listed: u64 = of_kind.map(|merge| number(&merge["partitions"]).max(1)).sum();
            if kind == "Intermediate" {
                listed += attempts().map(|it| number(&it["passes_left_out"])).sum::<u64>();
            }
            assert_eq!(listed, counter(&job, name), "{name} with {options}");
            *seen.entry(kind).or_default() += listed;
        }
        let spills =
            || attempts().flat_map(|it| items(&it["spills"])).filter(|it| it["on_disk"] == true);
        assert_eq!(spills().count() as u64, counter(&job, "Spills"), "{options}");
        assert_eq!(job["bytes"]["spilled"], spills().map(|it| number(&it["bytes"])).sum::<u64>());
        let renamed = attempts().filter(|it| it["is_renamed"] == true).count();
        assert_eq!(renamed as u64, counter(&job, "Spills renamed"), "{options}");

        // Each of a map's spills goes into exactly one of its merges.
        for map in attempts().filter(|it| it["spills"].is_array() && it["merges"].is_array()) {
            let leaves: u64 =
                items(&map["merges"]).map(|it| number(&it["from_disk"]["count"])).sum();
            assert_eq!(leaves, items(&map["spills"]).count() as u64, "{options}");
        }
        let parts: u64 = items(&job["time"]).map(|part| number(&part["time"])).sum();
        assert!(parts.abs_diff(number(&job["elapsed"])) < 5, "{:#}", job["time"]);
    }
    assert!(seen.values().all(|&count| count > 0), "{seen:?}");
}

#[test]
fn the_spills_of_an_attempt_that_fails_are_counted_nowhere() {
    let sandbox = with_lines(600, |n| format!("k{n}\t{:4000}", ""));
    sandbox.write("flaky.sh", "cat; case $mapreduce_task_attempt_id in *_0) exit 1;; esac");
    let job = report_of(&sandbox, "-D io.sort.mb=1 -D mapred.map.tasks=1 -mapper 'sh flaky.sh'");
    let spilled =
        |attempt: &Value| items(&attempt["spills"]).map(|it| number(&it["bytes"])).sum::<u64>();
    assert!(spilled(&job["attempts"][0]) > 0);
    assert_eq!(job["bytes"]["spilled"], spilled(&job["attempts"][1]));
}
