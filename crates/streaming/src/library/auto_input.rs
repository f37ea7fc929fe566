//! `AutoInputFormat`: each file is read as a SequenceFile if it starts like one, and else as text.

use overhand_formats::codec::{Content, FileCodec};
use overhand_job::input::{
    Compression, InputFormat, ReadContext, RecordReader, SequenceInput, Split, TextInput,
};
use overhand_shuffle::Result;

pub struct AutoInput(pub TextInput);

impl InputFormat for AutoInput {
    fn can_split(&self, codec: Option<FileCodec>) -> bool {
        self.0.can_split(codec)
    }

    fn open(&self, split: &Split, context: &ReadContext) -> Result<Box<dyn RecordReader>> {
        // If the file cannot be read, the text reader says why.
        let is_sequence_file = split.pieces.first().is_some_and(|piece| {
            piece.compression == Compression::Unknown
                && context.recognize(&piece.path).is_ok_and(|it| it == Content::SEQUENCE_FILE)
        });
        if is_sequence_file {
            SequenceInput::Typed.open(split, context)
        } else {
            self.0.open(split, context)
        }
    }
}
