//! Lays encoded row groups out in a file, and ends it with the footer.

use std::io::Write;

use parquet::basic::{Compression, Encoding, EncodingMask, PageType};
use parquet::column::page::PageWriter;
use parquet::errors::Result;
use parquet::file::metadata::{
    ColumnChunkMetaData, PageEncodingStats, ParquetMetaDataWriter, RowGroupMetaData, SortingColumn,
};
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use parquet::schema::types::ColumnDescPtr;

use super::chunk::Chunk;
use super::row_group::RowGroup;
use crate::parquet::MAGIC;
use crate::parquet::schema::Schema;

pub struct FileWriter<W: Write> {
    out: TrackedWrite<W>,
    schema: Schema,
    sorting: Vec<SortingColumn>,
    row_groups: Vec<RowGroupMetaData>,
}

impl<W: Write + Send> FileWriter<W> {
    pub fn new(out: W, schema: Schema, sorting: Vec<SortingColumn>) -> Result<Self> {
        let mut out = TrackedWrite::new(out);
        out.write_all(MAGIC)?;
        Ok(Self { out, schema, sorting, row_groups: Vec::new() })
    }

    pub fn append(&mut self, group: RowGroup) -> Result<()> {
        let (leaves, start) = (self.schema.leaves.clone(), self.out.bytes_written());
        let mut chunks = Vec::with_capacity(group.chunks.len());
        for (column, chunk) in leaves.columns().iter().zip(group.chunks) {
            chunks.push(self.append_chunk(column.clone(), chunk)?);
        }
        let metadata = RowGroupMetaData::builder(leaves)
            .set_num_rows(group.rows as i64)
            .set_file_offset(start as i64)
            .set_total_byte_size(chunks.iter().map(ColumnChunkMetaData::uncompressed_size).sum())
            .set_sorting_columns(Some(self.sorting.clone()).filter(|it| !it.is_empty()))
            .set_column_metadata(chunks);
        self.row_groups.push(metadata.build()?);
        Ok(())
    }

    /// Writes the footer, and flushes the stream.
    pub fn finish(mut self) -> Result<W> {
        let footer = self.schema.footer(self.row_groups);
        let mut bytes = Vec::new();
        ParquetMetaDataWriter::new(&mut bytes, &footer).finish()?;
        declare_type_order(&mut bytes, self.schema.leaves.num_columns());
        self.out.write_all(&bytes)?;
        self.out.flush()?;
        self.out.into_inner()
    }

    fn append_chunk(&mut self, column: ColumnDescPtr, chunk: Chunk) -> Result<ColumnChunkMetaData> {
        let start = self.out.bytes_written() as i64;
        let (mut data_start, mut cells, mut uncompressed) = (start, 0, 0);
        let mut counts: Vec<PageEncodingStats> = Vec::with_capacity(2);
        for page in chunk.pages {
            let (page_type, encoding) = (page.page_type(), page.encoding());
            let written = SerializedPageWriter::new(&mut self.out).write_page(page)?;
            uncompressed += written.uncompressed_size as i64;
            match page_type {
                PageType::DICTIONARY_PAGE => data_start += written.bytes_written as i64,
                _ => cells += i64::from(written.num_values),
            }
            match counts.last_mut() {
                Some(last) if last.page_type == page_type && last.encoding == encoding => {
                    last.count += 1;
                }
                _ => counts.push(PageEncodingStats { page_type, encoding, count: 1 }),
            }
        }
        let encodings = counts.iter().map(|count| &count.encoding).chain([&Encoding::RLE]);
        ColumnChunkMetaData::builder(column)
            .set_compression(Compression::SNAPPY)
            .set_encodings_mask(EncodingMask::new_from_encodings(encodings))
            .set_page_encoding_stats(counts)
            .set_num_values(cells)
            .set_dictionary_page_offset((data_start > start).then_some(start))
            .set_data_page_offset(data_start)
            .set_total_compressed_size(self.out.bytes_written() as i64 - start)
            .set_total_uncompressed_size(uncompressed)
            .set_statistics(chunk.statistics)
            .build()
    }
}

/// The parquet crate declares a newer column order for floats, for which pyarrow ignores their
/// statistics. Bounds without NaN hold in the older, type-defined order too.
fn declare_type_order(footer: &mut [u8], columns: usize) {
    // The orders are the footer's last field. A stop byte, the length and the magic bytes follow.
    let end = footer.len() - 9;
    for order in footer[end - 3 * columns..end].as_chunks_mut().0 {
        // In Thrift's compact form: the union's member, and two stop bytes.
        assert!(matches!(order, [0x1c | 0x2c | 0x3c, 0, 0]), "a footer ends in its column orders");
        order[0] = 0x1c;
    }
}
