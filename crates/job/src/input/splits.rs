//! A job's list of splits, packed into a few dozen bytes for each.

use std::ffi::OsStr;
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Piece, Split};

/// This many consecutive splits store their paths relative to one base path.
const SPLITS_PER_BASE: usize = 64;
const PACKED_HERE: &str = "`push` wrote these bytes";

/// Splits in input order. It is serialised as a plain list of [`Split`].
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Splits {
    /// For each split: a [`Header`], then each piece after the length of the prefix that its path
    /// shares with the base path. The piece holds only the rest of the path.
    packed: Vec<u8>,
    offsets: Vec<usize>,
    base_paths: Vec<Vec<u8>>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    input: usize,
    bytes: u64,
    pieces: usize,
}

impl Splits {
    pub fn push(&mut self, split: Split) {
        let path_of = |piece: &Piece| piece.path.as_os_str().as_bytes().to_vec();
        if self.len().is_multiple_of(SPLITS_PER_BASE) {
            self.base_paths.push(split.pieces.first().map(path_of).unwrap_or_default());
        }
        let base = &self.base_paths[self.len() / SPLITS_PER_BASE];
        self.offsets.push(self.packed.len());
        let header =
            Header { input: split.input, bytes: split.bytes(), pieces: split.pieces.len() };
        append(&mut self.packed, &header);
        for piece in split.pieces {
            let path = path_of(&piece);
            let shared = path.iter().zip(base).take_while(|(a, b)| a == b).count();
            append(&mut self.packed, &(shared, Piece { path: to_path(&path[shared..]), ..piece }));
        }
    }

    pub fn len(&self) -> usize {
        self.offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.offsets.is_empty()
    }

    /// Unpacks the split of map `number`. Panics if there is none.
    pub fn get(&self, number: usize) -> Split {
        Split { input: self.header(number).0.input, pieces: self.pieces_of(number).collect() }
    }

    /// Unpacks the pieces of the split of map `number`, one at a time.
    pub fn pieces_of(&self, number: usize) -> impl ExactSizeIterator<Item = Piece> {
        let (header, mut rest) = self.header(number);
        let base = &self.base_paths[number / SPLITS_PER_BASE];
        (0..header.pieces).map(move |_| {
            let (shared, piece): (usize, Piece);
            ((shared, piece), rest) = postcard::take_from_bytes(rest).expect(PACKED_HERE);
            let path = [&base[..shared], piece.path.as_os_str().as_bytes()].concat();
            Piece { path: to_path(&path), ..piece }
        })
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Split> {
        (0..self.len()).map(|number| self.get(number))
    }

    /// [`Split::bytes`] of the split of map `number`, without unpacking it.
    pub fn bytes_of(&self, number: usize) -> u64 {
        self.header(number).0.bytes
    }

    /// The stored bytes of all splits.
    pub fn bytes(&self) -> u64 {
        (0..self.len()).map(|number| self.bytes_of(number)).sum()
    }

    /// The memory that this list takes.
    pub fn memory(&self) -> usize {
        let base_paths = self.base_paths.iter().map(|path| size_of_val(path) + path.len());
        self.packed.len() + size_of_val(&self.offsets[..]) + base_paths.sum::<usize>()
    }

    fn header(&self, number: usize) -> (Header, &[u8]) {
        postcard::take_from_bytes(&self.packed[self.offsets[number]..]).expect(PACKED_HERE)
    }
}

fn append(packed: &mut Vec<u8>, value: &impl Serialize) {
    postcard::to_io(value, packed).expect("writing to memory cannot fail");
}

fn to_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

impl Extend<Split> for Splits {
    fn extend<I: IntoIterator<Item = Split>>(&mut self, splits: I) {
        splits.into_iter().for_each(|split| self.push(split));
    }
}

impl FromIterator<Split> for Splits {
    fn from_iter<I: IntoIterator<Item = Split>>(splits: I) -> Self {
        let mut all = Self::default();
        all.extend(splits);
        all
    }
}

impl From<Vec<Split>> for Splits {
    fn from(splits: Vec<Split>) -> Self {
        splits.into_iter().collect()
    }
}

impl From<Splits> for Vec<Split> {
    fn from(splits: Splits) -> Self {
        splits.iter().collect()
    }
}

impl fmt::Debug for Splits {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}

impl Serialize for Splits {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Splits {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_seq(Self::default())
    }
}

/// Packs each split as it is read, so that they are never all unpacked at once.
impl<'de> Visitor<'de> for Splits {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a list of splits")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Self, A::Error> {
        while let Some(split) = list.next_element()? {
            self.push(split);
        }
        Ok(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::Stamp;

    #[test]
    fn any_splits_come_back_and_are_stored_as_a_plain_list() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut piece = |_| {
            let path: Vec<_> = (0..rng.usize(..6)).map(|_| b"/a\xff"[rng.usize(..3)]).collect();
            let mut stamp = Stamp::default();
            (stamp.len, stamp.modified) = (rng.u64(..), (rng.i64(..), rng.i64(..)));
            Piece {
                path: to_path(&path),
                start: rng.u64(..),
                len: rng.u64(..1 << 50),
                stamp,
                ..Piece::default()
            }
        };
        let split = |n: usize| Split { input: n % 3, pieces: (0..n % 5).map(&mut piece).collect() };
        let plain: Vec<_> = (0..500).map(split).collect();
        let splits = Splits::from(plain.clone());

        assert_eq!(Vec::from(splits.clone()), plain);
        assert_eq!(splits.bytes(), plain.iter().map(Split::bytes).sum::<u64>());
        let json = serde_json::to_string(&plain).unwrap();
        assert_eq!(serde_json::to_string(&splits).unwrap(), json);
        assert_eq!(serde_json::from_str::<Splits>(&json).unwrap(), splits);
    }

    #[test]
    fn a_file_deep_in_a_tree_takes_a_few_dozen_bytes() {
        let path = |n| format!("{}part-{n:05}", "/folder".repeat(30)).into();
        let split = |n| Split::from(Piece { path: path(n), len: 1000, ..Piece::default() });
        assert!((0..10_000).map(split).collect::<Splits>().memory() < 10_000 * 40);
    }
}
