//! Running the steps that lead to some outputs, one after another.

mod driver;
mod receipt;
mod replay;
mod work_folder;

pub(super) use driver::{only_step, run};
pub(super) use replay::rebuild;
