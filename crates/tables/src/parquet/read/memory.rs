//! Counts the pages that a reader holds. A file's writer chose their size, so it is known only as
//! they are read.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use overhand_job::input::ReadContext;
use overhand_job::keys;
use overhand_job::settings::format_size;
use overhand_storage::{Error, Result};

pub struct PageMemory {
    /// What the job has set aside for this reader.
    pub planned: usize,
    held: AtomicUsize,
    context: ReadContext,
    /// The file, for messages.
    name: String,
}

impl PageMemory {
    pub fn new(planned: usize, context: &ReadContext, name: String) -> Arc<Self> {
        Arc::new(Self { planned, held: AtomicUsize::new(0), context: context.clone(), name })
    }

    pub fn held(&self) -> usize {
        self.held.load(Relaxed)
    }

    pub fn share(self: &Arc<Self>) -> Share {
        Share { memory: self.clone(), bytes: 0 }
    }

    fn reserve_excess(&self) -> Result<()> {
        let (excess, most) = (self.held().saturating_sub(self.planned), self.context.reserve_max);
        if excess > most {
            return Err(Error::invalid(format!(
                "{} has pages that take {} to read, beside what the output's writer needs; raise \
                 {} (-S), or write the file with smaller pages or row groups",
                self.name,
                format_size(self.held().next_multiple_of(1 << 20) as u64),
                keys::MEMORY
            )));
        }
        // Asking may restart the task, so it asks for some more than it needs.
        if excess == 0 { Ok(()) } else { (self.context.reserve)((excess + excess / 8).min(most)) }
    }
}

/// Bytes that are counted until this is dropped.
pub struct Share {
    memory: Arc<PageMemory>,
    bytes: usize,
}

impl Share {
    pub fn resize(&mut self, bytes: usize) -> Result<()> {
        let old = std::mem::replace(&mut self.bytes, bytes);
        self.memory.held.fetch_add(bytes.wrapping_sub(old), Relaxed);
        if bytes > old { self.memory.reserve_excess() } else { Ok(()) }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.memory.held.fetch_sub(self.bytes, Relaxed);
    }
}
