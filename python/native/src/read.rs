//! From the engine's batches to records, or to groups of them.

use overhand_python::frames::{self, OpenFrame};
use overhand_python::key::Part;
use overhand_python::value::Token;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::fold::{Fold, Total};
use crate::value::{self, Decoder};
use crate::{Object, damaged, key};

/// So few objects stay in the processor's cache, and start no garbage collection.
const RECORDS_AT_ONCE: usize = 256;

/// Returns the offset of the first record that is left.
#[pyfunction]
pub fn read_records(batch: &[u8], mut offset: usize, out: &Bound<'_, PyList>) -> PyResult<usize> {
    let mut decoder = Decoder::new(out.py());
    for mut record in frames::split(&batch[offset..]).take(RECORDS_AT_ONCE) {
        offset += frames::HEAD_LEN + record.len();
        out.append(decoder.take(&mut record)?)?;
    }
    Ok(offset)
}

/// Reads batches of groups. A group is its key, its values and an empty frame, and may go on in the
/// next batch after any value.
#[pyclass(module = "overhand._native")]
pub struct GroupReader {
    fold: Option<Py<PyAny>>,
    /// The group at which the last batch ended or failed, unless that group is complete.
    open: Option<OpenGroup>,
}

struct OpenGroup {
    key: Py<PyAny>,
    decoded_key: Option<Py<PyAny>>,
    total: Option<Py<PyAny>>,
}

#[pymethods]
impl GroupReader {
    #[new]
    fn new(fold: Option<Py<PyAny>>) -> Self {
        Self { fold, open: None }
    }

    #[getter]
    fn is_open(&self) -> bool {
        self.open.is_some()
    }

    #[getter]
    fn open_key(&self) -> Option<&Py<PyAny>> {
        self.open.as_ref().map(|group| &group.key)
    }

    fn read<'py>(&mut self, py: Python<'py>, batch: &[u8]) -> PyResult<Bound<'py, PyList>> {
        let groups = PyList::empty(py);
        self.read_into(py, batch, Pairs::Objects(&groups)).map(|()| groups)
    }

    fn read_encoded(&mut self, py: Python<'_>, batch: &[u8]) -> PyResult<Vec<u8>> {
        let mut records = Vec::with_capacity(batch.len());
        self.read_into(py, batch, Pairs::Encoded(&mut records)).map(|()| records)
    }
}

/// Where the pair of each group goes.
enum Pairs<'a, 'py> {
    Objects(&'a Bound<'py, PyList>),
    Encoded(&'a mut Vec<u8>),
}

impl GroupReader {
    fn read_into<'py>(
        &mut self,
        py: Python<'py>,
        batch: &[u8],
        mut out: Pairs<'_, 'py>,
    ) -> PyResult<()> {
        let fold = self.fold.as_ref().map(|it| Fold::new(it.bind(py).clone())).transpose()?;
        let mut decoder = Decoder::new(py);
        let mut frames = frames::split(batch).peekable();
        while frames.peek().is_some() {
            if let (Pairs::Encoded(records), Some(fold), None) = (&mut out, &fold, &self.open) {
                let mut ahead = frames.clone();
                if append_without_objects(&mut ahead, fold.is_sum, records).is_some() {
                    frames = ahead;
                    continue;
                }
            }
            let (key, mut total) = match self.open.take() {
                Some(OpenGroup { key, decoded_key, total }) => {
                    decoder.key = decoded_key.map(|it| it.into_bound(py));
                    (key.into_bound(py), total.map(|it| Total::Object(it.into_bound(py))))
                }
                None => {
                    decoder.key = frames.next().and_then(|bytes| key::decode(py, bytes));
                    (first_key(frames.peek().ok_or_else(damaged)?, &mut decoder)?, None)
                }
            };
            let mut is_complete = false;
            let values = frames.by_ref().take_while(|frame| {
                is_complete = frame.is_empty();
                !is_complete
            });
            let mut values = values.map(|mut frame| decoder.take(&mut frame));
            let content = match &fold {
                Some(fold) => fold_all(fold, &mut total, values).map(|()| {
                    total.as_ref().map_or_else(|| py.None().into_bound(py), |it| it.object(py))
                }),
                None => {
                    let list = PyList::empty(py);
                    values.try_for_each(|value| list.append(value?)).map(|()| list.into_any())
                }
            };
            if !is_complete {
                self.open = Some(OpenGroup {
                    key: key.clone().unbind(),
                    decoded_key: decoder.key.take().map(Bound::unbind),
                    total: total.map(|it| it.object(py).unbind()),
                });
            }
            let content = content?;
            if is_complete || fold.is_none() {
                let pair = (key, content).into_pyobject(py)?;
                match &mut out {
                    Pairs::Objects(pairs) => pairs.append(pair)?,
                    Pairs::Encoded(records) => {
                        let mut record = Vec::new();
                        value::append(&pair, None, &mut record)?;
                        frames::append(&record, records);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Appends a whole group's pair, if its key is a string and it has one value or a sum of integers.
#[inline]
fn append_without_objects<'a>(
    group: &mut impl Iterator<Item = &'a [u8]>,
    is_sum: bool,
    records: &mut Vec<u8>,
) -> Option<()> {
    let Part::Str(key) = Part::take(&mut group.next()?)? else { return None };
    let first = group.next()?;
    let (mut total, mut is_alone) = (Token::take(&mut { first })?, true);
    while let mut later @ [_, ..] = group.next()? {
        let (Token::Int(sum), Token::Int(term), true) = (total, Token::take(&mut later)?, is_sum)
        else {
            return None;
        };
        (total, is_alone) = (Token::Int(sum.checked_add(term)?), false);
    }
    if matches!(total, Token::OriginalKey(_)) {
        return None;
    }
    let frame = OpenFrame::begin(records);
    Token::Tuple(2).append(records);
    Token::Str(&key.bytes()).append(records);
    if is_alone {
        records.extend_from_slice(first)
    } else {
        total.append(records)
    }
    frame.end(records)
}

/// The key of a group, as its first record had it.
#[inline]
fn first_key<'py>(mut first_value: &[u8], decoder: &mut Decoder<'py>) -> PyResult<Object<'py>> {
    match Token::take(&mut first_value) {
        Some(Token::OriginalKey(mut key)) => decoder.take(&mut key),
        _ => decoder.key.clone().ok_or_else(damaged),
    }
}

#[inline]
fn fold_all<'py>(
    fold: &Fold<'py>,
    total: &mut Option<Total<'py>>,
    values: impl Iterator<Item = PyResult<Object<'py>>>,
) -> PyResult<()> {
    for value in values {
        match total {
            Some(total) => fold.add(total, &value?)?,
            None => *total = Some(fold.start(&value?)),
        }
    }
    Ok(())
}
