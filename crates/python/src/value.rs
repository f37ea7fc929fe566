//! Values. A value is one token, or a collection's token and then its items. No value is empty.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Token<'a> {
    None,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// UTF-8, unless it is a line that nobody has checked yet.
    Str(&'a [u8]),
    Bytes(&'a [u8]),
    /// So many values follow.
    Tuple(usize),
    List(usize),
    /// So many keys follow, each with its value.
    Dict(usize),
    /// Only the package makes this token. An input's bytes are always inside `Str` or `Json`.
    Pickle(&'a [u8]),
    /// The text of a JSON value.
    Json(&'a [u8]),
    /// The string that is the record's key, which is not stored twice.
    Key,
    /// Comes before a record whose key cannot be told from the key's encoding, such as `1.0`. It
    /// holds that key as a value.
    OriginalKey(&'a [u8]),
}

impl<'a> Token<'a> {
    #[inline(always)]
    pub fn append(self, out: &mut Vec<u8>) {
        match self {
            Self::None => out.push(0),
            Self::Bool(truth) => out.push(1 + u8::from(truth)),
            Self::Int(number) => append_number(3, (number << 1 ^ number >> 63) as u64, out),
            Self::Float(number) => {
                out.push(4);
                out.extend_from_slice(&number.to_le_bytes());
            }
            Self::Str(bytes) => append_bytes(5, bytes, out),
            Self::Bytes(bytes) => append_bytes(6, bytes, out),
            Self::Tuple(len) => append_number(7, len as u64, out),
            Self::List(len) => append_number(8, len as u64, out),
            Self::Dict(len) => append_number(9, len as u64, out),
            Self::Pickle(bytes) => append_bytes(10, bytes, out),
            Self::Json(bytes) => append_bytes(11, bytes, out),
            Self::Key => out.push(12),
            Self::OriginalKey(bytes) => append_bytes(13, bytes, out),
        }
    }

    /// Takes the first token of `input`, if it starts with a whole one.
    #[inline(always)]
    pub fn take(input: &mut &'a [u8]) -> Option<Self> {
        Some(match *input.split_off_first()? {
            0 => Self::None,
            tag @ (1 | 2) => Self::Bool(tag == 2),
            3 => take_number(input).map(|it| Self::Int((it >> 1) as i64 ^ -(it as i64 & 1)))?,
            4 => Self::Float(f64::from_le_bytes(input.split_off(..8)?.try_into().ok()?)),
            5 => Self::Str(take_bytes(input)?),
            6 => Self::Bytes(take_bytes(input)?),
            7 => Self::Tuple(take_number(input)? as usize),
            8 => Self::List(take_number(input)? as usize),
            9 => Self::Dict(take_number(input)? as usize),
            10 => Self::Pickle(take_bytes(input)?),
            11 => Self::Json(take_bytes(input)?),
            12 => Self::Key,
            13 => Self::OriginalKey(take_bytes(input)?),
            _ => return None,
        })
    }
}

/// Seven bits in each byte, lowest first.
#[inline(always)]
fn append_number(tag: u8, mut number: u64, out: &mut Vec<u8>) {
    out.push(tag);
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

#[inline(always)]
fn take_number(input: &mut &[u8]) -> Option<u64> {
    let (mut number, mut shift) = (0, 0);
    loop {
        let byte = *input.split_off_first()?;
        number |= u64::from(byte & 0x7f).checked_shl(shift)?;
        if byte < 0x80 {
            return Some(number);
        }
        shift += 7;
    }
}

#[inline(always)]
fn append_bytes(tag: u8, bytes: &[u8], out: &mut Vec<u8>) {
    append_number(tag, bytes.len() as u64, out);
    out.extend_from_slice(bytes);
}

#[inline(always)]
fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_number(input)? as usize;
    input.split_off(..len)
}

#[cfg(test)]
mod tests {
    use super::Token;

    #[test]
    fn tokens_come_back_and_a_part_of_one_does_not() {
        let long = [7; 300];
        let numbers = [0, -1, 63, -64, 64, i64::MIN, i64::MAX].map(Token::Int);
        let others = [Token::None, Token::Bool(true), Token::Float(-0.5), Token::Key];
        let texts = [Token::Str, Token::Bytes, Token::Pickle, Token::Json, Token::OriginalKey];
        let collections = [Token::Tuple(0), Token::List(128), Token::Dict(1 << 40)];
        let texts = texts.map(|token| token(&long));
        for token in [&numbers[..], &others, &texts, &collections].concat() {
            let mut bytes = Vec::new();
            token.append(&mut bytes);
            let mut input = &bytes[..];
            assert_eq!(Token::take(&mut input), Some(token));
            assert!(input.is_empty());
            assert_eq!(Token::take(&mut &bytes[..bytes.len() - 1]), None);
        }
    }
}
