//! What both sides of a shuffle agree on.

use std::sync::Arc;

use overhand_formats::codec::Codec;
use overhand_formats::ifile::RecordTypes;

use crate::cursor::Cursor;
use crate::{
    Cancel, Combiner, Count, Event, Grouping, Groups, HashPartitioner, KeyOrder, Partitioner,
    Result, Scratch, Sink, Tally, combine,
};

/// The rules of a shuffle, with one task's scratch, counts and observer. Cheap to clone.
#[derive(Clone)]
pub struct Shuffle {
    pub types: RecordTypes,
    pub partitions: u32,
    pub partitioner: Arc<dyn Partitioner>,
    pub order: KeyOrder,
    /// How reduce groups keys. `None` groups equal keys.
    pub grouping: Option<Arc<dyn Grouping>>,
    pub combiner: Option<Arc<dyn Combiner>>,
    /// How the combiner groups keys. `None` groups equal keys.
    pub combiner_grouping: Option<Arc<dyn Grouping>>,
    /// Whether keys may be out of order in a combiner's output, and so in segments, as they may in
    /// Hadoop. A merge then takes the least of its inputs' next keys, whatever came before. Its
    /// records must be read with [`Groups::next_record`], since the groups' ends mean nothing.
    pub allows_disorder: bool,
    /// Compresses the segments that go to disk.
    pub codec: Option<Codec>,
    /// The most bytes in a key and its value together.
    pub record_limit: usize,
    pub scratch: Scratch,
    pub cancel: Cancel,
    pub tally: Arc<Tally>,
    /// Called after each spill and each merge, on the thread that did the work.
    pub observer: Option<Arc<dyn Fn(Event) + Send + Sync>>,
}

impl Shuffle {
    /// The longest record that Hadoop's formats can hold.
    pub const MAX_RECORD: usize = i32::MAX as usize - 1024;

    /// One partition, in the key type's own order, with no combiner and no codec.
    pub fn new(types: RecordTypes, scratch: Scratch) -> Self {
        Self {
            types,
            partitions: 1,
            partitioner: Arc::new(HashPartitioner(types.key)),
            order: KeyOrder::of(types.key),
            grouping: None,
            combiner: None,
            combiner_grouping: None,
            allows_disorder: false,
            codec: None,
            record_limit: Self::MAX_RECORD,
            scratch,
            cancel: Cancel::default(),
            tally: Arc::default(),
            observer: None,
        }
    }

    /// Runs `combiner` over the sorted records of `input`, and counts them.
    pub(crate) fn combine(
        &self,
        combiner: &dyn Combiner,
        input: impl Cursor + Send,
        out: &mut dyn Sink,
    ) -> Result<()> {
        let mut groups = Groups::new(input, &self.order, self.combiner_grouping.clone());
        let emitted = combine::run(combiner, &mut groups, self, out)?;
        self.tally.add(Count::CombineInputRecords, groups.records_read());
        self.tally.add(Count::CombineOutputRecords, emitted);
        Ok(())
    }

    pub(crate) fn report(&self, event: impl FnOnce() -> Event) {
        if let Some(observer) = &self.observer {
            observer(event());
        }
    }
}
