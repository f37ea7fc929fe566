//! The reduce side: fetched map outputs are merged, and the merged records are grouped by key.

pub(crate) mod groups;
pub(crate) mod merge_manager;
