//! Formats in which a file is its records' rows, back to back.

use std::borrow::Cow;

use overhand_formats::Writable;
use overhand_formats::java::append_text;

use crate::{Settings, keys};

/// Turns a record into bytes. It keeps no state, so several threads can format one part.
pub trait RowFormat: Send + Sync {
    fn append(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>);

    /// The bytes of [`Self::append`] in borrowed pieces, so that a very long record is not copied.
    fn pieces<'a>(&'a self, key: &'a [u8], value: &'a [u8]) -> Vec<Cow<'a, [u8]>> {
        let mut row = Vec::new();
        self.append(key, value, &mut row);
        vec![row.into()]
    }

    /// What each part file starts with.
    fn header(&self) -> &[u8] {
        &[]
    }

    /// What a part file's name ends in, before any codec's extension.
    fn extension(&self) -> &str {
        ""
    }
}

/// A SequenceFile's records on their way to its writer, each after the lengths of its key and value.
/// The writer places the sync markers, so that they do not depend on which thread made a record.
pub(super) struct FramedRecords;

impl FramedRecords {
    /// The first record of `rows`, and the rows after it.
    pub fn split_first(rows: &[u8]) -> Option<(&[u8], &[u8], &[u8])> {
        let (key_len, rows) = rows.split_first_chunk()?;
        let (value_len, rows) = rows.split_first_chunk()?;
        let (key, rows) = rows.split_at(u32::from_ne_bytes(*key_len) as usize);
        let (value, rows) = rows.split_at(u32::from_ne_bytes(*value_len) as usize);
        Some((key, value, rows))
    }
}

impl RowFormat for FramedRecords {
    #[inline]
    fn append(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(
            [key, value].map(|it| (it.len() as u32).to_ne_bytes()).as_flattened(),
        );
        RawRows.append(key, value, out);
    }
}

/// Key, separator, value and LF. As in Hadoop, a `NullWritable` is left out with the separator,
/// and two of them make no line.
#[derive(Clone, Debug)]
pub struct TextRows {
    pub types: (Writable, Writable),
    pub separator: Vec<u8>,
}

impl TextRows {
    pub fn new(types: (Writable, Writable), settings: &Settings) -> Self {
        Self { types, separator: settings.or_default(&keys::OUTPUT_SEPARATOR).into_bytes() }
    }
}

impl RowFormat for TextRows {
    #[inline]
    fn append(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        match self.types {
            (Writable::Null, Writable::Null) => return,
            (key_type, Writable::Null) => append_text(key_type, key, out),
            (Writable::Null, value_type) => append_text(value_type, value, out),
            (key_type, value_type) => {
                append_text(key_type, key, out);
                match self.separator[..] {
                    // A separator of one byte needs no call of memcpy.
                    [byte] => out.push(byte),
                    _ => out.extend_from_slice(&self.separator),
                }
                append_text(value_type, value, out);
            }
        }
        out.push(b'\n');
    }

    fn pieces<'a>(&'a self, key: &'a [u8], value: &'a [u8]) -> Vec<Cow<'a, [u8]>> {
        let fields = [(self.types.0, key), (self.types.1, value)];
        let mut pieces = Vec::new();
        for (writable, payload) in fields.into_iter().filter(|field| field.0 != Writable::Null) {
            let mut text = Cow::Borrowed(payload);
            if writable != Writable::Text {
                text = Cow::default();
                append_text(writable, payload, text.to_mut());
            }
            pieces.extend([text, Cow::from(&self.separator)]);
        }
        if let Some(last) = pieces.last_mut() {
            *last = Cow::from(b"\n");
        }
        pieces
    }
}

/// The key's payload and the value's, and nothing else, as TeraSort writes them.
#[derive(Clone, Copy, Debug)]
pub struct RawRows;

impl RowFormat for RawRows {
    #[inline]
    fn append(&self, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(key);
        out.extend_from_slice(value);
    }
}
