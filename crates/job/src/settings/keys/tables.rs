use super::*;

area! {
    "Tables";

    /// Set by `sort --by`, `dedup`, `shuffle` and `join`: what a worker needs to build the job again.
    TABLE_JOB: String = text("overhand.table.job");
}
