//! A sorted run: a segment for each partition, and an index of them.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};

use overhand_formats::ifile::SegmentLen;
use overhand_formats::{Codec, IndexEntry, index};

use crate::run::store::{Place, Store, StoreWriter};
use crate::{Count, Disk, ErrorKind, Reservation, Result, RunSummary, Scratch, Segment, Shuffle};

/// A spill, or all of a map's output.
pub struct Run {
    /// It changes only when a run in memory moves to disk.
    store: RwLock<Arc<Store>>,
    index: Index,
    codec: Option<Codec>,
    facts: RunFacts,
}

enum Index {
    /// By partition. A run that began in memory leaves out the empty ones.
    Cached {
        entries: Vec<(u32, IndexEntry)>,
        _reservation: Option<Reservation>,
    },
    File(Arc<Store>),
}

/// What [`Run::open`] must be told, since the files do not say it.
#[derive(Clone, Copy, Debug)]
pub struct RunFacts {
    /// The map's rank in input order.
    pub map: u32,
    pub len: u64,
    pub longest_record: usize,
}

impl Run {
    pub(crate) fn new(
        store: Arc<Store>,
        mut entries: Vec<(u32, IndexEntry)>,
        codec: Option<Codec>,
        facts: RunFacts,
    ) -> Self {
        entries.shrink_to_fit();
        Self {
            store: store.into(),
            index: Index::Cached { entries, _reservation: None },
            codec,
            facts,
        }
    }

    /// A `file.out` and its index, which are left in place afterwards.
    pub fn open(data: &Path, index: &Path, codec: Option<Codec>, facts: RunFacts) -> Self {
        let kept = |path: &Path| Store::new(Place::Kept(path.to_owned()));
        Self { store: kept(data).into(), index: Index::File(kept(index)), codec, facts }
    }

    pub fn facts(&self) -> RunFacts {
        self.facts
    }

    pub fn summary(&self) -> RunSummary {
        let store = self.store();
        let on_disk = store.path().is_some();
        RunSummary { id: store.id, map: self.facts.map, bytes: self.facts.len, on_disk }
    }

    /// `None` if the run has left the partition out, as empty.
    pub fn segment(&self, disk: &Disk, partition: u32) -> Result<Option<Segment>> {
        let entry = match &self.index {
            Index::Cached { entries, .. } => {
                let found = entries.binary_search_by_key(&partition, |(partition, _)| *partition);
                found.ok().map(|at| entries[at].1)
            }
            Index::File(store) => {
                let path = store.path().expect("an index is cached or in a file");
                Some(read_entry(disk, path, partition).map_err(|cause| ErrorKind::Damaged {
                    place: format!("the index {}", path.display()),
                    maps: self.facts.map..self.facts.map + 1,
                    cause,
                })?)
            }
        };
        Ok(entry.map(|entry| Segment {
            store: self.store(),
            start: entry.start,
            len: SegmentLen { raw: entry.raw_len, part: entry.part_len },
            codec: self.codec,
            maps: self.facts.map..self.facts.map + 1,
            tagged: false,
            longest_record: self.facts.longest_record.min(entry.raw_len as usize),
        }))
    }

    /// Moves a run that [`crate::merge_spills`] gave to these two new files.
    pub fn keep_as(self, disk: &Disk, data: &Path, index: &Path) -> Result<Self> {
        move_file(&self.store(), data)?;
        self.move_index(disk, index)?;
        Ok(Self::open(data, index, self.codec, self.facts))
    }

    /// Makes a run that [`crate::merge_spills`] gave a `file.out` and its index, in a new scratch
    /// `folder` that goes with the run.
    pub fn keep_in_scratch(mut self, disk: &Disk, folder: &str) -> Result<Self> {
        let store = self.store.get_mut().ok().and_then(Arc::get_mut).map(|store| &mut store.place);
        let Some(Place::Scratch(file)) = store else {
            unreachable!("a map's output is in a scratch file, which nobody has read yet")
        };
        file.move_into(folder, "file.out")?;
        let index = file.path().with_added_extension("index");
        self.move_index(disk, &index)?;
        Ok(Self { index: Index::File(Store::new(Place::Kept(index))), ..self })
    }

    /// `None` for a run in memory.
    pub fn path(&self) -> Option<PathBuf> {
        self.store().path().map(Path::to_owned)
    }

    /// Frees the memory of a run that is held there, once no segment of it is left.
    pub fn move_to_disk(&self, scratch: &Scratch) -> Result<()> {
        if let Place::Memory { bytes, .. } = &self.store().place {
            let mut out = StoreWriter::on_disk(scratch, "spill.out")?;
            out.append(&bytes[..self.facts.len as usize])?;
            *self.store.write().unwrap_or_else(PoisonError::into_inner) = out.finish()?;
        }
        Ok(())
    }

    fn store(&self) -> Arc<Store> {
        self.store.read().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn move_index(&self, disk: &Disk, to: &Path) -> Result<()> {
        match &self.index {
            Index::Cached { entries, .. } => disk.write(to, &encode_index(entries)),
            Index::File(store) => move_file(store, to),
        }
    }

    /// The memory that the index takes while it is cached.
    pub(crate) fn index_memory(&self) -> usize {
        match &self.index {
            Index::Cached { entries, .. } => size_of_val(entries.as_slice()),
            Index::File(_) => 0,
        }
    }

    pub(crate) fn pay_for_index(&mut self, reservation: Reservation) {
        if let Index::Cached { _reservation, .. } = &mut self.index {
            *_reservation = Some(reservation);
        }
    }

    /// Moves the index of a run that began on disk into a file of its own.
    pub(crate) fn write_index(&mut self, shuffle: &Shuffle) -> Result<()> {
        if let Index::Cached { entries, .. } = &self.index {
            let mut out = StoreWriter::on_disk(&shuffle.scratch, "spill.out.index")?;
            out.append(&encode_index(entries))?;
            self.index = Index::File(out.finish()?);
            shuffle.tally.add(Count::SpillIndexesWritten, 1);
        }
        Ok(())
    }
}

fn move_file(store: &Store, to: &Path) -> Result<()> {
    match &store.place {
        Place::Scratch(file) => file.move_to(to),
        _ => unreachable!("a map's output is in scratch files until it is kept"),
    }
}

fn encode_index(entries: &[(u32, IndexEntry)]) -> Vec<u8> {
    index::encode(&entries.iter().map(|(_, entry)| *entry).collect::<Vec<_>>())
}

/// Reads one entry, as the whole index for each partition would be quadratic. Its start is checked
/// against the entry before it, and its lengths by reading the segment.
fn read_entry(disk: &Disk, path: &Path, partition: u32) -> io::Result<IndexEntry> {
    let mut pair = [[0; index::ENTRY_LEN]; 2];
    let offset = u64::from(partition.saturating_sub(1)) * index::ENTRY_LEN as u64;
    let wanted = &mut pair[usize::from(partition == 0)..];
    disk.open(path, offset)?.read_exact(wanted.as_flattened_mut())?;
    let [before, entry] = pair.map(|bytes| IndexEntry::decode(&bytes));
    if before.start.checked_add(before.part_len) != Some(entry.start) {
        let message = format!("partition {partition} does not start where the one before it ends");
        return Err(io::Error::new(io::ErrorKind::InvalidData, message));
    }
    Ok(entry)
}
