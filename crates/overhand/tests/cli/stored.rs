//! The files that the first release left for a replay, a resume and a report still open.

use std::path::Path;

use overhand_job::{Counter, Fingerprint, Manifest, Plan, Stored, invitation};
use serde_json::Value;

use crate::sandbox::Sandbox;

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

/// Whether `now` has every field of `then`, with the same value.
fn holds(now: &Value, then: &Value) -> bool {
    match (now, then) {
        (Value::Object(_), Value::Object(fields)) => {
            fields.iter().all(|(name, it)| holds(&now[name], it))
        }
        (Value::Array(now), Value::Array(then)) => {
            now.len() == then.len() && now.iter().zip(then).all(|(now, then)| holds(now, then))
        }
        // A replay that would be refused is cut off, and a flush has a name of its own.
        (Value::String(now), Value::String(then)) => {
            now == invitation::split(then).0 || (&**now, &**then) == ("Flush", "MemoryToDisk")
        }
        _ => now == then,
    }
}

#[test]
fn a_record_of_version_1_opens_whole() {
    for name in ["version-1", "version-1-failed"] {
        let path = format!("{}/../../tests/page/records/{name}.json", env!("CARGO_MANIFEST_DIR"));
        let stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
        let report = Sandbox::new().overhand(&["report", &path, "--json"]).ok().stdout;
        assert!(stored["version"] == 1 && holds(&serde_json::from_str(&report).unwrap(), &stored));
        assert!(Sandbox::new().overhand(&["report", &path]).ok().stdout.contains("\"robot\""));
    }
}

#[test]
fn a_fingerprint_of_version_1_is_written_again_byte_for_byte() {
    assert_eq!(Fingerprint::decode(FINGERPRINT).unwrap().encode(), FINGERPRINT);
}
