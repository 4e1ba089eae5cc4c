//! How a block of records becomes batches of keys.

mod batch_builder;
pub mod extractor;
mod field_batcher;
mod field_grid;
pub mod key_batcher;
pub mod normaliser;
pub mod record_scanner;
pub mod scratch;
mod sightings;
mod url;
mod verbatim;
