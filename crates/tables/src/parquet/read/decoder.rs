//! Turns the levels and values of one column chunk into cells.

use parquet::basic::Type as Physical;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{
    AsBytes, BoolType, ByteArrayType, DataType, DoubleType, FixedLenByteArrayType, FloatType,
    Int32Type, Int64Type, Int96Type,
};
use parquet::errors::{ParquetError, Result};
use parquet::schema::types::ColumnDescPtr;

use super::pages::Pages;
use crate::parquet::cell;
use crate::parquet::schema::Kind;

pub trait Decoder: Send {
    /// Passes over rows. It is called before anything is read.
    fn skip(&mut self, rows: usize) -> Result<()>;

    /// Appends the cells of one or more whole rows, stopping soon after `out` has `len` bytes.
    /// Returns how many rows that was.
    fn append_rows(&mut self, out: &mut Vec<u8>, len: usize) -> Result<usize>;
}

/// What a [`Decoder`] is made from.
pub struct ColumnInput {
    pub column: ColumnDescPtr,
    pub pages: Pages,
    /// Whether every page has the encoding `DELTA_BINARY_PACKED`.
    pub is_delta: bool,
    /// The depth of the null that each definition level means, but for the highest.
    pub null_depths: Vec<u8>,
    /// How many rows to decode, after any that are skipped.
    pub rows: usize,
    /// About how many cells to decode at once.
    pub batch: usize,
}

impl ColumnInput {
    pub fn into_decoder(self) -> Box<dyn Decoder> {
        fn raw<V: AsBytes>(out: &mut Vec<u8>, value: &V) {
            cell::push_bytes(out, value.as_bytes());
        }
        fn decimal<V: AsBytes>(out: &mut Vec<u8>, value: &V) {
            cell::push_decimal(out, value.as_bytes());
        }
        let is_decimal = matches!(Kind::of(self.column.self_type()), Kind::Decimal { .. });
        match self.column.physical_type() {
            Physical::BOOLEAN => self.typed::<BoolType>(|out, &it| cell::push_int(out, it.into())),
            // DuckDB takes the differences in 64 bits, which the decoder for 32 refuses. Both widths
            // share one layout, and their sums agree in the low bits.
            Physical::INT32 if self.is_delta => {
                self.typed::<Int64Type>(|out, &it| cell::push_int(out, (it as i32).into()))
            }
            Physical::INT32 => self.typed::<Int32Type>(|out, &it| cell::push_int(out, it.into())),
            Physical::INT64 => self.typed::<Int64Type>(|out, &it| cell::push_int(out, it)),
            Physical::INT96 => self.typed::<Int96Type>(raw),
            Physical::FLOAT => self.typed::<FloatType>(raw),
            Physical::DOUBLE => self.typed::<DoubleType>(raw),
            Physical::BYTE_ARRAY if is_decimal => self.typed::<ByteArrayType>(decimal),
            Physical::BYTE_ARRAY => self.typed::<ByteArrayType>(raw),
            Physical::FIXED_LEN_BYTE_ARRAY if is_decimal => {
                self.typed::<FixedLenByteArrayType>(decimal)
            }
            Physical::FIXED_LEN_BYTE_ARRAY => self.typed::<FixedLenByteArrayType>(raw),
        }
    }

    fn typed<T: DataType>(
        self,
        push: impl Fn(&mut Vec<u8>, &T::T) + Send + 'static,
    ) -> Box<dyn Decoder> {
        let batch = Batch { repetitions: vec![], definitions: vec![], values: vec![], cells: 0 };
        Box::new(Typed::<T, _> {
            reader: self.reader(),
            input: self,
            push,
            batch,
            next_cell: 0,
            next_value: 0,
            cells_read: 0,
            batch_rows: 1,
        })
    }

    fn reader<T: DataType>(&self) -> ColumnReaderImpl<T> {
        ColumnReaderImpl::new(self.column.clone(), Box::new(self.pages.clone()))
    }
}

struct Batch<V> {
    repetitions: Vec<i16>,
    definitions: Vec<i16>,
    values: Vec<V>,
    cells: usize,
}

struct Typed<T: DataType, F> {
    input: ColumnInput,
    reader: ColumnReaderImpl<T>,
    push: F,
    batch: Batch<T::T>,
    next_cell: usize,
    next_value: usize,
    /// The cells read or skipped. In a repeated column, skipped cells are not known.
    cells_read: usize,
    /// How many rows the next batch may have.
    batch_rows: usize,
}

impl<T: DataType, F> Typed<T, F> {
    fn read_batch(&mut self) -> Result<()> {
        let Self { input, batch, .. } = self;
        batch.repetitions.clear();
        batch.definitions.clear();
        batch.values.clear();
        // Strings keep their page alive, so a batch does not reach far into pages not yet seen.
        let left_in_page = input.pages.cells_given().saturating_sub(self.cells_read);
        let is_flat = input.column.max_rep_level() == 0;
        if left_in_page == 0 && is_flat && input.pages.holds_large_page() {
            self.reader = input.reader();
            input.pages.decoder_replaced()?;
        }
        let wanted = self.batch_rows.min(left_in_page).min(input.rows).max(1);
        let (definitions, repetitions) =
            (Some(&mut batch.definitions), Some(&mut batch.repetitions));
        let (rows, _, cells) =
            self.reader.read_records(wanted, definitions, repetitions, &mut batch.values)?;
        if rows == 0 {
            return Err(damaged("it has fewer rows than its row group"));
        }
        let are_within = |levels: &[i16], highest: i16| {
            levels.iter().map(|&level| level as u16).max() <= Some(highest as u16)
        };
        if !are_within(&batch.definitions, input.column.max_def_level())
            || !are_within(&batch.repetitions, input.column.max_rep_level())
            || batch.repetitions.first().is_some_and(|&level| level != 0)
        {
            return Err(damaged("its levels do not fit the schema"));
        }
        input.rows = input.rows.saturating_sub(rows);
        (batch.cells, self.next_cell, self.next_value) = (cells, 0, 0);
        self.cells_read += cells;
        self.batch_rows = match is_flat {
            true => input.batch,
            false => (input.batch * rows / cells).clamp(1, 2 * self.batch_rows),
        };
        Ok(())
    }
}

impl<T: DataType, F: Fn(&mut Vec<u8>, &T::T) + Send> Decoder for Typed<T, F> {
    fn skip(&mut self, rows: usize) -> Result<()> {
        self.cells_read += rows;
        match self.reader.skip_records(rows)? == rows {
            true => Ok(()),
            false => Err(damaged("it has fewer rows than its row group")),
        }
    }

    fn append_rows(&mut self, out: &mut Vec<u8>, len: usize) -> Result<usize> {
        if self.next_cell == self.batch.cells {
            self.read_batch()?;
        }
        let Batch { repetitions, definitions, values, cells } = &self.batch;
        let mut rows = 0;
        if values.len() == *cells && repetitions.is_empty() {
            for value in &values[self.next_cell..] {
                (self.push)(out, value);
                rows += 1;
                if out.len() >= len {
                    break;
                }
            }
            self.next_cell += rows;
            return Ok(rows);
        }
        while self.next_cell < *cells {
            match repetitions.get(self.next_cell) {
                Some(&level @ 1..) => cell::push_repetition(out, level as u8),
                _ if rows > 0 && out.len() >= len => break,
                _ => rows += 1,
            }
            match self.input.null_depths.get(definitions[self.next_cell] as usize) {
                Some(&depth) => cell::push_null(out, depth),
                None => {
                    (self.push)(out, &values[self.next_value]);
                    self.next_value += 1;
                }
            }
            self.next_cell += 1;
        }
        Ok(rows)
    }
}

fn damaged(problem: &str) -> ParquetError {
    ParquetError::General(problem.to_owned())
}
