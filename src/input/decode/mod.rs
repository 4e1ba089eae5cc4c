//! How compressed and UTF-16 inputs become text, and how other formats are recognised.

pub mod budget;
pub mod codec;
pub mod decoder;
pub mod encoding;
mod foreign;
mod inflate;
pub mod parallel;
