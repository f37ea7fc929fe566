use std::path::PathBuf;

use overhand_formats::Writable;

use super::*;
use crate::settings::Value;

area! {
    "The job";

    /// The budget for every buffer of every task in the process.
    MEMORY: u64 = size("overhand.memory", 1 << 20).chosen("follows the machine's, cgroup's or Slurm's limit");
    /// How many threads do the work.
    THREADS: usize = int("overhand.threads", 1..=4096).chosen("one for each core");
    /// Where tasks run.
    EXECUTOR: ExecutorKind = choice("overhand.executor", &["local", "slurm", "yarn"]).or("local");
    /// How map output reaches reducers: by the shortest path, or as in Hadoop, with a `file.out`
    /// for each map that is read as a file or fetched over HTTP.
    SHUFFLE_TRANSPORT: TransportKind = choice("overhand.shuffle.transport", &["auto", "files", "http"]).or("auto");
    /// A folder in which to keep each map's `file.out` and `file.out.index`.
    KEEP_INTERMEDIATE: PathBuf = text("overhand.keep.intermediate");
    /// The size of the largest record. A larger one fails the job.
    RECORD_MAX: usize = size("overhand.record.max", 1).chosen("the budget, but from 32m to 512m");
    /// Folders for scratch files, separated by commas.
    LOCAL_DIR: Vec<String> = text("mapreduce.cluster.local.dir").old(&["mapred.local.dir"]).chosen("`TMPDIR`");
    /// The job's name.
    JOB_NAME: String = text("mapreduce.job.name").old(&["mapred.job.name"]);
    /// The number of reducers. With 0, map output is the job's output.
    REDUCES: u32 = int("mapreduce.job.reduces", 0..=100_000).old(&["mapred.reduce.tasks"]).or("1");
    /// The most counters of its own that a job may have.
    COUNTERS_MAX: usize = int("mapreduce.job.counters.max", 0..=MAX).old(&["mapreduce.job.counters.limit"]).or("10000");
    /// The type of the keys that maps emit.
    MAP_OUTPUT_KEY_CLASS: Writable = Row::new("mapreduce.map.output.key.class", Kind::Writable)
        .old(&["mapred.mapoutput.key.class"]).chosen("the mapper's own");
    /// The type of the values that maps emit.
    MAP_OUTPUT_VALUE_CLASS: Writable = Row::new("mapreduce.map.output.value.class", Kind::Writable)
        .old(&["mapred.mapoutput.value.class"]).chosen("the mapper's own");
    /// The partitioner's class.
    PARTITIONER_CLASS: String = text("mapreduce.job.partitioner.class")
        .old(&["mapreduce.partitioner.class", "mapred.partitioner.class"]).chosen("`HashPartitioner`");
    /// The combiner's class.
    COMBINER_CLASS: String = text("mapreduce.job.combine.class")
        .old(&["mapreduce.combine.class", "mapred.combiner.class"]);
    /// The class that orders keys.
    KEY_COMPARATOR_CLASS: String = text("mapreduce.job.output.key.comparator.class")
        .old(&["mapred.output.key.comparator.class"]).chosen("the key type's order");
    /// The class that decides which adjacent keys make one call of reduce.
    GROUP_COMPARATOR_CLASS: String = text("mapreduce.job.output.group.comparator.class")
        .old(&["mapred.output.value.groupfn.class"]).chosen("equal keys");
    /// The class that decides which adjacent keys make one call of the combiner.
    COMBINER_GROUP_COMPARATOR_CLASS: String = text("mapreduce.job.combiner.group.comparator.class").chosen("equal keys");
    /// The file of cut points for a total order.
    TOTAL_ORDER_PATH: PathBuf = text("mapreduce.totalorderpartitioner.path")
        .old(&["total.order.partitioner.path"]).chosen("`_partition.lst`, or else a sample");
    /// Whether `Text` and `BytesWritable` keys are looked up among the cut points in byte order,
    /// and not in the job's order.
    TOTAL_ORDER_NATURAL: bool = flag("mapreduce.totalorderpartitioner.naturalorder")
        .old(&["total.order.partitioner.natural.order"]).or("true");
}

/// The values of [`EXECUTOR`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecutorKind {
    Local,
    Slurm,
    Yarn,
}

impl Value for ExecutorKind {
    fn parse(text: &str) -> Option<Self> {
        EXECUTOR.row().kind.choose(text, [Self::Local, Self::Slurm, Self::Yarn])
    }
}

/// The values of [`SHUFFLE_TRANSPORT`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TransportKind {
    Auto,
    Files,
    Http,
}

impl Value for TransportKind {
    fn parse(text: &str) -> Option<Self> {
        SHUFFLE_TRANSPORT.row().kind.choose(text, [Self::Auto, Self::Files, Self::Http])
    }
}
