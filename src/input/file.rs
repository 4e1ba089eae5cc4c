//! A regular file, held to the length that it had when the job began.

use std::io;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use super::source::Name;
use crate::error::Result;
use crate::system::fs::{File, Identity};

pub struct RegularFile {
    /// From after the BOM to the length at the start.
    pub text: Range<u64>,
    identity: Identity,
    /// Kept open, so that a rename is harmless, unless descriptors are short.
    handle: Option<Arc<File>>,
    has_grown: OnceLock<bool>,
}

impl RegularFile {
    pub fn new(text: Range<u64>, identity: Identity, handle: Option<File>) -> Self {
        Self { text, identity, handle: handle.map(Arc::new), has_grown: OnceLock::new() }
    }

    pub fn open(&self, name: &Name) -> Result<Arc<File>> {
        match (&self.handle, name) {
            (Some(handle), _) => Ok(handle.clone()),
            (None, Name::Path(path)) => {
                let reopen = || {
                    let file = File::open(path)?;
                    Ok((Identity::of(&file.metadata()?), file))
                };
                match reopen().map_err(|cause: io::Error| name.unreadable(cause))? {
                    (identity, file) if identity == self.identity => Ok(Arc::new(file)),
                    _ => Err(name.changed()),
                }
            }
            (None, _) => unreachable!("a file with no path stays open"),
        }
    }

    /// Whether an unterminated last record is only the start of one that was still being written.
    /// The first answer stands, since every pass must see the same records.
    pub fn last_record_is_cut(&self, handle: &File) -> io::Result<bool> {
        let length = handle.metadata()?.len();
        Ok(*self.has_grown.get_or_init(|| length > self.text.end))
    }
}
