//! The accounting behind the memory cap: whatever is large is leased here before it is allocated.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::error::{Error, ErrorKind, Result};
use crate::message::wording::naming_flags;
use crate::sys::KIB;

/// The heap may keep this much of a lease that has ended.
const NEGLIGIBLE: usize = 64 * KIB;

/// The memory that a job may still take. Clones draw on the same bytes.
#[derive(Clone)]
pub struct Budget {
    available: Arc<AtomicUsize>,
}

/// A share of the budget, returned on drop.
pub struct Lease {
    budget: Budget,
    bytes: usize,
    is_for_heap: bool,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        let available = Arc::new(AtomicUsize::new(bytes));
        Self { available }
    }

    pub fn available(&self) -> usize {
        self.available.load(Relaxed)
    }

    /// Takes `bytes` from the budget. Callers size themselves from [`Self::available`], so a refusal ends the job.
    pub fn lease(&self, bytes: usize) -> Result<Lease> {
        self.available
            .fetch_update(Relaxed, Relaxed, |available| available.checked_sub(bytes))
            .map_err(|_| exhausted())?;
        let budget = self.clone();
        Ok(Lease { budget, bytes, is_for_heap: false })
    }

    /// Leases memory for many small heap allocations. Drop the lease after them, so that their pages leave the process.
    pub fn lease_for_heap(&self, bytes: usize) -> Result<Lease> {
        let mut lease = self.lease(bytes)?;
        lease.is_for_heap = true;
        Ok(lease)
    }
}

pub fn exhausted() -> Error {
    let message = "cannot fit this job's buffers under the memory cap; raise --memory";
    Error::new(ErrorKind::Memory, naming_flags(message))
}

impl Lease {
    /// Takes over the bytes of `other`.
    pub fn absorb(&mut self, mut other: Self) {
        self.bytes += std::mem::take(&mut other.bytes);
    }

    /// Gives back whatever exceeds `bytes`.
    pub fn shrink_to(&mut self, bytes: usize) {
        let surplus = self.bytes.saturating_sub(bytes);
        self.bytes -= surplus;
        self.budget.available.fetch_add(surplus, Relaxed);
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_for_heap && self.bytes > NEGLIGIBLE {
            #[cfg(target_env = "gnu")]
            // SAFETY: `malloc_trim` only gives free pages back to the kernel.
            unsafe {
                libc::malloc_trim(0);
            }
        }
        self.shrink_to(0);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leases_never_exceed_the_budget_and_come_back() {
        let budget = Budget::new(100);
        let mut lease = budget.lease(70).unwrap();
        assert_eq!(budget.lease(31).err().unwrap().kind(), ErrorKind::Memory);
        lease.shrink_to(20);
        lease.shrink_to(50);
        assert_eq!(budget.available(), 80);
        drop(lease);
        assert_eq!(budget.available(), 100);
    }
}
