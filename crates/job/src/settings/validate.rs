//! Refuses bad values and misspelt names before any work starts.

use overhand_shuffle::{Error, Result};

use super::{Row, Settings, keys};

const OUR_PREFIX: &str = "overhand.";

impl Settings {
    /// Checks every setting against the table. Returns the warnings.
    pub fn validate(&self) -> Result<Vec<String>> {
        let mut warnings = Vec::new();
        for (name, value) in self.iter() {
            match Row::find(name) {
                Some(row) => check_value(row, value)?,
                None if name.starts_with(OUR_PREFIX) => return Err(unknown(name)),
                None => warnings.extend(near_miss(name).map(|known| {
                    format!("{name} is not a setting of the engine; did you mean {known}?")
                })),
            }
        }
        warnings.extend(self.unused_output_codec());
        self.check_merge_can_start()?;
        Ok(warnings)
    }

    /// Hadoop ignores the codec without a word.
    fn unused_output_codec(&self) -> Option<String> {
        let (codec, compress) = (keys::OUTPUT_CODEC, keys::OUTPUT_COMPRESS);
        (self.is_set(&codec) && !self.or_default(&compress)).then(|| {
            format!("{codec} is set, but the output is not compressed without {compress}=true")
        })
    }

    fn check_merge_can_start(&self) -> Result<()> {
        let (limit, trigger) = (keys::SHUFFLE_MEMORY_LIMIT_PERCENT, keys::SHUFFLE_MERGE_PERCENT);
        let (one_output, merge_at) = (self.or_default(&limit), self.or_default(&trigger));
        if one_output < merge_at {
            return Ok(());
        }
        Err(Error::invalid(format!("{limit} ({one_output}) must be below {trigger} ({merge_at})")))
    }
}

fn check_value(row: &Row, value: &str) -> Result<()> {
    if row.kind.accepts(value) {
        return Ok(());
    }
    // The user may have given an old name, and should recognise it.
    let also = match row.old_names {
        [] => String::new(),
        names => format!(" (also called {})", names.join(", ")),
    };
    let (name, expected) = (row.name, row.kind.describe());
    Err(Error::invalid(format!("{name}{also} must be {expected}, not {value:?}")))
}

fn unknown(name: &str) -> Error {
    let ours = Row::all().map(|row| row.name).filter(|known| known.starts_with(OUR_PREFIX));
    let nearest = ours.min_by_key(|known| strsim::osa_distance(name, known)).unwrap_or_default();
    Error::invalid(format!(
        "{name} is not a setting; did you mean {nearest}? `overhand settings` lists them all"
    ))
}

/// The known name that `name` is probably a slip for. It is strict, because Hadoop has hundreds of
/// keys that are not in the table, and some differ little from those that are.
fn near_miss(name: &str) -> Option<&'static str> {
    let plain = |name: &str| name.to_ascii_lowercase().replacen("mapreduce.", "mapred.", 1);
    let name = plain(name);
    let slips = if name.len() < 24 { 1 } else { 2 };
    Row::all()
        .flat_map(|row| row.old_names.iter().chain([&row.name]))
        .map(|&known| (plain(known), known))
        .filter(|(plain, _)| plain.len().abs_diff(name.len()) <= slips)
        .map(|(plain, known)| (strsim::osa_distance(&name, &plain), known))
        .min()
        .and_then(|(distance, known)| (distance <= slips).then_some(known))
}
