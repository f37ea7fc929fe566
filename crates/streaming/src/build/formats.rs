//! The job's input and output formats, from their class names.

use std::sync::Arc;

use overhand_formats::Writable;
use overhand_job::input::{
    self, CombinedInput, FixedLengthInput, InputFormat, NLineInput, Piece, ReadContext,
    SequenceInput, TextInput, XmlInput,
};
use overhand_job::output::OutputFormat;
use overhand_job::{Settings, keys};
use overhand_shuffle::{Disk, Result};
use overhand_tables::TableInput;

use crate::library::AutoInput;
use crate::{TEXT, Types, classes};

#[derive(Clone, Copy, PartialEq)]
enum InputClass {
    Text,
    KeyValue,
    NLine,
    CombineText,
    FixedLength,
    Sequence(SequenceInput),
    CombineSequence,
    Auto,
}

const INPUTS: &[(&str, InputClass)] = &[
    ("TextInputFormat", InputClass::Text),
    ("KeyValueTextInputFormat", InputClass::KeyValue),
    ("StreamInputFormat", InputClass::KeyValue),
    ("NLineInputFormat", InputClass::NLine),
    ("CombineTextInputFormat", InputClass::CombineText),
    ("FixedLengthInputFormat", InputClass::FixedLength),
    ("SequenceFileInputFormat", InputClass::Sequence(SequenceInput::Typed)),
    ("SequenceFileAsTextInputFormat", InputClass::Sequence(SequenceInput::AsText)),
    ("SequenceFileAsBinaryInputFormat", InputClass::Sequence(SequenceInput::AsBinary)),
    ("CombineSequenceFileInputFormat", InputClass::CombineSequence),
    ("AutoInputFormat", InputClass::Auto),
];

/// How the job reads its input.
pub struct JobInput {
    pub format: Arc<dyn InputFormat>,
    /// `None` where the files themselves say.
    pub types: Option<Types>,
    /// Whether mappers that deal in text leave out the keys.
    pub hides_keys: bool,
}

impl JobInput {
    pub fn new(settings: &Settings, warnings: &mut Vec<String>) -> Result<Self> {
        const LINES: Option<Types> = Some((Writable::Long, Writable::Text));
        let name = settings.or_default(&keys::INPUT_FORMAT_CLASS);
        if let Some(table) = table_input(&name, settings) {
            return Ok(Self { format: Arc::new(table), types: LINES, hides_keys: true });
        }
        let class = classes::find("input format", &name, INPUTS)?;
        if let Some(reader) = settings.value(&keys::RECORD_READER_CLASS) {
            // The second is how Hadoop's manual spells it.
            let known = [("StreamXmlRecordReader", ()), ("StreamXmlRecord", ())];
            classes::find("input reader", &reader, &known)?;
            let yields =
                matches!(class, InputClass::KeyValue | InputClass::Sequence(SequenceInput::Typed));
            if yields || !settings.is_set(&keys::INPUT_FORMAT_CLASS) {
                return Ok(Self {
                    format: Arc::new(xml(settings)?),
                    types: Some(TEXT),
                    hides_keys: false,
                });
            }
            warnings.push(format!("-inputreader has no effect beside {name}, as in Hadoop"));
        }
        let (format, types): (Arc<dyn InputFormat>, _) = match class {
            InputClass::Text => (Arc::new(TextInput::new(settings)), LINES),
            InputClass::KeyValue => (Arc::new(TextInput::key_value(settings)), Some(TEXT)),
            InputClass::NLine => (Arc::new(NLineInput::new(settings)), LINES),
            InputClass::CombineText => (Arc::new(CombinedInput(TextInput::new(settings))), LINES),
            InputClass::FixedLength => (
                Arc::new(FixedLengthInput::from_settings(settings)?),
                Some((Writable::Long, Writable::Bytes)),
            ),
            InputClass::Sequence(form @ SequenceInput::AsText) => (Arc::new(form), Some(TEXT)),
            InputClass::Sequence(form) => (Arc::new(form), None),
            InputClass::CombineSequence => (Arc::new(CombinedInput(SequenceInput::Typed)), None),
            InputClass::Auto => (Arc::new(AutoInput(TextInput::new(settings))), None),
        };
        Ok(Self { format, types, hides_keys: class == InputClass::Text })
    }

    /// The types in the first input file.
    pub fn peek_types(&self, settings: &Settings, disk: &Disk) -> Result<Types> {
        let context = ReadContext { disk: disk.clone(), ..ReadContext::default() };
        let files = input::list(settings.get(keys::INPUT_DIR.name()).as_slice(), settings, disk)?;
        let Some(file) = files.first() else { return Ok(TEXT) };
        Ok(self.format.open(&Piece::whole(file).into(), &context)?.types())
    }
}

/// The formats that are not Hadoop's classes. They give a JSON object for each record.
fn table_input(name: &str, settings: &Settings) -> Option<TableInput> {
    match name.trim().to_ascii_lowercase().as_str() {
        "csv" => Some(TableInput::csv()),
        "parquet" => Some(TableInput::parquet(settings)),
        _ => None,
    }
}

fn xml(settings: &Settings) -> Result<XmlInput> {
    let [begin, end] = [keys::RECORD_READER_BEGIN, keys::RECORD_READER_END]
        .map(|key| settings.value(&key).unwrap_or_default());
    if settings.or_default(&keys::RECORD_READER_SLOWMATCH) {
        XmlInput::with_patterns(&begin, &end)
    } else {
        XmlInput::new(&begin, &end)
    }
}

/// The output's format, and whether its files are made only when written to.
pub fn output(settings: &Settings, types: Types) -> Result<(OutputFormat, bool)> {
    type Make = fn(Types, &Settings) -> OutputFormat;
    const OUTPUTS: &[(&str, (Make, bool))] = &[
        ("TextOutputFormat", (OutputFormat::text, false)),
        ("SequenceFileOutputFormat", (OutputFormat::sequence, false)),
        ("NullOutputFormat", (|_, _| OutputFormat::Null, false)),
        ("LazyOutputFormat", (OutputFormat::text, true)),
        ("MultipleTextOutputFormat", (OutputFormat::text, true)),
    ];
    let find = |class: &str| classes::find("output format", class, OUTPUTS);
    let (mut make, is_lazy) = find(&settings.or_default(&keys::OUTPUT_FORMAT_CLASS))?;
    if is_lazy && let Some(inner) = settings.value(&keys::LAZY_OUTPUT_FORMAT_CLASS) {
        (make, _) = find(&inner)?;
    }
    Ok((make(types, settings), is_lazy))
}
