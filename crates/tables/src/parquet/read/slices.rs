//! Gives each part of a file's rows an offset, so that a range of bytes can stand for rows.
//!
//! A row group is one slice, unless it is huge. A slice belongs to the piece that holds its offset.

use std::ops::Range;

use overhand_job::input::{InputFile, Piece};
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};

/// A slice that starts inside a row group reads its dictionaries and some pages a second time.
const SLICE_LEN: u64 = 32 << 20;

pub struct Slice {
    pub row_group: usize,
    /// Counted within the row group.
    pub rows: Range<usize>,
    /// The number of its first row in the file.
    pub first_row: u64,
    offset: u64,
}

/// Pieces of about `size` bytes that cover the file. Each starts at a slice.
pub fn pieces(file: &InputFile, footer: &ParquetMetaData, size: u64) -> Vec<Piece> {
    let (mut pieces, mut start) = (Vec::new(), 0);
    for slice in slices(footer, file.stamp.len) {
        if slice.offset - start >= size.max(1) {
            pieces.push(Piece::new(file, start, slice.offset - start));
            start = slice.offset;
        }
    }
    pieces.push(Piece::new(file, start, file.stamp.len - start));
    pieces
}

/// The rows of `piece`, with neighbours in one row group joined.
pub fn of_piece(piece: &Piece, footer: &ParquetMetaData) -> Vec<Slice> {
    let mut joined: Vec<Slice> = Vec::new();
    let bytes = piece.start..piece.end();
    for slice in slices(footer, piece.stamp.len).filter(|slice| bytes.contains(&slice.offset)) {
        match joined.last_mut() {
            Some(last) if last.row_group == slice.row_group => last.rows.end = slice.rows.end,
            _ => joined.push(slice),
        }
    }
    joined
}

fn slices(footer: &ParquetMetaData, file_len: u64) -> impl Iterator<Item = Slice> {
    let groups = footer.row_groups().iter().enumerate().filter(|(_, group)| group.num_rows() > 0);
    let (mut next_offset, mut next_row) = (0u64, 0u64);
    groups.flat_map(move |(row_group, group)| {
        let (len, rows) = (group.compressed_size() as u64, group.num_rows() as u64);
        let (offset, first_row) = (next_offset, next_row);
        (next_offset, next_row) = (offset.saturating_add(len), first_row.saturating_add(rows));
        let count = slice_count(group).clamp(1, rows);
        let cut = move |total: u64, part: u64| {
            (u128::from(total) * u128::from(part) / u128::from(count)) as u64
        };
        (0..count).map(move |part| Slice {
            row_group,
            rows: cut(rows, part) as usize..cut(rows, part + 1) as usize,
            first_row: first_row + cut(rows, part),
            offset: offset.saturating_add(cut(len, part)).min(file_len - 1),
        })
    })
}

fn slice_count(group: &RowGroupMetaData) -> u64 {
    // To skip rows of a repeated column, all the pages before them must be decompressed. The cap
    // keeps that work below twice the row group's size.
    let repeated = group.columns().iter().filter(|it| it.column_descr().max_rep_level() > 0);
    let repeated_len: i64 = repeated.map(|chunk| chunk.compressed_size()).sum();
    let len = group.compressed_size() as u64;
    (len / SLICE_LEN).min(4 * len / repeated_len.max(1) as u64)
}
