use std::io::Read;
use std::path::{Path, PathBuf};

use overhand_transport::fetch::{Batch, Failure, SegmentSource};
use overhand_transport::{Attempt, OutputFiles};

pub fn vector(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/vectors").join(name)
}

/// A map output that Hadoop wrote, with five partitions.
pub fn hadoops_output() -> OutputFiles {
    OutputFiles::in_folder(vector("mapout/text-none"))
}

pub fn hadoops_segment(partition: usize) -> Vec<u8> {
    let bounds = [0, 284, 589, 595, 1105, 1805];
    std::fs::read(hadoops_output().data).unwrap()[bounds[partition]..bounds[partition + 1]].to_vec()
}

/// Reads the segments of one request.
pub fn fetch(
    source: &dyn SegmentSource,
    host: &str,
    maps: &[u32],
) -> Result<Vec<Vec<u8>>, Failure> {
    let attempts = maps.iter().map(|&map| Attempt::map(map, 0)).collect();
    let batch = Batch { host: host.to_owned(), attempts };
    let mut segments = source.open(&batch, &|| true)?;
    let read = |&attempt| {
        let segment = segments.next_segment()?;
        assert_eq!(segment.attempt, attempt);
        let mut bytes = vec![0; segment.part_len as usize];
        segments.read_exact(&mut bytes).map_err(|cause| segments.fault(attempt).because(cause))?;
        Ok(bytes)
    };
    batch.attempts.iter().map(read).collect()
}
