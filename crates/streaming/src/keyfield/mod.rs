//! `KeyFieldBasedComparator` and `KeyFieldBasedPartitioner`, which take the options of `sort`.

mod number;
mod spec;

use std::cell::RefCell;

use bstr::ByteSlice;
use overhand_formats::key_encoding::{append_text, invert};
use overhand_formats::{Writable, hash_bytes, java};
use overhand_job::settings::Key;
use overhand_job::{Settings, keys};
use overhand_shuffle::{Error, Partitioner, Result, SortKey};

use spec::{KeyFields, Spec};

/// The comparator, as a function from a key to bytes that sort in its order.
pub struct KeyFieldOrder(KeyFields);

impl KeyFieldOrder {
    /// `None` if there are no options, which leaves the order of bytes.
    pub fn new(settings: &Settings, warnings: &mut Vec<String>) -> Result<Option<Self>> {
        let specs = specs(settings, &keys::KEY_COMPARATOR_OPTIONS, warnings)?;
        let fields = fields(specs, settings, warnings);
        Ok((!fields.is_empty()).then_some(Self(fields)))
    }
}

impl SortKey for KeyFieldOrder {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        for (spec, part) in self.0.select(key) {
            let start = out.len();
            match part {
                None => out.push(0),
                // In an empty field Hadoop reads on, into the separator.
                Some([]) if spec.numeric => number::append(&self.0.separator()[..1], out),
                Some(text) if spec.numeric => number::append(text, out),
                Some(text) => {
                    out.push(1);
                    append_text(text, out);
                }
            }
            if spec.reverse {
                invert(&mut out[start..]);
            }
        }
    }
}

pub struct KeyFieldPartitioner {
    fields: KeyFields,
    key_type: Writable,
}

impl KeyFieldPartitioner {
    pub fn new(
        settings: &Settings,
        key_type: Writable,
        warnings: &mut Vec<String>,
    ) -> Result<Self> {
        let specs = match settings.value(&keys::KEY_PARTITIONER_FIELDS) {
            Some(0) => Vec::new(),
            Some(count) => vec![Spec::leading_fields(count as usize)],
            None => specs(settings, &keys::KEY_PARTITIONER_OPTIONS, warnings)?,
        };
        Ok(Self { fields: fields(specs, settings, warnings), key_type })
    }

    /// `text` is the key as a Java string, so it is valid UTF-8.
    fn hash(&self, text: &[u8]) -> i32 {
        if !self.fields.is_empty() {
            return self.fields.select(text).filter_map(|(_, part)| part).fold(0, hash_bytes);
        }
        let step = |hash: i32, &mut unit: &mut u16| hash.wrapping_mul(31).wrapping_add(unit.into());
        text.chars().fold(0, |hash, c| c.encode_utf16(&mut [0; 2]).iter_mut().fold(hash, step))
    }
}

impl Partitioner for KeyFieldPartitioner {
    fn partition(&self, key: &[u8], _value: &[u8], partitions: u32) -> Result<u32> {
        thread_local!(static TEXT: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) });
        let hash = if self.key_type == Writable::Text && key.is_utf8() {
            self.hash(key)
        } else {
            TEXT.with_borrow_mut(|text| {
                text.clear();
                java::append_text(self.key_type, key, text);
                self.hash(text.to_str_lossy().as_bytes())
            })
        };
        Ok((hash & i32::MAX) as u32 % partitions)
    }

    fn deciding_fields(&self, key: &[u8]) -> Option<Vec<u8>> {
        (!self.fields.is_empty()).then(|| {
            let mut text = Vec::new();
            java::append_text(self.key_type, key, &mut text);
            let parts = self.fields.select(&text).filter_map(|(_, part)| part);
            bstr::join(self.fields.separator(), parts)
        })
    }
}

fn specs(settings: &Settings, key: &Key<String>, warnings: &mut Vec<String>) -> Result<Vec<Spec>> {
    let options = settings.value(key).unwrap_or_default();
    let (specs, ignored) =
        spec::parse(&options).map_err(|cause| Error::invalid(format!("in {key}, {cause}")))?;
    warnings.extend(ignored.iter().map(|word| {
        format!("`{word}` in {key} is ignored, as in Hadoop, which knows only -n, -r, -nr and -k")
    }));
    Ok(specs)
}

fn fields(specs: Vec<Spec>, settings: &Settings, warnings: &mut Vec<String>) -> KeyFields {
    let key = keys::KEY_FIELD_SEPARATOR;
    let separator = settings.or_default(&key);
    let fields = KeyFields::new(specs, &separator);
    if fields.drifts() {
        warnings.push(format!(
            "{key} has several bytes, so the fields after a key's first are misplaced, as in Hadoop; \
             use a separator of one byte"
        ));
    }
    let printed = settings.or_default(&keys::MAP_OUTPUT_SEPARATOR);
    let has_fields = settings.or_default(&keys::MAP_OUTPUT_KEY_FIELDS) > 1;
    if !fields.is_empty() && has_fields && !settings.is_set(&key) && printed != separator {
        warnings.push(format!(
            "key specs split keys at tabs and not at {printed:?}; set {key} as well as {}",
            keys::MAP_OUTPUT_SEPARATOR
        ));
    }
    fields
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sort_keys_agree_with_comparing_fields() {
        let options = [(keys::KEY_COMPARATOR_OPTIONS.name(), "-k2,2r -k1,1n -k3")];
        let order =
            KeyFieldOrder::new(&options.into_iter().collect(), &mut vec![]).unwrap().unwrap();
        let mut rng = fastrand::Rng::with_seed(7);
        let mut sample = || {
            let number = rng.i32(-12..12);
            let mut word =
                || (0..rng.usize(..3)).flat_map(|_| rng.choice([0, 1, b'a', 0xff])).collect();
            let (second, third): (Vec<u8>, Vec<u8>) = (word(), word());
            let mut bytes = Vec::new();
            order
                .append(&[number.to_string().as_bytes(), &second, &third].join(&b'\t'), &mut bytes);
            (bytes, (std::cmp::Reverse(second), number, third))
        };
        for _ in 0..20_000 {
            let ((left, a), (right, b)) = (sample(), sample());
            assert_eq!(left.cmp(&right), a.cmp(&b), "{a:?} and {b:?}");
        }
    }

    #[test]
    fn keys_are_hashed_as_java_strings() {
        let hash = |key_type, key: &[u8]| {
            let partitioner = KeyFieldPartitioner::new(&Settings::new(), key_type, &mut vec![]);
            partitioner.unwrap().partition(key, b"", u32::MAX).unwrap()
        };
        assert_eq!(hash(Writable::Text, "😀".as_bytes()), 0xd83d * 31 + 0xde00);
        assert_eq!(hash(Writable::Text, b"\xff"), 0xfffd);
        assert_eq!(hash(Writable::Long, &12i64.to_be_bytes()), 49 * 31 + 50);
    }
}
