//! A file on disk as a source that is read at any offset.

use std::io;
use std::sync::Arc;

use super::stamp::Stamp;
use crate::error::Result;
use crate::input::name::InputName;
use crate::input::read::ReadAt;
use crate::sys::fs::{DirectFile, File, Identity};

pub struct RegularFile {
    pub stamp: Stamp,
    pub identity: Identity,
    /// The open file, which is kept so that a rename is harmless. It is `None` if descriptors are short.
    pub handle: Option<File>,
}

impl RegularFile {
    fn handle(&self) -> &File {
        self.handle.as_ref().expect("a file is opened before it is read")
    }
}

impl ReadAt for RegularFile {
    fn read_at(&self, into: &mut [u8], offset: u64) -> io::Result<()> {
        self.handle().read_exact_at(into, offset)
    }

    fn reopen(&self, name: &InputName) -> Result<Option<Arc<dyn ReadAt>>> {
        if self.handle.is_some() {
            return Ok(None);
        }
        let unreadable = |cause| name.unreadable(cause);
        let file =
            File::open(name.path().expect("a file with no path stays open")).map_err(unreadable)?;
        if Identity::of(&file.metadata().map_err(unreadable)?) != self.identity {
            return Err(name.changed());
        }
        Ok(Some(Arc::new(Self { handle: Some(file), ..*self })))
    }

    fn check_unchanged(&self) -> io::Result<()> {
        if self.stamp.holds_for(self.handle())? {
            Ok(())
        } else {
            Err(io::ErrorKind::UnexpectedEof.into())
        }
    }

    fn has_grown_past(&self, length: u64) -> io::Result<bool> {
        Ok(self.handle().metadata()?.len() > length)
    }

    fn read_ahead(&self, offset: u64, length: u64) {
        self.handle().read_ahead(offset, length);
    }

    fn is_cached(&self, offset: u64) -> bool {
        self.handle().is_cached(offset)
    }

    fn open_direct(&self) -> Option<DirectFile> {
        self.handle().open_direct()
    }
}
