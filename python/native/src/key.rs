//! Python's keys to bytes, and the simplest of them back.

use overhand_python::key::{self, Part};
use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyFloat, PyInt, PyString, PyTuple};

use crate::{HELPERS, Object, exact};

const DEEPEST: usize = 100;

/// A key that sorts in reverse.
#[pyclass(frozen, module = "overhand._native")]
pub struct Descending(Py<PyAny>);

#[pymethods]
impl Descending {
    #[new]
    fn new(key: Py<PyAny>) -> Self {
        Self(key)
    }
}

#[pyfunction]
pub fn encode_key(key: &Object<'_>) -> PyResult<Vec<u8>> {
    let mut bytes = Vec::new();
    append(key, &mut bytes).map(|_| bytes)
}

/// Returns whether [`decode`] gives the key back with its types. It gives 1 for `True` and `1.0`.
#[inline(always)]
pub fn append(key: &Object<'_>, out: &mut Vec<u8>) -> PyResult<bool> {
    if let Some(Ok(text)) = exact::<PyString>(key).map(|it| it.to_str()) {
        key::append_str(text.as_bytes(), out);
        return Ok(true);
    }
    append_at(key, 0, out)
}

fn append_at(key: &Object<'_>, depth: usize, out: &mut Vec<u8>) -> PyResult<bool> {
    if let Some(Ok(text)) = exact::<PyString>(key).map(|it| it.to_str()) {
        key::append_str(text.as_bytes(), out);
    } else if let Some(Ok(number)) = exact::<PyInt>(key).map(|it| it.extract()) {
        key::append_int(number, out);
    } else if let Some(tuple) = exact::<PyTuple>(key) {
        if depth >= DEEPEST {
            return Err(PyValueError::new_err(format!("a key is nested over {DEEPEST} deep")));
        }
        let mut is_decodable = true;
        key::begin_tuple(out);
        for item in tuple.iter_borrowed() {
            is_decodable &= append_at(&item, depth + 1, out)?;
        }
        key::end_tuple(out);
        return Ok(is_decodable);
    } else if let Some(bytes) = exact::<PyBytes>(key) {
        key::append_bytes(bytes.as_bytes(), out);
    } else if key.is_none() {
        key::append_none(out);
    } else {
        return append_undecodable(key, depth, out).map(|()| false);
    }
    Ok(true)
}

fn append_undecodable(key: &Object<'_>, depth: usize, out: &mut Vec<u8>) -> PyResult<()> {
    static SIMPLIFY: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let py = key.py();
    if let Some(number) = exact::<PyFloat>(key) {
        key::append_float(number.value(), out);
    } else if let Some(truth) = exact::<PyBool>(key) {
        key::append_int(truth.is_true().into(), out);
    } else if key.is_exact_instance_of::<PyInt>() {
        let bits: usize = key.call_method0(intern!(py, "bit_length"))?.extract()?;
        let size = (bits.div_ceil(8), intern!(py, "big"));
        let magnitude = key.abs()?.call_method1(intern!(py, "to_bytes"), size)?;
        key::append_big_int(key.lt(0)?, magnitude.extract()?, out);
    } else if key.is_exact_instance_of::<PyString>() {
        // The string has a lone surrogate, which still has its place among the code points.
        let utf8 = key.call_method1(intern!(py, "encode"), ("utf-8", "surrogatepass"))?;
        key::append_str(utf8.extract()?, out);
    } else if let Some(descending) = exact::<Descending>(key) {
        let start = out.len();
        append_at(descending.get().0.bind(py), depth + 1, out)?;
        key::invert(&mut out[start..]);
    } else {
        let simplified = SIMPLIFY.import(py, HELPERS, "simplify_key")?.call1((key,))?;
        match simplified.extract::<(Option<u8>, Object<'_>)>()? {
            (Some(kind), ticks) => key::append_time(kind, ticks.extract()?, out),
            (None, plain) => _ = append_at(&plain, depth + 1, out)?,
        }
    }
    Ok(())
}

/// `None` for some of the keys for which [`append`] returned false.
#[inline]
pub fn decode<'py>(py: Python<'py>, mut key: &[u8]) -> Option<Object<'py>> {
    decode_part(py, Part::take(&mut key)?, &mut key)
}

fn decode_part<'py>(py: Python<'py>, part: Part<'_>, rest: &mut &[u8]) -> Option<Object<'py>> {
    Some(match part {
        Part::Str(text) => PyString::from_bytes(py, &text.bytes()).ok()?.into_any(),
        Part::Int(number) => PyInt::new(py, number).into_any(),
        Part::Bytes(bytes) => PyBytes::new(py, &bytes.bytes()).into_any(),
        Part::None => py.None().into_bound(py),
        Part::Tuple => {
            let mut items = Vec::new();
            loop {
                match Part::take(rest)? {
                    Part::End => break PyTuple::new(py, items).ok()?.into_any(),
                    item => items.push(decode_part(py, item, rest)?),
                }
            }
        }
        Part::Number(_) | Part::Time(..) | Part::End => return None,
    })
}
