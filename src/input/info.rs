//! What is known of a source, apart from how far it has been read.

use std::sync::OnceLock;

use super::header::Header;
use super::name::InputName;

/// What the first bytes of a source may show it to be.
#[derive(Clone, Copy)]
pub struct Detection {
    pub compression: bool,
    pub tallies: bool,
}

pub struct SourceInfo {
    pub name: InputName,
    pub detects: Detection,
    /// The place of the source in its list.
    pub index: u32,
    /// The header of a file is set at the start of the job, and that of a stream once it is opened.
    pub header: OnceLock<Header>,
}

impl SourceInfo {
    /// Empty until a stream is opened.
    pub fn header(&self) -> &Header {
        static NONE: Header = Header {
            lines: 0,
            bytes: 0,
            columns: None,
            last_line: None,
            was_empty: false,
            skipped: None,
        };
        self.header.get().unwrap_or(&NONE)
    }
}
