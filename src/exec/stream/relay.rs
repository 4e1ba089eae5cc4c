//! Gathers the output of blocks in their turns, and writes it outside of those.
//!
//! A write takes about as long as parsing a block. Within a turn it would keep every other thread waiting.

use parking_lot::Mutex;

use crate::context::Context;
use crate::error::Result;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;
use crate::sys::thread::turns::Output;

/// The size of each buffer under a cap that allows it, and the part of a lower cap that it takes.
const BEST_SIZE: usize = 1024 * KIB;
const BUFFERS_PER_CAP: usize = 128;

pub struct Relay<'o> {
    /// The buffer that is being filled, and the length of its text.
    gathered: Mutex<(Pages, usize)>,
    /// The output, and the buffer that is being written. Buffers are swapped under this lock, which keeps the order.
    /// The output is gone once a write has failed, so that nothing follows the gap.
    writing: Mutex<(Option<Output<'o>>, Pages)>,
    size: usize,
}

impl<'o> Relay<'o> {
    pub fn memory(context: &Context) -> usize {
        2 * (context.usable_cap as usize / BUFFERS_PER_CAP).min(BEST_SIZE)
    }

    pub fn new(context: &Context, output: Output<'o>) -> Result<Self> {
        let size = Self::memory(context) / 2;
        let buffer = || Pages::new(&context.budget, size);
        Ok(Self {
            gathered: Mutex::new((buffer()?, 0)),
            writing: Mutex::new((Some(output), buffer()?)),
            size,
        })
    }

    /// Appends `text`. Only the thread whose turn it is may call this.
    pub fn push(&self, text: &[u8]) -> Result<()> {
        for piece in text.chunks(self.size) {
            if self.gathered.lock().1 + piece.len() > self.size {
                self.flush()?;
            }
            let (buffer, length) = &mut *self.gathered.lock();
            buffer[*length..][..piece.len()].copy_from_slice(piece);
            *length += piece.len();
        }
        Ok(())
    }

    /// Writes what has been gathered if that is worth a call, unless another thread is writing.
    pub fn offer(&self) -> Result<()> {
        let is_worth_a_call = self.gathered.lock().1 >= self.size / 2;
        if is_worth_a_call && !self.writing.is_locked() { self.flush() } else { Ok(()) }
    }

    pub fn flush(&self) -> Result<()> {
        let (output, buffer) = &mut *self.writing.lock();
        let length = {
            let (gathered, length) = &mut *self.gathered.lock();
            std::mem::swap(gathered, buffer);
            std::mem::take(length)
        };
        let Some(write) = output.as_mut().filter(|_| length > 0) else { return Ok(()) };
        write(&buffer[..length]).inspect_err(|_| *output = None)
    }
}
