//! Some of a job's input, held in memory so that it can be split in any way.

use std::path::Path;

use overhand_formats::Writable;
use overhand_job::input::{InputFormat, Piece, ReadContext, RecordReader, Split, Splits};
use overhand_job::{Settings, keys};
use overhand_shuffle::Result;

use super::Record;
use crate::Types;

/// The sample has about this many bytes...
const BYTES: u64 = 2 << 20;
/// ...from at most this many files...
const FILES: usize = 16;
/// ...and from this many places in a large one, so that sorted input is sampled evenly too.
const WINDOWS: u64 = 8;

/// What is taken of one file, or of one split where the job itself decides the splits.
pub struct Excerpt {
    split: Split,
    types: Types,
    /// The records, each with its offset in the file.
    records: Vec<(u64, Record)>,
    /// Whether Hadoop is free to give parts of it to different maps.
    may_be_cut: bool,
}

/// The input of one map.
pub struct Portion<'a> {
    pub split: Split,
    types: Types,
    records: &'a [(u64, Record)],
}

/// Excerpts of the `splits`, and whether they are all of the input.
pub fn take(
    splits: &Splits,
    format: &dyn InputFormat,
    settings: &Settings,
    context: &ReadContext,
) -> Result<(Vec<Excerpt>, bool)> {
    let wholes: Vec<_> = splits.iter().flat_map(|split| wholes(&split, format)).collect();
    let count = wholes.len().min(FILES);
    let chosen: Vec<_> = (0..count).map(|at| &wholes[at * wholes.len() / count]).collect();
    // The smallest go first, and leave the rest what they do not need.
    let mut by_size: Vec<_> = (0..count).collect();
    by_size.sort_by_key(|&at| chosen[at].bytes());
    let (mut excerpts, mut room, mut is_all) = (Vec::new(), BYTES, count == wholes.len());
    for at in by_size {
        let split = chosen[at].clone();
        let may_be_cut = matches!(&split.pieces[..], [piece] if format.can_split(piece.codec())
            && piece.len > settings.or_default(&keys::SPLIT_MINSIZE));
        let mut excerpt = Excerpt { split, types: crate::TEXT, records: Vec::new(), may_be_cut };
        let quota = room / (count - excerpts.len()) as u64;
        let (bytes, is_whole) = excerpt.fill(format, quota, context)?;
        (room, is_all) = (room - bytes.min(quota), is_all && is_whole);
        excerpts.push((at, excerpt));
    }
    excerpts.sort_by_key(|&(at, _)| at);
    Ok((excerpts.into_iter().map(|(_, excerpt)| excerpt).collect(), is_all))
}

/// Undoes the cutting of a file into splits, where their size is no part of the job.
fn wholes(split: &Split, format: &dyn InputFormat) -> Option<Split> {
    match &split.pieces[..] {
        [piece] if format.can_split(piece.codec()) => {
            (piece.start == 0).then(|| Piece { len: piece.stamp.len, ..piece.clone() }.into())
        }
        _ => Some(split.clone()),
    }
}

impl Excerpt {
    /// Reads about `quota` bytes of records. Returns how many it did, and whether that was all.
    fn fill(
        &mut self,
        format: &dyn InputFormat,
        quota: u64,
        context: &ReadContext,
    ) -> Result<(u64, bool)> {
        let windows = match &self.split.pieces[..] {
            [piece] if self.may_be_cut && piece.len > quota && piece.codec().is_none() => {
                let start = |window| piece.len * window / WINDOWS;
                let window = |at| Piece {
                    start: start(at),
                    len: start(at + 1) - start(at),
                    ..piece.clone()
                };
                (0..WINDOWS).map(|at| window(at).into()).collect()
            }
            _ => vec![self.split.clone()],
        };
        let (mut total, mut is_whole) = (0, true);
        for window in &windows {
            let (mut reader, mut bytes) = (format.open(window, context)?, 0);
            self.types = reader.types();
            while let Some((key, value)) = reader.next()? {
                if bytes > quota / windows.len() as u64 {
                    is_whole = false;
                    break;
                }
                bytes += (key.len() + value.len() + 1) as u64;
                let record = (key.to_vec(), value.to_vec());
                self.records.push((reader.position().1, record));
            }
            total += bytes;
        }
        Ok((total, is_whole))
    }

    pub fn len(&self) -> usize {
        self.records.len()
    }

    pub fn can_be_cut(&self) -> bool {
        self.may_be_cut && self.len() > 1
    }

    pub fn whole(&self) -> Portion<'_> {
        Portion { split: self.split.clone(), types: self.types, records: &self.records }
    }

    /// A few splits of different sizes, so that no rhythm in the input can hide their borders.
    pub fn cut(&self) -> Vec<Portion<'_>> {
        if !self.can_be_cut() {
            return vec![self.whole()];
        }
        let (file, len) = (&self.split.pieces[0], self.len());
        let mut borders = vec![0, 1, (len / 3).max(1), len * 3 / 4, len];
        borders.dedup();
        // A script knows the start of a file by an offset of 0. Offsets in a compressed file may
        // count the bytes that it holds.
        let offset = |at: usize| match self.records.get(at) {
            Some(_) if at == 0 => 0,
            Some(&(offset, _)) => offset.clamp(1, file.len),
            None => file.len,
        };
        let portion = |pair: &[usize]| {
            let (start, end) = (offset(pair[0]), offset(pair[1]));
            let split = Piece { start, len: end.saturating_sub(start), ..file.clone() }.into();
            Portion { split, types: self.types, records: &self.records[pair[0]..pair[1]] }
        };
        borders.windows(2).map(portion).collect()
    }
}

impl Portion<'_> {
    pub fn reader(&self) -> impl RecordReader {
        Reader { portion: self, read: 0 }
    }
}

struct Reader<'a> {
    portion: &'a Portion<'a>,
    read: usize,
}

impl RecordReader for Reader<'_> {
    fn next(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        let Some((_, (key, value))) = self.portion.records.get(self.read) else { return Ok(None) };
        self.read += 1;
        Ok(Some((key, value)))
    }

    fn types(&self) -> (Writable, Writable) {
        self.portion.types
    }

    fn position(&self) -> (&Path, u64) {
        let last = self.portion.records[..self.read].last();
        (&self.portion.split.pieces[0].path, last.map_or(0, |&(offset, _)| offset))
    }

    fn records_read(&self) -> u64 {
        self.read as u64
    }

    fn bytes_read(&self) -> u64 {
        self.portion.split.bytes() * self.read as u64 / self.portion.records.len().max(1) as u64
    }
}
