//! Records as a script reads and prints them: the four forms of `-io`.

use std::borrow::Cow;

use memchr::memmem::Finder;
use overhand_formats::{Writable, java, typedbytes};
use overhand_job::settings::Key;
use overhand_job::{Settings, keys};
use overhand_shuffle::{Sink, quote};

use super::pump::Stop;
use crate::{TEXT, Types};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Text,
    /// Text without keys, which is how a mapper reads `TextInputFormat`.
    ValueOnly,
    KeyOnly,
    Raw,
    Typed,
}

impl Protocol {
    pub fn of(settings: &Settings, key: &Key<String>) -> Self {
        match settings.or_default(key).trim().to_ascii_lowercase().as_str() {
            "keyonlytext" => Self::KeyOnly,
            "rawbytes" => Self::Raw,
            "typedbytes" => Self::Typed,
            _ => Self::Text,
        }
    }
}

/// Writes records for a script to read.
#[derive(Clone)]
pub struct Encoder {
    pub protocol: Protocol,
    separator: Vec<u8>,
}

impl Encoder {
    pub fn for_mapper(settings: &Settings, hides_keys: bool) -> Self {
        let hides_keys = settings.value(&keys::MAP_INPUT_IGNORE_KEY).unwrap_or(hides_keys);
        let protocol = match Protocol::of(settings, &keys::MAP_INPUT_PROTOCOL) {
            Protocol::Text if hides_keys => Protocol::ValueOnly,
            protocol => protocol,
        };
        Self { protocol, separator: settings.or_default(&keys::MAP_INPUT_SEPARATOR).into() }
    }

    pub fn for_reducer(settings: &Settings) -> Self {
        Self {
            protocol: Protocol::of(settings, &keys::REDUCE_INPUT_PROTOCOL),
            separator: settings.or_default(&keys::REDUCE_INPUT_SEPARATOR).into(),
        }
    }

    #[inline]
    pub fn append(&self, types: Types, key: &[u8], value: &[u8], out: &mut Vec<u8>) {
        match self.protocol {
            Protocol::Text => {
                append_text(types.0, key, out);
                match *self.separator {
                    [byte] => out.push(byte),
                    _ => out.extend_from_slice(&self.separator),
                }
                append_text(types.1, value, out);
            }
            Protocol::ValueOnly => append_text(types.1, value, out),
            Protocol::KeyOnly => append_text(types.0, key, out),
            Protocol::Raw => {
                append_raw(types.0, key, out);
                return append_raw(types.1, value, out);
            }
            Protocol::Typed => {
                typedbytes::append_writable(types.0, key, out);
                return typedbytes::append_writable(types.1, value, out);
            }
        }
        out.push(b'\n');
    }

    /// What [`Self::append`] gives, in pieces of which those of text are not copies.
    pub fn pieces<'a>(
        &'a self,
        types: Types,
        key: &'a [u8],
        value: &'a [u8],
    ) -> Vec<Cow<'a, [u8]>> {
        let text = |writable, payload: &'a [u8]| {
            let mut text = Cow::Borrowed(payload);
            if writable != Writable::Text {
                text = Cow::default();
                append_text(writable, payload, text.to_mut());
            }
            text
        };
        let end = Cow::from(b"\n");
        match self.protocol {
            Protocol::Text => {
                vec![text(types.0, key), Cow::from(&self.separator), text(types.1, value), end]
            }
            Protocol::ValueOnly => vec![text(types.1, value), end],
            Protocol::KeyOnly => vec![text(types.0, key), end],
            Protocol::Raw | Protocol::Typed => {
                let mut whole = Vec::new();
                self.append(types, key, value, &mut whole);
                vec![whole.into()]
            }
        }
    }
}

/// Appends a payload as a script reads it. Bytes stay as they are, where text output shows them in
/// hex.
#[inline]
fn append_text(writable: Writable, payload: &[u8], out: &mut Vec<u8>) {
    match writable {
        Writable::Text | Writable::Bytes | Writable::TypedBytes => out.extend_from_slice(payload),
        _ => java::append_text(writable, payload, out),
    }
}

/// A length, then the bytes of a `BytesWritable` or the serialised form of any other type.
fn append_raw(writable: Writable, payload: &[u8], out: &mut Vec<u8>) {
    if !matches!(writable, Writable::Bytes | Writable::TypedBytes) {
        out.extend_from_slice(&(writable.serialized_len(payload.len()) as u32).to_be_bytes());
    }
    writable.append_serialized(payload, out);
}

/// Reads the records that a script prints.
#[derive(Clone)]
pub struct Decoder {
    protocol: Protocol,
    separator: Finder<'static>,
    key_fields: u32,
}

/// What [`Decoder::decode`] found.
#[derive(Default)]
pub struct Decoded {
    /// The bytes of all whole records.
    pub used: usize,
    pub saw_lone_cr: bool,
}

impl Decoder {
    pub fn for_mapper(settings: &Settings) -> Self {
        let protocol = Protocol::of(settings, &keys::MAP_OUTPUT_PROTOCOL);
        let separator = settings.or_default(&keys::MAP_OUTPUT_SEPARATOR);
        Self::new(protocol, &separator, settings.or_default(&keys::MAP_OUTPUT_KEY_FIELDS))
    }

    pub fn for_reducer(settings: &Settings) -> Self {
        let protocol = Protocol::of(settings, &keys::REDUCE_OUTPUT_PROTOCOL);
        let separator = settings.or_default(&keys::REDUCE_OUTPUT_SEPARATOR);
        Self::new(protocol, &separator, settings.or_default(&keys::REDUCE_OUTPUT_KEY_FIELDS))
    }

    fn new(protocol: Protocol, separator: &str, key_fields: u32) -> Self {
        Self { protocol, separator: Finder::new(separator).into_owned(), key_fields }
    }

    pub fn types(&self) -> Types {
        match self.protocol {
            Protocol::Text | Protocol::ValueOnly => TEXT,
            Protocol::KeyOnly => (Writable::Text, Writable::Null),
            Protocol::Raw => (Writable::Bytes, Writable::Bytes),
            Protocol::Typed => (Writable::TypedBytes, Writable::TypedBytes),
        }
    }

    /// Emits the whole records at the start of `bytes`. If `is_last`, nothing may be left over.
    pub fn decode(&self, bytes: &[u8], is_last: bool, out: &mut dyn Sink) -> Result<Decoded, Stop> {
        match (self.protocol, self.separator.needle()) {
            (Protocol::Raw, _) => binary(bytes, is_last, out, "rawbytes", raw_item),
            (Protocol::Typed, _) => binary(bytes, is_last, out, "typedbytes", typed_item),
            (Protocol::KeyOnly, _) => lines(bytes, is_last, out, |line| (line, &[])),
            (_, &[byte]) if self.key_fields <= 1 => lines(bytes, is_last, out, |line| {
                memchr::memchr(byte, line).map_or((line, &[]), |at| (&line[..at], &line[at + 1..]))
            }),
            (_, separator) => lines(bytes, is_last, out, |line| {
                let at =
                    self.separator.find_iter(line).nth(self.key_fields.saturating_sub(1) as usize);
                at.map_or((line, &[]), |at| (&line[..at], &line[at + separator.len()..]))
            }),
        }
    }
}

/// LF, CRLF and a lone CR each end a line.
#[inline]
fn lines<'a>(
    bytes: &'a [u8],
    is_last: bool,
    out: &mut dyn Sink,
    split: impl Fn(&'a [u8]) -> (&'a [u8], &'a [u8]),
) -> Result<Decoded, Stop> {
    let mut decoded = Decoded::default();
    while let Some(len) = memchr::memchr2(b'\n', b'\r', &bytes[decoded.used..]) {
        let (line, rest) = bytes[decoded.used..].split_at(len);
        let ending = match rest {
            [b'\n', ..] => 1,
            [_, b'\n', ..] => 2,
            [_] if !is_last => return Ok(decoded),
            _ => {
                decoded.saw_lone_cr = true;
                1
            }
        };
        let (key, value) = split(line);
        out.emit(key, value)?;
        decoded.used += len + ending;
    }
    if is_last && decoded.used < bytes.len() {
        let (key, value) = split(&bytes[decoded.used..]);
        out.emit(key, value)?;
        decoded.used = bytes.len();
    }
    Ok(decoded)
}

/// A payload and what follows it, or `None` if the bytes end first.
type Item<'a> = Result<Option<(&'a [u8], &'a [u8])>, String>;

fn raw_item(bytes: &[u8]) -> Item<'_> {
    let Some((len, rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let len = i32::from_be_bytes(*len);
    Ok(rest.split_at_checked(len.try_into().map_err(|_| format!("a length of {len}"))?))
}

fn typed_item(bytes: &[u8]) -> Item<'_> {
    let len = typedbytes::value_len(bytes).map_err(|cause| cause.to_string())?;
    Ok(len.map(|len| bytes.split_at(len)))
}

fn binary(
    bytes: &[u8],
    is_last: bool,
    out: &mut dyn Sink,
    name: &str,
    item: impl Fn(&[u8]) -> Item,
) -> Result<Decoded, Stop> {
    let malformed = |cause: &str, place| {
        Stop::Malformed(format!("output that is not {name} ({cause}), at {}", quote(place)))
    };
    let next = |bytes| item(bytes).map_err(|cause| malformed(&cause, bytes));
    let mut rest = bytes;
    while let Some((key, after_key)) = next(rest)?
        && let Some((value, after_value)) = next(after_key)?
    {
        out.emit(key, value)?;
        rest = after_value;
    }
    if is_last && !rest.is_empty() {
        return Err(malformed("it ends within a record", rest));
    }
    Ok(Decoded { used: bytes.len() - rest.len(), saw_lone_cr: false })
}

#[cfg(test)]
mod tests {
    use super::*;

    type Records = Vec<(Vec<u8>, Vec<u8>)>;

    /// Decodes `bytes` as they would arrive from a pipe, in pieces of random sizes.
    fn decode(decoder: &Decoder, bytes: &[u8], rng: &mut fastrand::Rng) -> Result<Records, Stop> {
        let (mut records, mut start, mut end) = (Records::new(), 0, 0);
        while end < bytes.len() {
            end = rng.usize(end..=bytes.len());
            start += decoder.decode(&bytes[start..end], false, &mut records)?.used;
        }
        decoder.decode(&bytes[start..], true, &mut records).map(|_| records)
    }

    #[test]
    fn text_agrees_with_splitting_strings() {
        let mut rng = fastrand::Rng::with_seed(5);
        for _ in 0..10_000 {
            let text: String = (0..rng.usize(..20))
                .flat_map(|_| rng.choice(['a', ':', ':', '\r', '\n']))
                .collect();
            let (separator, key_fields) = ([":", "::"][rng.usize(..2)], rng.usize(1..4));
            let record = |line: &str| {
                let fields: Vec<_> = line.split(separator).collect();
                let (key, value) = fields.split_at(key_fields.min(fields.len()));
                (key.join(separator).into_bytes(), value.join(separator).into_bytes())
            };
            let expected: Records =
                text.replace("\r\n", "\n").replace('\r', "\n").lines().map(record).collect();
            let decoder = Decoder::new(Protocol::Text, separator, key_fields as u32);
            assert_eq!(decode(&decoder, text.as_bytes(), &mut rng).unwrap(), expected, "{text:?}");
        }
    }

    #[test]
    fn binary_records_come_back_and_a_cut_one_is_an_error() {
        let mut rng = fastrand::Rng::with_seed(6);
        for protocol in [Protocol::Raw, Protocol::Typed].repeat(500) {
            let mut item = || {
                let mut typed = Vec::new();
                let bytes: Vec<_> = (0..rng.usize(..9)).map(|_| rng.u8(..)).collect();
                typedbytes::append_writable(Writable::Bytes, &bytes, &mut typed);
                typed
            };
            let records: Records = (0..3).map(|_| (item(), item())).collect();
            let (encoder, decoder) =
                (Encoder { protocol, separator: vec![] }, Decoder::new(protocol, "\t", 1));
            let mut bytes = Vec::new();
            records
                .iter()
                .for_each(|(key, value)| encoder.append(decoder.types(), key, value, &mut bytes));
            assert_eq!(decode(&decoder, &bytes, &mut rng).unwrap(), records);
            let cut = &bytes[..bytes.len() - rng.usize(1..10)];
            assert!(matches!(decode(&decoder, cut, &mut rng), Err(Stop::Malformed(_))));
        }
    }
}
