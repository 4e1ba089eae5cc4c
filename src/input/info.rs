//! What is known of a source, apart from how far it has been read.

use std::sync::OnceLock;

use super::decode::codec::Codec;
use super::header::Header;
use super::name::InputName;

/// The formats that are recognised by a source's first bytes. With a flag off, such bytes are read as text.
#[derive(Clone, Copy, Default)]
pub struct Detection {
    pub compression: bool,
    pub tallies: bool,
    /// Whether a zip archive has compressed the source, and the codec that the source had before that.
    pub is_wrapped: bool,
    pub inner_codec: Option<Codec>,
}

impl Detection {
    /// Returns the formats that are recognised in the members of this source.
    pub fn of_member(self) -> Self {
        Self { is_wrapped: false, inner_codec: None, ..self }
    }
}

/// A member of an archive that is read as one source.
pub struct StreamedMember {
    pub info: SourceInfo,
    /// The offset at which the member's text starts in that of the archive.
    pub start: u64,
}

/// The facts about a source that stay the same from pass to pass.
pub struct SourceInfo {
    pub name: InputName,
    pub detects: Detection,
    /// The index of the source in its list.
    pub index: u32,
    /// The header of a file is set at the start of the job, and that of a stream once it is opened.
    pub header: OnceLock<Header>,
}

impl SourceInfo {
    /// Returns the source's header. The header of a stream is empty until the stream is opened.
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
