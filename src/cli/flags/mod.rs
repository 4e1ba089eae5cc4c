//! The flags that several commands share.

pub mod checkpoint;
pub mod inputs;
pub mod keys;
pub mod notices;
pub mod short_help;
pub mod size;
mod syntax;
pub mod usage;
