//! What the public jobs return.

pub mod counts;
pub mod entry;
pub mod key_bytes;
pub mod records;
pub mod single;
