use super::*;

area! {
    "Fetching and merging";

    /// The share of the maps that must finish before reducers start to fetch.
    SLOWSTART: f32 = share("mapreduce.job.reduce.slowstart.completedmaps")
        .old(&["mapred.reduce.slowstart.completed.maps"]).or("0.05");
    /// The fetchers of each reducer.
    PARALLEL_COPIES: usize = int("mapreduce.reduce.shuffle.parallelcopies", 1..=MAX)
        .old(&["mapred.reduce.parallel.copies"]).or("5");
    /// A reducer's memory. If it does not fit the budget, the budget wins.
    REDUCE_MEMORY_TOTAL: u64 = size("mapreduce.reduce.memory.totalbytes", 1)
        .old(&["mapred.job.reduce.total.mem.bytes"]).chosen("follows the budget");
    /// The share of a reducer's memory that holds fetched outputs: the shuffle buffer.
    SHUFFLE_INPUT_BUFFER_PERCENT: f32 = share("mapreduce.reduce.shuffle.input.buffer.percent")
        .old(&["mapred.job.shuffle.input.buffer.percent"]).or("0.70");
    /// An output larger than this share of the shuffle buffer is fetched to disk.
    SHUFFLE_MEMORY_LIMIT_PERCENT: f32 = share("mapreduce.reduce.shuffle.memory.limit.percent").or("0.25");
    /// The share of the shuffle buffer whose use starts a merge to disk.
    SHUFFLE_MERGE_PERCENT: f32 = share("mapreduce.reduce.shuffle.merge.percent")
        .old(&["mapred.job.shuffle.merge.percent"]).or("0.66");
    /// This many outputs in memory start a merge to disk too; 0 or less turns that off.
    MERGE_INMEM_THRESHOLD: i64 = int("mapreduce.reduce.merge.inmem.threshold", -MAX..=MAX)
        .old(&["mapred.inmem.merge.threshold"]).or("1000");
    /// Whether fetched outputs are merged from memory to memory.
    MEMTOMEM_ENABLED: bool = flag("mapreduce.reduce.merge.memtomem.enabled").or("false");
    /// How many outputs start a merge within memory, and take part in it.
    MEMTOMEM_THRESHOLD: usize = int("mapreduce.reduce.merge.memtomem.threshold", 1..=MAX).chosen("the merge factor");
    /// The share of the shuffle buffer that may stay in memory while reduce runs.
    REDUCE_INPUT_BUFFER_PERCENT: f32 = share("mapreduce.reduce.input.buffer.percent")
        .old(&["mapred.job.reduce.input.buffer.percent"]).or("0.0");
}
