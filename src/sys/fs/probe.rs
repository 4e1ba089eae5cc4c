//! The probe that is used outside the tests. It injects no faults.

use std::borrow::Cow;
use std::path::Path;
use std::{fs, io};

use super::Operation;

#[derive(Clone)]
pub struct Probe;

impl Probe {
    pub fn at(_: &Path) -> Self {
        Self
    }

    pub fn allow(&self, _: Operation) -> io::Result<()> {
        Ok(())
    }

    pub fn written<'a>(
        &self,
        _: &fs::File,
        bytes: &'a [u8],
        _: Option<u64>,
    ) -> io::Result<Cow<'a, [u8]>> {
        self.allow(Operation::Write).map(|()| bytes.into())
    }

    pub fn synced(&self, _: &fs::File) {}

    #[cfg(target_os = "linux")]
    pub fn is_alive(&self) -> bool {
        true
    }

    pub fn free_space(&self) -> Option<(u64, u64)> {
        None
    }

    pub fn boot(&self) -> Option<String> {
        None
    }
}
