//! Accounting for memory, and allocating large buffers.

pub(crate) mod budget;
pub(crate) mod pages;
