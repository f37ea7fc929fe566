//! Hadoop's Writables: their framing, hashes and orders.
//!
//! Everything above this crate handles *payloads*: the serialised form less the length prefix that
//! `Text` and `BytesWritable` have. For the other types the two are the same bytes.

use serde::{Deserialize, Serialize};

use crate::vint;

/// The type of a key or a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Writable {
    Text,
    Bytes,
    /// Framed, hashed and ordered as `Bytes`; the payload is one typedbytes value.
    TypedBytes,
    Int,
    Long,
    VInt,
    VLong,
    Short,
    Byte,
    Boolean,
    Float,
    Double,
    Null,
    /// A class that only Java knows. The payload is the whole serialised form, and sorts as bytes.
    Opaque,
}

const CLASSES: [(Writable, &str); 13] = [
    (Writable::Text, "org.apache.hadoop.io.Text"),
    (Writable::Bytes, "org.apache.hadoop.io.BytesWritable"),
    (Writable::TypedBytes, "org.apache.hadoop.typedbytes.TypedBytesWritable"),
    (Writable::Int, "org.apache.hadoop.io.IntWritable"),
    (Writable::Long, "org.apache.hadoop.io.LongWritable"),
    (Writable::VInt, "org.apache.hadoop.io.VIntWritable"),
    (Writable::VLong, "org.apache.hadoop.io.VLongWritable"),
    (Writable::Short, "org.apache.hadoop.io.ShortWritable"),
    (Writable::Byte, "org.apache.hadoop.io.ByteWritable"),
    (Writable::Boolean, "org.apache.hadoop.io.BooleanWritable"),
    (Writable::Float, "org.apache.hadoop.io.FloatWritable"),
    (Writable::Double, "org.apache.hadoop.io.DoubleWritable"),
    (Writable::Null, "org.apache.hadoop.io.NullWritable"),
];

impl Writable {
    /// The type with this full Java class name.
    pub fn from_class(class: &str) -> Option<Self> {
        CLASSES.iter().find(|(_, name)| *name == class).map(|(writable, _)| *writable)
    }

    /// The full Java class name.
    pub fn class(self) -> &'static str {
        CLASSES.get(self as usize).map_or("org.apache.hadoop.io.Writable", |(_, name)| name)
    }

    /// Whether payloads sort as plain bytes, so that they need no [`Self::append_sort_key`].
    pub fn sorts_as_bytes(self) -> bool {
        matches!(
            self,
            Self::Text | Self::Bytes | Self::TypedBytes | Self::Boolean | Self::Null | Self::Opaque
        )
    }

    /// The length of the prefix before a payload of `len` bytes.
    #[inline]
    pub fn prefix_len(self, len: usize) -> usize {
        match self {
            Self::Text => vint::len(len as i64),
            Self::Bytes | Self::TypedBytes => 4,
            _ => 0,
        }
    }

    /// The serialised length of a payload of `len` bytes.
    #[inline]
    pub fn serialized_len(self, len: usize) -> usize {
        self.prefix_len(len) + len
    }

    /// Writes the prefix for a payload of `len` bytes at the start of `out`; returns its length.
    #[inline]
    pub fn encode_prefix(self, len: usize, out: &mut [u8]) -> usize {
        match self {
            Self::Text => vint::encode(len as i64, out),
            Self::Bytes | Self::TypedBytes => {
                out[..4].copy_from_slice(&(len as u32).to_be_bytes());
                4
            }
            _ => 0,
        }
    }

    /// Appends the serialised form of `payload`.
    pub fn append_serialized(self, payload: &[u8], out: &mut Vec<u8>) {
        let mut prefix = [0; vint::MAX_LEN];
        let len = self.encode_prefix(payload.len(), &mut prefix);
        out.extend_from_slice(&prefix[..len]);
        out.extend_from_slice(payload);
    }

    /// The payload of `serialized`, or `None` if that is not exactly one value of this type.
    #[inline(always)]
    pub fn payload(self, serialized: &[u8]) -> Option<&[u8]> {
        match (self, serialized) {
            (Self::Text, [len @ 0..0x80, payload @ ..]) => {
                Some(payload).filter(|payload| payload.len() == usize::from(*len))
            }
            (Self::Opaque, _) => Some(serialized),
            _ => self.any_payload(serialized),
        }
    }

    #[inline]
    fn any_payload(self, serialized: &[u8]) -> Option<&[u8]> {
        let (prefix, len) = match self {
            Self::Text => vint::decode(serialized).map(|(len, prefix)| (prefix, len as usize))?,
            Self::Bytes | Self::TypedBytes => {
                (4, u32::from_be_bytes(*serialized.first_chunk()?) as usize)
            }
            Self::VInt | Self::VLong => (0, vint::len_from(*serialized.first()?)),
            Self::Long | Self::Double => (0, 8),
            Self::Int | Self::Float => (0, 4),
            Self::Short => (0, 2),
            Self::Byte | Self::Boolean => (0, 1),
            Self::Null => (0, 0),
            Self::Opaque => (0, serialized.len()),
        };
        Some(&serialized[prefix..]).filter(|payload| payload.len() == len)
    }

    /// Java's `hashCode` of the value.
    #[inline]
    pub fn hash(self, payload: &[u8]) -> i32 {
        match self {
            Self::Text | Self::Bytes | Self::TypedBytes => hash_bytes(1, payload),
            Self::Boolean => i32::from(payload == [0]),
            _ => self.number(payload) as i32,
        }
    }

    /// Appends bytes whose order is the order of the values.
    pub fn append_sort_key(self, payload: &[u8], out: &mut Vec<u8>) {
        const SIGN: u64 = 1 << 63;
        let float = |value: f64| match value.to_bits() {
            _ if value.is_nan() => u64::MAX,
            bits if bits & SIGN == 0 => bits | SIGN,
            bits => !bits,
        };
        if self.sorts_as_bytes() {
            return out.extend_from_slice(payload);
        }
        let bits = self.number(payload) as u64;
        let ordered = match self {
            Self::Float => float(f32::from_bits(bits as u32).into()),
            Self::Double => float(f64::from_bits(bits)),
            _ => bits ^ SIGN,
        };
        out.extend_from_slice(&ordered.to_be_bytes());
    }

    /// The payload as a signed integer; for the floating-point types, their bits.
    pub fn number(self, payload: &[u8]) -> i64 {
        if matches!(self, Self::VInt | Self::VLong) {
            return vint::decode(payload).map_or(0, |(value, _)| value);
        }
        let sign = payload.first().map_or(0, |&byte| i64::from(byte as i8) >> 8);
        payload.iter().fold(sign, |sum, &byte| sum << 8 | i64::from(byte))
    }
}

/// Hadoop's `h = 31 * h + byte` over signed bytes, starting from `seed`.
#[inline]
pub fn hash_bytes(seed: i32, bytes: &[u8]) -> i32 {
    let (words, rest) = bytes.as_chunks::<8>();
    let hash = words.iter().fold(seed, |hash, word| hash_step(hash, u64::from_le_bytes(*word), 8));
    match bytes.last_chunk() {
        // The last word again, less the bytes that are already in.
        Some(last) => {
            let unseen = !(u64::MAX >> (8 * rest.len()));
            hash_step(hash, u64::from_le_bytes(*last) & unseen, rest.len())
        }
        None => rest.iter().fold(hash, |h, &b| h.wrapping_mul(31).wrapping_add((b as i8).into())),
    }
}

/// Takes in the last `len` bytes of a little-endian word, whose others are 0. Neighbouring bytes
/// are joined in all lanes of the word at once, which takes half the time of a byte at a time.
#[inline(always)]
fn hash_step(hash: i32, word: u64, len: usize) -> i32 {
    const POWERS: [i32; 9] = {
        let mut powers = [1i32; 9];
        let mut exponent = 1;
        while exponent < powers.len() {
            powers[exponent] = powers[exponent - 1].wrapping_mul(31);
            exponent += 1;
        }
        powers
    };
    const fn unsigned_sum(word: u64) -> i32 {
        let pairs = (word & 0x00ff_00ff_00ff_00ff) * 31 + (word >> 8 & 0x00ff_00ff_00ff_00ff);
        let fours = (pairs & 0xffff_0000_ffff) * (31 * 31) + (pairs >> 16 & 0xffff_0000_ffff);
        (fours as i32).wrapping_mul(POWERS[4]).wrapping_add((fours >> 32) as i32)
    }
    // A signed byte is the unsigned one with its top bit flipped, less 128.
    const TOP_BITS: u64 = 0x8080_8080_8080_8080;
    let sum = unsigned_sum(word ^ TOP_BITS).wrapping_sub(const { unsigned_sum(TOP_BITS) });
    hash.wrapping_mul(POWERS[len]).wrapping_add(sum)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_hash_is_that_of_a_byte_at_a_time() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let bytes: Vec<u8> = (0..rng.usize(..40)).map(|_| rng.u8(..)).collect();
            let step = |h: i32, &b: &u8| h.wrapping_mul(31).wrapping_add((b as i8).into());
            assert_eq!(super::hash_bytes(1, &bytes), bytes.iter().fold(1, step));
        }
    }
}
