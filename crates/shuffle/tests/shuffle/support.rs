//! Random records, and the plain model that the engine must agree with.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use overhand_formats::ifile::RecordTypes;
use overhand_shuffle::*;

pub type Records = Vec<(Vec<u8>, Vec<u8>)>;
/// Each group's first key, and its values joined.
pub type Reduced = Vec<(Vec<u8>, Vec<u8>)>;

pub fn shuffle_in(folder: &tempfile::TempDir) -> Shuffle {
    Shuffle::new(RecordTypes::TEXT, Scratch::new(Disk::default(), vec![folder.path().into()]))
}

pub fn collect(
    shuffle: &Shuffle,
    ring: Ring,
    options: SpillOptions,
    records: &Records,
) -> Vec<Run> {
    let mut collector = Collector::new(shuffle.clone(), ring, options);
    records.iter().for_each(|(key, value)| collector.emit(key, value).unwrap());
    collector.finish().unwrap().0
}

/// Keys that repeat, share long prefixes, end inside each other and hold zeros. Each value says
/// which map emitted it, and when.
pub fn random_maps(rng: &mut Rng, maps: usize, most_records: usize) -> Vec<Records> {
    let stems: Vec<Vec<u8>> = (0..rng.usize(1..4))
        .map(|_| vec![rng.u8(..); rng.choice([0, 0, 0, 5, 6, 7, 20, 1520, 1524, 1600]).unwrap()])
        .collect();
    let (alphabet, longest) = (rng.choice([1, 2, 255]).unwrap(), rng.usize(1..16));
    let record = |map: usize, serial: usize, rng: &mut Rng| {
        let mut key = rng.choice(&stems).unwrap().clone();
        key.extend((0..rng.usize(..longest)).map(|_| rng.u8(..=alphabet)));
        let padding = if rng.u8(..40) == 0 { rng.usize(..6000) } else { 0 };
        (key, format!("{map}.{serial}{:padding$},", "").into_bytes())
    };
    let map = |map| (0..rng.usize(..most_records)).map(|serial| record(map, serial, rng)).collect();
    (0..maps).map(map).collect()
}

/// Joins the values of a key. The result does not depend on how often it runs, but shows any
/// change in their order.
pub struct Join;

impl Combiner for Join {
    fn combine(&self, groups: &mut Groups, out: &mut dyn Sink) -> Result<()> {
        // Varies when a spill or a merge ends, against the threads that go on meanwhile.
        (0..fastrand::u8(..4)).for_each(|_| std::thread::yield_now());
        reduce(groups)?.iter().try_for_each(|(key, values)| out.emit(key, values))
    }
}

pub fn reduce(groups: &mut Groups) -> Result<Reduced> {
    let mut reduced = Vec::new();
    while groups.next_group()? {
        let mut values = Vec::new();
        while let Some((_, value)) = groups.next_value()? {
            values.extend_from_slice(value);
        }
        reduced.push((groups.key().to_vec(), values));
    }
    Ok(reduced)
}

/// Orders keys by their last byte, downwards. Many keys tie.
pub struct LastByteDown;

impl SortKey for LastByteDown {
    fn append(&self, key: &[u8], out: &mut Vec<u8>) {
        append_field(&key[key.len().saturating_sub(1)..], true, out);
    }
}

impl overhand_shuffle::Grouping for LastByteDown {
    fn same_group(&self, first: &[u8], next: &[u8]) -> bool {
        first.last() == next.last()
    }

    fn group_prefix<'a>(&self, sort_key: &'a [u8]) -> Option<&'a [u8]> {
        sort_key.split_inclusive(|&byte| byte == 0xff).next().or(Some(&[]))
    }
}

pub fn use_last_byte_order(shuffle: &mut Shuffle, groups_ties: bool) {
    let order: Arc<dyn SortKey> = Arc::new(LastByteDown);
    shuffle.order = KeyOrder::Derived(order);
    shuffle.grouping = groups_ties.then(|| Arc::new(LastByteDown) as _);
}

pub fn model(shuffle: &Shuffle, maps: &[Records], partition: u32) -> Reduced {
    let rank =
        |key: &[u8]| std::cmp::Reverse(key.last().copied().filter(|_| shuffle.order.is_derived()));
    let mut sorted: BTreeMap<_, Vec<u8>> = BTreeMap::new();
    for (key, value) in maps.iter().flatten() {
        let hash = key.iter().fold(1i32, |h, &b| h.wrapping_mul(31).wrapping_add((b as i8).into()));
        if (hash & i32::MAX) as u32 % shuffle.partitions == partition {
            sorted.entry((rank(key), key.clone())).or_default().extend(value);
        }
    }
    let mut reduced: Reduced = Vec::new();
    for ((own_rank, key), values) in sorted {
        match reduced.last_mut() {
            Some((first, all)) if shuffle.grouping.is_some() && rank(first) == own_rank => {
                all.extend(values);
            }
            _ => reduced.push((key, values)),
        }
    }
    reduced
}
