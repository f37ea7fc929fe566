//! A manifest or a plan that is accepted survives being stored again. Each input is tried
//! as a whole file, and as the JSON after a first line with the right checksum.

use std::fmt::Debug;

use overhand_job::input::{Piece, Split};
use overhand_job::{Attempt, Counter, Counters, JobId, Manifest, Plan, Settings, Stored};

pub fn check(input: &[u8]) -> bool {
    let manifest = decode::<Manifest>(input).inspect(|manifest| {
        let mut total = manifest.counters.clone();
        let _ = total.merge(&manifest.counters);
        assert!(total.to_string().starts_with("Counters: "));
    });
    let plan = decode::<Plan>(input);
    manifest.is_some() || plan.is_some()
}

fn decode<T: Stored + PartialEq + Debug>(input: &[u8]) -> Option<T> {
    let head = format!("overhand {} {} {:08x}\n", T::KIND, T::VERSION, crc32fast::hash(input));
    let stored =
        T::decode(input).or_else(|_| T::decode(&[head.as_bytes(), input].concat())).ok()?;
    assert_eq!(T::decode(&stored.encode()).unwrap(), stored);
    Some(stored)
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut counters = Counters::default();
    counters.add(Counter::MapInputRecords, 12);
    counters.add_user("group", "name", 3).unwrap();
    let manifest = Manifest {
        attempt: Attempt::map(3, 1),
        counters,
        has_output: true,
        longest_record: 80,
        checksums: None,
    };
    let piece = Piece { path: "/in".into(), start: 5, len: 10, ..Piece::default() };
    let plan = Plan {
        id: JobId { started: 1, number: 2 },
        settings: Settings::from_iter([("mapreduce.job.reduces", 2)]),
        splits: vec![Split { input: 0, pieces: vec![piece] }].into(),
        first_splits: Vec::new(),
        cuts: vec![b"cut".into()],
        output: "/out".into(),
    };
    let with_json =
        |file: Vec<u8>| [file.splitn(2, |&byte| byte == b'\n').last().unwrap().to_vec(), file];
    [manifest.encode(), plan.encode()].into_iter().flat_map(with_json).collect()
}
