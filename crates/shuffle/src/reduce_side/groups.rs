//! Sorted records, a group at a time.

use std::hash::BuildHasher;
use std::sync::Arc;

use crate::cursor::{Code, Cursor};
use crate::{Grouping, KeyOrder, Result};

/// Sorted records, as reduce and the combiner read them. Values are streamed, so a group may be
/// larger than memory.
pub struct Groups<'a> {
    cursor: Box<dyn Cursor + Send + 'a>,
    grouping: Option<Arc<dyn Grouping>>,
    /// Whether keys must be compared to find a group's end. If not, offset-value codes suffice.
    needs_keys: bool,
    first_key: Vec<u8>,
    /// Replaces `first_key` when that is too long to copy, and only serves to count groups.
    first_key_digest: Option<[u64; 2]>,
    state: State,
    groups: u64,
    records: u64,
}

const LONGEST_COPIED_KEY: usize = 1 << 20;

/// Copies `key`, unless it is long and no grouping needs it. Its digest is then returned.
#[inline]
fn copy_or_digest(
    key: &[u8],
    copy: &mut Vec<u8>,
    grouping: &Option<Arc<dyn Grouping>>,
) -> Option<[u64; 2]> {
    if key.len() > LONGEST_COPIED_KEY && grouping.is_none() {
        return Some(digest(key));
    }
    key.clone_into(copy);
    None
}

#[cold]
fn digest(key: &[u8]) -> [u64; 2] {
    [1, 2].map(|seed| foldhash::quality::FixedState::with_seed(seed).hash_one(key))
}

/// Where the cursor stands.
#[derive(Clone, Copy, PartialEq)]
enum State {
    /// On a record that has been handed out, or before the first.
    Taken,
    /// On the first record of a group that has not been announced.
    NextGroup,
    /// On the first record of the announced group.
    FirstValue,
    End,
}

impl<'a> Groups<'a> {
    pub(crate) fn new(
        cursor: impl Cursor + Send + 'a,
        order: &KeyOrder,
        grouping: Option<Arc<dyn Grouping>>,
    ) -> Self {
        Self {
            cursor: Box::new(cursor),
            needs_keys: grouping.is_some() || order.is_derived(),
            grouping,
            first_key: Vec::new(),
            first_key_digest: None,
            state: State::Taken,
            groups: 0,
            records: 0,
        }
    }

    /// Moves to the next group, skipping what is left of this one. False when there is none.
    #[inline]
    pub fn next_group(&mut self) -> Result<bool> {
        let found = self.skip_to_next_group()?;
        if found {
            self.cursor.record().0.clone_into(&mut self.first_key);
            self.first_key_digest = None;
        }
        Ok(found)
    }

    /// Like [`Self::next_group`], but copies no long key, and does not keep [`Self::key`] up to date.
    #[inline]
    pub fn next_group_without_key(&mut self) -> Result<bool> {
        if !self.skip_to_next_group()? {
            return Ok(false);
        }
        let key = self.cursor.record().0;
        if self.needs_keys || key.len() >= Code::REACH {
            self.first_key_digest = copy_or_digest(key, &mut self.first_key, &self.grouping);
        }
        Ok(true)
    }

    #[inline]
    fn skip_to_next_group(&mut self) -> Result<bool> {
        if self.state == State::FirstValue {
            self.state = State::Taken;
        }
        while self.state == State::Taken {
            self.step()?;
        }
        if self.state == State::End {
            return Ok(false);
        }
        self.state = State::FirstValue;
        Ok(true)
    }

    /// Whether there are no records. Ask before taking any.
    pub fn is_empty(&mut self) -> Result<bool> {
        if self.records == 0 && self.state == State::Taken {
            self.step()?;
        }
        Ok(self.records == 0)
    }

    /// The key of the group's first record.
    #[inline]
    pub fn key(&self) -> &[u8] {
        &self.first_key
    }

    /// The key and value of the group's next record.
    #[inline]
    pub fn next_value(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        match self.state {
            State::FirstValue => self.state = State::Taken,
            State::Taken => self.step()?,
            State::NextGroup | State::End => {}
        }
        Ok((self.state == State::Taken).then(|| self.cursor.record()))
    }

    /// The next record, whatever its group. Quicker than `next_value`, but does not keep
    /// [`Self::key`] up to date.
    #[inline]
    pub fn next_record(&mut self) -> Result<Option<(&[u8], &[u8])>> {
        if self.state == State::Taken {
            self.step()?;
        }
        if self.state == State::End {
            return Ok(None);
        }
        let (key, value) = self.cursor.record();
        if (self.needs_keys || key.len() >= Code::REACH) && self.state == State::NextGroup {
            self.first_key_digest = copy_or_digest(key, &mut self.first_key, &self.grouping);
        }
        self.state = State::Taken;
        Ok(Some((key, value)))
    }

    /// Reads to the end, which checks the last checksums and completes the counts.
    pub fn drain(&mut self) -> Result<()> {
        while self.next_record()?.is_some() {}
        Ok(())
    }

    /// How many groups have been reached.
    pub fn groups_read(&self) -> u64 {
        self.groups
    }

    /// How many records have been reached.
    pub fn records_read(&self) -> u64 {
        self.records
    }

    fn is_first_key(&self, key: &[u8]) -> bool {
        self.first_key_digest.map_or_else(|| self.first_key == key, |first| first == digest(key))
    }

    #[inline]
    fn step(&mut self) -> Result<()> {
        let code = self.cursor.advance()?;
        if code == Code::END {
            self.state = State::End;
            return Ok(());
        }
        let same_group = match &self.grouping {
            _ if code == Code::SAME => true,
            None => code == Code::DEEP && self.is_first_key(self.cursor.record().0),
            Some(grouping) => {
                self.records > 0 && grouping.same_group(&self.first_key, self.cursor.record().0)
            }
        };
        self.records += 1;
        if !same_group {
            self.groups += 1;
            self.state = State::NextGroup;
        }
        Ok(())
    }
}
