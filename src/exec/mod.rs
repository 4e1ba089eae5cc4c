//! The operators that jobs are composed of.

pub mod aggregate;
pub mod chao;
pub mod directory;
pub mod filter;
mod forecast;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod rounds;
pub mod scan;
pub mod sorter;
pub mod stream;
pub mod top_n;
