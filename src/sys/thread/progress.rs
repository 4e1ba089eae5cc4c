//! What a running job tells its caller.

use std::sync::Arc;

/// How far the current phase of a job has come.
///
/// ```
/// use linemill::{Count, Input, Progress, Resources};
///
/// let (sender, lines) = std::sync::mpsc::channel();
/// let resources = Resources::new().progress(move |Progress { phase, done, .. }| {
///     _ = sender.send(format!("{phase}: {done} bytes"));
/// });
/// Count::new().resources(resources).totals([Input::reader(&b"fig\n"[..])])?;
/// assert!(lines.try_iter().any(|line| line == "count: 4 bytes"));
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The name of the phase, meant for people, such as `sample`, `count` or `merge`.
    pub phase: &'static str,
    /// The number of bytes that this phase has read.
    pub done: u64,
    /// The number of bytes that this phase expects to read, if that is known.
    pub total: Option<u64>,
}

pub type ProgressCallback = Arc<dyn Fn(Progress) + Send + Sync>;
