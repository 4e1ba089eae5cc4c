//! A spill with a checksum for each page, for bytes that have none of their own.
//!
//! Bytes are checksummed in order as their range is claimed, and written later by any thread. The checksums go
//! to a spill of their own, so any length takes constant memory.

use std::borrow::Borrow;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::Arc;

use crc32c::crc32c_append;
use parking_lot::Mutex;

use super::spill::Spill;
use super::temp::TempSpace;
use crate::error::Result;
use crate::sys::KIB;

/// The bytes that one checksum covers. A read must take in the whole of each page that it touches.
const PAGE: u64 = 4 * KIB as u64;
const SUMS_PER_WRITE: usize = 128;

pub struct CheckedSpill {
    bytes: Spill,
    /// The checksums of whole pages, except the newest ones, which are still in `newest_sums`.
    older_sums: Spill,
    state: Mutex<CheckedSpillState>,
}

#[derive(Default)]
struct CheckedSpillState {
    newest_sums: Vec<u32>,
    claimed: SpillEnd,
    /// How many claims are not written yet.
    pending: usize,
    /// The end of the spill at the last moment when no claim was pending.
    written: SpillEnd,
}

#[derive(Clone, Copy, Default)]
struct SpillEnd {
    offset: u64,
    /// The checksum so far of the page that `offset` lies in. A checksum starts as the number of its page.
    sum: u32,
}

impl CheckedSpill {
    pub fn new(space: &Arc<TempSpace>) -> Self {
        Self { bytes: Spill::new(space), older_sums: Spill::new(space), state: Mutex::default() }
    }

    pub fn length(&self) -> u64 {
        self.bytes.length()
    }

    /// Reserves a range for `bytes` and checksums them. Returns the offset for [`Self::fulfil`], which any
    /// thread may call later.
    pub fn claim(&self, mut bytes: &[u8]) -> Result<u64> {
        let CheckedSpillState { newest_sums, claimed: end, pending, .. } = &mut *self.state.lock();
        let offset = self.bytes.reserve(bytes.len())?;
        *pending += 1;
        while !bytes.is_empty() {
            let piece;
            (piece, bytes) = bytes.split_at(bytes.len().min((PAGE - end.offset % PAGE) as usize));
            end.offset += piece.len() as u64;
            end.sum = crc32c_append(end.sum, piece);
            if end.offset.is_multiple_of(PAGE) {
                newest_sums.push(std::mem::replace(&mut end.sum, (end.offset / PAGE) as u32));
            }
            if newest_sums.len() == SUMS_PER_WRITE {
                self.older_sums.append(bytemuck::cast_slice(newest_sums))?;
                newest_sums.clear();
            }
        }
        Ok(offset)
    }

    /// Writes `bytes` at the offset that [`Self::claim`] returned for them.
    pub fn fulfil(&self, bytes: &[u8], offset: u64) -> Result<()> {
        self.bytes.write_at(bytes, offset)?;
        let mut state = self.state.lock();
        state.pending -= 1;
        if state.pending == 0 {
            state.written = state.claimed;
        }
        Ok(())
    }

    pub fn append(&self, bytes: &[u8]) -> Result<()> {
        self.fulfil(bytes, self.claim(bytes)?)
    }

    pub fn clear(&self) {
        [&self.bytes, &self.older_sums].iter().for_each(|spill| spill.truncate(0));
        *self.state.lock() = CheckedSpillState::default();
    }

    /// Reads bytes and verifies their checksums. The bytes must have been there at a moment when no claim was pending.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<()> {
        self.bytes.read_at(buffer, offset)?;
        let end = offset + buffer.len() as u64;
        let pages = offset / PAGE..end.div_ceil(PAGE);
        let (expected, written) = self.sums(pages.clone())?;
        let mut margin = [0; PAGE as usize];
        let mut add_margin = |sum, range: Range<u64>| {
            let margin = &mut margin[..(range.end - range.start) as usize];
            self.bytes.read_at(margin, range.start).map(|()| crc32c_append(sum, margin))
        };
        for (page, expected) in pages.zip(expected) {
            let whole = page * PAGE..written.min((page + 1) * PAGE);
            let held = whole.start.max(offset)..whole.end.min(end);
            let sum = add_margin(page as u32, whole.start..held.start)?;
            let piece = &buffer[(held.start - offset) as usize..(held.end - offset) as usize];
            if add_margin(crc32c_append(sum, piece), held.end..whole.end)? != expected {
                return Err(self.bytes.damaged());
            }
        }
        Ok(())
    }

    /// Returns the checksums of `pages`, and the offset at which the spill's last page ends.
    fn sums(&self, pages: Range<u64>) -> Result<(Vec<u32>, u64)> {
        const SUM: u64 = size_of::<u32>() as u64;
        let CheckedSpillState { newest_sums, written, .. } = &*self.state.lock();
        let (older, open) = (self.older_sums.length() / SUM, written.offset / PAGE);
        let mut sums = vec![0; pages.end.min(older).min(open).saturating_sub(pages.start) as usize];
        self.older_sums.read_at(bytemuck::cast_slice_mut(&mut sums), pages.start * SUM)?;
        let newer =
            |page| if page == open { written.sum } else { newest_sums[(page - older) as usize] };
        sums.extend((pages.start + sums.len() as u64..pages.end).map(newer));
        Ok((sums, written.offset))
    }

    /// Returns a reader that reads the bytes once, in order. Each of its I/O errors wraps this crate's `Error`.
    pub fn reader(spill: impl Borrow<Self> + Send) -> impl Read + Send {
        SpillReader { spill, offset: 0 }
    }
}

struct SpillReader<S> {
    spill: S,
    offset: u64,
}

impl<S: Borrow<CheckedSpill>> Read for SpillReader<S> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = (self.spill.borrow().length() - self.offset).min(buffer.len() as u64) as usize;
        self.spill
            .borrow()
            .read_at(&mut buffer[..length], self.offset)
            .map_err(io::Error::other)?;
        self.offset += length as u64;
        Ok(length)
    }
}

impl Write for &CheckedSpill {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.append(bytes).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Context;
    use crate::error::ErrorKind;

    #[test]
    fn any_range_reads_back_beside_a_pending_claim_and_shows_a_changed_byte() {
        let spill = CheckedSpill::new(&Context::for_tests().temp);
        let (mut random, mut model) = (fastrand::Rng::with_seed(1), Vec::new());
        for turn in 0..300 {
            let mut bytes = vec![0; random.usize(1..[9, 4097, 40_000][turn % 3])];
            random.fill(&mut bytes);
            let claim = spill.claim(&bytes).unwrap();
            for end in [model.len(), random.usize(..=model.len())] {
                let start = end - random.usize(..=end.min(20_000));
                let mut read = vec![0; end - start];
                spill.read_at(&mut read, start as u64).unwrap();
                assert!(read == model[start..end]);
                if let Some(place) = random.choice(start..end) {
                    spill.bytes.write_at(&[model[place] ^ 1], place as u64).unwrap();
                    let error = spill.read_at(&mut read, start as u64).unwrap_err();
                    assert_eq!(error.kind(), ErrorKind::Corrupt);
                    spill.bytes.write_at(&[model[place]], place as u64).unwrap();
                }
            }
            spill.fulfil(&bytes, claim).unwrap();
            model.extend(bytes);
        }
    }
}
