//! Whether a task of an earlier run would give the same result now.

use std::ffi::OsStr;
use std::path::Path;

use overhand_storage::{Disk, Result};
use serde::{Deserialize, Serialize};

use super::facts::{Facts, digest, stamp};
use super::split_digest::SplitDigest;
use crate::input::{Piece, Split, Stamp, is_remote};
use crate::keys::{Bearing, bearing};
use crate::{Control, Job, Plan, Side, Stored};

/// Everything that a run's tasks depend on. It holds digests only, and so no secret.
#[derive(Serialize, Deserialize)]
pub struct Fingerprint {
    all: Facts,
    reducers: Facts,
    splits: Vec<SplitDigest>,
}

impl Stored for Fingerprint {
    const KIND: &'static str = "fingerprint";
    const VERSION: u32 = 1;
}

impl Fingerprint {
    pub(super) fn new(job: &Job, plan: &Plan, disk: &Disk) -> Self {
        let (mut all, mut reducers) = (Facts::new(disk), Facts::new(disk));
        for (name, value) in plan.settings.iter() {
            let facts = match bearing(name) {
                Bearing::None => continue,
                Bearing::Reducers if plan.reduces() > 0 => &mut reducers,
                Bearing::Reducers | Bearing::All => &mut all,
            };
            facts.add(format!("the setting {name}"), value);
        }
        all.add("the version of overhand", env!("CARGO_PKG_VERSION"));
        all.add("the number of the input's splits", plan.maps().to_string());
        all.add("the type of the maps' output", format!("{:?}", job.types));
        all.add("the total order's cut points", json(&plan.cuts));
        job.code.describe(&plan.settings, &mut all, &mut reducers);
        Self {
            all,
            reducers,
            splits: plan.splits.iter().map(|split| of_split(split, disk)).collect(),
        }
    }

    /// A shipped file moves between the two groups as the reducer's command names it or not.
    fn get(&self, name: &str) -> Option<&String> {
        self.all.get(name).or_else(|| self.reducers.get(name))
    }

    /// The name of a file that this side's tasks depend on, if one has been written to meanwhile.
    pub(super) fn touched_file(&self, side: Side) -> Option<&str> {
        let of_reducers = || (side == Side::Reduce).then(|| self.reducers.touched_file())?;
        self.all.touched_file().or_else(of_reducers)
    }

    /// For each side and task of `plan`: what has changed for it since `earlier`, if anything has.
    pub(super) fn changes<'a>(
        &'a self,
        earlier: &'a Self,
        plan: &'a Plan,
    ) -> impl Fn(Side, u32) -> Option<String> + 'a {
        let input = move |map: usize| {
            (self.splits.get(map) != earlier.splits.get(map)).then(|| {
                match plan.splits.get(map).pieces.as_slice() {
                    [only] => format!("the input {}", only.path.display()),
                    _ => format!("the input of map {map}"),
                }
            })
        };
        let difference = |now: &Facts, then: &Facts| {
            let mut names = now.names().chain(then.names());
            names.find(|name| self.get(name) != earlier.get(name)).map(str::to_owned)
        };
        let for_all = difference(&self.all, &earlier.all);
        let for_reducers = difference(&self.reducers, &earlier.reducers);
        let for_reducers = (0..self.splits.len()).find_map(input).or(for_reducers);
        move |side, task| {
            for_all.clone().or_else(|| match side {
                Side::Map => input(task as usize),
                Side::Reduce => for_reducers.clone(),
            })
        }
    }
}

/// A digest of all that the result of `job` depends on, by which a pipeline skips a finished step.
pub fn fingerprint(job: &Job, disk: &Disk) -> Result<String> {
    let mut control = Control::default();
    control.disk = disk.clone();
    Ok(digest(json(&Fingerprint::new(job, &Plan::new(job, &control)?, disk))))
}

fn of_split(split: Split, disk: &Disk) -> SplitDigest {
    const PIECES_AT_ONCE: usize = 1024;
    if split.pieces.len() > PIECES_AT_ONCE {
        // The JSON of a combined split could be larger than the budget.
        let part = |pieces: &[_]| of_split(Split { pieces: pieces.to_vec(), ..split }, disk);
        return SplitDigest::of(json(&Vec::from_iter(
            split.pieces.chunks(PIECES_AT_ONCE).map(part),
        )));
    }
    // A split holds its files' stamps, but not a local file's time of change. A format that invents
    // its splits has no files.
    let local_stamp = |path: &Path| (!is_remote(path)).then(|| stamp(path, disk).ok())?;
    let stamps: Vec<_> = split.pieces.iter().map(|piece| local_stamp(&piece.path)).collect();
    SplitDigest::of(json(&(SplitFacts::of(&split), stamps)))
}

/// The fields of a split that its digest covers. A field that is added to [`Split`] must not change
/// the digest, or work that an earlier release kept would look as if its input had changed.
#[derive(Serialize)]
struct SplitFacts<'a> {
    input: usize,
    pieces: Vec<PieceFacts<'a>>,
}

#[derive(Serialize)]
struct PieceFacts<'a> {
    path: &'a OsStr,
    start: u64,
    len: u64,
    stamp: Stamp,
}

impl<'a> SplitFacts<'a> {
    fn of(split: &'a Split) -> Self {
        let of_piece = |&Piece { ref path, start, len, stamp, .. }: &'a Piece| PieceFacts {
            path: path.as_os_str(),
            start,
            len,
            stamp,
        };
        Self { input: split.input, pieces: split.pieces.iter().map(of_piece).collect() }
    }
}

fn json(value: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(value).expect("it has no maps")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_split_is_described_as_version_1_did() {
        let text = r#"{"input":1,"pieces":[{"path":{"Unix":[47,97]},"start":2,"len":3,"stamp":{"len":5,"modified":[6,7]}}]}"#;
        let split: Split = serde_json::from_str(text).unwrap();
        assert_eq!(json(&SplitFacts::of(&split)), text.as_bytes());
    }
}
