//! What a plug-in says about its task, and what it is told about the work.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use overhand_formats::Writable;
use overhand_formats::ifile::RecordTypes;
use overhand_job::settings::Row;
use overhand_job::{Attempt, Counter, Counters, JobId, Settings, keys};
use overhand_shuffle::{Disk, KeyOrder, MergeLimits, Result, Scratch, Shuffle};

use super::{OrderOf, lost_shim};
use crate::cluster_worker::cancel_on_signals;
use crate::placement;
use crate::yarn::counters;
use crate::yarn::events::parse_attempt;
use crate::yarn::wire::{Progress, ReplyReader, Request, Wire};

const REPORT_INTERVAL: Duration = Duration::from_millis(250);

/// The job's properties that the engine obeys.
const OBEYED: &[&Row] = &[
    keys::KEY_COMPARATOR_OPTIONS.row(),
    keys::KEY_FIELD_SEPARATOR.row(),
    keys::MAP_OUTPUT_COMPRESS.row(),
    keys::MAP_OUTPUT_CODEC.row(),
    keys::SPILL_PERCENT.row(),
    keys::SPILL_FILES_LIMIT.row(),
    keys::INDEX_CACHE_LIMIT.row(),
    keys::COMBINE_MINSPILLS.row(),
    keys::IO_SORT_FACTOR.row(),
    keys::SHUFFLE_MEMORY_LIMIT_PERCENT.row(),
    keys::SHUFFLE_MERGE_PERCENT.row(),
    keys::PARALLEL_COPIES.row(),
    keys::SHUFFLE_CONNECT_TIMEOUT.row(),
    keys::SHUFFLE_READ_TIMEOUT.row(),
    keys::SHUFFLE_RETRY_DELAY_MAX.row(),
    keys::MAX_FETCH_FAILURES.row(),
    keys::MAX_HOST_FAILURES.row(),
    keys::NOTIFY_READ_ERROR.row(),
    keys::FETCH_RETRY_ENABLED.row(),
    keys::FETCH_RETRY_INTERVAL.row(),
    keys::FETCH_RETRY_TIMEOUT.row(),
];

pub struct JavaTask {
    pub wire: Arc<Wire>,
    pub job: JobId,
    pub attempt: Attempt,
    pub settings: Settings,
    pub shuffle: Shuffle,
    pub limits: MergeLimits,
    /// About how many bytes go to the JVM at once.
    pub batch_len: usize,
}

/// The first message of either plug-in. The fields of its own side follow.
struct Assignment {
    ids: (JobId, Attempt),
    /// The key's class. Any but Hadoop's own has been declared to sort as its bytes do.
    key_class: String,
    /// One of Hadoop's comparators, or empty for the key's own order.
    comparator: String,
    partitions: u32,
    scratch: Vec<PathBuf>,
    merge_memory: usize,
    batch_len: usize,
}

impl Assignment {
    fn read(from: &mut ReplyReader) -> io::Result<Self> {
        Ok(Self {
            ids: parse_attempt(&from.text()?)?,
            key_class: from.text()?,
            comparator: from.text()?,
            partitions: from.number()? as u32,
            scratch: from.list(|from| from.text().map(PathBuf::from))?,
            merge_memory: from.number()? as usize,
            batch_len: from.number()? as usize,
        })
    }
}

impl JavaTask {
    pub fn receive(wire: Arc<Wire>, order_of: OrderOf) -> Result<Self> {
        let mut settings = properties(&wire).map_err(lost_shim)?.placed(placement::YARN);
        let given = wire.receive(Assignment::read).map_err(lost_shim)?;
        settings.set(keys::KEY_COMPARATOR_CLASS.name(), &given.comparator);

        let key = Writable::from_class(&given.key_class).unwrap_or(Writable::Opaque);
        let types = RecordTypes { key, value: Writable::Opaque };
        let is_compressed = settings.or_default(&keys::MAP_OUTPUT_COMPRESS);
        let shuffle = Shuffle {
            partitions: given.partitions,
            order: match given.comparator.as_str() {
                "" => KeyOrder::of(key),
                _ => order_of(&settings, key)?,
            },
            // A Java combiner may emit any keys, and Hadoop's sort leaves keys that tie in any order.
            allows_disorder: true,
            codec: is_compressed.then(|| settings.or_default(&keys::MAP_OUTPUT_CODEC)),
            cancel: cancel_on_signals()?,
            ..Shuffle::new(types, Scratch::new(Disk::default(), given.scratch))
        };
        let factor = settings.value(&keys::IO_SORT_FACTOR).map_or(usize::MAX, |it| it.max(2));
        let limits = MergeLimits { factor, memory: given.merge_memory };
        let (job, attempt) = given.ids;
        Ok(Self { wire, job, attempt, settings, shuffle, limits, batch_len: given.batch_len })
    }

    /// Calls `report` at intervals while `work` runs. If it fails the JVM has gone, and the work is
    /// cancelled.
    pub fn report_during<T>(
        &self,
        report: impl Fn() -> Result<()> + Send,
        work: impl FnOnce() -> T,
    ) -> T {
        let cancel = &self.shuffle.cancel;
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(REPORT_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if report().is_err() {
                        return cancel.cancel();
                    }
                }
            });
            work()
        })
    }
}

/// Sends how much of the current phase is done, and the counts so far.
pub fn report(wire: &Wire, (done, total): (u64, u64), counts: &[(Counter, u64)]) -> Result<()> {
    let mut all = Counters::default();
    counts.iter().for_each(|&(counter, count)| all.add(counter, count));
    let share = Progress(done as f32 / total.max(1) as f32);
    wire.notify(Request::Progress, (share, "", counters::for_hadoop(&all))).map_err(lost_shim)
}

fn properties(wire: &Wire) -> io::Result<Settings> {
    let names: Vec<_> = OBEYED.iter().map(|row| row.name).collect();
    let values =
        wire.call(Request::Properties, names.clone(), |from| from.list(ReplyReader::text))?;
    Ok(names.into_iter().zip(values).collect())
}
