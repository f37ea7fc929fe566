//! A block of a segment, decoded for merging.
//!
//! Parsing a block's records in one tight loop is much quicker than parsing each as a merge comes
//! to it, where every step would wait for the one before.

use std::io::{self, Read};
use std::ops::{ControlFlow, Range};

use overhand_formats::ifile::{Block, Located, RecordTypes, SegmentReader};

use crate::KeyOrder;
use crate::cursor::Code;
use crate::order::words::prefetch;
use crate::run::segment::TAG_LEN;

#[derive(Default)]
pub(super) struct DecodedBlock {
    block: Block,
    rows: Vec<Row>,
    /// For a derived order, the sort keys back to back, and where each starts; then their end.
    sort_keys: Vec<u8>,
    sort_key_starts: Vec<usize>,
}

struct Row {
    /// The key's code against the record before it in the segment.
    code: Code,
    key: Range<u32>,
    value: Range<u32>,
}

impl DecodedBlock {
    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn stored_len(&self) -> usize {
        self.block.bytes().len()
    }

    /// The memory that the block's records take.
    #[inline]
    pub fn used(&self) -> usize {
        let sort_keys = self.sort_keys.len() + size_of_val(&*self.sort_key_starts);
        self.stored_len() + size_of_val(&*self.rows) + sort_keys
    }

    pub fn clear(&mut self) {
        self.block.clear();
        self.rows.clear();
        self.sort_keys.clear();
        self.sort_key_starts.clear();
    }

    /// Adds a record that was decoded elsewhere, with its sort key if that is derived.
    #[inline]
    pub fn push(&mut self, code: Code, sort_key: Option<&[u8]>, (key, value): (&[u8], &[u8])) {
        let (key, value) = (narrow(self.block.append(key)), narrow(self.block.append(value)));
        self.rows.push(Row { code, key, value });
        if let Some(sort_key) = sort_key {
            if self.sort_key_starts.is_empty() {
                self.sort_key_starts.push(0);
            }
            self.sort_keys.extend_from_slice(sort_key);
            self.sort_key_starts.push(self.sort_keys.len());
        }
    }

    /// The memory that the block has allocated.
    pub fn capacity(&self) -> usize {
        self.block.capacity() + self.rows.capacity() * size_of::<Row>() + self.sort_keys.capacity()
    }

    #[inline(always)]
    pub fn code(&self, row: usize) -> Code {
        self.rows[row].code
    }

    #[inline(always)]
    pub fn record(&self, row: usize) -> (&[u8], &[u8]) {
        let (bytes, row) = (self.block.bytes(), &self.rows[row]);
        (&bytes[widen(&row.key)], &bytes[widen(&row.value)])
    }

    #[inline]
    pub fn sort_key(&self, row: usize) -> &[u8] {
        match self.sort_key_starts.get(row..row + 2) {
            Some(&[start, end]) => &self.sort_keys[start..end],
            _ => &self.block.bytes()[widen(&self.rows[row].key)],
        }
    }

    /// The map that a record of a tagged segment came from.
    pub fn tag(&self, row: usize) -> u32 {
        let tag = self.block.bytes()[self.rows[row].value.end as usize..].first_chunk();
        u32::from_ne_bytes(*tag.expect("decoding found it"))
    }

    /// Prefetches a row: a merge reads from more places than the hardware prefetcher follows.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let (start, end) = (self.rows[row].key.start as usize, self.rows[row].value.end as usize);
        prefetch(self.block.bytes().as_ptr().wrapping_add(start), end - start);
        prefetch(self.rows.as_ptr().wrapping_add(row + 4).cast(), 0);
    }
}

#[inline(always)]
fn widen(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

#[inline(always)]
fn narrow(range: Range<usize>) -> Range<u32> {
    range.start as u32..range.end as u32
}

/// Decodes the blocks of one segment, in order.
pub(super) struct Decoder {
    types: RecordTypes,
    tag_len: usize,
    order: KeyOrder,
    /// About the memory that a decoded block may take.
    block_len: usize,
    /// How many stored bytes decode to `block_len`, going by the last block.
    read_len: usize,
    /// As much of the last block's last sort key as a code needs.
    last_key: Option<Vec<u8>>,
}

impl Decoder {
    pub fn new(types: RecordTypes, tagged: bool, order: KeyOrder, block_len: usize) -> Self {
        let tag_len = if tagged { TAG_LEN } else { 0 };
        Self { types, tag_len, order, block_len, read_len: block_len / 4, last_key: None }
    }

    /// Refills `out`. Returns false if the segment has no more records.
    pub fn next(
        &mut self,
        from: &mut SegmentReader<impl Read>,
        out: &mut DecodedBlock,
    ) -> io::Result<bool> {
        out.clear();
        let DecodedBlock { block, rows, sort_keys, sort_key_starts } = out;
        let (types, tag_len, most) = (self.types, self.tag_len, self.block_len);
        let mut earlier = 0..0;
        let mut push_row = |sort_keys: &[u8], sort_key: Range<usize>, located: Located| {
            let key = &sort_keys[sort_key.clone()];
            let code = Code::after(&sort_keys[std::mem::replace(&mut earlier, sort_key)], key);
            rows.push(Row { code, key: narrow(located.key), value: narrow(located.value) });
            rows.len() * size_of::<Row>()
        };
        let stop_if =
            |is_full| Ok(if is_full { ControlFlow::Break(()) } else { ControlFlow::Continue(()) });
        let has_records =
            from.read_block_with(block, self.read_len, |bytes: &[u8], serialized| {
                let located =
                    types.payloads(bytes, serialized).filter(|at| at.value.len() >= tag_len);
                let mut located = located.ok_or_else(wrong_types)?;
                located.value.end -= tag_len;
                let KeyOrder::Derived(order) = &self.order else {
                    return stop_if(push_row(bytes, located.key.clone(), located) >= most);
                };
                let (start, key) = (sort_keys.len(), &bytes[located.key.clone()]);
                sort_key_starts.push(start);
                order.append(key, sort_keys);
                sort_keys.extend_from_slice(key);
                stop_if(
                    push_row(sort_keys, start..sort_keys.len(), located) + sort_keys.len() >= most,
                )
            })?;
        if has_records {
            self.finish(out);
        }
        Ok(has_records)
    }

    fn finish(&mut self, out: &mut DecodedBlock) {
        if self.order.is_derived() {
            out.sort_key_starts.push(out.sort_keys.len());
        }
        out.rows[0].code = match &self.last_key {
            Some(earlier) => Code::after(earlier, out.sort_key(0)),
            None => Code::first(out.sort_key(0)),
        };
        let last = out.sort_key(out.len() - 1);
        last[..last.len().min(Code::REACH)].clone_into(self.last_key.get_or_insert_default());

        let share = out.stored_len() as f32 / out.used() as f32;
        self.read_len = (self.block_len as f32 * share) as usize;
    }
}

/// Makes a segment whose keys may be out of order fit for a merge. A key that is less than an
/// earlier one is also less than every other input's next key, so it is coded as a repeat, which
/// wins at once. Other keys are coded against the greatest before them.
#[derive(Default)]
pub(super) struct DisorderCoder {
    /// The greatest sort key of the blocks so far.
    greatest: Option<Vec<u8>>,
}

impl DisorderCoder {
    /// Corrects the codes of the segment's next block.
    pub fn recode(&mut self, block: &mut DecodedBlock) {
        let mut greatest_row = None;
        for row in 0..block.len() {
            let key = block.sort_key(row);
            let greatest = greatest_row.map(|at| block.sort_key(at)).or(self.greatest.as_deref());
            if greatest.is_some_and(|greatest| key < greatest) {
                block.rows[row].code = Code::SAME;
                continue;
            }
            if let Some(greatest) = greatest.filter(|_| greatest_row.is_none_or(|at| at + 1 < row))
            {
                block.rows[row].code = Code::after(greatest, key);
            }
            greatest_row = Some(row);
        }
        if let Some(row) = greatest_row {
            block.sort_key(row).clone_into(self.greatest.get_or_insert_default());
        }
    }
}

#[cold]
fn wrong_types() -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, "a record is not of the job's key and value types")
}
