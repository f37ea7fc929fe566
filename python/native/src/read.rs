//! From the engine's batches to records, or to groups of them.

use overhand_python::frames;
use overhand_python::value::Token;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::fold::{Fold, Total};
use crate::value::Decoder;
use crate::{Object, damaged, key};

#[pyfunction]
pub fn read_records(batch: &[u8], out: &Bound<'_, PyList>) -> PyResult<()> {
    let mut decoder = Decoder::new(out.py());
    frames::split(batch).try_for_each(|mut record| out.append(decoder.take(&mut record)?))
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
        let fold = self.fold.as_ref().map(|it| Fold::new(it.bind(py).clone())).transpose()?;
        let (groups, mut decoder) = (PyList::empty(py), Decoder::new(py));
        let mut frames = frames::split(batch).peekable();
        while frames.peek().is_some() {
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
                groups.append((key, content))?;
            }
        }
        Ok(groups)
    }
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
