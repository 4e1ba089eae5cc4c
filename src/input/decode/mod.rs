//! How compressed and UTF-16 inputs become text, and how other formats are recognised.

pub mod budget;
pub mod codec;
mod decoder;
pub mod encoding;
mod foreign;
