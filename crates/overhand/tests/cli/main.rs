//! Tests that run the binary.

mod check;
mod diagnostics;
mod example;
mod faults;
mod hadoop;
mod inspect;
mod java_options;
mod parquet;
mod replay;
mod report;
mod sandbox;
mod sort;
mod stored;
mod streaming;
mod tables;
mod yarn;
