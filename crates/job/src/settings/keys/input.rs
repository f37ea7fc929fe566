use super::*;

area! {
    "Input";

    /// Whether folders inside an input folder are read too.
    INPUT_RECURSIVE: bool = flag("mapreduce.input.fileinputformat.input.dir.recursive")
        .old(&["mapred.input.dir.recursive"]).or("false");
    /// Without recursion, whether folders inside an input folder are skipped. Otherwise they fail
    /// the job.
    INPUT_IGNORE_SUBDIRS: bool = flag("mapreduce.input.fileinputformat.input.dir.nonrecursive.ignore.subdirs").or("false");
    /// The least size of a split. Setting it, or another key of Hadoop's formula, turns that
    /// formula on. Otherwise a split is 1/64 or 1/128 of the input, up to 128m.
    SPLIT_MINSIZE: u64 = size("mapreduce.input.fileinputformat.split.minsize", 0).old(&["mapred.min.split.size"]).or("1");
    /// The greatest size of a split in the examples, in typed jobs and in combined input. As in
    /// Hadoop, streaming's other formats ignore it.
    SPLIT_MAXSIZE: u64 = size("mapreduce.input.fileinputformat.split.maxsize", 0).old(&["mapred.max.split.size"]);
    /// The number of maps to aim for, in streaming and `teragen`.
    MAPS: u32 = int("mapreduce.job.maps", 0..=MAX).old(&["mapred.map.tasks"]).or("1");
    /// The block size in Hadoop's formula: the size of a split, unless the keys above change it.
    BLOCK_SIZE: u64 = size("fs.local.block.size", 1).or("32m");
    /// What ends a record of text.
    RECORD_DELIMITER: String = text("textinputformat.record.delimiter").chosen("LF, CRLF or CR");
    /// Lines of this many bytes or more, their ending included, are skipped with a warning.
    LINE_MAXLENGTH: usize = int("mapreduce.input.linerecordreader.line.maxlength", 1..=MAX)
        .old(&["mapred.linerecordreader.maxlength"]);
    /// What ends the key in `KeyValueTextInputFormat`. As in Hadoop, only its first byte counts.
    KEY_VALUE_SEPARATOR: String = text("mapreduce.input.keyvaluelinerecordreader.key.value.separator")
        .old(&["key.value.separator.in.input.line"]).or("\t");
    /// The lines that `NLineInputFormat` gives each map.
    LINES_PER_MAP: u64 = int("mapreduce.input.lineinputformat.linespermap", 1..=MAX)
        .old(&["mapred.line.input.format.linespermap"]).or("1");
    /// The bytes in a record of `FixedLengthInputFormat`.
    FIXED_RECORD_LENGTH: usize = int("fixedlengthinputformat.record.length", 1..=MAX);
}
