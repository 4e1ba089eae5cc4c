//! Each command but `sort`: its flags, its job and how it prints.

pub mod count;
pub mod fields;
pub mod first;
pub mod generate;
pub mod info;
pub mod internal;
pub mod lookup;
pub mod manual;
pub mod records;
pub mod summarize;
pub mod top;
