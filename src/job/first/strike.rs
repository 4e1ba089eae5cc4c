//! Reads the text after the head, and strikes out the head's keys as they come again.

use super::rows::survivors;
use crate::agg::Occurrence;
use crate::context::Context;
use crate::error::Result;
use crate::exec::rounds::PassState;
use crate::exec::scan::{KeyPass, KeyScan, fill_image};
use crate::group::InsertionOrderTable;
use crate::input::ReadMode;
use crate::key::{BATCH_SIZE, HashedKey};
use crate::sieve::NarrowSieve;
use crate::sys::memory::bitmap::Bitmap;

/// Makes a pass over the text after `head`, and sets the bit in `struck` of each surviving key that comes again.
/// `dropped` is the number of keys that were cut off the end of `head`.
pub fn strike(
    context: &Context,
    keys: &mut KeyScan,
    head: &InsertionOrderTable<Occurrence>,
    struck: &Bitmap,
    dropped: usize,
) -> Result<()> {
    let sieve = sieve_of_survivors(context, keys, head, struck)?;
    let pass = KeyPass::new("strike", ReadMode::Repeatable).without_tallies();
    // A saved pass suits only a head that took the same keys, since those that it saw repeat are never struck.
    let label = &match dropped {
        0 => format!("strike {}", keys.counted.head_records),
        _ => format!("strike {} less {dropped}", keys.counted.head_records),
    };
    let state = PassState { label, image: struck.words() };
    fill_image(keys, pass, state, &|batch| {
        let suspects = sieve.suspects(batch.keys, 1);
        head.find(batch.text, suspects, |_, entry| _ = struck.set(entry.address.into()));
    })
}

/// Makes a sieve of the head's surviving keys. Unlike the head, it fits in the cache and leaves out the frequent keys.
fn sieve_of_survivors(
    context: &Context,
    keys: &KeyScan,
    head: &InsertionOrderTable<Occurrence>,
    struck: &Bitmap,
) -> Result<NarrowSieve> {
    let wanted = survivors(head, struck, &mut 0).count() * NarrowSieve::BYTES_PER_MEMBER;
    let sieve = NarrowSieve::new(context, wanted.min(keys.spare_memory()), 1)?;
    let (mut cursor, mut batch) = (0, Vec::new());
    loop {
        let entries = survivors(head, struck, &mut cursor).take(BATCH_SIZE);
        batch.clear();
        batch.extend(
            entries.map(|entry| HashedKey { hash: keys.hash(entry.key), ..HashedKey::default() }),
        );
        if batch.is_empty() {
            return Ok(sieve);
        }
        sieve.add(&batch, 1);
    }
}
