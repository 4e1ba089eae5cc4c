//! The members of tar and zip archives. Nothing is ever extracted, so a member's name is only ever a label.

pub mod member;
pub mod stream;
pub mod tar;
pub mod zip;
