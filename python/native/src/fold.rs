//! Folding a key's values with the user's function.

use pyo3::prelude::*;
use pyo3::types::PyInt;

use crate::{Object, exact};

pub struct Fold<'py> {
    function: Object<'py>,
    /// Whether the function is `operator.add`, which needs no call for integers.
    pub is_sum: bool,
}

/// The values of one key so far.
pub enum Total<'py> {
    Sum(i64),
    Object(Object<'py>),
}

impl<'py> Fold<'py> {
    pub fn new(function: Object<'py>) -> PyResult<Self> {
        let is_sum = function.is(function.py().import("operator")?.getattr("add")?);
        Ok(Self { function, is_sum })
    }

    /// The value, if it can be added with no call.
    #[inline(always)]
    pub fn term(&self, value: &Object<'py>) -> Option<i64> {
        exact::<PyInt>(value).filter(|_| self.is_sum)?.extract().ok()
    }

    #[inline(always)]
    pub fn start(&self, value: &Object<'py>) -> Total<'py> {
        self.term(value).map_or_else(|| Total::Object(value.clone()), Total::Sum)
    }

    #[inline(always)]
    pub fn add(&self, total: &mut Total<'py>, value: &Object<'py>) -> PyResult<()> {
        if let Total::Sum(sum) = total
            && let Some(next) = self.term(value).and_then(|term| sum.checked_add(term))
        {
            *sum = next;
        } else {
            *total = Total::Object(self.function.call1((total.object(value.py()), value))?);
        }
        Ok(())
    }
}

impl<'py> Total<'py> {
    #[inline]
    pub fn object(&self, py: Python<'py>) -> Object<'py> {
        match self {
            Self::Sum(sum) => PyInt::new(py, *sum).into_any(),
            Self::Object(object) => object.clone(),
        }
    }
}
