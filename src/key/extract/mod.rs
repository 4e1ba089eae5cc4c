//! How a block of records becomes batches of keys.

mod batch_builder;
pub mod extractor;
mod field_batcher;
pub mod key_batcher;
pub mod normaliser;
pub mod record_scanner;
pub mod scratch;
mod url;
mod verbatim;
