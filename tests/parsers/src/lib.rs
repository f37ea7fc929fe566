//! One check for each parser, which must hold for any bytes. `fuzz/` drives the checks with
//! libFuzzer, and `tests/seeded.rs` with a few seeded mutations.

mod formats;
mod job;
mod streaming;
mod tables;

/// A parser under test.
pub struct Target {
    pub name: &'static str,
    /// Panics on a defect. Says whether the parser accepted the input.
    pub check: fn(&[u8]) -> bool,
    /// Inputs that the parser accepts, for mutation to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

macro_rules! targets {
    ($($area:ident::$name:ident),* $(,)?) => {
        $(pub use $area::$name;)*
        pub const TARGETS: &[Target] =
            &[$(Target { name: stringify!($name), check: $name::check, seeds: $name::seeds }),*];
    };
}

targets![
    formats::block_codecs,
    formats::bzip2_split,
    formats::file_codecs,
    formats::ifile,
    formats::index,
    formats::seqfile,
    formats::typedbytes,
    job::manifests,
    streaming::commands,
    streaming::key_specs,
    tables::csv_records,
    tables::field_values,
    tables::json_records,
];
