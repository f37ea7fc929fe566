//! The files that the first release left for a replay and a resume still open.

use std::path::Path;

use overhand_job::{Counter, Fingerprint, Manifest, Plan, Stored};

const PLAN: &[u8] = include_bytes!("version1/failed-job/plan");
const MANIFEST: &[u8] = include_bytes!("version1/failed-job/m_000001.done");
const FINGERPRINT: &[u8] = include_bytes!("version1/failed-job/fingerprint");

#[test]
fn a_plan_of_version_1_has_its_splits() {
    let plan = Plan::decode(PLAN).unwrap();
    assert_eq!((plan.maps(), plan.input_bytes()), (2, 6));
    let [piece] = &plan.splits.get(1).pieces[..] else { panic!("{plan:?}") };
    assert_eq!((&*piece.path, piece.start, piece.len), (Path::new("/tmp/job/in/two"), 0, 4));
    assert_eq!(piece.stamp.modified, (1_798_289_451, 96_530_592));
    assert_eq!(Plan::decode(&plan.encode()).unwrap(), plan);
}

#[test]
fn a_manifest_of_version_1_has_its_counters() {
    let counters = Manifest::decode(MANIFEST).unwrap().counters;
    assert_eq!(counters.get(Counter::MapInputRecords), 2);
    assert_eq!(Vec::from_iter(counters.user()), [("Bad", "lines", -1), ("Words", "seen", 3)]);
}

#[test]
fn a_fingerprint_of_version_1_is_written_again_byte_for_byte() {
    assert_eq!(Fingerprint::decode(FINGERPRINT).unwrap().encode(), FINGERPRINT);
}
