use std::io::{self, ErrorKind, Read, Seek};
use std::ops::Range;

use super::file_bytes::{FileBytes, StreamDecoder, too_large};
use super::header::read_array;
use super::{Compression, Header, MARKER_ESCAPE};
use crate::{Writable, invalid, vint};

/// How far the keys or the values of a block may exceed the record limit. Hadoop ends a block
/// with the record that takes it past 1 MB.
const BLOCK_ALLOWANCE: usize = 16 << 20;

/// Reads the records of a SequenceFile, or of one split of it.
///
/// Errors give the offset of the record or block. One over the size limit has the kind
/// `FileTooLarge`; damage has the kind `InvalidData`.
pub struct Reader<R> {
    source: FileBytes<R>,
    header: Header,
    types: (Option<Writable>, Option<Writable>),
    record_limit: usize,
    /// The first marker at or after this offset ends the split.
    end: u64,
    finished: bool,
    markers: u64,
    /// Where the current record or block starts.
    offset: u64,
    stored: Vec<u8>,
    decoder: Option<StreamDecoder>,
    keys: Column,
    values: Column,
    left_in_block: u32,
}

impl<R: Read + Seek> Reader<R> {
    /// Reads a whole file, none of whose records may exceed `record_limit` bytes.
    pub fn new(source: R, record_limit: usize) -> io::Result<Self> {
        Self::split(source, 0..u64::MAX, record_limit)
    }

    /// Reads the records that follow the markers that start in `range`. The end of the header
    /// counts as a marker, so ranges that cover a file give each of its records once.
    pub fn split(source: R, range: Range<u64>, record_limit: usize) -> io::Result<Self> {
        let mut source = FileBytes::new(source)?;
        let header = Header::read(&mut source).map_err(|error| located(error, 0))?;
        let has_records = if range.start <= source.position() {
            source.position() < range.end
        } else {
            source.find(&header.marker(), range.clone())?
        };
        let decoder = header.compression.codec().map(|codec| codec.decoder(Default::default()));
        Ok(Self {
            offset: source.position(),
            source,
            types: (header.key_type(), header.value_type()),
            header,
            record_limit,
            end: range.end,
            finished: !has_records,
            markers: 0,
            stored: Vec::new(),
            decoder: decoder.transpose()?.map(StreamDecoder),
            keys: Column::default(),
            values: Column::default(),
            left_in_block: 0,
        })
    }

    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The offset in the file of the first byte not yet read.
    pub fn position(&self) -> u64 {
        self.source.position()
    }

    /// How many markers have been read. In block mode, each starts a block.
    pub fn markers(&self) -> u64 {
        self.markers
    }

    /// The next key and value: payloads for the classes that we know, else serialised.
    pub fn next_record(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        if !self.advance()? {
            return Ok(None);
        }
        let at = |error| located(error, self.offset);
        let key = self.keys.payload(self.types.0).map_err(at)?;
        Ok(Some((key, self.values.payload(self.types.1).map_err(at)?)))
    }

    /// The next key and value, serialised.
    pub fn next_serialized(&mut self) -> io::Result<Option<(&[u8], &[u8])>> {
        Ok(self.next_record()?.is_some().then(|| (self.keys.current(), self.values.current())))
    }

    fn advance(&mut self) -> io::Result<bool> {
        if !self.finished {
            let found = match self.header.compression {
                Compression::Block(_) => self.advance_in_blocks(),
                _ => self.advance_in_records(),
            };
            self.finished = !found.map_err(|error| located(error, self.offset))?;
        }
        Ok(!self.finished)
    }

    /// Reads the four bytes that start a record or a marker, and the rest of a marker.
    /// Gives `None` at the end of the split.
    fn read_length_or_marker(&mut self) -> io::Result<Option<i32>> {
        self.offset = self.source.position();
        if self.source.at_end() {
            return Ok(None);
        }
        let lead = i32::from_be_bytes(read_array(&mut self.source)?);
        if lead == MARKER_ESCAPE {
            // A marker past the split's end is checked too: the next split would not find a damaged marker.
            if read_array(&mut self.source)? != self.header.sync {
                return Err(invalid("a sync marker differs from the header's"));
            } else if self.offset >= self.end {
                return Ok(None);
            }
            self.markers += 1;
        }
        Ok(Some(lead))
    }

    fn advance_in_records(&mut self) -> io::Result<bool> {
        let len = loop {
            match self.read_length_or_marker()? {
                None => return Ok(false),
                Some(MARKER_ESCAPE) => {}
                Some(len) => break len,
            }
        };
        let key_len = i32::from_be_bytes(read_array(&mut self.source)?);
        if !(0..=len).contains(&key_len) {
            return Err(invalid(format!("a record of {len} bytes has a key of {key_len}")));
        }
        let (keys, values) = (&mut self.keys.bytes, &mut self.values.bytes);
        self.source.fill(key_len, self.record_limit, keys)?;
        if let Some(decoder) = &mut self.decoder {
            let limit = self.record_limit.saturating_add(BLOCK_ALLOWANCE);
            self.source.fill(len - key_len, limit, &mut self.stored)?;
            decoder.decode(&self.stored, self.record_limit, values)?;
        } else {
            self.source.fill(len - key_len, self.record_limit, values)?;
        }
        self.keys.current = 0..keys.len();
        self.values.current = 0..values.len();
        self.check_size()
    }

    fn advance_in_blocks(&mut self) -> io::Result<bool> {
        while self.left_in_block == 0 {
            if !self.keys.is_spent() || !self.values.is_spent() {
                return Err(invalid("a block holds more than its count of records"));
            }
            match self.read_length_or_marker()? {
                None => return Ok(false),
                Some(MARKER_ESCAPE) => self.read_block()?,
                Some(_) => return Err(invalid("a block does not start with a sync marker")),
            }
        }
        self.left_in_block -= 1;
        self.keys.advance()?;
        self.values.advance()?;
        self.check_size()
    }

    fn read_block(&mut self) -> io::Result<()> {
        let count = vint::read_i32(&mut self.source)?;
        let count =
            u32::try_from(count).map_err(|_| invalid(format!("a block of {count} records")))?;
        let limit = self.record_limit.saturating_add(BLOCK_ALLOWANCE);
        let decoder = self.decoder.as_mut().expect("block mode has a codec");
        for column in [&mut self.keys, &mut self.values] {
            for part in [&mut column.lengths, &mut column.bytes] {
                let len = vint::read_i32(&mut self.source)?;
                self.source.fill(len, limit, &mut self.stored)?;
                decoder.decode(&self.stored, limit, part)?;
            }
            (column.lengths_read, column.current) = (0, 0..0);
        }
        self.left_in_block = count;
        Ok(())
    }

    fn check_size(&self) -> io::Result<bool> {
        let len = self.keys.current.len() + self.values.current.len();
        if len > self.record_limit { Err(too_large(self.record_limit)) } else { Ok(true) }
    }
}

/// One block's keys, or its values. Without block compression, a `Column` holds one key or value.
#[derive(Default)]
struct Column {
    lengths: Vec<u8>,
    lengths_read: usize,
    bytes: Vec<u8>,
    current: Range<usize>,
}

impl Column {
    fn advance(&mut self) -> io::Result<()> {
        let start = self.current.end;
        let (len, len_len) = vint::decode(&self.lengths[self.lengths_read..])
            .filter(|&(len, _)| len as u64 <= (self.bytes.len() - start) as u64)
            .ok_or_else(|| invalid("a block's lengths do not fit its records"))?;
        self.lengths_read += len_len;
        self.current = start..start + len as usize;
        Ok(())
    }

    fn is_spent(&self) -> bool {
        self.lengths_read == self.lengths.len() && self.current.end == self.bytes.len()
    }

    fn current(&self) -> &[u8] {
        &self.bytes[self.current.clone()]
    }

    fn payload(&self, writable: Option<Writable>) -> io::Result<&[u8]> {
        let Some(writable) = writable else { return Ok(self.current()) };
        let payload = writable.payload(self.current());
        payload.ok_or_else(|| invalid(format!("a record holds a malformed {}", writable.class())))
    }
}

/// Adds the offset to our own errors. The file's errors pass through.
fn located(error: io::Error, offset: u64) -> io::Error {
    match error.kind() {
        ErrorKind::UnexpectedEof => {
            invalid(format!("the SequenceFile is truncated or damaged at offset {offset}"))
        }
        kind @ (ErrorKind::InvalidData | ErrorKind::FileTooLarge) => {
            io::Error::new(kind, format!("{error}, at offset {offset}"))
        }
        _ => error,
    }
}
