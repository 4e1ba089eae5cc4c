//! The pages of a column chunk: their headers, their compression, and the encodings of their levels and values.

pub mod decompressed;
mod delta;
pub mod header;
pub mod hybrid;
mod snappy;
#[cfg(test)]
mod tests;
pub mod values;
