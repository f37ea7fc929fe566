use std::path::PathBuf;

use super::*;

const PROTOCOLS: &[&str] = &["text", "keyonlytext", "rawbytes", "typedbytes"];

area! {
    "Streaming";

    /// Set by `-input`: paths and globs, separated by commas.
    INPUT_DIR: String = text("mapreduce.input.fileinputformat.inputdir").old(&["mapred.input.dir"]);
    /// Set by `-output`.
    OUTPUT_DIR: String = text("mapreduce.output.fileoutputformat.outputdir").old(&["mapred.output.dir"]);
    /// The folder that relative paths start from.
    WORKING_DIR: PathBuf = text("mapreduce.job.working.dir").old(&["mapred.working.dir"]).chosen("the current folder");
    /// Set by `-fs`: the file system of plain paths. Only YARN and the `hadoop` link take any but `file:///`.
    DEFAULT_FS: String = text("fs.defaultFS").old(&["fs.default.name"]);
    /// Set by `-inputformat`.
    INPUT_FORMAT_CLASS: String = text("mapreduce.job.inputformat.class")
        .old(&["mapreduce.inputformat.class", "mapred.input.format.class"]).or("TextInputFormat");
    /// Set by `-outputformat`.
    OUTPUT_FORMAT_CLASS: String = text("mapreduce.job.outputformat.class")
        .old(&["mapreduce.outputformat.class", "mapred.output.format.class"]).or("TextOutputFormat");
    /// Set by `-lazyOutput`: the format of part files that are made only when written to.
    LAZY_OUTPUT_FORMAT_CLASS: String = text("mapreduce.output.lazyoutputformat.outputformat")
        .old(&["mapred.lazy.output.format"]);
    /// Set by `-inputreader`.
    RECORD_READER_CLASS: String = text("stream.recordreader.class");
    /// Set by `begin=` of `-inputreader`: the mark that starts a record.
    RECORD_READER_BEGIN: String = text("stream.recordreader.begin");
    /// Set by `end=` of `-inputreader`: the mark that ends a record.
    RECORD_READER_END: String = text("stream.recordreader.end");
    /// Set by `slowmatch=` of `-inputreader`: whether the marks are regular expressions, not sought
    /// in CDATA.
    RECORD_READER_SLOWMATCH: bool = flag("stream.recordreader.slowmatch").or("false");
    /// Set by `-mapper CLASS`.
    MAPPER_CLASS: String = text("mapreduce.job.map.class").old(&["mapreduce.map.class", "mapred.mapper.class"]);
    /// Set by `-reducer CLASS`.
    REDUCER_CLASS: String = text("mapreduce.job.reduce.class").old(&["mapreduce.reduce.class", "mapred.reducer.class"]);
    /// Set by `-mapper COMMAND`, URL-encoded.
    MAP_COMMAND: String = text("stream.map.streamprocessor");
    /// Set by `-combiner COMMAND`, URL-encoded.
    COMBINE_COMMAND: String = text("stream.combine.streamprocessor");
    /// Set by `-reducer COMMAND`, URL-encoded.
    REDUCE_COMMAND: String = text("stream.reduce.streamprocessor");
    /// Added to by `-files`: URIs, separated by commas.
    CACHE_FILES: Vec<String> = text("mapreduce.job.cache.files").old(&["mapred.cache.files", "tmpfiles"]);
    /// Added to by `-archives`: URIs, separated by commas.
    CACHE_ARCHIVES: Vec<String> = text("mapreduce.job.cache.archives").old(&["mapred.cache.archives", "tmparchives"]);
    /// The most that one archive may unpack to. Each entry counts 4k beside its contents.
    ARCHIVE_MAX: u64 = size("overhand.archive.max", 1).or("16g");

    /// Set by `-cmdenv`: `NAME=value` pairs, separated by spaces.
    ADD_ENVIRONMENT: String = text("stream.addenvironment");
    /// More variables for scripts: `NAME=value` pairs, separated by commas.
    CHILD_ENV: String = text("mapred.child.env");
    /// More variables for the scripts of map tasks, in place of those for all tasks.
    MAP_ENV: String = text("mapreduce.map.env").old(&["mapred.map.child.env"]);
    /// More variables for the scripts of reduce tasks, in place of those for all tasks.
    REDUCE_ENV: String = text("mapreduce.reduce.env").old(&["mapred.reduce.child.env"]);
    /// The most characters of a setting that reach a script's environment; -1 for all.
    ENVIRONMENT_TRUNCATE: i64 = int("stream.jobconf.truncate.limit", -1..=MAX).or("-1");
    /// Whether a script that exits with a status other than 0 fails its task.
    NON_ZERO_EXIT_FAILS: bool = flag("stream.non.zero.exit.is.failure").or("true");
    /// What starts a script's counter and status lines on stderr.
    REPORTER_PREFIX: String = text("stream.stderr.reporter.prefix").or("reporter:");
    /// Set by `-verbose`: whether the rest of a script's stderr is shown as it comes, and not only
    /// when the script fails.
    SHOW_STDERR: bool = flag("overhand.stderr.show").or("false");

    /// How records are written to the mapper.
    MAP_INPUT_PROTOCOL: String = choice("stream.map.input", PROTOCOLS).or("text");
    /// How the mapper's output is read.
    MAP_OUTPUT_PROTOCOL: String = choice("stream.map.output", PROTOCOLS).or("text");
    /// How records are written to the reducer and the combiner.
    REDUCE_INPUT_PROTOCOL: String = choice("stream.reduce.input", PROTOCOLS).or("text");
    /// How the output of the reducer and the combiner is read.
    REDUCE_OUTPUT_PROTOCOL: String = choice("stream.reduce.output", PROTOCOLS).or("text");
    /// A Java class that adds formats for `-io`. It is refused, unless it is Hadoop's own.
    PROTOCOL_RESOLVER_CLASS: String = text("stream.io.identifier.resolver.class");
    /// Whether the mapper's lines hold values alone.
    MAP_INPUT_IGNORE_KEY: bool = flag("stream.map.input.ignoreKey").chosen("true for `TextInputFormat` alone");
    /// What stands between key and value in the mapper's input.
    MAP_INPUT_SEPARATOR: String = text("stream.map.input.field.separator").or("\t");
    /// What separates the fields that the mapper prints.
    MAP_OUTPUT_SEPARATOR: String = text("stream.map.output.field.separator").or("\t");
    /// How many of the fields that the mapper prints are the key.
    MAP_OUTPUT_KEY_FIELDS: u32 = int("stream.num.map.output.key.fields", 0..=MAX).or("1");
    /// What stands between key and value in the input of the reducer and the combiner.
    REDUCE_INPUT_SEPARATOR: String = text("stream.reduce.input.field.separator").or("\t");
    /// What separates the fields that the reducer and the combiner print.
    REDUCE_OUTPUT_SEPARATOR: String = text("stream.reduce.output.field.separator").or("\t");
    /// How many of the fields that the reducer and the combiner print are the key.
    REDUCE_OUTPUT_KEY_FIELDS: u32 = int("stream.num.reduce.output.key.fields", 0..=MAX).or("1");

    /// What separates the fields of a key, for `KeyFieldBasedPartitioner` and
    /// `KeyFieldBasedComparator`.
    KEY_FIELD_SEPARATOR: String = text("mapreduce.map.output.key.field.separator")
        .old(&["map.output.key.field.separator"]).or("\t");
    /// The fields that `KeyFieldBasedPartitioner` hashes, such as `-k1,2`.
    KEY_PARTITIONER_OPTIONS: String = text("mapreduce.partition.keypartitioner.options")
        .old(&["mapred.text.key.partitioner.options"]);
    /// The number of leading fields that `KeyFieldBasedPartitioner` hashes. It overrides that
    /// class's options.
    KEY_PARTITIONER_FIELDS: u32 = int("num.key.fields.for.partition", 0..=MAX);
    /// The fields by which `KeyFieldBasedComparator` sorts, such as `-k1,1 -k2,2nr`.
    KEY_COMPARATOR_OPTIONS: String = text("mapreduce.partition.keycomparator.options")
        .old(&["mapred.text.key.comparator.options"]);
    /// The first byte that `BinaryPartitioner` hashes. A negative offset counts from the end.
    BINARY_PARTITIONER_LEFT: i32 = int("mapreduce.partition.binarypartitioner.left.offset", -MAX..=MAX)
        .old(&["mapred.binary.partitioner.left.offset"]).or("0");
    /// The last byte that `BinaryPartitioner` hashes.
    BINARY_PARTITIONER_RIGHT: i32 = int("mapreduce.partition.binarypartitioner.right.offset", -MAX..=MAX)
        .old(&["mapred.binary.partitioner.right.offset"]).or("-1");
    /// What separates fields, for `FieldSelectionMapReduce`.
    FIELD_SELECTION_SEPARATOR: String = text("mapreduce.fieldsel.data.field.separator")
        .old(&["mapred.data.field.separator"]).or("\t");
    /// The fields, from 0, that field selection's mapper makes the key and the value, such as
    /// `2,0:1,3-`.
    FIELD_SELECTION_MAP: String = text("mapreduce.fieldsel.map.output.key.value.fields.spec")
        .old(&["map.output.key.value.fields.spec"]).or("0-:");
    /// The fields that field selection's reducer makes the key and the value.
    FIELD_SELECTION_REDUCE: String = text("mapreduce.fieldsel.reduce.output.key.value.fields.spec")
        .old(&["reduce.output.key.value.fields.spec"]).or("0-:");
    /// What `RegexMapper` looks for.
    MAPPER_REGEX: String = text("mapreduce.mapper.regex").old(&["mapred.mapper.regex"]);
    /// The group of each match that `RegexMapper` emits.
    MAPPER_REGEX_GROUP: u32 = int("mapreduce.mapper.regexmapper..group", 0..=MAX).old(&["mapred.mapper.regex.group"]).or("0");
}
