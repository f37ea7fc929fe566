//! Output whose files a face makes itself: several for one task, or with a header or a footer.

use bytes::Bytes;
use overhand_shuffle::{Place, Result};

use super::RowFormat;
use crate::Task;

/// Its rows are made on any thread, as those of other formats are, and reach its writer in order.
pub trait CustomOutput: RowFormat {
    /// About the most that a writer holds for each of its threads.
    fn memory_per_thread(&self) -> usize;

    /// The writer of one attempt, which may work on `threads` threads.
    fn begin(&self, task: &Task, threads: usize) -> Result<Box<dyn CustomWriter>>;
}

/// Makes files with [`Task::create_output`], and counts their bytes.
pub trait CustomWriter: Send {
    /// Takes one or more whole rows, or one of a row's [pieces](RowFormat::pieces).
    fn write_rows(&mut self, rows: &[u8]) -> Result<()>;

    /// A place for the next `len` bytes of rows, if they go to a file just as they are.
    fn reserve(&mut self, _len: usize) -> Result<Option<Place>> {
        Ok(None)
    }

    /// Whether the writer passes rows on to other threads, and so gains by [`Self::keep`].
    fn keeps_blocks(&self) -> bool {
        false
    }

    /// Takes whole rows that need no copy.
    fn keep(&mut self, rows: Bytes) -> Result<()> {
        self.write_rows(&rows)
    }

    fn finish(self: Box<Self>) -> Result<()>;
}
