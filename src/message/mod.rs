//! How text that users wrote, and advice to users, is put into a message.

pub mod display;
pub mod wording;
