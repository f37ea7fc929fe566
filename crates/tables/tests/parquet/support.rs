//! A folder of Parquet files, and the steps of a job without its shuffle.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use overhand_job::Settings;
use overhand_job::input::{self, InputFile, ReadContext};
use overhand_storage::{Disk, Result, Scratch};
use overhand_tables::{
    Format, Layout, OutputStream, ParquetTable, ReadOptions, Table, WriterResources,
};
use parquet::file::properties::WriterProperties;
use tempfile::TempDir;

use crate::model::Row;
use crate::reference;

pub struct Folder {
    pub context: ReadContext,
    pub scratch: Scratch,
    root: TempDir,
}

pub struct Record {
    pub key: Vec<u8>,
    pub bytes: Vec<u8>,
    pub position: u64,
}

impl Folder {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let scratch = Scratch::new(Disk::default(), vec![root.path().to_owned()]);
        Self {
            context: ReadContext { scratch: Some(scratch.clone()), ..ReadContext::default() },
            scratch,
            root,
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    /// A file of one row group, with these fields.
    pub fn file(&self, name: &str, fields: &str, rows: &[Row]) {
        let schema = format!("message schema {{ {fields} }}");
        reference::write(&self.path(name), &schema, rows, usize::MAX, WriterProperties::default());
    }

    /// The table as a worker gets it.
    pub fn table(&self, names: &[&str], by: &[&str], output: Format) -> Result<ParquetTable> {
        let fields = by.iter().map(|field| field.parse().unwrap()).collect();
        let options = ReadOptions { output, ..ReadOptions::new(Format::Parquet, fields) };
        let table = ParquetTable::inspect(&self.list(names), &options, &self.context)?;
        Ok(serde_json::from_str(&serde_json::to_string(&table).unwrap()).unwrap())
    }

    /// Reads the files in pieces of `size`.
    pub fn read(&self, table: &ParquetTable, names: &[&str], size: u64) -> Result<Vec<Record>> {
        let mut records = Vec::new();
        for file in self.list(names) {
            for piece in table.pieces(&file, size, &self.context)? {
                let (mut rows, mut key) = (table.open(&piece, &self.context)?, Vec::new());
                while let Some(row) = rows.next(Some(&mut key))? {
                    assert_eq!(row.problem, None);
                    let (bytes, position) = (row.bytes.to_vec(), row.position);
                    records.push(Record { key: std::mem::take(&mut key), bytes, position });
                }
            }
        }
        Ok(records)
    }

    pub fn pieces(&self, table: &ParquetTable, name: &str, size: u64) -> usize {
        table.pieces(&self.list(&[name])[0], size, &self.context).unwrap().len()
    }

    /// The files as CSV or JSON Lines.
    pub fn text(&self, names: &[&str], format: Format) -> Result<String> {
        let table = self.table(names, &[], format)?;
        let Layout::Text { mut header } = table.layout(false)? else { panic!("not text") };
        header.extend(self.read(&table, names, u64::MAX)?.into_iter().flat_map(|it| it.bytes));
        Ok(String::from_utf8(header).unwrap())
    }

    /// Reads the files, and writes their rows as the Parquet file `to`.
    pub fn copy(&self, names: &[&str], to: &str) {
        let table = self.table(names, &[], Format::Parquet).unwrap();
        let records = self.read(&table, names, 1).unwrap();
        write(&self.path(to), &table.layout(false).unwrap(), records.iter().map(|it| &it.bytes), 1);
    }

    fn list(&self, names: &[&str]) -> Vec<InputFile> {
        let paths: Vec<_> = names.iter().map(|name| self.path(name)).collect();
        input::list(&paths, &Settings::default(), &self.context.disk).unwrap()
    }
}

pub fn write(
    path: &Path,
    layout: &Layout,
    records: impl IntoIterator<Item: AsRef<[u8]>>,
    threads: usize,
) {
    struct Stream(File);
    impl Write for Stream {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes)
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    impl OutputStream for Stream {
        fn finish(self: Box<Self>) -> io::Result<()> {
            Ok(())
        }
    }
    let Layout::Encoded(encoding) = layout else { panic!("not Parquet") };
    let stream = Box::new(Stream(File::create(path).unwrap()));
    let mut writer = encoding.writer(stream, WriterResources { threads }).unwrap();
    // With threads, most records come in kept blocks, as they do from a merge.
    let (mut rng, mut records) = (fastrand::Rng::with_seed(threads as u64), records.into_iter());
    while let Some(record) = records.next() {
        writer.write(record.as_ref()).unwrap();
        let mut block = Vec::new();
        for record in records.by_ref().take(rng.usize(..=1500 * (threads - 1))) {
            block.extend((record.as_ref().len() as u32).to_ne_bytes());
            block.extend(record.as_ref());
        }
        writer.keep(block.into()).unwrap();
    }
    writer.finish().unwrap();
}

/// A row of required columns.
pub fn required(values: &[&[u8]]) -> Row {
    values.iter().map(|value| vec![(0, 0, Some(value.to_vec()))]).collect()
}

/// A row of optional columns.
pub fn optional(values: &[Option<&[u8]>]) -> Row {
    values.iter().map(|it| vec![(0, i16::from(it.is_some()), it.map(<[u8]>::to_vec))]).collect()
}

pub fn message<T>(outcome: Result<T>) -> String {
    outcome.err().expect("it should fail").to_string()
}
