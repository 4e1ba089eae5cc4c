//! Sorts the entries of a partition that lies in memory.
//!
//! An item holds an entry's offset, and above it the first 38 bits in which the keys differ. Items are sorted by radix,
//! and those that tie are refilled from further into their keys.

use std::cmp::Ordering;

use super::entry::{key_at, word};
use crate::run::bytes::{common_prefix, common_prefix_from};
use crate::sys::simd::cpu::{GROUP, in_groups, prefetch};

/// An entry's place in the order. Its low [`OFFSET_BITS`] are the offset of the entry.
pub type RadixItem = u64;

pub const OFFSET_BITS: u32 = 25;
/// The bit above the offset, which marks a key that equals the one before it.
const REPEAT: RadixItem = 1 << OFFSET_BITS;
const LOW_BITS: u32 = OFFSET_BITS + 1;
/// Fewer items than this are sorted by comparing their keys.
const LEAST_FOR_REFILL: usize = 4;

/// The number of items ahead that a key is prefetched.
const LOOKAHEAD: usize = 16;
const DIGIT_BITS: u32 = 10;
const DIGITS: usize = (RadixItem::BITS - LOW_BITS).div_ceil(DIGIT_BITS) as usize;
/// The digits cover the key's bits, and reach down into the offset.
const LOWEST_DIGIT: u32 = RadixItem::BITS - DIGITS as u32 * DIGIT_BITS;
/// Fewer items than this are sorted faster by comparing them than by counting their digits.
const LEAST_FOR_RADIX: usize = 1024;
/// Keys that still tie after this many refills are compared whole, which bounds the stack.
pub const MOST_REFILLS: usize = 48;

#[inline(always)]
pub fn offset(item: RadixItem) -> usize {
    item as usize & ((1 << OFFSET_BITS) - 1)
}

/// Returns whether the key of a sorted item equals that of the item before it.
#[inline(always)]
pub fn is_repeat(item: RadixItem) -> bool {
    item & REPEAT != 0
}

/// Sorts `items`, whose keys in `text` share their first `depth` bytes when padded with zeros, and marks the repeats.
/// `scratch` is at least as long as `items`.
pub fn sort(
    text: &[u8],
    items: &mut [RadixItem],
    scratch: &mut [RadixItem],
    mut depth: usize,
    refills: usize,
) {
    if items.len() < LEAST_FOR_REFILL || refills == 0 {
        return sort_by_keys(text, items, depth);
    }
    let words = &mut scratch[..items.len()];
    let differences = loop {
        let (first, mut differences, mut longest) =
            (word(text, key_at(text, offset(items[0])), depth), 0, 0);
        for (index, (slot, &item)) in words.iter_mut().zip(&*items).enumerate() {
            items.get(index + LOOKAHEAD).inspect(|&&later| prefetch(text, offset(later) + depth));
            let key = key_at(text, offset(item));
            (*slot, longest) = (word(text, key.clone(), depth), longest.max(key.end - key.start));
            differences |= *slot ^ first;
        }
        depth += size_of::<u64>();
        if differences != 0 {
            break differences;
        } else if longest <= depth {
            return sort_by_keys(text, items, depth);
        }
        // Keys that tie on a whole word may be long and equal, so all that they share is skipped at once.
        let rest = |item| text[key_at(text, offset(item))].get(depth..).unwrap_or_default();

        depth += items[1..].iter().fold(rest(items[0]).len(), |shared, &item| {
            common_prefix(&rest(items[0])[..shared], rest(item))
        });
    };
    let shift = differences.leading_zeros();
    for (item, &word) in items.iter_mut().zip(&*words) {
        *item = word << shift >> LOW_BITS << LOW_BITS | offset(*item) as u64;
    }
    depth -= LOW_BITS.saturating_sub(shift).div_ceil(8) as usize;
    if items.len() < LEAST_FOR_RADIX {
        items.sort_unstable();
    } else {
        sort_by_digits(items, words);
    }
    let mut start = 0;
    while start < items.len() {
        // The ties of many items are found at once, so that no branch depends on a single item.
        let window = &items[start..items.len().min(start + u64::BITS as usize)];
        let ties_next = |(item, next): (&u64, &u64)| u64::from((item ^ next) >> LOW_BITS == 0);
        let mut ties = window
            .iter()
            .zip(&window[1..])
            .rev()
            .fold(0, |later, pair| later << 1 | ties_next(pair));
        // The keys that tie are fetched side by side, before any of them is needed.
        let mut tied = ties | ties << 1;
        while tied != 0 {
            let entry = offset(window[tied.trailing_zeros() as usize]);
            prefetch(text, entry);
            prefetch(text, entry + depth + size_of::<u64>());
            tied &= tied - 1;
        }
        let mut next_start = start + (window.len() - 1).max(1);
        while ties != 0 {
            let first = start + ties.trailing_zeros() as usize;
            let mut end = first + (ties >> ties.trailing_zeros()).trailing_ones() as usize + 1;
            ties &= ties + (1 << ties.trailing_zeros());
            if end > next_start {
                end += items[end..]
                    .iter()
                    .take_while(|&&item| (item ^ items[first]) >> LOW_BITS == 0)
                    .count();
                next_start = end;
            }

            match &mut items[first..end] {
                pair @ [_, _] => sort_by_keys(text, pair, depth),
                tied => sort(text, tied, scratch, depth, refills - 1),
            }
        }
        start = next_start;
    }
}

/// Sorts by comparing whole keys, which share their first `depth` bytes when padded with zeros.
#[inline(always)]
fn sort_by_keys(text: &[u8], items: &mut [RadixItem], depth: usize) {
    if let [first, second] = items {
        let order = compare(text, depth, *first, *second);
        let exchange = if order.is_gt() { *first ^ *second } else { 0 };
        (*first, *second) =
            (*first ^ exchange, *second ^ exchange | if order.is_eq() { REPEAT } else { 0 });
    } else {
        // Keys that tie are mostly equal, and then one comparison of each is enough.
        let (first, rest) = items.split_at_mut(items.len().min(1));
        if rest.iter().all(|&item| compare(text, depth, first[0], item).is_eq()) {
            return rest.iter_mut().for_each(|item| *item |= REPEAT);
        }
        // A sort that has met no equal keys has shown each key to be below the next.
        let mut has_repeats = false;
        items.sort_unstable_by(|&a, &b| {
            let order = compare(text, depth, a, b);
            has_repeats |= order.is_eq();
            order
        });
        for index in (1..items.len()).filter(|_| has_repeats) {
            items[index] |= if compare(text, depth, items[index - 1], items[index]).is_eq() {
                REPEAT
            } else {
                0
            };
        }
    }
}

#[inline(always)]
fn compare(text: &[u8], depth: usize, a: RadixItem, b: RadixItem) -> Ordering {
    let (a, b) = (key_at(text, offset(a)), key_at(text, offset(b)));
    if a.len().max(b.len()) <= depth + size_of::<u64>() {
        return (word(text, a.clone(), depth), a.len())
            .cmp(&(word(text, b.clone(), depth), b.len()));
    }
    let (a, b) = (&text[a], &text[b]);
    let shared = common_prefix_from(a, b, depth);
    a.get(shared).cmp(&b.get(shared))
}

#[inline(never)]
fn sort_by_digits<'a>(mut items: &'a mut [RadixItem], mut scratch: &'a mut [RadixItem]) {
    const { assert!(DIGITS.is_multiple_of(2), "the last pass must write to `items`") };
    let digit = |item: RadixItem, place: usize| {
        (item >> (LOWEST_DIGIT + place as u32 * DIGIT_BITS)) as usize % (1 << DIGIT_BITS)
    };
    let mut counts = [[0u32; 1 << DIGIT_BITS]; DIGITS];
    in_groups(
        items,
        #[inline(always)]
        |group| {
            group.iter().for_each(|&item| {
                (0..DIGITS).for_each(|place| counts[place][digit(item, place)] += 1)
            });
        },
    );
    for (place, next) in counts.iter_mut().enumerate() {
        next.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
        in_groups(
            items,
            #[inline(always)]
            |group| {
                let mut targets = [0; GROUP];
                for (target, &item) in targets.iter_mut().zip(group) {
                    *target = next[digit(item, place)];
                    next[digit(item, place)] += 1;
                }
                targets
                    .into_iter()
                    .zip(group)
                    .for_each(|(target, &item)| scratch[target as usize] = item);
            },
        );
        (items, scratch) = (scratch, items);
    }
}
