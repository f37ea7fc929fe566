use std::io::{self, Write};

use super::{Compression, Header};
use crate::{Encoder, Writable, vint};

const DEFAULT_SYNC_INTERVAL: u64 = 102_400;
const DEFAULT_BLOCK_SIZE: usize = 1_000_000;

/// Writes a SequenceFile, which is complete only after [`Self::finish`]. Give it a buffered sink.
pub struct Writer<W> {
    sink: W,
    marker: [u8; 20],
    types: (Option<Writable>, Option<Writable>),
    in_blocks: bool,
    encoder: Option<Encoder<Vec<u8>>>,
    sync_interval: u64,
    block_size: usize,
    /// The bytes written since the last marker, or since the start of the file.
    since_marker: u64,
    keys: Column,
    values: Column,
    records_in_block: usize,
}

/// The keys or the values of the block being filled. Outside block mode it holds one key or value.
#[derive(Default)]
struct Column {
    lengths: Vec<u8>,
    bytes: Vec<u8>,
}

impl Column {
    fn push(&mut self, writable: Option<Writable>, item: &[u8]) {
        let start = self.bytes.len();
        match writable {
            Some(writable) => writable.append_serialized(item, &mut self.bytes),
            None => self.bytes.extend_from_slice(item),
        }
        vint::append((self.bytes.len() - start) as i64, &mut self.lengths);
    }

    fn clear(&mut self) {
        self.lengths.clear();
        self.bytes.clear();
    }
}

impl<W: Write> Writer<W> {
    /// Writes the header.
    pub fn new(mut sink: W, header: Header) -> io::Result<Self> {
        let bytes = header.encode();
        sink.write_all(&bytes)?;
        Ok(Self {
            sink,
            marker: header.marker(),
            types: (header.key_type(), header.value_type()),
            in_blocks: matches!(header.compression, Compression::Block(_)),
            encoder: header
                .compression
                .codec()
                .map(|codec| codec.encoder(Vec::new()))
                .transpose()?,
            sync_interval: DEFAULT_SYNC_INTERVAL,
            block_size: DEFAULT_BLOCK_SIZE,
            since_marker: bytes.len() as u64,
            keys: Column::default(),
            values: Column::default(),
            records_in_block: 0,
        })
    }

    /// Outside block mode, puts a marker before a record once `bytes` have followed the last.
    pub fn with_sync_interval(self, bytes: u64) -> Self {
        Self { sync_interval: bytes, ..self }
    }

    /// In block mode, ends a block once its keys and values total `bytes`.
    pub fn with_block_size(self, bytes: usize) -> Self {
        Self { block_size: bytes, ..self }
    }

    /// Adds a record: payloads for the classes that we know, else serialised values.
    pub fn append(&mut self, key: &[u8], value: &[u8]) -> io::Result<()> {
        self.keys.push(self.types.0, key);
        self.values.push(self.types.1, value);
        if !self.in_blocks {
            return self.write_record();
        }
        self.records_in_block += 1;
        // Counting records too keeps a block of empty ones from growing without end.
        let size = (self.keys.bytes.len() + self.values.bytes.len()).max(self.records_in_block);
        if size >= self.block_size { self.write_block() } else { Ok(()) }
    }

    /// Writes the last block and gives back the sink, unflushed.
    pub fn finish(mut self) -> io::Result<W> {
        if self.records_in_block > 0 {
            self.write_block()?;
        }
        Ok(self.sink)
    }

    fn write_record(&mut self) -> io::Result<()> {
        if self.since_marker >= self.sync_interval {
            self.sink.write_all(&self.marker)?;
            self.since_marker = 0;
        }
        let (key, value) = (&self.keys.bytes, encode(&mut self.encoder, &self.values.bytes)?);
        let len = stored_len(key.len() + value.len())?;
        for bytes in [&len.to_be_bytes()[..], &(key.len() as i32).to_be_bytes(), key, value] {
            self.sink.write_all(bytes)?;
            self.since_marker += bytes.len() as u64;
        }
        self.keys.clear();
        self.values.clear();
        Ok(())
    }

    fn write_block(&mut self) -> io::Result<()> {
        self.sink.write_all(&self.marker)?;
        write_vint(std::mem::take(&mut self.records_in_block), &mut self.sink)?;
        for column in [&mut self.keys, &mut self.values] {
            for part in [&column.lengths, &column.bytes] {
                let compressed = encode(&mut self.encoder, part)?;
                write_vint(compressed.len(), &mut self.sink)?;
                self.sink.write_all(compressed)?;
            }
            column.clear();
        }
        Ok(())
    }
}

/// `plain` as it is stored: one complete stream, if there is a codec.
fn encode<'a>(encoder: &'a mut Option<Encoder<Vec<u8>>>, plain: &'a [u8]) -> io::Result<&'a [u8]> {
    let Some(encoder) = encoder else { return Ok(plain) };
    encoder.get_mut().clear();
    encoder.write_all(plain)?;
    encoder.end_stream()?;
    Ok(encoder.get_ref())
}

fn write_vint(value: usize, sink: &mut impl Write) -> io::Result<()> {
    let mut bytes = [0; vint::MAX_LEN];
    let len = vint::encode(stored_len(value)?.into(), &mut bytes);
    sink.write_all(&bytes[..len])
}

fn stored_len(len: usize) -> io::Result<i32> {
    i32::try_from(len).map_err(|_| {
        let message = format!("a SequenceFile cannot hold a record or a block of {len} bytes");
        io::Error::new(io::ErrorKind::FileTooLarge, message)
    })
}
