//! Logs: the common and combined formats, a server's own format, W3C, syslog and logfmt.

pub mod common;
mod head;
pub mod host;
pub mod logfmt;
pub mod names;
mod quoted;
mod request;
pub mod server;
pub mod syslog;
pub mod template;
pub mod w3c;
