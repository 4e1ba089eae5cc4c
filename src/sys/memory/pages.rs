//! Zeroed memory straight from the kernel.
//!
//! Unlike the heap, it becomes resident only where it is touched and leaves the process on drop,
//! so one phase's memory is really free for the next.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapOptions, MmapRaw};

use super::budget::{Budget, Lease};
use crate::error::{Error, Result};
use crate::sys::MIB;

/// Touching one byte can make this much resident.
pub const HUGE_PAGE: usize = 2 * MIB;

pub struct Pages {
    // Declared first, so that it is unmapped before the lease is returned.
    map: MmapMut,
    lease: Lease,
}

impl Pages {
    pub fn new(budget: &Budget, bytes: usize) -> Result<Self> {
        let lease = budget.lease(bytes)?;
        let map = MmapOptions::new().len(bytes).no_reserve_swap().map_anon();
        let map = map.map_err(|cause| Error::io("allocate memory", cause))?;
        Ok(Self { map, lease })
    }

    /// Replaces these pages with a new mapping of `bytes` bytes, and copies the first `kept` bytes to it.
    /// Returns false, and changes nothing, if the budget cannot hold both mappings.
    pub fn grow(&mut self, budget: &Budget, bytes: usize, kept: usize) -> Result<bool> {
        let bytes = bytes.next_multiple_of(rustix::param::page_size());
        if budget.available() < bytes {
            return Ok(false);
        }
        let mut larger = Self::new(budget, bytes)?;
        larger[..kept].copy_from_slice(&self[..kept]);
        *self = larger;
        Ok(true)
    }

    /// Asks for huge pages, which spare random access its TLB misses. The kernel may decline.
    pub fn prefer_huge_pages(&self) {
        #[cfg(target_os = "linux")]
        let _ = self.map.advise(memmap2::Advice::HugePage);
    }

    /// Shrinks the lease to `touched` bytes. The caller promises to touch no new page.
    pub fn settle(&mut self, touched: usize) {
        self.lease.shrink_to(touched);
    }
}

impl Deref for Pages {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.map
    }
}

impl DerefMut for Pages {
    fn deref_mut(&mut self) -> &mut [u8] {
        &mut self.map
    }
}

/// Pages that many threads update at once.
pub struct AtomicWords {
    // A raw mapping gives a pointer that may be written through, which one from a slice may not.
    map: MmapRaw,
    _lease: Lease,
}

impl AtomicWords {
    pub fn new(budget: &Budget, words: usize) -> Result<Self> {
        let pages = Pages::new(budget, words * size_of::<u64>())?;
        pages.prefer_huge_pages();
        Ok(Self { map: pages.map.into(), _lease: pages.lease })
    }
}

impl Deref for AtomicWords {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        let (start, words) = (self.map.as_mut_ptr(), self.map.len() / size_of::<u64>());
        // SAFETY: the mapping is page-aligned, writable and zeroed, it lives as long as `self`,
        // and its bytes are reached through this view alone.
        unsafe { std::slice::from_raw_parts(start.cast(), words) }
    }
}
