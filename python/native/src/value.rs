//! Python's values to bytes and back. Plain data has tokens of its own, and the rest is pickled.

use overhand_python::value::Token;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};

use crate::{HELPERS, Object, damaged, exact};

/// A deeper value may contain itself, which pickle can express.
const DEEPEST: usize = 16;

/// If `key` is a string within the value, a reference takes its place.
#[inline(always)]
pub fn append(value: &Object<'_>, key: Option<&Object<'_>>, out: &mut Vec<u8>) -> PyResult<()> {
    static PICKLE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let start = out.len();
    if append_plain(value, key, 0, out).is_none() {
        out.truncate(start);
        let pickled = PICKLE.import(value.py(), HELPERS, "dumps")?.call1((value,))?;
        Token::Pickle(pickled.extract()?).append(out);
    }
    Ok(())
}

/// Appends what lets a reader have `key` back, with its types.
pub fn append_original_key(key: &Object<'_>, out: &mut Vec<u8>) -> PyResult<()> {
    let mut bytes = Vec::new();
    append(key, None, &mut bytes)?;
    Token::OriginalKey(&bytes).append(out);
    Ok(())
}

fn append_plain(
    value: &Object<'_>,
    key: Option<&Object<'_>>,
    depth: usize,
    out: &mut Vec<u8>,
) -> Option<()> {
    if let Some(text) = exact::<PyString>(value) {
        match key.is_some_and(|key| key.is(value)) {
            true => Token::Key.append(out),
            false => Token::Str(text.to_str().ok()?.as_bytes()).append(out),
        }
    } else if let Some(number) = exact::<PyInt>(value) {
        Token::Int(number.extract().ok()?).append(out);
    } else if depth >= DEEPEST {
        return None;
    } else if let Some(tuple) = exact::<PyTuple>(value) {
        Token::Tuple(tuple.len()).append(out);
        tuple.iter_borrowed().try_for_each(|item| append_plain(&item, key, depth + 1, out))?;
    } else if let Some(number) = exact::<PyFloat>(value) {
        Token::Float(number.value()).append(out);
    } else if let Some(dict) = exact::<PyDict>(value) {
        Token::Dict(dict.len()).append(out);
        for (name, item) in dict {
            append_plain(&name, key, depth + 1, out)?;
            append_plain(&item, key, depth + 1, out)?;
        }
    } else if let Some(list) = exact::<PyList>(value) {
        Token::List(list.len()).append(out);
        list.iter().try_for_each(|item| append_plain(&item, key, depth + 1, out))?;
    } else if value.is_none() {
        Token::None.append(out);
    } else if let Some(truth) = exact::<PyBool>(value) {
        Token::Bool(truth.is_true()).append(out);
    } else {
        Token::Bytes(exact::<PyBytes>(value)?.as_bytes()).append(out);
    }
    Some(())
}

pub struct Decoder<'py> {
    py: Python<'py>,
    /// The items of the collections that are being decoded.
    stack: Vec<Object<'py>>,
    /// What [`Token::Key`] stands for.
    pub key: Option<Object<'py>>,
}

impl<'py> Decoder<'py> {
    pub fn new(py: Python<'py>) -> Self {
        Self { py, stack: Vec::new(), key: None }
    }

    /// Takes one value from the start of `input`.
    pub fn take(&mut self, input: &mut &[u8]) -> PyResult<Object<'py>> {
        static UNPICKLE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        static PARSE: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
        let py = self.py;
        Ok(match Token::take(input).ok_or_else(damaged)? {
            Token::Str(text) => PyString::from_bytes(py, text)?.into_any(),
            Token::Int(number) => PyInt::new(py, number).into_any(),
            Token::Key => self.key.clone().ok_or_else(damaged)?,
            Token::Tuple(2) => (self.take(input)?, self.take(input)?).into_pyobject(py)?.into_any(),
            Token::Tuple(len) => PyTuple::new(py, self.take_items(len, input)?)?.into_any(),
            Token::List(len) => PyList::new(py, self.take_items(len, input)?)?.into_any(),
            Token::Dict(len) => {
                let dict = PyDict::new(py);
                (0..len).try_for_each(|_| dict.set_item(self.take(input)?, self.take(input)?))?;
                dict.into_any()
            }
            Token::Float(number) => PyFloat::new(py, number).into_any(),
            Token::None => py.None().into_bound(py),
            Token::Bool(truth) => PyBool::new(py, truth).to_owned().into_any(),
            Token::Bytes(bytes) => PyBytes::new(py, bytes).into_any(),
            Token::Pickle(bytes) => UNPICKLE.import(py, "pickle", "loads")?.call1((bytes,))?,
            Token::Json(text) => {
                PARSE.import(py, HELPERS, "from_json")?.call1((PyString::from_bytes(py, text)?,))?
            }
            Token::OriginalKey(_) => self.take(input)?,
        })
    }

    fn take_items(
        &mut self,
        len: usize,
        input: &mut &[u8],
    ) -> PyResult<std::vec::Drain<'_, Object<'py>>> {
        let start = self.stack.len();
        for _ in 0..len {
            let item = self.take(input)?;
            self.stack.push(item);
        }
        Ok(self.stack.drain(start..))
    }
}
