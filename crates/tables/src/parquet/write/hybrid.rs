//! Parquet's hybrid of run lengths and bit packing, for levels and dictionary indexes.

/// Bit-packed values come in groups of this many.
const GROUP: usize = 8;

/// The bits that hold any number up to `max`. Some readers refuse a width of 0.
pub fn width(max: usize) -> usize {
    (max | 1).ilog2() as usize + 1
}

pub fn encode<T: Copy + Eq + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    // A shorter run takes more bytes than its values would when packed.
    let shortest_run = GROUP.max(32 / width);
    let (mut packed_from, mut at) = (0, 0);
    while let Some(head) = values.get(at..at + shortest_run) {
        let first = head[0];
        if head.iter().fold(false, |differs, &value| differs | (value != first)) {
            at += GROUP;
            continue;
        }
        let run = values[at..].iter().take_while(|&&value| value == first).count();
        pack_run(&values[packed_from..at], width, out);
        push_varint(run << 1, out);
        out.extend_from_slice(&first.into().to_le_bytes()[..width.div_ceil(8)]);
        at += run;
        packed_from = at;
    }
    pack_run(&values[packed_from..], width, out);
}

fn pack_run<T: Copy + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    if !values.is_empty() {
        push_varint(values.len().div_ceil(GROUP) << 1 | 1, out);
        pack(values, width, out);
    }
}

/// Packs from the lowest bit up, and fills the last group with zeros.
pub fn pack<T: Copy + Into<u32>>(values: &[T], width: usize, out: &mut Vec<u8>) {
    let start = out.len();
    let len = values.len().div_ceil(GROUP) * width;
    out.resize(start + len + size_of::<u64>(), 0);
    let (packed, mut at) = (&mut out[start..], 0);
    let (mut word, mut bits) = (0u64, 0);
    for &value in values {
        word |= u64::from(value.into()) << bits;
        bits += width;
        packed[at..at + 8].copy_from_slice(&word.to_le_bytes());
        at += bits / 8;
        word >>= bits & !7;
        bits %= 8;
    }
    out.truncate(start + len);
}

fn push_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
