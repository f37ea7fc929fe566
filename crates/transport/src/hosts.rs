//! Host names, each stored once, so that a record for each map holds only a number.

use std::collections::HashMap;

#[derive(Default)]
pub(crate) struct HostNames {
    names: Vec<String>,
    numbers: HashMap<String, u32>,
}

impl HostNames {
    /// The number of `name`, which is added if it is new.
    pub fn number(&mut self, name: &str) -> u32 {
        *self.numbers.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() as u32 - 1
        })
    }

    pub fn name(&self, number: u32) -> &str {
        &self.names[number as usize]
    }
}
