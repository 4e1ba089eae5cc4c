//! The answer of the jobs that return records of their input.

use std::fmt;
use std::panic::resume_unwind;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::thread::{self, JoinHandle};

use parking_lot::Mutex;

use crate::context::Context;
use crate::error::{Error, Result};
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::format::Framing;
use crate::sys::KIB;
use crate::sys::thread::monitor::Monitor;

const PIECE_SIZE: usize = 64 * KIB;

/// The records that [`Dedup`](crate::Dedup), [`Sets`](crate::Sets) or [`Select`](crate::Select) keep, in input order,
/// or those of a [`Join`](crate::Join) or a [`Shuffle`](crate::Shuffle). Each comes without its terminator.
///
/// The job runs on threads of its own, a little ahead of the iterator, and stops when the iterator is dropped.
/// Each step can fail, and the iterator ends after an error.
///
/// ```
/// use linemill::{Dedup, Input};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let mut records = Dedup::new().run([fruit])?;
/// assert_eq!(records.next().unwrap()?, b"pear");
/// assert_eq!(records.next().unwrap()?, b"fig");
/// assert!(records.next().is_none());
/// # Ok::<(), linemill::Error>(())
/// ```
#[must_use]
pub struct Records {
    /// The channel that brings the job's output. A `Receiver` is not `Sync`, so the lock is there to make
    /// `Records` so.
    pieces: Mutex<Receiver<Vec<u8>>>,
    piece: Vec<u8>,
    /// The number of bytes of `piece` that the iterator has consumed.
    taken: usize,
    framing: Framing,
    header: Vec<u8>,
    job: Option<JoinHandle<Result<()>>>,
    monitor: Arc<Monitor>,
}

/// The framing of the records that a job outputs, and the header that precedes them.
pub(crate) struct RecordLayout {
    pub framing: Framing,
    pub header: Vec<u8>,
}

impl Records {
    /// Starts `job` on a new thread, and returns an iterator over the records that it keeps.
    pub(crate) fn of(
        context: Context,
        RecordLayout { framing, header }: RecordLayout,
        job: impl FnOnce(&Context, FilterOutputs) -> Result<()> + Send + 'static,
    ) -> Result<Self> {
        let ((sender, pieces), monitor) = (sync_channel(1), context.monitor.clone());
        let job = thread::Builder::new().spawn(move || {
            let mut send = |records: &[u8]| {
                // A send fails only once the job has been told to stop.
                let _ =
                    records.chunks(PIECE_SIZE).try_for_each(|piece| sender.send(piece.to_vec()));
                context.monitor.proceed()
            };
            job(&context, FilterOutputs::of(&mut send))
        });
        let job = Some(job.map_err(|cause| Error::io("start a thread", cause))?);
        Ok(Self {
            pieces: Mutex::new(pieces),
            piece: Vec::new(),
            taken: 0,
            framing,
            header,
            job,
            monitor,
        })
    }

    /// Takes the framing and the header of the input whose records are returned. The header's lease stays with
    /// `keys`.
    pub(crate) fn take_layout(keys: &mut KeyScan) -> RecordLayout {
        RecordLayout { framing: keys.input.framing, header: std::mem::take(&mut keys.header.bytes) }
    }

    /// Returns the header of the first input, with its terminators. The iterator does not return the header.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fruit,kilos\nfig,2\n"[..]);
    /// let records = Dedup::new().key(Key::csv()).run([sales])?;
    /// assert_eq!(records.header(), b"fruit,kilos\n");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn header(&self) -> &[u8] {
        &self.header
    }
}

impl Iterator for Records {
    type Item = Result<Vec<u8>>;

    fn next(&mut self) -> Option<Self::Item> {
        let (mut record, mut cutter) = (Vec::new(), self.framing.cutter());
        loop {
            let rest = &self.piece[self.taken..];
            if let Some(end) = cutter.first_end(rest) {
                record.extend_from_slice(&rest[..end]);
                self.taken += end + 1;
                return Some(Ok(record));
            }
            record.extend_from_slice(rest);
            (self.piece, self.taken) = (self.pieces.get_mut().recv().unwrap_or_default(), 0);
            if self.piece.is_empty() {
                let outcome = self.job.take()?.join().unwrap_or_else(|panic| resume_unwind(panic));
                return outcome.err().map(Err);
            }
        }
    }
}

impl Drop for Records {
    /// Tells the job to stop without waiting for it, since the job may be blocked on a pipe.
    fn drop(&mut self) {
        self.monitor.abandon();
    }
}

impl fmt::Debug for Records {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Records").finish_non_exhaustive()
    }
}
