//! Parquet rows from and to serde types.

mod decode;
mod encode;

pub use decode::ParquetDecoder;
pub use encode::ParquetRows;
