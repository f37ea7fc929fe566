//! The right side's records of one key, which a join reads once for each left record.

use std::io::{Read, Write};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use overhand_job::Task;
use overhand_storage::{Error, FileWriter, Result};

use super::{COUNTER_GROUP, frames};

/// Records beyond this go to a scratch file. Reading it again costs less than writing the joined
/// records does, so more memory would gain little.
const MEMORY: usize = 256 << 10;

pub(super) struct RightRecords<'a> {
    task: &'a Task,
    /// The latest records, as [`frames`].
    held: Vec<u8>,
    spill: Option<Spill>,
}

/// A file of earlier contents of [`RightRecords::held`], each after its length and checksum.
struct Spill {
    path: PathBuf,
    /// Until the file is first read.
    writer: Option<FileWriter>,
    blocks: u64,
    block: Vec<u8>,
}

impl<'a> RightRecords<'a> {
    pub fn new(task: &'a Task) -> Self {
        Self { task, held: Vec::new(), spill: None }
    }

    #[inline]
    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        if self.held.len() >= MEMORY {
            self.spill_held()?;
        }
        frames::append(record, &mut self.held);
        Ok(())
    }

    /// Nothing may be pushed after this, until [`Self::clear`].
    #[inline]
    pub fn for_each(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        if let Some(spill) = &mut self.spill {
            spill.for_each(self.task, &mut visit)?;
        }
        frames::records(&self.held).try_for_each(visit)
    }

    #[inline]
    pub fn clear(&mut self) {
        self.held.clear();
        if let Some(Spill { path, writer: None, .. }) = self.spill.take() {
            // If this fails, the file goes with the task's folder.
            let _ = self.task.control().disk.remove_file(&path);
        }
    }

    #[cold]
    fn spill_held(&mut self) -> Result<()> {
        let spill = match &mut self.spill {
            Some(spill) => spill,
            none => none.insert(Spill::create(self.task)?),
        };
        let writer = spill.writer.as_mut().expect("a key's right records come first");
        let head = [self.held.len() as u32, crc32fast::hash(&self.held)].map(u32::to_ne_bytes);
        let written =
            writer.write_all(head.as_flattened()).and_then(|()| writer.write_all(&self.held));
        written.map_err(|cause| writer.error(cause))?;
        spill.blocks += 1;
        self.held.clear();
        Ok(())
    }
}

impl Spill {
    fn create(task: &Task) -> Result<Self> {
        // Several threads of one task may spill at once.
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let path = task.work_dir()?.join(format!("right-{}", NEXT.fetch_add(1, Relaxed)));
        task.count_user(COUNTER_GROUP, "Spilled join keys", 1)?;
        let writer = Some(task.control().disk.create(&path)?);
        Ok(Self { path, writer, blocks: 0, block: Vec::new() })
    }

    #[cold]
    fn for_each(&mut self, task: &Task, visit: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.writer.take().map_or(Ok(()), |writer| writer.close())?;
        let unreadable = |cause| Error::io("read", &self.path, cause);
        let mut file = task.control().disk.open(&self.path, 0).map_err(unreadable)?;
        for _ in 0..self.blocks {
            task.cancel().check()?;
            let mut head = [[0; 4]; 2];
            file.read_exact(head.as_flattened_mut()).map_err(unreadable)?;
            let [len, checksum] = head.map(u32::from_ne_bytes);
            self.block.clear();
            (&mut file).take(len.into()).read_to_end(&mut self.block).map_err(unreadable)?;
            if crc32fast::hash(&self.block) != checksum {
                return Err(unreadable(std::io::Error::other("it does not match its checksum")));
            }
            frames::records(&self.block).try_for_each(&mut *visit)?;
        }
        Ok(())
    }
}
