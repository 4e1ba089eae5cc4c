//! The partners of a key as one string of bytes.
//!
//! ```text
//! list = (length + 1:varint  record)*
//!      | 0  spill:u64  start:u64  end:u64
//! ```
//!
//! A long list is stored once, and its copies only say where. So the temporary space does not grow with the product of a
//! key's records on the two sides.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::printer::RowWriter;
use crate::context::Context;
use crate::error::Result;
use crate::format::Record;
use crate::run::bytes::{MAX_VARINT, put_varint, take_varint};
use crate::store::checked_spill::CheckedSpill;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

/// The most bytes of a list that is not stored, and of all the copies of one that is not short.
pub const LONGEST_LIST: usize = 32 * KIB;
/// A list of up to this many bytes takes less time to copy than to read from its spill.
const SHORT_LIST: usize = KIB;
const STORED: u8 = 0;

/// Where long lists are stored, in one spill for each thread.
pub struct ListSpills {
    spills: Vec<CheckedSpill>,
    /// The length of the longest partner that has made a list too long.
    longest: AtomicUsize,
}

impl ListSpills {
    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self {
            spills: context.per_thread(|| Ok(CheckedSpill::new(&context.temp)))?,
            longest: 1.into(),
        })
    }

    /// Returns the bytes that [`StoredLists`] leases.
    pub fn reader_memory(&self) -> usize {
        self.longest.load(Relaxed)
    }
}

/// Gathers the list of one key after another on one thread.
pub struct ListBuilder<'a> {
    spills: &'a ListSpills,
    /// The index of this thread's own spill.
    own: usize,
    /// The partners that are not stored, and after [`Self::copy`] perhaps the place of those that are.
    bytes: Vec<u8>,
    stored: Range<u64>,
    copied: usize,
}

impl<'a> ListBuilder<'a> {
    pub fn new(spills: &'a ListSpills, own: usize) -> Self {
        Self { spills, own, bytes: Vec::with_capacity(LONGEST_LIST), stored: 0..0, copied: 0 }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.bytes.clear();
        (self.stored.start, self.copied) = (self.stored.end, 0);
    }

    /// Adds a partner. No copy may have been taken since the list was cleared.
    #[inline(always)]
    pub fn push(&mut self, record: &[u8]) -> Result<()> {
        let (mut head, mut length) = ([0; MAX_VARINT], 0);
        put_varint(&mut head, &mut length, record.len() as u64 + 1);
        self.bytes.extend(head[..length].iter());
        if self.bytes.len() + record.len() + MAX_VARINT > LONGEST_LIST {
            return self.store(record);
        }
        self.bytes.extend_from_slice(record);
        Ok(())
    }

    /// Returns the list for one more left record. It is empty if there is no partner.
    #[inline(always)]
    pub fn copy(&mut self) -> Result<&[u8]> {
        self.copied += self.bytes.len();
        let is_wasteful = self.bytes.len() > SHORT_LIST && self.copied > LONGEST_LIST;
        if (is_wasteful || !self.stored.is_empty()) && self.bytes.first() != Some(&STORED) {
            self.store(&[])?;
            self.bytes.push(STORED);
            self.bytes.extend(bytemuck::bytes_of(&[
                self.own as u64,
                self.stored.start,
                self.stored.end,
            ]));
        }
        Ok(&self.bytes)
    }

    #[cold]
    fn store(&mut self, more: &[u8]) -> Result<()> {
        let spill = &self.spills.spills[self.own];
        self.spills.longest.fetch_max(more.len(), Relaxed);
        spill.append(&self.bytes)?;
        spill.append(more)?;
        self.bytes.clear();
        self.stored.end = spill.length();
        Ok(())
    }
}

/// The stored lists, for all threads to read.
pub struct StoredLists {
    spills: Vec<CheckedSpill>,
    /// The buffer for a partner that is longer than a thread's own. Only the thread whose turn it is takes it.
    long: Mutex<Pages>,
}

impl StoredLists {
    pub fn new(context: &Context, spills: ListSpills) -> Result<Self> {
        Ok(Self {
            long: Mutex::new(Pages::new(&context.budget, spills.reader_memory())?),
            spills: spills.spills,
        })
    }

    /// Gives `row` each partner of `list`. `buffer` is scratch of [`LONGEST_LIST`] bytes.
    #[inline(always)]
    pub fn give(&self, list: Record, buffer: &mut [u8], row: &mut RowWriter) -> Result<()> {
        match list.bytes() {
            [STORED, place @ ..] => {
                self.give_stored(bytemuck::pod_read_unaligned(place), buffer, row)
            }
            _ => give_whole_records(list, row).map(drop),
        }
    }

    #[inline(never)]
    fn give_stored(&self, place: [u64; 3], buffer: &mut [u8], row: &mut RowWriter) -> Result<()> {
        let [spill, mut start, end] = place;
        let spill = &self.spills[spill as usize];
        while start < end {
            let length = (end - start).min(buffer.len() as u64) as usize;
            spill.read_at(&mut buffer[..length], start)?;
            let mut taken = give_whole_records(Record { padded: buffer, length }, row)?;
            if taken == 0 {
                let length =
                    take_varint(buffer, &mut taken).expect("the bytes are checked") as usize - 1;
                row.out.wait_for_turn()?;
                let padded = &mut self.long.lock()[..length];
                spill.read_at(padded, start + taken as u64)?;
                row.write(Record { padded, length })?;
                taken += length;
            }
            start += taken as u64;
        }
        Ok(())
    }
}

/// Gives `row` the partners that lie wholly in `list`, and returns how many bytes those take.
#[inline(always)]
fn give_whole_records(list: Record, row: &mut RowWriter) -> Result<usize> {
    let mut taken = 0;
    while taken < list.length {
        let mut start = taken;
        let length = take_varint(list.bytes(), &mut start).map(|length| length as usize - 1);
        let Some(length) = length.filter(|length| start + length <= list.length) else { break };
        row.write(Record { padded: &list.padded[start..], length })?;
        taken = start + length;
    }
    Ok(taken)
}
