use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

use overhand_job::input::SplitRule::{NewApi, OldApi};
use overhand_job::input::*;
use overhand_shuffle::Result;

use crate::support::{assert_fails, settings};

const MIB: u64 = 1 << 20;

fn file(name: impl AsRef<OsStr>, len: u64) -> InputFile {
    InputFile { path: name.as_ref().into(), stamp: Stamp { len, ..Stamp::default() } }
}

fn sizes(files: &[InputFile], rule: SplitRule, given: &[(&str, &str)]) -> Result<Vec<u64>> {
    let splits =
        TextInput::default().splits(files, &settings(given), rule, &ReadContext::default());
    Ok(splits?.iter().map(|split| split.bytes()).collect())
}

#[test]
fn by_default_the_size_follows_the_input_alone() {
    for rule in [OldApi, NewApi] {
        let of = |len| sizes(&[file("in", len)], rule, &[]).unwrap();
        assert_eq!(of(0), [0]);
        assert_eq!(of(4 * MIB - 1), [4 * MIB - 1]);
        assert_eq!(of(100 * MIB), [4 * MIB; 25]);
        assert_eq!(of(1024 * MIB), [16 * MIB; 64]);
        assert_eq!(of(12800 * MIB), [128 * MIB; 100]);
    }
}

#[test]
fn hadoops_formulas_apply_when_one_of_their_keys_is_set() {
    let of = |len, rule, name, value| sizes(&[file("in", len)], rule, &[(name, value)]).unwrap();
    assert_eq!(of(90, OldApi, "mapreduce.job.maps", "3"), [30; 3]);
    assert_eq!(of(90, NewApi, "mapreduce.job.maps", "3"), [90]);
    assert_eq!(of(90, NewApi, "mapred.max.split.size", "40"), [40, 40, 10]);
    assert_eq!(of(90, OldApi, "mapred.max.split.size", "40"), [90]);
    assert_eq!(of(64 * MIB, OldApi, "mapred.min.split.size", "1"), [32 * MIB; 2]);
    assert_eq!(of(64 * MIB, NewApi, "mapred.min.split.size", "1g"), [64 * MIB]);
    assert_eq!(of(210, OldApi, "fs.local.block.size", "100"), [100, 110]);
    assert_eq!(of(211, OldApi, "fs.local.block.size", "100"), [100, 100, 11]);
}

#[test]
fn of_compressed_files_only_bzip2_is_cut() {
    let files = [file("a.gz", 20), file("b.bz2", 20), file("c.zst", 20)];
    assert_eq!(sizes(&files, OldApi, &[("fs.local.block.size", "10")]).unwrap(), [20, 10, 10, 20]);
}

#[test]
fn too_many_splits_are_refused() {
    let planned = sizes(&[file("", 1 << 40)], OldApi, &[("fs.local.block.size", "1")]);
    assert_fails(planned, &["more than 1000000 splits", "split.minsize"]);
}

#[test]
fn a_name_that_is_not_utf8_can_be_stored() {
    let split = Split::from(Piece::whole(&file(OsStr::from_bytes(b"caf\xe9"), 3)));
    let stored = serde_json::to_string(&split).unwrap();
    assert_eq!(serde_json::from_str::<Split>(&stored).unwrap(), split);
}
