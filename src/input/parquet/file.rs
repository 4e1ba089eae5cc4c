//! A Parquet file whose footer has been found.

use std::sync::Arc;

use super::footer::{Footer, RowGroupRange};
use crate::context::Context;
use crate::error::Result;
use crate::input::name::InputName;
use crate::input::read::ReadAt;
use crate::input::source::file::SeekableFile;
use crate::sys::MIB;

/// A file has about one part for each mebibyte, within these bounds, unless it has fewer row groups. Each part takes
/// memory, and is the least that statistics can rule out.
const FEWEST_PARTS: u64 = 8;
const MOST_PARTS: u64 = 256;

pub struct ParquetFile {
    pub name: InputName,
    bytes: Arc<dyn ReadAt>,
    pub footer: Footer,
}

impl ParquetFile {
    /// Reads the footer of `file`, whose offsets start at 0. Also returns the row groups of each part.
    pub fn new(
        context: &Context,
        name: &InputName,
        file: &SeekableFile,
    ) -> Result<(Self, Vec<RowGroupRange>)> {
        let most_parts = (file.text.end / MIB as u64).clamp(FEWEST_PARTS, MOST_PARTS);
        let (footer, parts) = Footer::read(&file.open(name)?, file.text.end, most_parts)
            .map_err(|fault| fault.explain(context, name))?;
        Ok((Self { name: name.clone(), bytes: file.bytes.clone(), footer }, parts))
    }

    pub fn open(&self) -> Result<Arc<dyn ReadAt>> {
        Ok(self.bytes.reopen(&self.name)?.unwrap_or_else(|| self.bytes.clone()))
    }
}
