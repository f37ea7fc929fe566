//! A column chunk's least and greatest value, found in its `PLAIN` pages and its dictionary.

use parquet::basic::{SortOrder, Type as Physical};
use parquet::data_type::{ByteArray, FixedLenByteArray, Int96};
use parquet::file::statistics::{Statistics, ValueStatistics};
use parquet::schema::types::ColumnDescriptor;

use super::plain::Layout;
use crate::parquet::cell;
use crate::parquet::schema::Kind;

/// Longer bounds are cut, to keep the footer small.
const LONGEST_BOUND: usize = 64;

pub struct Bounds {
    kind: Kind,
    layout: Layout,
    is_ordered: bool,
    /// The least and the greatest value so far, in the column's layout.
    extremes: Vec<u8>,
    nans: u64,
}

impl Bounds {
    pub fn new(column: &ColumnDescriptor) -> Self {
        let (kind, layout) = (Kind::of(column.self_type()), Layout::of(column.self_type()));
        let is_ordered = match layout {
            Layout::Fixed(len) => kind != Kind::Int96 && (1..=LONGEST_BOUND).contains(&len),
            Layout::FixedDecimal(len) => (1..=LONGEST_BOUND).contains(&len),
            Layout::VariableDecimal => false,
            _ => true,
        };
        let is_ordered = is_ordered && column.sort_order() != SortOrder::UNDEFINED;
        Self { kind, layout, is_ordered, extremes: Vec::new(), nans: 0 }
    }

    pub fn update(&mut self, plain: &[u8]) {
        if !self.is_ordered {
            return;
        }
        self.nans += self.count_nans(plain) as u64;
        let mut candidates = std::mem::take(&mut self.extremes);
        self.append_extremes(plain, &mut candidates);
        let mut extremes = Vec::new();
        self.append_extremes(&candidates, &mut extremes);
        self.extremes = extremes;
    }

    /// The statistics of the chunk, after which this starts afresh.
    pub fn take(&mut self, physical: Physical, nulls: u64) -> Statistics {
        let (extremes, nans) = (std::mem::take(&mut self.extremes), std::mem::take(&mut self.nans));
        // Readers disagree on where NaN sorts, and would skip rows by bounds that leave it out.
        let bounds = self.find_extremes(&extremes).filter(|_| nans == 0);
        let nans = matches!(self.kind, Kind::Float { .. }).then_some(nans);
        let word = |bytes: &[u8]| cell::word(bytes, 0);
        let counts = Counts { nulls, nans };
        match physical {
            Physical::BOOLEAN => counts.with(bounds, |it| word(it) != 0).into(),
            Physical::INT32 => counts.with(bounds, |it| word(it) as i32).into(),
            Physical::INT64 => counts.with(bounds, |it| word(it) as i64).into(),
            Physical::INT96 => counts.with(None, |_| Int96::new()).into(),
            Physical::FLOAT => counts.with(bounds, |it| f32::from_bits(word(it) as u32)).into(),
            Physical::DOUBLE => counts.with(bounds, |it| f64::from_bits(word(it))).into(),
            Physical::FIXED_LEN_BYTE_ARRAY => {
                counts.with(bounds, |it| FixedLenByteArray::from(it.to_vec())).into()
            }
            Physical::BYTE_ARRAY => self.cut_bounds(bounds, counts).into(),
        }
    }

    fn cut_bounds(&self, bounds: Option<[&[u8]; 2]>, counts: Counts) -> ValueStatistics<ByteArray> {
        let is_text = self.kind == Kind::Text;
        let cut = bounds.and_then(|[min, max]| Some((prefix(min, is_text), above(max, is_text)?)));
        let [min_is_exact, max_is_exact] =
            bounds.map_or([false; 2], |bounds| bounds.map(|it| it.len() <= LONGEST_BOUND));
        counts
            .with(cut.as_ref().map(|(min, max)| [*min, max]), |it| ByteArray::from(it))
            .with_min_is_exact(min_is_exact)
            .with_max_is_exact(max_is_exact)
    }

    fn append_extremes(&self, plain: &[u8], out: &mut Vec<u8>) {
        for mut value in self.find_extremes(plain).into_iter().flatten() {
            if self.layout == Layout::Variable {
                // The extra byte shows that the value was cut.
                value = &value[..value.len().min(LONGEST_BOUND + 1)];
                out.extend_from_slice(&(value.len() as u32).to_le_bytes());
            }
            out.extend_from_slice(value);
        }
    }

    fn find_extremes<'a>(&self, plain: &'a [u8]) -> Option<[&'a [u8]; 2]> {
        let is_unsigned = matches!(self.kind, Kind::Int { signed: false, .. });
        match (self.layout, self.kind) {
            (Layout::Int32, _) if is_unsigned => of_arrays(plain, u32::from_le_bytes),
            (Layout::Int64, _) if is_unsigned => of_arrays(plain, u64::from_le_bytes),
            (Layout::Int32, _) => of_arrays(plain, i32::from_le_bytes),
            (Layout::Int64, _) => of_arrays(plain, i64::from_le_bytes),
            (Layout::Bool, _) => of_arrays(plain, u8::from_le_bytes),
            (_, Kind::Float { bits: 16 }) => of_arrays(plain, total_order::<2>),
            (_, Kind::Float { bits: 32 }) => of_arrays(plain, total_order::<4>),
            (_, Kind::Float { .. }) => of_arrays(plain, total_order::<8>),
            (Layout::Fixed(len), _) => extremes(plain.chunks(len.max(1)), |it| it),
            (Layout::FixedDecimal(len), _) => {
                extremes(plain.chunks(len.max(1)), |it| (it[0] as i8, it))
            }
            (Layout::Variable | Layout::VariableDecimal, _) => {
                let mut rest = plain;
                let values = std::iter::from_fn(|| {
                    let (len, tail) = rest.split_first_chunk()?;
                    let value;
                    (value, rest) = tail.split_at(u32::from_le_bytes(*len) as usize);
                    Some(value)
                });
                // The first byte decides most comparisons without a call of `memcmp`.
                extremes(values, |it| (it.first().copied(), it))
            }
        }
    }

    fn count_nans(&self, plain: &[u8]) -> usize {
        fn count<const N: usize>(plain: &[u8], is_nan: impl Fn([u8; N]) -> bool) -> usize {
            plain.as_chunks().0.iter().filter(|&&value| is_nan(value)).count()
        }
        match self.kind {
            Kind::Float { bits: 16 } => count(plain, |it| half::f16::from_le_bytes(it).is_nan()),
            Kind::Float { bits: 32 } => count(plain, |it| f32::from_le_bytes(it).is_nan()),
            Kind::Float { .. } => count(plain, |it| f64::from_le_bytes(it).is_nan()),
            _ => 0,
        }
    }
}

#[derive(Clone, Copy)]
struct Counts {
    nulls: u64,
    nans: Option<u64>,
}

impl Counts {
    fn with<T>(self, bounds: Option<[&[u8]; 2]>, read: impl Fn(&[u8]) -> T) -> ValueStatistics<T> {
        let (min, max) = bounds.map(|[min, max]| (read(min), read(max))).unzip();
        ValueStatistics::new(min, max, None, Some(self.nulls), false).with_nan_count(self.nans)
    }
}

fn extremes<'a, K: Ord + Copy>(
    mut values: impl Iterator<Item = &'a [u8]>,
    key: impl Fn(&'a [u8]) -> K,
) -> Option<[&'a [u8]; 2]> {
    let first = values.next()?;
    let (mut min, mut max) = ((key(first), first), (key(first), first));
    for value in values {
        let key = key(value);
        if key < min.0 {
            min = (key, value);
        } else if key > max.0 {
            max = (key, value);
        }
    }
    Some([min.1, max.1])
}

fn of_arrays<const N: usize, K: Ord + Copy>(
    plain: &[u8],
    key: impl Fn([u8; N]) -> K,
) -> Option<[&[u8]; 2]> {
    extremes(plain.chunks_exact(N), |it| key(it.try_into().expect("the chunks are exact")))
}

/// An integer that sorts as IEEE 754's total order sorts this little-endian float.
fn total_order<const N: usize>(float: [u8; N]) -> i64 {
    let mut word = [0; 8];
    word[8 - N..].copy_from_slice(&float);
    let bits = i64::from_le_bytes(word);
    if bits < 0 { bits ^ i64::MAX } else { bits }
}

/// A short value that is not above `value`. Text is cut between characters.
fn prefix(value: &[u8], is_text: bool) -> &[u8] {
    match value.get(..=LONGEST_BOUND).map(|long| &long[..LONGEST_BOUND]) {
        None => value,
        Some(cut) if is_text => cut.utf8_chunks().next().map_or(&[], |it| it.valid().as_bytes()),
        Some(cut) => cut,
    }
}

/// A short value that is not below `value`, if there is one.
fn above(value: &[u8], is_text: bool) -> Option<Vec<u8>> {
    let cut = prefix(value, is_text);
    if cut.len() == value.len() {
        return Some(value.to_vec());
    }
    if is_text {
        let text = str::from_utf8(cut).ok()?;
        let raise = |(at, last): (usize, char)| Some((at, char::from_u32(u32::from(last) + 1)?));
        let (at, next) = text.char_indices().rev().find_map(raise)?;
        return Some(format!("{}{next}", &text[..at]).into_bytes());
    }
    let at = cut.iter().rposition(|&byte| byte < u8::MAX)?;
    Some([&cut[..at], &[cut[at] + 1]].concat())
}
