//! One partition of one run.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use overhand_formats::ifile::{RecordTypes, SegmentLen, Stored};
use overhand_formats::{Codec, Writable};

use crate::run::store::{Place, Store, StoreReader};
use crate::run::writer::empty_segment;
use crate::{Cancel, Disk, Error, ErrorKind, Result, RunSummary, Shuffle};

/// Sorted records, in memory or in a file, which lasts as long as any segment of it.
#[derive(Clone)]
pub struct Segment {
    pub(crate) store: Arc<Store>,
    pub(crate) start: u64,
    pub(crate) len: SegmentLen,
    pub(crate) codec: Option<Codec>,
    /// The first to the last of the maps whose records it holds.
    pub(crate) maps: Range<u32>,
    /// Whether each value ends with the number of its map, because other maps lie between them.
    pub(crate) tagged: bool,
    pub(crate) longest_record: usize,
}

pub(crate) const TAG_LEN: usize = 4;

/// The types of a segment whose values end with the number of their map.
pub(crate) fn tagged_types(types: RecordTypes) -> RecordTypes {
    RecordTypes { value: Writable::Text, ..types }
}

impl Segment {
    pub fn lengths(&self) -> SegmentLen {
        self.len
    }

    /// The most bytes in any one record's key and value, if known; else 0.
    pub fn longest_record(&self) -> usize {
        self.longest_record
    }

    /// The segment as it is stored, CRC included, and not checked.
    pub fn stored_bytes(&self, disk: &Disk) -> impl Read + Send + use<> {
        self.reader(disk).take(self.len.part)
    }

    /// Reads all that is left of it, to check its CRC.
    pub fn verify(&self, disk: &Disk, cancel: &Cancel) -> Result<()> {
        let damaged = |cause| self.damaged(cause);
        let stored: &mut dyn Read = match self.store.place {
            Place::Pieces(_) => &mut self.reader(disk),
            _ => &mut Stored::new(self.reader(disk), self.len.part).map_err(damaged)?,
        };
        let mut buffer = vec![0; self.len.part.min(256 << 10) as usize];
        while stored.read(&mut buffer).map_err(damaged)? > 0 {
            cancel.check()?;
        }
        Ok(())
    }

    pub fn is_on_disk(&self) -> bool {
        self.store.path().is_some()
    }

    /// Whether it is surely empty. One length alone could be a damaged one.
    pub(crate) fn is_empty(&self) -> bool {
        self.len.is_empty() && self.len.part == empty_segment(self.codec).len() as u64
    }

    /// Whether the two hold maps that follow each other, with none missing.
    pub(crate) fn is_followed_by(&self, next: &Self) -> bool {
        !self.tagged && !next.tagged && self.maps.end == next.maps.start
    }

    pub(crate) fn types(&self, shuffle: &Shuffle) -> RecordTypes {
        if self.tagged { tagged_types(shuffle.types) } else { shuffle.types }
    }

    pub(crate) fn reader(&self, disk: &Disk) -> StoreReader {
        StoreReader::new(self.store.clone(), disk.clone(), self.start)
    }

    pub(crate) fn summary(&self) -> RunSummary {
        let (id, map) = (self.store.id, self.maps.start);
        RunSummary { id, map, bytes: self.len.part, on_disk: self.is_on_disk() }
    }

    #[cold]
    pub(crate) fn damaged(&self, cause: io::Error) -> Error {
        let place = match self.store.path() {
            Some(path) => format!("the segment at offset {} of {}", self.start, path.display()),
            None => format!("the output of map {}, held in memory,", self.maps.start),
        };
        ErrorKind::Damaged { place, maps: self.maps.clone(), cause }.into()
    }
}
