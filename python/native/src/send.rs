//! From an iterator of records to batches, in each form that the engine takes.

use overhand_python::BATCH_LEN;
use overhand_python::frames::{self, OpenFrame};
use overhand_python::value::Token;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyList, PyString, PyTuple};

use crate::fold::Fold;
use crate::fold_table::FoldTable;
use crate::{HELPERS, Object, exact, key, value};

/// Gathers frames, and calls a Python function with each full batch.
struct Batches<'py> {
    batch: Vec<u8>,
    send: Object<'py>,
}

impl<'py> Batches<'py> {
    fn new(send: Object<'py>) -> Self {
        Self { batch: Vec::new(), send }
    }

    /// Lets `append` add the frames of each record.
    #[inline(always)]
    fn of_each(
        records: &Object<'py>,
        send: Object<'py>,
        mut append: impl FnMut(&Object<'py>, &mut Self) -> PyResult<()>,
    ) -> PyResult<()> {
        let mut batches = Self::new(send);
        for record in records.try_iter()? {
            append(&record?, &mut batches)?;
            batches.end_record()?;
        }
        batches.flush()
    }

    #[inline(always)]
    fn frame<T>(&mut self, fill: impl FnOnce(&mut Vec<u8>) -> PyResult<T>) -> PyResult<T> {
        let frame = OpenFrame::begin(&mut self.batch);
        let outcome = fill(&mut self.batch)?;
        let too_long = || PyValueError::new_err("a record has 4 GiB or more");
        frame.end(&mut self.batch).map(|()| outcome).ok_or_else(too_long)
    }

    #[inline(always)]
    fn end_record(&mut self) -> PyResult<()> {
        if self.batch.len() >= BATCH_LEN { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> PyResult<()> {
        if !self.batch.is_empty() {
            self.send.call1((&self.batch[..],))?;
            self.batch.clear();
        }
        Ok(())
    }
}

#[pyfunction]
pub fn send_records<'py>(records: &Object<'py>, send: Object<'py>) -> PyResult<()> {
    Batches::of_each(records, send, |record, to| to.frame(|out| value::append(record, None, out)))
}

#[pyfunction]
pub fn send_text<'py>(records: &Object<'py>, send: Object<'py>) -> PyResult<()> {
    static TO_JSON: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let to_json = TO_JSON.import(records.py(), HELPERS, "to_json")?;
    Batches::of_each(records, send, |record, to| {
        to.frame(|out| {
            match record.cast::<PyString>() {
                Ok(line) => Token::Str(line.to_str()?.as_bytes()).append(out),
                Err(_) => {
                    let json = to_json.call1((record,))?;
                    Token::Json(json.extract::<&str>()?.as_bytes()).append(out);
                }
            }
            Ok(())
        })
    })
}

#[pyfunction]
pub fn send_keyed<'py>(
    records: &Object<'py>,
    send: Object<'py>,
    key: Option<Object<'py>>,
    reverse: bool,
) -> PyResult<()> {
    Batches::of_each(records, send, |record, to| {
        let computed = key.as_ref().map(|key| key.call1((record,))).transpose()?;
        to.frame(|out| {
            let start = out.len();
            key::append(computed.as_ref().unwrap_or(record), out)?;
            if reverse {
                overhand_python::key::invert(&mut out[start..]);
            }
            Ok(())
        })?;
        to.frame(|out| value::append(record, None, out))
    })
}

#[pyfunction]
pub fn send_grouped<'py>(
    records: &Object<'py>,
    send: Object<'py>,
    key: Object<'py>,
    order_by: Option<Object<'py>>,
) -> PyResult<()> {
    Batches::of_each(records, send, |record, to| {
        let key = key.call1((record,))?;
        let is_decodable = to.frame(|out| key::append(&key, out))?;
        if let Some(order_by) = &order_by {
            let order = order_by.call1((record,))?;
            to.frame(|out| key::append(&order, out))?;
        }
        to.frame(|out| match is_decodable {
            true => value::append(record, Some(&key), out),
            false => value::append_original_key(&key, out)
                .and_then(|()| value::append(record, None, out)),
        })
    })
}

/// Returns how many pairs went into the table, and how many came out.
#[pyfunction]
pub fn send_folded<'py>(
    parts: &Object<'py>,
    send: Object<'py>,
    function: Object<'py>,
    memory: usize,
) -> PyResult<(usize, usize)> {
    static AS_PAIR: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let (mut table, mut to) = (FoldTable::new(Fold::new(function)?, memory), Batches::new(send));
    let (mut taken, mut given) = (0, 0);
    let mut flush = |table: &mut FoldTable<'py>| {
        table.flush(|key, slot| {
            given += 1;
            frames::append(key, &mut to.batch);
            to.frame(|out| slot.append_value(out))?;
            to.end_record()
        })
    };
    let mut take = |mut record: Object<'py>| -> PyResult<()> {
        if exact::<PyTuple>(&record).is_none_or(|pair| pair.len() != 2) {
            record = AS_PAIR.import(parts.py(), HELPERS, "as_pair")?.call1((record,))?;
        }
        let pair = record.cast_exact::<PyTuple>()?;
        table.add(&*pair.get_borrowed_item(0)?, &*pair.get_borrowed_item(1)?)?;
        taken += 1;
        if table.memory() > memory {
            flush(&mut table)?;
        }
        Ok(())
    };
    for part in parts.try_iter()? {
        let part = part?;
        match exact::<PyList>(&part) {
            Some(list) => list.iter().try_for_each(&mut take)?,
            None => part.try_iter()?.try_for_each(|record| take(record?))?,
        }
    }
    flush(&mut table)?;
    to.flush().map(|()| (taken, given))
}
