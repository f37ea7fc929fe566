//! A submitted array, and what `squeue` has shown of its elements so far.

use std::collections::{BTreeMap, BTreeSet};

use overhand_job::{Control, Side};
use overhand_shuffle::Result;

use super::sbatch::Array;
use super::squeue;

pub struct WatchedArray {
    pub side: Side,
    pub array: Array,
    elements: usize,
    /// How each element was seen to end. Slurm itself forgets that within minutes.
    ends: BTreeMap<usize, String>,
    /// The elements that Slurm has forgotten without our having seen them end.
    pub forgotten: BTreeSet<usize>,
}

impl WatchedArray {
    pub fn new(side: Side, array: Array, elements: usize) -> Self {
        Self { side, array, elements, ends: BTreeMap::new(), forgotten: BTreeSet::new() }
    }

    pub fn has_any_element_ended(&self) -> bool {
        !self.ends.is_empty() || !self.forgotten.is_empty()
    }

    pub fn has_ended(&self) -> bool {
        self.ends.len() + self.forgotten.len() >= self.elements
    }

    /// The number and the state of each element that ended without success.
    pub fn failures(&self) -> impl Iterator<Item = (usize, &str)> {
        let ends = self.ends.iter().map(|(&element, state)| (element, state.as_str()));
        ends.filter(|&(_, state)| state != "COMPLETED")
    }

    /// Asks `squeue`, and warns of whatever holds an element up.
    pub fn update(&mut self, control: &Control) -> Result<()> {
        if self.has_ended() {
            return Ok(());
        }
        let listed = squeue::elements(&self.array.id, self.array.cluster.as_deref())?;
        self.forgotten = (0..self.elements).filter(|it| !self.ends.contains_key(it)).collect();
        for element in listed {
            self.forgotten.remove(&element.number);
            match element.end() {
                Some(state) => self.ends.insert(element.number, state.to_owned()),
                // An element that has ended may be requeued.
                None => self.ends.remove(&element.number),
            };
            if let Some(obstacle) = element.obstacle() {
                let (name, id) = (name_of(self.side), &self.array.id);
                let text = format!(
                    "Slurm job {id} ({name} tasks) cannot start as things stand: {obstacle}. The \
                     job waits until that changes, or until Ctrl-C"
                );
                control.warn(&obstacle, &text);
            }
        }
        Ok(())
    }
}

pub fn name_of(side: Side) -> &'static str {
    if side == Side::Map { "map" } else { "reduce" }
}
