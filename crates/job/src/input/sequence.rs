//! Hadoop's `SequenceFileInputFormat`, and its as-text and as-binary forms.

use std::io;

use overhand_formats::codec::FileCodec;
use overhand_formats::java::append_text;
use overhand_formats::{Writable, seqfile};
use overhand_shuffle::{Error, Result};

use super::file::OpenFile;
use super::pieces::{self, Meter, PieceReader};
use super::{InputFormat, Piece, ReadContext, RecordReader, Split};

/// The records of SequenceFiles, in one of three forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SequenceInput {
    /// Records have the types that the file gives.
    Typed,
    /// Records are `Text`, the way Java prints them.
    AsText,
    /// Records are `BytesWritable`s that hold their serialised form, whatever their class.
    AsBinary,
}

impl InputFormat for SequenceInput {
    fn can_split(&self, _: Option<FileCodec>) -> bool {
        true
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        pieces::open::<SequenceReader>(self, split, context)
    }
}

struct SequenceReader {
    file: seqfile::Reader<OpenFile>,
    form: SequenceInput,
    /// The types before any conversion to text.
    types: (Writable, Writable),
    meter: Meter,
    /// The bytes handed out since progress was last reported.
    unmetered: usize,
    /// The current record's key, followed by its value.
    record: Vec<u8>,
    key_len: usize,
    offset: u64,
}

impl PieceReader for SequenceReader {
    type Format = SequenceInput;

    fn open(&form: &SequenceInput, piece: &Piece, context: &ReadContext) -> Result<Self> {
        let meter = Meter::new(piece, context);
        let range = piece.start..if piece.is_last() { u64::MAX } else { piece.end() };
        let file = OpenFile::new(piece, 0, context)
            .and_then(|file| seqfile::Reader::split(file, range, context.record_max))
            .map_err(|cause| meter.error(cause))?;
        if let Some(codec) = file.header().compression.codec() {
            // Only the header names the codec, so the task's share does not count its decoder.
            (context.reserve)(codec.decoder_memory())?;
        }
        let type_of = |class: &str| match form {
            SequenceInput::AsBinary => Ok(Writable::Bytes),
            _ => Writable::from_class(class).ok_or_else(|| {
                Error::invalid(format!(
                    "{} holds the Java class {class:?}, which is not built in; \
                     SequenceFileAsBinaryInputFormat gives its raw bytes",
                    piece.path.display()
                ))
            }),
        };
        let types = (type_of(&file.header().key_class)?, type_of(&file.header().value_class)?);
        let offset = piece.start;
        Ok(Self { file, form, types, meter, unmetered: 0, record: Vec::new(), key_len: 0, offset })
    }

    fn types(&self) -> (Writable, Writable) {
        match self.form {
            SequenceInput::AsText => (Writable::Text, Writable::Text),
            _ => self.types,
        }
    }

    fn advance(&mut self) -> Result<bool> {
        self.offset = self.file.position();
        if self.unmetered >= self.meter.context.buffer_len {
            self.unmetered = 0;
            self.meter.reached(self.offset)?;
        }
        let next = match self.form {
            SequenceInput::AsBinary => self.file.next_serialized(),
            _ => self.file.next_record(),
        };
        let next = next.map_err(|cause| match cause.kind() {
            io::ErrorKind::FileTooLarge => self.meter.record_too_large(self.offset),
            _ => self.meter.error(cause),
        });
        let Some((key, value)) = next? else { return Ok(false) };
        if key.len() + value.len() > self.meter.context.buffer_len {
            (self.meter.context.make_room)(key.len() + value.len())?;
        }
        let append = |writable, payload: &[u8], out: &mut Vec<u8>| match self.form {
            SequenceInput::AsText => append_text(writable, payload, out),
            _ => out.extend_from_slice(payload),
        };
        self.record.clear();
        append(self.types.0, key, &mut self.record);
        self.key_len = self.record.len();
        append(self.types.1, value, &mut self.record);
        self.unmetered += self.record.len() + 1;
        Ok(true)
    }

    fn record(&self) -> (&[u8], &[u8]) {
        self.record.split_at(self.key_len)
    }

    fn offset(&self) -> u64 {
        self.offset
    }

    fn metadata(&self, name: &str) -> Option<&[u8]> {
        self.file.header().metadata.get(name.as_bytes()).map(Vec::as_slice)
    }

    fn meter(&self) -> &Meter {
        &self.meter
    }
}
