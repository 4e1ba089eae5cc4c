//! What a running job tells its caller.

use std::sync::Arc;

/// How far the current phase of a job has come.
///
/// ```
/// use linemill::{Count, Input, Progress, Resources};
///
/// let resources = Resources::new().progress(|Progress { phase, done, total, .. }| {
///     assert!(total.is_none_or(|total| done <= total));
///     eprintln!("{phase}: {done} bytes");
/// });
/// Count::new().resources(resources).totals([Input::reader(&b"fig\n"[..])])?;
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// A word for people, such as `sample`, `count` or `merge`.
    pub phase: &'static str,
    /// Bytes that this phase has read.
    pub done: u64,
    /// Bytes that this phase expects to read, if it can know.
    pub total: Option<u64>,
}

pub type ProgressCallback = Arc<dyn Fn(Progress) + Send + Sync>;
