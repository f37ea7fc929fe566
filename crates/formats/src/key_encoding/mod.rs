//! Encoders from a value to bytes that sort, as plain bytes, in the value's order.
//!
//! No encoding is a prefix of another of its kind. So several can follow one another to make a
//! compound key, and inverting one reverses its order.

mod decimal;

pub use decimal::Decimal;

/// Appends `text` so that it sorts as its bytes do, whatever comes after it.
#[inline]
pub fn append_text(text: &[u8], out: &mut Vec<u8>) {
    // 0 ends the text, so 0 and 1 within it become 1 1 and 1 2.
    if text.iter().fold(u8::MAX, |least, &byte| least.min(byte)) > 1 {
        out.extend_from_slice(text);
    } else {
        for &byte in text {
            match byte {
                0 | 1 => out.extend_from_slice(&[1, byte + 1]),
                _ => out.push(byte),
            }
        }
    }
    out.push(0);
}

/// Undoes [`append_text`], and takes no byte past the text's end. A text that is cut short ends there.
pub fn read_text(bytes: &mut impl Iterator<Item = u8>) -> Vec<u8> {
    let next = || match bytes.next()? {
        0 => None,
        1 => bytes.next()?.checked_sub(1),
        byte => Some(byte),
    };
    std::iter::from_fn(next).collect()
}

/// Turns an encoding into the one that sorts in descending order.
#[inline]
pub fn invert(encoding: &mut [u8]) {
    encoding.iter_mut().for_each(|byte| *byte = !*byte);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_sorts_as_its_bytes_do_in_both_directions_whatever_follows() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut sample = || {
            let text: Vec<u8> =
                (0..rng.usize(..4)).flat_map(|_| rng.choice([0, 1, 2, b'a', 0xff])).collect();
            let mut up = Vec::new();
            append_text(&text, &mut up);
            assert_eq!(read_text(&mut up.iter().copied()), text);
            let mut down = up.clone();
            invert(&mut down);
            let next = rng.u8(..);
            (text, next, [up, vec![next]].concat(), [down, vec![next]].concat())
        };
        for _ in 0..20_000 {
            let ((a, x, a_up, a_down), (b, y, b_up, b_down)) = (sample(), sample());
            assert_eq!(a_up.cmp(&b_up), (&a, x).cmp(&(&b, y)));
            assert_eq!(a_down.cmp(&b_down), (&b, x).cmp(&(&a, y)));
        }
    }
}
