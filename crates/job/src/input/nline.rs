//! Hadoop's `NLineInputFormat`: a fixed number of lines for each map.

use overhand_formats::codec::Content;
use overhand_shuffle::{Error, Result};

use super::split::check_count;
use super::{
    Compression, InputFile, InputFormat, Piece, ReadContext, RecordReader, Split, SplitRule,
    Splits, TextInput,
};
use crate::{Settings, keys};

/// Text, cut after every `linespermap` lines. An empty file makes no split.
#[derive(Clone, Debug)]
pub struct NLineInput {
    text: TextInput,
    lines_per_map: u64,
}

impl NLineInput {
    pub fn new(settings: &Settings) -> Self {
        Self {
            text: TextInput { pieces_are_whole_lines: true, ..TextInput::new(settings) },
            lines_per_map: settings.or_default(&keys::LINES_PER_MAP),
        }
    }
}

impl InputFormat for NLineInput {
    fn splits(
        &self,
        files: &[InputFile],
        _: &Settings,
        _: SplitRule,
        context: &ReadContext,
    ) -> Result<Splits> {
        let mut splits = Splits::default();
        for file in files {
            if let Content::Compressed(_) = context.recognize(&file.path)? {
                return Err(Error::invalid(format!(
                    "NLineInputFormat cannot cut the compressed file {}; decompress it first",
                    file.path.display()
                )));
            }
            let mut reader = self.open(&Piece::whole(file).into(), context)?;
            let mut start = 0;
            let piece = |start, len| Piece {
                compression: Compression::Plain,
                ..Piece::new(file, start, len)
            };
            while reader.next()?.is_some() {
                let (earlier_lines, offset) = (reader.records_read() - 1, reader.position().1);
                if earlier_lines > 0 && earlier_lines.is_multiple_of(self.lines_per_map) {
                    splits.push(piece(start, offset - start).into());
                    check_count(splits.len() + 1, keys::LINES_PER_MAP.name())?;
                    start = offset;
                }
            }
            if reader.records_read() > 0 {
                splits.push(piece(start, file.stamp.len.saturating_sub(start)).into());
            }
        }
        Ok(splits)
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        self.text.open(split, context)
    }
}
