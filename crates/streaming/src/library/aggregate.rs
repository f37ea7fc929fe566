//! `-reducer aggregate`: keys of the form `Kind:id`, where the kind says what to do with the values.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::io::Write;
use std::str::FromStr;

use bstr::ByteSlice;
use overhand_formats::java::{append_double, compare_strings};
use overhand_job::{Reducer, Task};
use overhand_shuffle::{Error, Groups, Result, Sink, quote};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    LongSum,
    /// The least or the greatest of the values, as the ordering says.
    Long(Ordering),
    String(Ordering),
    DoubleSum,
    UniqueCount,
    Histogram,
}

const KINDS: [(&str, Kind); 8] = [
    ("LongValueSum", Kind::LongSum),
    ("LongValueMax", Kind::Long(Ordering::Greater)),
    ("LongValueMin", Kind::Long(Ordering::Less)),
    ("StringValueMax", Kind::String(Ordering::Greater)),
    ("StringValueMin", Kind::String(Ordering::Less)),
    ("DoubleValueSum", Kind::DoubleSum),
    ("UniqValueCount", Kind::UniqueCount),
    ("ValueHistogram", Kind::Histogram),
];

/// The reducer, or its combiner, which keeps the keys whole and the results open to more values.
pub struct Aggregate {
    pub is_combiner: bool,
}

impl Reducer for Aggregate {
    fn reduce(&self, task: &Task, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        let mut result = Vec::new();
        while groups.next_group()? {
            let (kind, id_start) = kind_of(groups.key())?;
            result.clear();
            match kind {
                Kind::LongSum | Kind::Long(_) => {
                    let exact = fold_longs(kind, groups)?;
                    if i64::try_from(exact).is_err() {
                        super::warn_of_overflow(task);
                    }
                    result.extend_from_slice(itoa::Buffer::new().format(exact as i64).as_bytes());
                }
                Kind::String(wanted) => extreme_string(wanted, groups, &mut result)?,
                // Rounding depends on the order of additions, so they all wait for the reducer.
                Kind::DoubleSum if self.is_combiner => {
                    while let Some((key, value)) = groups.next_value()? {
                        out.emit(key, value)?;
                    }
                    continue;
                }
                Kind::DoubleSum => append_double(sum_doubles(groups)?, &mut result),
                Kind::UniqueCount | Kind::Histogram => {
                    let tally = tally(kind, groups)?;
                    if self.is_combiner {
                        emit_tally(kind, groups.key(), tally, out)?;
                        continue;
                    }
                    let _ = write!(result, "{}", tally.len());
                    if kind == Kind::Histogram {
                        append_statistics(tally.into_values().collect(), &mut result);
                    }
                }
            }
            out.emit(&groups.key()[if self.is_combiner { 0 } else { id_start }..], &result)?;
        }
        Ok(())
    }

    fn is_stateless(&self) -> bool {
        true
    }
}

/// The kind that `key` names, and where its id starts.
fn kind_of(key: &[u8]) -> Result<(Kind, usize)> {
    let name = key.find_byte(b':').map(|colon| &key[..colon]).unwrap_or_default();
    let found = KINDS.iter().find(|(known, _)| known.as_bytes().eq_ignore_ascii_case(name));
    found.map(|&(_, kind)| (kind, name.len() + 1)).ok_or_else(|| {
        Error::invalid(format!(
            "aggregate got the key {}, which does not start with a kind and a colon; the kinds are {}",
            quote(key),
            KINDS.map(|(name, _)| name).join(", ")
        ))
    })
}

fn number<T: FromStr>(key: &[u8], text: &[u8], what: &str) -> Result<T> {
    str::from_utf8(text).ok().and_then(|text| text.parse().ok()).ok_or_else(|| {
        let (key, text) = (quote(key), quote(text));
        Error::invalid(format!("aggregate needs {what} for the key {key}, but got {text}"))
    })
}

fn long(key: &[u8], text: &[u8]) -> Result<i64> {
    number(key, text, "a whole number of up to 64 bits")
}

fn fold_longs(kind: Kind, groups: &mut Groups) -> Result<i128> {
    let mut folded = None;
    while let Some((key, value)) = groups.next_value()? {
        let next = i128::from(long(key, value)?);
        folded = Some(match (kind, folded) {
            (Kind::LongSum, Some(sum)) => sum + next,
            (Kind::Long(wanted), Some(best)) if next.cmp(&best) != wanted => best,
            _ => next,
        });
    }
    Ok(folded.unwrap_or(0))
}

fn sum_doubles(groups: &mut Groups) -> Result<f64> {
    let mut sum = 0.0;
    while let Some((key, value)) = groups.next_value()? {
        // Java allows blanks around a double, and a letter for its type after it.
        let text = match value.trim_ascii() {
            [digits @ .., b'd' | b'D' | b'f' | b'F'] => digits,
            text => text,
        };
        sum += number::<f64>(key, text, "a number")?;
    }
    Ok(sum)
}

fn extreme_string(wanted: Ordering, groups: &mut Groups, best: &mut Vec<u8>) -> Result<()> {
    let mut is_first = true;
    while let Some((_, value)) = groups.next_value()? {
        if std::mem::take(&mut is_first) || compare_strings(value, best) == wanted {
            value.clone_into(best);
        }
    }
    Ok(())
}

/// How often each value occurs. A histogram's value may end with a tab and its count.
fn tally(kind: Kind, groups: &mut Groups) -> Result<BTreeMap<Vec<u8>, i64>> {
    let mut tally = BTreeMap::<Vec<u8>, i64>::new();
    while let Some((key, value)) = groups.next_value()? {
        let (value, count) = match value.rsplit_once_str("\t").filter(|_| kind == Kind::Histogram) {
            Some((value, count)) => (value, long(key, count)?),
            None => (value, 1),
        };
        match tally.get_mut(value) {
            Some(total) => *total = total.wrapping_add(count),
            None => drop(tally.insert(value.to_vec(), count)),
        }
    }
    Ok(tally)
}

fn emit_tally(
    kind: Kind,
    key: &[u8],
    tally: BTreeMap<Vec<u8>, i64>,
    out: &mut dyn Sink,
) -> Result<()> {
    tally.into_iter().try_for_each(|(mut value, count)| {
        if kind == Kind::Histogram {
            let _ = write!(value, "\t{count}");
        }
        out.emit(key, &value)
    })
}

/// The least, median and greatest of `counts`, their mean and their standard deviation.
fn append_statistics(mut counts: Vec<i64>, out: &mut Vec<u8>) {
    counts.sort_unstable();
    let len = counts.len();
    let _ = write!(out, "\t{}\t{}\t{}", counts[0], counts[len / 2], counts[len - 1]);
    let mean = counts.iter().copied().fold(0, i64::wrapping_add) as f64 / len as f64;
    let squares: f64 = counts.iter().map(|&count| count as f64 - mean).map(|gap| gap * gap).sum();
    for statistic in [mean, (squares / len as f64).sqrt()] {
        out.push(b'\t');
        append_double(statistic, out);
    }
}
