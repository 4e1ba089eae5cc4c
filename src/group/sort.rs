//! Sorts an arena's entries by key, while touching each key as seldom as it can.
//!
//! An item holds eleven bytes of its key, so most comparisons are of two integers. Items that tie
//! are refilled from further into their keys, past whatever all of them share, and sorted again.

use super::arena::{Address, ArenaEntry, prefetch_entry};
use crate::run::Value;
use crate::run::bytes::{COLUMN, column, common_prefix};

/// An entry's sort key. From the high end, it holds key bytes padded with zeros, how many of them are not padding, and
/// the entry's address.
pub type SortItem = u128;

const KEY_BYTES: usize = 11;
/// The byte count that an item stores when its key has more bytes than the item holds.
const GOES_ON: usize = KEY_BYTES + 1;
/// Keys that still tie after this many refills are compared whole, which bounds the stack.
const MOST_REFILLS: usize = 32;
pub const LOOKAHEAD: usize = 16;

#[inline(always)]
pub fn address(item: SortItem) -> Address {
    item as Address
}

/// Fills `items`, one for every `stride` of `entries`, with the order of their keys.
pub fn sort<V: Value>(entries: &[u8], stride: usize, items: &mut [SortItem]) {
    for (item, entry) in items.iter_mut().zip(ArenaEntry::<V>::all(entries).step_by(stride)) {
        *item = entry.address.into();
    }
    sort_from::<V>(entries, items, 0, MOST_REFILLS);
}

/// Sorts keys that share their first `depth` bytes.
fn sort_from<V: Value>(entries: &[u8], items: &mut [SortItem], depth: usize, refills: usize) {
    let rest = |item: SortItem| &ArenaEntry::<V>::at(entries, address(item)).key[depth..];
    if items.len() <= 2 || refills == 0 {
        return items.sort_unstable_by_key(|&item| rest(item));
    }
    let mut shared = rest(items[0]);
    for_each_prefetched(entries, items, |item| {
        shared = &shared[..common_prefix(shared, rest(*item))];
        !shared.is_empty()
    });
    for_each_prefetched(entries, items, |item| {
        *item = pack(&rest(*item)[shared.len()..], address(*item));
        true
    });
    items.sort_unstable();

    let mut start = 0;
    let mut prefetched = 0;
    while start < items.len() {
        let prefix = items[start] >> Address::BITS;
        let end = start
            + items[start..].iter().take_while(|&&item| item >> Address::BITS == prefix).count();
        if end - start > 1 && usize::from(prefix as u8) == GOES_ON {
            // Most groups of ties are too small to prefetch in their own loops, so their entries are prefetched here.
            let ahead = prefetched.max(start)..(start + 2 * LOOKAHEAD).min(items.len());
            prefetched = ahead.end;
            items[ahead].iter().for_each(|&item| prefetch_entry(entries, address(item)));
            sort_from::<V>(
                entries,
                &mut items[start..end],
                depth + shared.len() + KEY_BYTES,
                refills - 1,
            );
        }
        start = end;
    }
}

/// Visits the items in order, prefetching their entries, until `visit` returns false.
#[inline(always)]
fn for_each_prefetched(
    entries: &[u8],
    items: &mut [SortItem],
    mut visit: impl FnMut(&mut SortItem) -> bool,
) {
    for index in 0..items.len() {
        if let Some(&later) = items.get(index + LOOKAHEAD) {
            prefetch_entry(entries, address(later));
        }
        if !visit(&mut items[index]) {
            break;
        }
    }
}

#[inline(always)]
fn pack(key: &[u8], address: Address) -> SortItem {
    let first = SortItem::from(column(key, 0)) << u64::BITS;
    let second = column(key, key.len().min(COLUMN)) * u64::from(key.len() > COLUMN);
    let unused_bits = 8 * (2 * COLUMN - KEY_BYTES);
    first
        | SortItem::from(second >> unused_bits << unused_bits)
        | (key.len().min(GOES_ON) as SortItem) << Address::BITS
        | SortItem::from(address)
}

#[cfg(test)]
mod tests {
    use super::super::arena::Arena;
    use crate::context::Context;

    #[test]
    fn keys_come_out_in_byte_order() {
        let mut random = fastrand::Rng::with_seed(5);
        for stems in [1, 13, 30, 900] {
            let key = |_| {
                let mut key = vec![b'x'; random.usize(..stems)];
                key.extend((0..random.usize(..14)).map(|_| [0, 0, 1, 255][random.usize(..4)]));
                key
            };
            let mut keys: Vec<Vec<u8>> = (0..3000).map(key).collect();
            let mut arena = Arena::new(&Context::for_tests(), 4 << 20).unwrap();
            for key in &keys {
                arena.push_joined(&[key], ()).unwrap();
            }
            arena.sort();
            keys.sort();
            assert!((0..keys.len()).map(|rank| arena.sorted(rank).key).eq(&keys));
        }
    }
}
