//! Writes and reads files with the parquet crate's own column writer and reader.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::column::writer::{ColumnWriter, ColumnWriterImpl};
use parquet::data_type::{AsBytes, DataType, Int96};
use parquet::file::metadata::ParquetMetaData;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use crate::model::{Entry, Row};

pub fn write(path: &Path, schema: &str, rows: &[Row], group_rows: usize, with: WriterProperties) {
    let schema = Arc::new(parse_message_type(schema).unwrap());
    let file = File::create(path).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema, Arc::new(with)).unwrap();
    for rows in rows.chunks(group_rows) {
        let mut group = writer.next_row_group().unwrap();
        for leaf in 0..rows[0].len() {
            let entries: Vec<_> = rows.iter().flat_map(|row| &row[leaf]).collect();
            let mut column = group.next_column().unwrap().unwrap();
            write_column(column.untyped(), &entries);
            column.close().unwrap();
        }
        group.close().unwrap();
    }
    writer.close().unwrap();
}

fn write_column(column: &mut ColumnWriter, entries: &[&Entry]) {
    fn typed<T: DataType>(
        to: &mut ColumnWriterImpl<T>,
        entries: &[&Entry],
        make: fn(&[u8]) -> T::T,
    ) {
        let values: Vec<_> = entries.iter().filter_map(|it| it.2.as_deref()).map(make).collect();
        let (repetitions, definitions): (Vec<_>, Vec<_>) =
            entries.iter().map(|it| (it.0, it.1)).unzip();
        to.write_batch(&values, Some(&definitions), Some(&repetitions)).unwrap();
    }
    fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
        bytes.try_into().unwrap()
    }
    use ColumnWriter::*;
    match column {
        BoolColumnWriter(to) => typed(to, entries, |it| it[0] != 0),
        Int32ColumnWriter(to) => typed(to, entries, |it| i32::from_le_bytes(array(it))),
        Int64ColumnWriter(to) => typed(to, entries, |it| i64::from_le_bytes(array(it))),
        Int96ColumnWriter(to) => typed(to, entries, |it| {
            Int96::from(it.chunks(4).map(|it| u32::from_le_bytes(array(it))).collect::<Vec<_>>())
        }),
        FloatColumnWriter(to) => typed(to, entries, |it| f32::from_le_bytes(array(it))),
        DoubleColumnWriter(to) => typed(to, entries, |it| f64::from_le_bytes(array(it))),
        ByteArrayColumnWriter(to) => typed(to, entries, |it| it.to_vec().into()),
        FixedLenByteArrayColumnWriter(to) => typed(to, entries, |it| it.to_vec().into()),
    }
}

pub fn read(path: &Path) -> (Vec<Row>, ParquetMetaData) {
    let file = SerializedFileReader::new(File::open(path).unwrap()).unwrap();
    let mut rows = Vec::new();
    for (number, metadata) in file.metadata().row_groups().iter().enumerate() {
        let (group, first) = (file.get_row_group(number).unwrap(), rows.len());
        rows.resize(first + metadata.num_rows() as usize, Row::new());
        for (leaf, chunk) in metadata.columns().iter().enumerate() {
            let highest = chunk.column_descr().max_def_level();
            let entries = read_column(group.get_column_reader(leaf).unwrap(), highest);
            assert_eq!(entries.len() as i64, chunk.num_values());
            for (at, entries) in entries.chunk_by(|_, next| next.0 > 0).enumerate() {
                rows[first + at].push(entries.to_vec());
            }
        }
    }
    (rows, file.metadata().clone())
}

fn read_column(column: ColumnReader, highest: i16) -> Vec<Entry> {
    fn typed<T: DataType>(mut from: ColumnReaderImpl<T>, highest: i16) -> Vec<Entry> {
        let (mut repetitions, mut definitions, mut values) = (vec![], vec![], vec![]);
        let read = from.read_records(
            usize::MAX,
            Some(&mut definitions),
            Some(&mut repetitions),
            &mut values,
        );
        let mut values = values.iter().map(|value| value.as_bytes().to_vec());
        let entry = |at: usize| {
            let definition = definitions.get(at).copied().unwrap_or(0);
            let value = (definition == highest).then(|| values.next().unwrap());
            (repetitions.get(at).copied().unwrap_or(0), definition, value)
        };
        (0..read.unwrap().2).map(entry).collect()
    }
    use ColumnReader::*;
    match column {
        BoolColumnReader(from) => typed(from, highest),
        Int32ColumnReader(from) => typed(from, highest),
        Int64ColumnReader(from) => typed(from, highest),
        Int96ColumnReader(from) => typed(from, highest),
        FloatColumnReader(from) => typed(from, highest),
        DoubleColumnReader(from) => typed(from, highest),
        ByteArrayColumnReader(from) => typed(from, highest),
        FixedLenByteArrayColumnReader(from) => typed(from, highest),
    }
}
