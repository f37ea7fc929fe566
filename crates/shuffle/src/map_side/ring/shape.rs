//! Where a spill's records lay in the ring, for the report.

/// A ring at the moment when its records were frozen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct RingShape {
    pub size: usize,
    pub soft_limit: usize,
    pub equator: usize,
    pub records: usize,
    pub record_bytes: usize,
    pub next_equator: usize,
}
