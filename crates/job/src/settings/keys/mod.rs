//! The table of settings, one file for each area. A key's doc comment is its help text.

use super::{Key, Kind, Row};

/// A part of the table, under one heading.
#[derive(Debug)]
pub(super) struct Area {
    pub title: &'static str,
    pub rows: &'static [Row],
}

/// Defines a typed constant for each row, and the `AREA` that lists them all.
macro_rules! area {
    ($title:literal; $($(#[doc = $about:literal])+ $name:ident: $type:ty = $row:expr;)*) => {
        $(
            $(#[doc = $about])+
            pub const $name: Key<$type> = Key::new($row, concat!($($about),+));
        )*
        pub(super) const AREA: Area = Area { title: $title, rows: &[$(*$name.row()),*] };
    };
}

mod faults;
mod input;
mod job;
mod map;
mod network;
mod output;
mod reduce;
mod slurm;
mod stand_in;
mod stores;
mod streaming;
mod tables;
mod typed;
mod yarn;

pub use self::{
    faults::*, input::*, job::*, map::*, network::*, output::*, reduce::*, slurm::*, stand_in::*,
    stores::*, streaming::*, tables::*, typed::*, yarn::*,
};

pub(super) const AREAS: &[Area] = &[
    job::AREA,
    input::AREA,
    output::AREA,
    streaming::AREA,
    typed::AREA,
    tables::AREA,
    stand_in::AREA,
    map::AREA,
    reduce::AREA,
    faults::AREA,
    stores::AREA,
    network::AREA,
    slurm::AREA,
    yarn::AREA,
];

/// The largest of Java's `int`s, which most of Hadoop's numbers are.
const MAX: i64 = i32::MAX as i64;

const fn flag(name: &'static str) -> Row {
    Row::new(name, Kind::Flag)
}

const fn int(name: &'static str, range: std::ops::RangeInclusive<i64>) -> Row {
    Row::new(name, Kind::int(range))
}

const fn size(name: &'static str, min: u64) -> Row {
    Row::new(name, Kind::Size { min })
}

const fn share(name: &'static str) -> Row {
    Row::new(name, Kind::Share { zero_allowed: true })
}

const fn choice(name: &'static str, words: &'static [&'static str]) -> Row {
    Row::new(name, Kind::Choice(words))
}

const fn text(name: &'static str) -> Row {
    Row::new(name, Kind::Text)
}
