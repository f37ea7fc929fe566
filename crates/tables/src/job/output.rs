//! A reducer's records as files: one or several, each with its header, in any codec.

use std::borrow::Cow;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use bytes::Bytes;
use overhand_formats::codec::{FileCodec, ParallelEncoder};
use overhand_job::output::{CustomOutput, CustomWriter, OutputFormat, RowFormat};
use overhand_job::{Counter, Task};
use overhand_storage::{Error, FileWriter, Place, Result};
use serde::{Deserialize, Serialize};

use crate::{Format, Layout, OutputStream, TableWriter, WriterResources, frames};

const BUFFER_LEN: usize = 256 << 10;
/// The names of more parts than this would not sort in their order.
const MOST_PARTS: u32 = 100_000;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PartRules {
    pub format: Format,
    pub codec: Option<FileCodec>,
    /// A part ends before the record that would take it past this size, before compression.
    pub size: Option<u64>,
}

impl PartRules {
    pub fn name(&self, number: u32) -> String {
        let codec = self.codec.map_or("", FileCodec::extension);
        format!("part-{number:05}{}{codec}", self.format.extension())
    }
}

/// The output of a reducer that emits each record as a value.
#[derive(Clone)]
pub struct RecordOutput {
    layout: Layout,
    rules: PartRules,
    /// Whether the writer must know where each record ends. If so, its length comes before it.
    is_framed: bool,
}

impl RecordOutput {
    pub fn format(layout: Layout, rules: &PartRules) -> OutputFormat {
        let is_framed = rules.size.is_some() || matches!(layout, Layout::Encoded(_));
        OutputFormat::Custom(Arc::new(Self { layout, rules: rules.clone(), is_framed }))
    }

    fn is_encoded(&self) -> bool {
        self.rules.codec.is_some() || matches!(self.layout, Layout::Encoded(_))
    }
}

impl RowFormat for RecordOutput {
    #[inline]
    fn append(&self, _: &[u8], record: &[u8], out: &mut Vec<u8>) {
        if self.is_framed { frames::append(record, out) } else { out.extend_from_slice(record) }
    }

    fn pieces<'a>(&'a self, key: &'a [u8], record: &'a [u8]) -> Vec<Cow<'a, [u8]>> {
        let mut row = Cow::Borrowed(record);
        if self.is_framed {
            row = Cow::default();
            self.append(key, record, row.to_mut());
        }
        vec![row]
    }
}

impl CustomOutput for RecordOutput {
    fn memory_per_thread(&self) -> usize {
        let encoding = match &self.layout {
            Layout::Text { .. } => 0,
            Layout::Encoded(encoding) => encoding.memory_per_thread(),
        };
        BUFFER_LEN + encoding + self.rules.codec.map_or(0, ParallelEncoder::memory_per_thread)
    }

    fn begin(&self, task: &Task, threads: usize) -> Result<Box<dyn CustomWriter>> {
        let (output, task, number) = (self.clone(), task.clone(), task.partition());
        Ok(Box::new(Parts { output, task, threads, number, file: None, len: 0 }))
    }
}

/// The files of one reducer. With a limit on their size it is the only one, so it numbers them on.
struct Parts {
    output: RecordOutput,
    task: Task,
    threads: usize,
    number: u32,
    /// Made for its first record.
    file: Option<Box<dyn TableWriter>>,
    len: u64,
}

impl Parts {
    #[inline]
    fn write(&mut self, records: &[u8]) -> Result<()> {
        let is_full = self.output.rules.size.is_some_and(|it| self.len + records.len() as u64 > it);
        if let Some(full) = self.file.take_if(|_| is_full) {
            full.finish()?;
            self.number += 1;
        }
        if self.file.is_none() {
            self.file = Some(self.begin_part()?);
        }
        self.len += records.len() as u64;
        self.file.as_mut().expect("it was just made").write(records)
    }

    fn begin_part(&mut self) -> Result<Box<dyn TableWriter>> {
        if self.number >= MOST_PARTS {
            return Err(Error::invalid(format!(
                "--shard-size makes over {MOST_PARTS} shards; raise it"
            )));
        }
        let RecordOutput { layout, rules, .. } = &self.output;
        let file = self.task.create_output(rules.name(self.number))?;
        let file = if self.output.is_encoded() { file.in_background(self.threads) } else { file };
        let file = PartFile { file, task: self.task.clone(), len: 0 };
        let file = BufWriter::with_capacity(BUFFER_LEN, file);
        let stream: Box<dyn OutputStream> = match rules.codec {
            Some(codec) => Box::new(ParallelEncoder::new(codec, file, self.threads)),
            None => Box::new(file),
        };
        self.len = if let Layout::Text { header } = layout { header.len() as u64 } else { 0 };
        begin_file(layout, stream, self.threads)
    }
}

impl CustomWriter for Parts {
    fn write_rows(&mut self, rows: &[u8]) -> Result<()> {
        if !self.output.is_framed {
            return self.write(rows);
        }
        frames::records(rows).try_for_each(|record| self.write(record))
    }

    fn reserve(&mut self, len: usize) -> Result<Option<Place>> {
        let file = self.file.as_mut().filter(|_| !self.output.is_framed);
        file.map_or(Ok(None), |file| file.reserve(len))
    }

    fn keeps_blocks(&self) -> bool {
        self.output.rules.size.is_none() && self.output.is_encoded()
    }

    fn keep(&mut self, rows: Bytes) -> Result<()> {
        match &mut self.file {
            Some(file) if self.output.rules.size.is_none() => file.keep(rows),
            _ => self.write_rows(&rows),
        }
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.file.take().map_or_else(|| self.begin_part(), Ok)?.finish()
    }
}

pub(super) fn begin_file(
    layout: &Layout,
    out: Box<dyn OutputStream>,
    threads: usize,
) -> Result<Box<dyn TableWriter>> {
    match layout {
        Layout::Encoded(encoding) => encoding.writer(out, WriterResources { threads }),
        Layout::Text { header } => {
            let mut writer = Box::new(TextWriter(out));
            writer.write(header)?;
            Ok(writer)
        }
    }
}

struct TextWriter(Box<dyn OutputStream>);

impl TableWriter for TextWriter {
    fn write(&mut self, records: &[u8]) -> Result<()> {
        self.0.write_all(records).map_err(Error::from_io)
    }

    fn reserve(&mut self, len: usize) -> Result<Option<Place>> {
        self.0.reserve(len).map_err(Error::from_io)
    }

    fn keep(&mut self, records: Bytes) -> Result<()> {
        self.0.keep(records).map_err(Error::from_io)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.0.finish().map_err(Error::from_io)
    }
}

/// A file that counts its bytes, and names itself in its errors.
struct PartFile {
    file: FileWriter,
    task: Task,
    len: u64,
}

impl Write for PartFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let len =
            self.file.write(bytes).map_err(|cause| io::Error::other(self.file.error(cause)))?;
        self.len += len as u64;
        Ok(len)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl OutputStream for BufWriter<PartFile> {
    fn reserve(&mut self, len: usize) -> io::Result<Option<Place>> {
        self.flush()?;
        let part = self.get_mut();
        let place =
            part.file.reserve(len).map_err(|cause| io::Error::other(part.file.error(cause)))?;
        Ok(place.inspect(|_| part.len += len as u64))
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        let PartFile { file, task, len } = self.into_inner().map_err(|error| error.into_error())?;
        task.count(Counter::BytesWritten, len);
        file.close().map_err(io::Error::other)
    }
}

impl OutputStream for ParallelEncoder<BufWriter<PartFile>> {
    fn keep(&mut self, bytes: Bytes) -> io::Result<()> {
        ParallelEncoder::keep(self, bytes)
    }

    fn finish(self: Box<Self>) -> io::Result<()> {
        Box::new(ParallelEncoder::finish(*self)?).finish()
    }
}
