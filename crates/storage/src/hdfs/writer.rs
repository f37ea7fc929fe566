//! Writes an HDFS file through the DataNodes' pipeline.

use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use bytes::Bytes;
use hdfs_native::file::FileWriter;

use super::session::Session;
use crate::WriteFile;

/// How much is handed to the client at once.
const BATCH_LEN: usize = 256 << 10;

/// The most that the client queues by itself: 100 packets of 64 KiB to send, and 100 to be
/// acknowledged.
const CLIENT_QUEUES: usize = 14 << 20;

pub struct HdfsWriter {
    session: Arc<Session>,
    file: FileWriter,
    /// The name of a new file that has not been closed, which dropping this removes.
    unfinished: Option<String>,
    memory: usize,
    /// The bytes that the client may still be holding.
    unsynced: usize,
}

impl HdfsWriter {
    pub fn create(session: &Arc<Session>, name: &str, memory: usize) -> io::Result<Self> {
        let file = session.request(session.client.create(name, &session.write_options))?;
        let unfinished = Some(name.to_owned());
        Ok(Self { session: session.clone(), file, unfinished, memory, unsynced: 0 })
    }

    pub fn append(session: &Arc<Session>, name: &str) -> io::Result<Self> {
        let file = session.request(session.client.append(name))?;
        Ok(Self {
            session: session.clone(),
            file,
            unfinished: None,
            memory: usize::MAX,
            unsynced: 0,
        })
    }
}

impl Write for HdfsWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let batch = Bytes::copy_from_slice(&bytes[..bytes.len().min(BATCH_LEN)]);
        // The client's queues cannot be made shorter, but a sync empties them.
        if self.memory < CLIENT_QUEUES && self.unsynced + 2 * batch.len() > self.memory {
            self.sync()?;
        }
        let len = self.session.wait(self.file.write_bytes(batch))?;
        self.unsynced += len;
        self.session.context.traffic.bytes_written.fetch_add(len as u64, Relaxed);
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl WriteFile for HdfsWriter {
    fn sync(&mut self) -> io::Result<()> {
        self.unsynced = 0;
        self.session.request(self.file.hsync())
    }

    fn close(mut self: Box<Self>) -> io::Result<()> {
        self.session.request(self.file.close())?;
        self.unfinished = None;
        Ok(())
    }
}

impl Drop for HdfsWriter {
    fn drop(&mut self) {
        if let Some(name) = &self.unfinished {
            // The writer has already failed, with a better error than this one.
            let _ = self.session.request(self.session.client.delete(name, false));
        }
    }
}
