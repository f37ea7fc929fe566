//! How keys are ordered and compared.

pub(crate) mod key_order;
pub(crate) mod words;
