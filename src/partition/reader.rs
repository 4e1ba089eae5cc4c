//! Reads a partition of any size in batches, in constant memory.

use super::Partition;
use super::entry::{self, LONG_HEAD, LONGEST_PARTITIONED_KEY, LONGEST_VALUE};
use crate::context::Context;
use crate::error::Result;
use crate::format::PADDING;
use crate::key::HashedKey;
use crate::run::Value;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;
use crate::sys::simd::cpu::CACHE_LINE;

const READ_SIZE: usize = 64 * KIB;
/// The bytes before each read, which hold the start of the entry that the last read has cut.
const CARRY: usize =
    (LONG_HEAD + LONGEST_PARTITIONED_KEY + LONGEST_VALUE).next_multiple_of(CACHE_LINE);
const BATCH_ENTRIES: usize = 512;

/// Some entries of a partition. Their keys lie in the padded `text`, and have no hashes yet.
pub struct EntryBatch<'a, V> {
    pub text: &'a [u8],
    pub keys: &'a mut [HashedKey],
    pub values: &'a [V],
}

pub struct PartitionReader<V> {
    buffer: Pages,
    keys: Vec<HashedKey>,
    values: Vec<V>,
}

impl<V: Value> PartitionReader<V> {
    pub const MEMORY: usize = CARRY + READ_SIZE + PADDING;

    pub fn new(context: &Context) -> Result<Self> {
        Ok(Self {
            buffer: Pages::new(&context.budget, Self::MEMORY)?,
            keys: vec![HashedKey::default(); BATCH_ENTRIES],
            values: vec![V::zeroed(); BATCH_ENTRIES],
        })
    }

    /// Gives `take` the entries of `partition` until it returns false, and returns whether it has taken them all.
    /// Damage may show only in a later batch, so nothing that was taken may be printed before this has returned.
    pub fn read(
        &mut self,
        context: &Context,
        partition: &Partition,
        take: &mut dyn FnMut(EntryBatch<V>) -> Result<bool>,
    ) -> Result<bool> {
        let Self { buffer, keys, values } = self;
        for stripe in &partition.stripes {
            let (mut read, mut at) = (stripe.reader(), CARRY);
            while let length @ 1.. = read(&mut buffer[CARRY..][..READ_SIZE])? {
                let (text, end) = (&**buffer, CARRY + length);
                loop {
                    let mut count = 0;
                    for (key, value) in keys.iter_mut().zip(values.iter_mut()) {
                        let Some((place, decoded, next)) = entry::decode(text, at, end) else {
                            break;
                        };
                        (key.start, key.length) =
                            (place.start as u32, (place.end - place.start) as u32);
                        (*value, at, count) = (decoded, next, count + 1);
                    }
                    if count == 0 {
                        break;
                    } else if !take(EntryBatch {
                        text,
                        keys: &mut keys[..count],
                        values: &values[..count],
                    })? {
                        return Ok(false);
                    }
                }
                let start = CARRY.checked_sub(end - at).ok_or_else(|| stripe.damaged())?;
                buffer.copy_within(at..end, start);
                at = start;
                context.monitor.advance(length)?;
            }
            if at != CARRY {
                return Err(stripe.damaged());
            }
        }
        Ok(true)
    }
}
