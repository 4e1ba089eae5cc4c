//! How a block of records becomes batches of keys.

mod batch_builder;
mod columnar;
mod counted_rows;
mod explain;
pub mod extractor;
mod field_batcher;
pub mod key_batcher;
pub mod offsets;
pub mod record_scanner;
pub mod rejection;
pub mod scratch;
mod sightings;
mod token_batcher;
