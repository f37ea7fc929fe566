//! Converts between overhand's counters and Hadoop's.

use overhand_job::{Counter, Counters};
use overhand_shuffle::Result;

const TASK: &str = "org.apache.hadoop.mapreduce.TaskCounter";
const INPUT: &str = "org.apache.hadoop.mapreduce.lib.input.FileInputFormatCounter";
const OUTPUT: &str = "org.apache.hadoop.mapreduce.lib.output.FileOutputFormatCounter";

/// The group and name by which Hadoop knows a counter. They differ from those that it shows.
fn hadoops_id(counter: Counter) -> (&'static str, &'static str) {
    match counter {
        Counter::MapInputRecords => (TASK, "MAP_INPUT_RECORDS"),
        Counter::MapOutputRecords => (TASK, "MAP_OUTPUT_RECORDS"),
        Counter::MapOutputBytes => (TASK, "MAP_OUTPUT_BYTES"),
        Counter::MapOutputMaterializedBytes => (TASK, "MAP_OUTPUT_MATERIALIZED_BYTES"),
        Counter::CombineInputRecords => (TASK, "COMBINE_INPUT_RECORDS"),
        Counter::CombineOutputRecords => (TASK, "COMBINE_OUTPUT_RECORDS"),
        Counter::ReduceInputGroups => (TASK, "REDUCE_INPUT_GROUPS"),
        Counter::ReduceShuffleBytes => (TASK, "REDUCE_SHUFFLE_BYTES"),
        Counter::ReduceInputRecords => (TASK, "REDUCE_INPUT_RECORDS"),
        Counter::ReduceOutputRecords => (TASK, "REDUCE_OUTPUT_RECORDS"),
        Counter::SpilledRecords => (TASK, "SPILLED_RECORDS"),
        Counter::ShuffledMaps => (TASK, "SHUFFLED_MAPS"),
        Counter::FailedShuffles => (TASK, "FAILED_SHUFFLE"),
        Counter::MergedMapOutputs => (TASK, "MERGED_MAP_OUTPUTS"),
        Counter::BytesRead => (INPUT, "BYTES_READ"),
        Counter::BytesWritten => (OUTPUT, "BYTES_WRITTEN"),
        _ => (counter.group(), counter.name()),
    }
}

/// Each counter's group, name and value. Zeros are left out, as Hadoop allows few counters.
pub fn for_hadoop(counters: &Counters) -> Vec<(&str, &str, u64)> {
    let engine = Counter::ALL.iter().filter(|&&it| counters.get(it) > 0).map(|&counter| {
        let (group, name) = hadoops_id(counter);
        (group, name, counters.get(counter))
    });
    engine.chain(counters.user().map(|(group, name, value)| (group, name, value as u64))).collect()
}

/// Adds a counter that Hadoop shows under these names. One that overhand lacks is kept as a user's.
pub fn add_shown(counters: &mut Counters, group: &str, name: &str, value: u64) -> Result<()> {
    // Hadoop pads the names of some of its groups.
    let own_group = Counter::ALL.iter().map(|it| it.group()).find(|&own| own == group.trim_end());
    let group = own_group.unwrap_or(group);
    match Counter::ALL.iter().find(|it| (it.group(), it.name()) == (group, name)) {
        Some(&counter) => counters.add(counter, value),
        None => counters.add_user(group, name, value as i64)?,
    }
    Ok(())
}
