//! Hadoop's `TextInputFormat` and `KeyValueTextInputFormat`.

use overhand_formats::Codec;
use overhand_formats::codec::FileCodec;
use overhand_shuffle::Result;

use super::delimiter::Delimiter;
use super::lines::LineReader;
use super::{InputFormat, ReadContext, RecordReader, Split, pieces};
use crate::{Settings, keys};

/// Lines of text, from plain or compressed files.
#[derive(Clone, Debug)]
pub struct TextInput {
    pub(super) delimiter: Delimiter,
    /// The byte that cuts a line into key and value.
    pub(super) key_end: Option<u8>,
    /// Lines that take this many bytes are skipped.
    pub(super) skip_len: usize,
    /// Whether pieces start and end at the borders of lines, and not just anywhere.
    pub(super) pieces_are_whole_lines: bool,
}

impl TextInput {
    /// Each line is a `Text` value, and its offset in the file a `LongWritable` key.
    pub fn new(settings: &Settings) -> Self {
        let custom = settings.value(&keys::RECORD_DELIMITER);
        Self {
            delimiter: custom.map_or(Delimiter::LineEnd, |text| Delimiter::custom(text.as_bytes())),
            key_end: None,
            skip_len: settings.value(&keys::LINE_MAXLENGTH).unwrap_or(usize::MAX),
            pieces_are_whole_lines: false,
        }
    }

    /// Each line is cut at its first separator into a `Text` key and value.
    pub fn key_value(settings: &Settings) -> Self {
        let key_end = settings.or_default(&keys::KEY_VALUE_SEPARATOR).bytes().next();
        Self { key_end, ..Self::new(settings) }
    }
}

impl Default for TextInput {
    fn default() -> Self {
        Self::new(&Settings::new())
    }
}

impl InputFormat for TextInput {
    fn can_split(&self, codec: Option<FileCodec>) -> bool {
        match codec {
            None => true,
            // A reader of blocks cannot look back to see where a run of delimiters began.
            Some(FileCodec::Hadoop(Codec::Bzip2)) => !self.delimiter.can_overlap(),
            Some(_) => false,
        }
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        pieces::open::<LineReader>(self, split, context)
    }
}
