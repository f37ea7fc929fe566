use overhand_formats::{Codec, Writable};

use super::*;
use crate::settings::Value;

area! {
    "Output";

    /// Whether the output is a folder of part files, or one file that holds them all in order.
    OUTPUT_LAYOUT: String = choice("overhand.output.layout", &["folder", "file"]).or("folder");
    /// Whether an output that is one file may replace an existing file.
    OUTPUT_REPLACE: bool = flag("overhand.output.replace").or("false");
    /// What stands between key and value in text output.
    OUTPUT_SEPARATOR: String = text("mapreduce.output.textoutputformat.separator")
        .old(&["mapred.textoutputformat.separator"]).or("\t");
    /// Whether part files are compressed.
    OUTPUT_COMPRESS: bool = flag("mapreduce.output.fileoutputformat.compress").old(&["mapred.output.compress"]).or("false");
    /// The codec of compressed part files.
    OUTPUT_CODEC: Codec = Row::new("mapreduce.output.fileoutputformat.compress.codec", Kind::Codec)
        .old(&["mapred.output.compression.codec"]).or("DefaultCodec");
    /// What a compressed SequenceFile compresses.
    OUTPUT_COMPRESSION_TYPE: CompressionType = choice("mapreduce.output.fileoutputformat.compress.type", &["NONE", "RECORD", "BLOCK"])
        .old(&["mapred.output.compression.type"]).or("RECORD");
    /// The bytes of keys and values that end a block of a SequenceFile.
    SEQUENCE_BLOCK_SIZE: usize = int("io.seqfile.compress.blocksize", 1..=MAX).or("1000000");
    /// The type of the job's output keys.
    OUTPUT_KEY_CLASS: Writable = Row::new("mapreduce.job.output.key.class", Kind::Writable)
        .old(&["mapred.output.key.class"]).chosen("the reducer's own");
    /// The type of the job's output values.
    OUTPUT_VALUE_CLASS: Writable = Row::new("mapreduce.job.output.value.class", Kind::Writable)
        .old(&["mapred.output.value.class"]).chosen("the reducer's own");
    /// Whether the output gets an empty `_SUCCESS` file.
    MARK_SUCCESS: bool = flag("mapreduce.fileoutputcommitter.marksuccessfuljobs").or("true");
}

/// The values of [`OUTPUT_COMPRESSION_TYPE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompressionType {
    None,
    Record,
    Block,
}

impl Value for CompressionType {
    fn parse(text: &str) -> Option<Self> {
        OUTPUT_COMPRESSION_TYPE.row().kind.choose(text, [Self::None, Self::Record, Self::Block])
    }
}
