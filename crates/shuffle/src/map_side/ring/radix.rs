//! Sorts entries by one of their two words, most significant digit first.

use super::entry::Entry;

/// At most this many entries are finished by insertion.
const SHORT: usize = 24;
/// The widest digit whose counts are kept on the stack, and the widest of all.
const SOME_BITS: u32 = 8;
const MOST_BITS: u32 = 13;

/// Sorts by `word`. Entries that tie keep their order, if all fit in `spare`.
pub(super) fn sort(
    entries: &mut [Entry],
    spare: &mut [Entry],
    word: impl Fn(&Entry) -> u64 + Copy,
) {
    if entries.len() <= SHORT {
        insertion_sort(entries, word);
    } else if entries.len() <= spare.len() {
        distribute(entries, &mut spare[..entries.len()], word);
    } else if !entries.is_sorted_by_key(word) {
        let (less, _, more) = entries.select_nth_unstable_by_key(entries.len() / 2, word);
        sort(less, spare, word);
        sort(more, spare, word);
    }
}

/// Moves the entries to `other` by their leading digit, sorts each bucket there, and moves them back.
fn distribute(from: &mut [Entry], other: &mut [Entry], word: impl Fn(&Entry) -> u64 + Copy) {
    let first = word(&from[0]);
    let varying = from.iter().fold(0, |bits, entry| bits | (word(entry) ^ first));
    if varying == 0 {
        return;
    }
    // A digit starts at the first bit that varies, and has a few values for each entry.
    let bits = (from.len().ilog2() + 2).min(MOST_BITS);
    let shift = (varying.ilog2() + 1).saturating_sub(bits);
    let digit = |entry: &Entry| (word(entry) >> shift) as usize & ((1 << bits) - 1);
    let mut counts = [0u32; 1 << SOME_BITS];
    let mut many_counts;
    let ends = if bits <= SOME_BITS {
        &mut counts[..1 << bits]
    } else {
        many_counts = vec![0; 1 << bits];
        &mut many_counts[..]
    };

    from.iter().for_each(|entry| ends[digit(entry)] += 1);
    let (mut start, mut longest) = (0, 0);
    for end in ends.iter_mut() {
        longest = longest.max(*end);
        (*end, start) = (start, start + *end);
    }
    for entry in from.iter() {
        let end = &mut ends[digit(entry)];
        other[*end as usize] = *entry;
        *end += 1;
    }

    if longest as usize > SHORT {
        let mut start = 0;
        for &end in ends.iter() {
            let bucket = start..end as usize;
            start = bucket.end;
            if bucket.len() > SHORT {
                distribute(&mut other[bucket.clone()], &mut from[bucket], word);
            }
        }
    }
    // Only the short buckets are still unsorted, and no entry leaves its bucket.
    insertion_sort(other, word);
    from.copy_from_slice(other);
}

#[inline]
fn insertion_sort(entries: &mut [Entry], word: impl Fn(&Entry) -> u64) {
    for next in 1..entries.len() {
        let entry = entries[next];
        let mut at = next;
        while at > 0 && word(&entries[at - 1]) > word(&entry) {
            entries[at] = entries[at - 1];
            at -= 1;
        }
        entries[at] = entry;
    }
}
