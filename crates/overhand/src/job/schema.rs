//! What a record file says of its types, and whether a reader's types agree.

use std::any::type_name;
use std::collections::BTreeMap;

use overhand_formats::Writable;
use overhand_formats::ifile::RecordTypes;
use overhand_job::input::RecordReader;
use overhand_shuffle::{Error, Result};

use crate::shape::Shape;
use crate::{Key, Value};

/// The names of the key's and the value's shapes in a SequenceFile's metadata.
const SHAPE_NAMES: [&str; 2] = ["overhand.key.shape", "overhand.value.shape"];

/// A key type and a value type, as far as a file can describe them.
#[derive(Clone, Copy)]
pub(crate) struct RecordSchema {
    pub types: RecordTypes,
    shapes: [fn() -> Shape; 2],
    rust_name: &'static str,
}

impl RecordSchema {
    pub fn of<K: Key, V: Value>() -> Self {
        let types = RecordTypes { key: K::WRITABLE, value: V::writable() };
        Self { types, shapes: [K::key_shape, V::value_shape], rust_name: type_name::<(K, V)>() }
    }

    /// Hadoop's own types have no shape, since their class says all.
    pub fn metadata(self) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let shapes = SHAPE_NAMES.into_iter().zip(self.shapes.map(|shape| shape()));
        let json = |shape| serde_json::to_vec(&shape).expect("a shape has no maps");
        let known = shapes.filter(|(_, shape)| *shape != Shape::Unknown);
        known.map(|(name, shape)| (name.into(), json(shape))).collect()
    }

    /// Refuses a file of other types. Files of Hadoop and of overhand 0.1 tell only their classes.
    pub fn check(self, file: &dyn RecordReader) -> Result<()> {
        let fits = |wanted: Writable, found: Writable| {
            wanted == found || [wanted, found] == [Writable::Text, Writable::Bytes]
        };
        let ((key, value), wanted) = (file.types(), self.rust_name);
        if !fits(self.types.key, key) || !fits(self.types.value, value) {
            let (key, value) = (key.class(), value.class());
            return Err(Error::invalid(format!(
                "the file holds {key} and {value}, which are not {wanted}"
            )));
        }
        for ((name, own), part) in SHAPE_NAMES.into_iter().zip(self.shapes).zip(["keys", "values"])
        {
            let Some(json) = file.metadata(name) else { continue };
            let written: Shape = serde_json::from_slice(json).map_err(|cause| {
                Error::invalid(format!("the file's {name} cannot be read: {cause}"))
            })?;
            let own = own();
            if !own.can_read(&written, part == "values") {
                return Err(Error::invalid(format!(
                    "the file's {part} were written as {written}, and {wanted} would read them as {own}"
                )));
            }
        }
        Ok(())
    }
}

pub(crate) fn decode_pair<K: Key, V: Value>(
    key: &[u8],
    value: &[u8],
    old: Option<(K, V)>,
) -> Result<(K, V)> {
    let (old_key, old_value) = old.unzip();
    Ok((crate::key::read_reusing(key, old_key)?, V::from_bytes(value, old_value)?))
}
