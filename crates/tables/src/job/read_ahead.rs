//! Lets a reducer that cannot be cut into ranges of keys read on one thread and write on another.

use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::{mem, panic, thread};

use overhand_shuffle::Sink;
use overhand_storage::{Error, ErrorKind, Result};

use super::frames;

const BLOCK_LEN: usize = 128 << 10;
/// With one block in each thread's hands, this many more may wait between them.
const WAITING_BLOCKS: usize = 2;

/// Runs `read` on a thread of its own, and passes the values that it emits to `out`.
pub(super) fn read_ahead(
    read: impl FnOnce(&mut dyn Sink) -> Result<()> + Send,
    out: &mut dyn Sink,
) -> Result<()> {
    let (full, to_write) = sync_channel(WAITING_BLOCKS);
    let (written, empty) = sync_channel(WAITING_BLOCKS + 2);
    thread::scope(|scope| {
        let read = || {
            let mut blocks = Blocks { block: Vec::new(), full, empty };
            read(&mut blocks).and_then(|()| blocks.send())
        };
        let reader = thread::Builder::new().name("read ahead".into()).spawn_scoped(scope, read);
        let reader = reader.map_err(|cause| Error::resource("start a thread", cause))?;
        // A failure drops the receiver, which stops the reader.
        let outcome = to_write.into_iter().try_for_each(|mut block: Vec<u8>| {
            frames::records(&block).try_for_each(|record| out.emit(&[], record))?;
            block.clear();
            block.shrink_to(2 * BLOCK_LEN);
            // The reader may have ended.
            let _ = written.try_send(block);
            Ok(())
        });
        outcome.and(reader.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}

struct Blocks {
    block: Vec<u8>,
    full: SyncSender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
}

impl Blocks {
    fn send(&mut self) -> Result<()> {
        let block = mem::replace(&mut self.block, self.empty.try_recv().unwrap_or_default());
        self.full.send(block).map_err(|_| ErrorKind::Cancelled.into())
    }
}

impl Sink for Blocks {
    fn emit(&mut self, _: &[u8], record: &[u8]) -> Result<()> {
        frames::append(record, &mut self.block);
        if self.block.len() >= BLOCK_LEN { self.send() } else { Ok(()) }
    }
}
