//! How a caller stops a running job.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// Stops a job from another thread, or from its progress callback. Cancelling one clone cancels them all.
///
/// ```
/// use linemill::{Cancel, ErrorKind, Input, Resources, Top};
///
/// let cancel = Cancel::new();
/// let job = Top::new(10).resources(Resources::new().cancel(cancel.clone()));
/// cancel.cancel();
/// let outcome = job.run([Input::reader(&b"a\n"[..])]);
/// assert_eq!(outcome.unwrap_err().kind(), ErrorKind::Cancelled);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Creates a handle that is not cancelled, and is independent of every other.
    ///
    /// ```
    /// # use linemill::*;
    /// let job = |cancel| Count::new().resources(Resources::new().cancel(cancel));
    /// let used = Cancel::new();
    /// used.cancel();
    /// assert!(job(used).totals([Input::reader(&b"fig\n"[..])]).is_err());
    /// assert!(job(Cancel::new()).totals([Input::reader(&b"fig\n"[..])]).is_ok());
    /// ```
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes the job fail with [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) at its next block.
    ///
    /// Cancelling cannot be undone, so a later job needs a new `Cancel`.
    ///
    /// ```
    /// # use linemill::*;
    /// let cancel = Cancel::new();
    /// let sorter = Sorter::new(Resources::new().cancel(cancel.clone()))?;
    /// std::thread::spawn(move || cancel.cancel()).join().unwrap();
    /// assert_eq!(sorter.finish().unwrap_err().kind(), ErrorKind::Cancelled);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}
