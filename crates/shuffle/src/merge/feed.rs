//! A segment, read as blocks that several cursors can share.

use std::ops::{Deref, Range};
use std::sync::{Arc, Mutex};

use overhand_formats::ifile::{RecordTypes, SegmentReader};

use super::block::{DecodedBlock, Decoder};
use super::bundle::Bundle;
use super::limits::{Bundling, Layout};
use crate::run::segment::TAG_LEN;
use crate::run::store::StoreReader;
use crate::{Cancel, Count, Result, Segment, Shuffle, Tally};

/// The blocks of one merge. They are used again, as fresh pages are dear.
struct BlockPool {
    block_len: usize,
    spare: Mutex<Vec<DecodedBlock>>,
}

impl BlockPool {
    fn new(block_len: usize) -> Arc<Self> {
        Arc::new(Self { block_len, spare: Mutex::default() })
    }
}

/// A block that goes back to its pool on drop.
pub(super) struct PooledBlock {
    block: DecodedBlock,
    pool: Arc<BlockPool>,
}

impl Deref for PooledBlock {
    type Target = DecodedBlock;

    #[inline]
    fn deref(&self) -> &DecodedBlock {
        &self.block
    }
}

impl Drop for PooledBlock {
    fn drop(&mut self) {
        // One that grew for a long record is not worth its memory.
        if self.block.capacity() <= 2 * self.pool.block_len
            && let Ok(mut spare) = self.pool.spare.lock()
        {
            spare.push(std::mem::take(&mut self.block));
        }
    }
}

/// One or more records of a block.
pub(crate) struct Span {
    pub(super) block: Arc<PooledBlock>,
    pub(super) rows: Range<usize>,
}

/// Where a cursor gets its records.
pub(crate) trait Spans {
    fn next_span(&mut self) -> Result<Option<Span>>;
    fn segment(&self) -> &Segment;
}

pub(crate) struct Feed {
    /// Of a bundle, the first.
    segment: Segment,
    source: Source,
    pool: Arc<BlockPool>,
    cancel: Cancel,
}

enum Source {
    Stored(Box<Stored>),
    Bundle(Bundle),
}

struct Stored {
    reader: SegmentReader<StoreReader>,
    decoder: Decoder,
    tally: Arc<Tally>,
}

impl Feed {
    /// One for each segment, or for each bundle of them, in their order.
    pub(super) fn all(
        shuffle: &Shuffle,
        segments: &[Segment],
        layout: Layout,
    ) -> Result<Vec<Self>> {
        let pool = BlockPool::new(layout.block_len);
        let Some(Bundling { width, block_len }) = layout.bundling else {
            return segments.iter().map(|segment| Self::stored(shuffle, segment, &pool)).collect();
        };
        let bundle = |segments: &[Segment]| {
            let feeds = Self::all(shuffle, segments, Layout { block_len, bundling: None })?;
            let source = Source::Bundle(Bundle::new(feeds, shuffle.order.is_derived()));
            Ok(Self::new(shuffle, &segments[0], source, &pool))
        };
        segments.chunks(width).map(bundle).collect()
    }

    fn stored(shuffle: &Shuffle, segment: &Segment, pool: &Arc<BlockPool>) -> Result<Self> {
        let limit = shuffle.record_limit.max(segment.longest_record);
        let limit = limit + RecordTypes::MAX_FRAMING + TAG_LEN;
        let bytes = segment.reader(shuffle.scratch.disk());
        let reader = SegmentReader::new(bytes, segment.len, segment.codec, limit)
            .map_err(|cause| segment.damaged(cause))?;
        let (types, order) = (segment.types(shuffle), shuffle.order.clone());
        let decoder = Decoder::new(types, segment.tagged, order, pool.block_len);
        let stored = Stored { reader, decoder, tally: shuffle.tally.clone() };
        Ok(Self::new(shuffle, segment, Source::Stored(Box::new(stored)), pool))
    }

    fn new(shuffle: &Shuffle, segment: &Segment, source: Source, pool: &Arc<BlockPool>) -> Self {
        Self {
            segment: segment.clone(),
            source,
            pool: pool.clone(),
            cancel: shuffle.cancel.clone(),
        }
    }

    pub fn is_finished(&self) -> bool {
        match &self.source {
            Source::Stored(stored) => stored.reader.is_finished(),
            Source::Bundle(bundle) => bundle.is_finished(),
        }
    }
}

impl Stored {
    fn next(&mut self, segment: &Segment, out: &mut DecodedBlock) -> Result<bool> {
        let read = self.decoder.next(&mut self.reader, out);
        let has_records = read.map_err(|cause| segment.damaged(cause))?;
        self.tally.add(Count::BytesMerged, out.stored_len() as u64);
        if segment.is_on_disk() {
            self.tally.add(Count::RecordsReadFromDisk, out.len() as u64);
        }
        Ok(has_records)
    }
}

impl Spans for Feed {
    fn next_span(&mut self) -> Result<Option<Span>> {
        if self.is_finished() {
            return Ok(None);
        }
        self.cancel.check()?;
        let spare = self.pool.spare.lock().ok().and_then(|mut spare| spare.pop());
        let mut pooled = PooledBlock { block: spare.unwrap_or_default(), pool: self.pool.clone() };
        let has_records = match &mut self.source {
            Source::Stored(stored) => stored.next(&self.segment, &mut pooled.block)?,
            Source::Bundle(bundle) => bundle.next(&mut pooled.block, self.pool.block_len)?,
        };
        Ok(has_records.then(|| Span { rows: 0..pooled.len(), block: Arc::new(pooled) }))
    }

    fn segment(&self) -> &Segment {
        &self.segment
    }
}
