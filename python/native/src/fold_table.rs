//! A table that folds the values of repeated keys before they leave the worker.

use std::hash::BuildHasher;
use std::hint::black_box;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use overhand_python::key::{Part, append_str};
use overhand_python::value::Token;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt, PyString};

use crate::fold::{Fold, Total};
use crate::{Object, exact, key, value};

/// The memory of a small object.
const OBJECT_LEN: usize = 64;
/// About how many times larger a collection is in Python than encoded.
const COLLECTION_GROWTH: usize = 8;

/// How many terms of sums are looked up together.
const GROUP_LEN: usize = 64;

/// A total for each key. It counts the most that its totals may have grown, so it can be bounded.
pub struct FoldTable<'py> {
    fold: Fold<'py>,
    positions: HashTable<u32>,
    slots: Vec<Slot<'py>>,
    /// A string's own bytes, which spares encoding it each time, or else a key's encoding.
    keys: Vec<u8>,
    /// Strings with terms to add. Looked up together, their misses of the cache overlap.
    waiting: Vec<(Digest, Bound<'py, PyString>, i64)>,
    hasher: RandomState,
    scratch: Vec<u8>,
    memory: usize,
}

pub struct Slot<'py> {
    digest: Digest,
    start: usize,
    total: Total<'py>,
    /// The first of the equal keys, if their encoding does not tell it.
    original: Option<Object<'py>>,
}

/// Tells short keys apart with no look at the table's keys, which are seldom in the cache.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Digest {
    /// The first and last bytes of a key of up to [`Self::EXACT`], which may overlap. Else its hash.
    words: [u64; 2],
    /// Twice the length, and one more for a string.
    shape: usize,
}

impl Digest {
    const EXACT: usize = 16;

    #[inline(always)]
    fn of(key: &[u8], is_text: bool, hasher: &RandomState) -> Self {
        let words = if key.len() > Self::EXACT {
            [hasher.hash_one(key), 0]
        } else if let Some((first, last)) = key.first_chunk().zip(key.last_chunk()) {
            [*first, *last].map(u64::from_le_bytes)
        } else if let Some((first, last)) = key.first_chunk().zip(key.last_chunk()) {
            [*first, *last].map(|it| u32::from_le_bytes(it).into())
        } else if let Some((&first, &last)) = key.first().zip(key.last()) {
            [u16::from_le_bytes([first, last]).into(), key[key.len() / 2].into()]
        } else {
            [0, 0]
        };
        Self { words, shape: key.len() << 1 | usize::from(is_text) }
    }

    #[inline(always)]
    fn hash(self, hasher: &RandomState) -> u64 {
        hasher.hash_one((self.words[0], self.words[1].wrapping_add((self.shape as u64) << 56)))
    }
}

impl<'py> FoldTable<'py> {
    /// `memory` is about the most that the table will be given.
    pub fn new(fold: Fold<'py>, memory: usize) -> Self {
        let positions = HashTable::with_capacity(memory / 128);
        let (slots, keys, waiting, hasher, scratch) = Default::default();
        Self { fold, positions, slots, keys, waiting, hasher, scratch, memory: 0 }
    }

    pub fn memory(&self) -> usize {
        self.memory
    }

    #[inline(always)]
    pub fn add(&mut self, key: &Object<'py>, value: &Object<'py>) -> PyResult<()> {
        let text = exact::<PyString>(key).and_then(|it| Some((it, it.to_str().ok()?.as_bytes())));
        if let Some((string, text)) = text
            && let Some(term) = self.fold.term(value)
        {
            self.waiting.push((Digest::of(text, true, &self.hasher), string.clone(), term));
            return if self.waiting.len() < GROUP_LEN { Ok(()) } else { self.add_waiting() };
        }
        if !self.waiting.is_empty() {
            self.add_waiting()?;
        }
        self.memory += self.growth(value)?;
        match text {
            Some((_, text)) => self.add_bytes(text, true, None, value),
            None => self.add_encoded(key, value),
        }
    }

    #[inline(never)]
    fn add_waiting(&mut self) -> PyResult<()> {
        let mut waiting = std::mem::take(&mut self.waiting);
        // Neither of these loops waits for what it loads, so many loads are under way at once.
        let mut guesses = [u32::MAX; GROUP_LEN];
        for (guess, (digest, ..)) in guesses.iter_mut().zip(&waiting) {
            *guess = *self.positions.find(digest.hash(&self.hasher), |_| true).unwrap_or(&u32::MAX);
        }
        let guessed = guesses.iter().filter_map(|&guess| self.slots.get(guess as usize));
        black_box(guessed.fold(0, |all, slot| all ^ slot.digest.shape ^ slot.start));
        for (guess, (digest, string, term)) in guesses.into_iter().zip(waiting.drain(..)) {
            if let Some(slot) = self.slots.get_mut(guess as usize)
                && slot.digest == digest
                && (digest.shape >> 1 <= Digest::EXACT
                    || slot.key(&self.keys) == string.to_str()?.as_bytes())
                && let Total::Sum(sum) = &mut slot.total
                && let Some(next) = sum.checked_add(term)
            {
                *sum = next;
            } else {
                let term = PyInt::new(string.py(), term);
                self.add_bytes(string.to_str()?.as_bytes(), true, None, &term)?;
            }
        }
        self.waiting = waiting;
        Ok(())
    }

    #[inline(never)]
    fn add_encoded(&mut self, key: &Object<'py>, value: &Object<'py>) -> PyResult<()> {
        let mut encoded = std::mem::take(&mut self.scratch);
        encoded.clear();
        let original = (!key::append(key, &mut encoded)?).then_some(key);
        match original.and_then(|_| Part::take(&mut &encoded[..])) {
            // A subclass of `str` is one key with an equal string.
            Some(Part::Str(text)) => self.add_bytes(&text.bytes(), true, original, value)?,
            _ => self.add_bytes(&encoded, false, original, value)?,
        }
        self.scratch = encoded;
        Ok(())
    }

    #[inline(always)]
    fn add_bytes(
        &mut self,
        key: &[u8],
        is_text: bool,
        original: Option<&Object<'py>>,
        value: &Object<'py>,
    ) -> PyResult<()> {
        let (slots, keys, hasher) = (&mut self.slots, &mut self.keys, &self.hasher);
        let digest = Digest::of(key, is_text, hasher);
        let is_key = |&position: &u32| {
            let slot = &slots[position as usize];
            slot.digest == digest && (key.len() <= Digest::EXACT || slot.key(keys) == key)
        };
        if let Some(&position) = self.positions.find(digest.hash(hasher), is_key) {
            return self.fold.add(&mut slots[position as usize].total, value);
        }
        let rehash = |&position: &u32| slots[position as usize].digest.hash(hasher);
        self.positions.insert_unique(digest.hash(hasher), slots.len() as u32, rehash);
        let total = self.fold.start(value);
        let objects =
            usize::from(original.is_some()) + usize::from(matches!(total, Total::Object(_)));
        self.memory += size_of::<Slot<'_>>() + 8 + key.len() + objects * OBJECT_LEN;
        slots.push(Slot { digest, start: keys.len(), total, original: original.cloned() });
        keys.extend_from_slice(key);
        Ok(())
    }

    /// How much a total could grow by taking `value` in. Numbers fold into numbers.
    #[inline(always)]
    fn growth(&mut self, value: &Object<'py>) -> PyResult<usize> {
        if value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyFloat>() {
            return Ok(0);
        } else if value.is_exact_instance_of::<PyString>()
            || value.is_exact_instance_of::<PyBytes>()
        {
            return value.len();
        }
        self.scratch.clear();
        value::append(value, None, &mut self.scratch)?;
        Ok(self.scratch.len() * COLLECTION_GROWTH)
    }

    /// Empties the table into `emit`, which gets each encoded key and its slot.
    pub fn flush(
        &mut self,
        mut emit: impl FnMut(&[u8], &Slot<'py>) -> PyResult<()>,
    ) -> PyResult<()> {
        self.add_waiting()?;
        for slot in self.slots.drain(..) {
            let mut key = slot.key(&self.keys);
            if slot.digest.shape & 1 == 1 {
                self.scratch.clear();
                append_str(key, &mut self.scratch);
                key = &self.scratch;
            }
            emit(key, &slot)?;
        }
        self.positions.clear();
        self.keys.clear();
        self.memory = 0;
        Ok(())
    }
}

impl Slot<'_> {
    #[inline(always)]
    fn key<'a>(&self, keys: &'a [u8]) -> &'a [u8] {
        &keys[self.start..][..self.digest.shape >> 1]
    }

    pub fn append_value(&self, out: &mut Vec<u8>) -> PyResult<()> {
        self.original.as_ref().map_or(Ok(()), |key| value::append_original_key(key, out))?;
        match &self.total {
            Total::Sum(sum) => Token::Int(*sum).append(out),
            Total::Object(total) => value::append(total, None, out)?,
        }
        Ok(())
    }
}
