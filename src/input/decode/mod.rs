//! How compressed and UTF-16 inputs become text, and how other formats are recognised.

pub mod budget;
pub mod codec;
mod compressed_input;
pub mod decoder;
pub mod encoding;
pub mod foreign;
pub mod inflate;
pub mod parallel;
