//! Parts whose records are strings or JSON, each of which becomes a line.

use std::sync::Arc;

use overhand_job::Task;
use overhand_job::output::{CustomOutput, CustomWriter, OutputFormat, RowFormat};
use overhand_python::value::Token;
use overhand_shuffle::Result;
use overhand_tables::{Format, Layout, PartRules, RecordOutput};

/// A task's first record decides its parts' extension, so that `read` gives the records back.
#[derive(Clone)]
pub struct TextOutput {
    lines: Arc<dyn CustomOutput>,
    json: Arc<dyn CustomOutput>,
}

impl TextOutput {
    /// A format in `rules` other than plain lines is one that the user has named, for every part.
    pub fn format(rules: &PartRules) -> OutputFormat {
        let parts = |by_record| {
            let format = if rules.format == Format::Lines { by_record } else { rules.format };
            let rules = PartRules { format, ..rules.clone() };
            match RecordOutput::format(Layout::Text { header: Vec::new() }, &rules) {
                OutputFormat::Custom(output) => output,
                _ => unreachable!("a table's parts have a writer of their own"),
            }
        };
        let output = Self { lines: parts(Format::Lines), json: parts(Format::JsonLines) };
        OutputFormat::Custom(Arc::new(output))
    }
}

impl RowFormat for TextOutput {
    fn append(&self, _: &[u8], record: &[u8], out: &mut Vec<u8>) {
        out.extend_from_slice(record);
    }
}

impl CustomOutput for TextOutput {
    fn memory_per_thread(&self) -> usize {
        self.json.memory_per_thread()
    }

    fn begin(&self, task: &Task, threads: usize) -> Result<Box<dyn CustomWriter>> {
        let (output, task) = (self.clone(), task.clone());
        Ok(Box::new(TextWriter { output, task, threads, parts: None }))
    }
}

struct TextWriter {
    output: TextOutput,
    task: Task,
    threads: usize,
    parts: Option<Box<dyn CustomWriter>>,
}

impl CustomWriter for TextWriter {
    fn write_rows(&mut self, mut records: &[u8]) -> Result<()> {
        let (mut line, mut rows) = (Vec::new(), Vec::with_capacity(records.len()));
        while let Some(token) = Token::take(&mut records) {
            let (output, text) = match token {
                Token::Str(text) => (&self.output.lines, text),
                Token::Json(text) => (&self.output.json, text),
                _ => unreachable!("a worker has made text of each record"),
            };
            if self.parts.is_none() {
                self.parts = Some(output.begin(&self.task, self.threads)?);
            }
            text.clone_into(&mut line);
            line.push(b'\n');
            output.append(&[], &line, &mut rows);
        }
        self.parts.as_mut().map_or(Ok(()), |parts| parts.write_rows(&rows))
    }

    fn finish(self: Box<Self>) -> Result<()> {
        match self.parts {
            Some(parts) => parts.finish(),
            // An empty part could have another extension than its neighbours.
            None if self.task.is_map() && self.task.partition() > 0 => Ok(()),
            None => self.output.lines.begin(&self.task, self.threads)?.finish(),
        }
    }
}
