//! `overhand._native`: the loops that touch every record, between Python's objects and batches.
//!
//! The engine is not here, but in the `overhand` command. `_native.pyi` describes each function.

mod fold;
mod fold_table;
mod key;
mod read;
mod send;
mod value;

use pyo3::prelude::*;
use pyo3::type_object::PyTypeInfo;

type Object<'py> = Bound<'py, PyAny>;

/// The module with the Python half of the encodings.
const HELPERS: &str = "overhand._encoding";

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::key::{Descending, encode_key};
    #[pymodule_export]
    use super::read::{GroupReader, read_records};
    #[pymodule_export]
    use super::send::{send_folded, send_grouped, send_keyed, send_records, send_text};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// `object`, if it is a `T` and of no subclass. A failed cast would make an error value.
#[inline(always)]
fn exact<'a, 'py, T: PyTypeInfo>(object: &'a Object<'py>) -> Option<&'a Bound<'py, T>> {
    if object.is_exact_instance_of::<T>() { object.cast_exact().ok() } else { None }
}

#[cold]
fn damaged() -> PyErr {
    pyo3::exceptions::PyValueError::new_err("a record's bytes are damaged")
}
