//! What the public jobs return.

pub mod counts;
pub mod entry;
pub mod field_rows;
pub mod key_bytes;
pub mod ranking;
pub mod records;
pub mod single;
pub mod singles;
pub mod sorted_records;
pub mod summaries;
pub mod summary;
