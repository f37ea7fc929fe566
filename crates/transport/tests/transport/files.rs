use std::fs;

use overhand_shuffle::Disk;
use overhand_transport::fetch::{Failure, Fault};
use overhand_transport::{Attempt, Files, OutputFiles};

use crate::support::{fetch, hadoops_output, hadoops_segment};

fn read(files: &OutputFiles, partition: u32) -> Result<Vec<Vec<u8>>, Failure> {
    fetch(&Files { disk: &Disk::default(), partition, locate: &|_| files.clone() }, "", &[7])
}

#[test]
fn each_partition_is_its_range_of_the_file() {
    for partition in 0..5 {
        let segments = read(&hadoops_output(), partition).unwrap();
        assert_eq!(segments, [hadoops_segment(partition as usize)]);
    }
}

#[test]
fn a_missing_file_or_a_wrong_start_loses_the_output() {
    let folder = tempfile::tempdir().unwrap();
    let files = OutputFiles::in_folder(folder.path());
    let assert_lost = |partition, words: &str| {
        let failure = read(&files, partition).unwrap_err();
        assert_eq!(failure.fault, Fault::Lost(Attempt::map(7, 0)));
        assert!(failure.cause.contains(words), "{}", failure.cause);
    };
    assert_lost(0, "file.out.index");

    let mut index = fs::read(hadoops_output().index).unwrap();
    index[3 * 24 + 7] ^= 1;
    fs::write(&files.index, index).unwrap();
    assert_lost(0, "file.out:");
    assert_lost(3, "partition 3 does not start where the one before it ends");
}
