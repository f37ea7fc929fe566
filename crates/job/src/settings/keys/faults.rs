use super::*;

area! {
    "Faults";

    /// How many attempts of a map may fail before the job does.
    MAP_MAX_ATTEMPTS: u32 = int("mapreduce.map.maxattempts", 1..=MAX).old(&["mapred.map.max.attempts"]).or("4");
    /// How many attempts of a reducer may fail before the job does.
    REDUCE_MAX_ATTEMPTS: u32 = int("mapreduce.reduce.maxattempts", 1..=MAX).old(&["mapred.reduce.max.attempts"]).or("4");
    /// The milliseconds that a script may stay silent before its task fails; 0 is no limit.
    TASK_TIMEOUT: u64 = int("mapreduce.task.timeout", 0..=i64::MAX).old(&["mapred.task.timeout"]).or("600000");
    /// Whether finished tasks are kept beside the output, so that the same job, run again after a
    /// failure or a kill, does only the rest.
    RESUME: bool = flag("overhand.resume").or("false");
    /// Whether the output is put on stable storage before it is published.
    OUTPUT_SYNC: bool = flag("overhand.output.sync").or("false");
}

/// Which tasks' results can depend on a setting.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Bearing {
    None,
    Reducers,
    All,
}

/// A setting bears on every task, unless it is known not to.
pub(crate) fn bearing(name: &str) -> Bearing {
    const HOW_NOT_WHAT: &[Area] =
        &[AREA, reduce::AREA, network::AREA, slurm::AREA, stores::AREA, yarn::AREA];
    const NONE: &[&str] = &[
        MEMORY.name(),
        THREADS.name(),
        EXECUTOR.name(),
        SHUFFLE_TRANSPORT.name(),
        KEEP_INTERMEDIATE.name(),
        RECORD_MAX.name(),
        LOCAL_DIR.name(),
        COUNTERS_MAX.name(),
        IO_SORT_MB.name(),
        SPILL_PERCENT.name(),
        IO_SORT_FACTOR.name(),
        INDEX_CACHE_LIMIT.name(),
        SPILL_FILES_LIMIT.name(),
        MARK_SUCCESS.name(),
        OUTPUT_REPLACE.name(),
        ARCHIVE_MAX.name(),
        SHOW_STDERR.name(),
        TYPED_HISTORY.name(),
        // The job's arguments have a digest of the functions, without what differs in each pickle.
        PYTHON_WORKER.name(),
        // A resume compares the files that these settings name, and not the settings' text.
        INPUT_DIR.name(),
        CACHE_FILES.name(),
        CACHE_ARCHIVES.name(),
    ];
    const REDUCERS: &[&str] = &[
        REDUCE_COMMAND.name(),
        REDUCER_CLASS.name(),
        REDUCE_ENV.name(),
        OUTPUT_SEPARATOR.name(),
        OUTPUT_COMPRESS.name(),
        OUTPUT_CODEC.name(),
        OUTPUT_COMPRESSION_TYPE.name(),
    ];
    let mut rows = HOW_NOT_WHAT.iter().flat_map(|area| area.rows);
    // A change of store shows in the stamps of its files.
    if NONE.contains(&name) || name.starts_with("fs.s3a.") || rows.any(|row| row.name == name) {
        Bearing::None
    } else if REDUCERS.contains(&name) {
        Bearing::Reducers
    } else {
        Bearing::All
    }
}
