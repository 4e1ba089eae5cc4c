//! What a small sample says about the input. The sample only steers the plan: no answer depends on it.
//!
//! Equal keys often come in bursts, which would make a rare key look frequent. So the evidence that a key repeats across
//! the input is the number of separate sampled regions (`regions`) in which it occurs.

use std::ops::ControlFlow;

use fastrand::Rng;

use super::weights::Weights;
use crate::context::Context;
use crate::error::Result;
use crate::exec::chao::{most_unseen_keys, unseen_keys};
use crate::exec::scan::{KeyScan, estimate};
use crate::group::memory_per_key;
use crate::sieve::USED_BITS;
use crate::sys::MIB;
use crate::sys::memory::pages::Pages;

/// The sample is one part in this many of the input, but usually no less than [`USUAL_BYTES`].
const PARTS_OF_A_LARGE_INPUT: u64 = 400;
pub const USUAL_BYTES: u64 = 16 * MIB as u64;
/// The sample of an input of known length is at most one part in this many, even if that is below [`USUAL_BYTES`].
const PARTS_OF_A_SMALL_INPUT: u64 = 16;
const MOST_RECORDS: usize = 4 << 20;
const MOST_PROBES: usize = 16 << 10;
/// Beyond this many, candidates would not stay in any cache.
const MOST_CANDIDATES: usize = 1 << 20;

/// The estimates from a sample of the input, by which `top` chooses and sizes its plan.
pub struct Sample {
    /// The number of records in the sample.
    pub size: u64,
    /// The estimated number of records in the stored input.
    pub records: f64,
    /// The estimated number of distinct keys in the stored input.
    pub distinct: f64,
    /// Whether so few keys repeat that the answer probably ends among keys that occur once.
    pub is_nearly_unique: bool,
    /// The bytes that a table would take for one key.
    pub memory_per_key: f64,
    /// The Nth highest count within the sample; 0 if fewer than N keys repeat.
    pub nth_count: u64,
    pub candidates: Candidates,
    /// Some of the keys that occurred in only one sampled region.
    pub probes: Vec<RareKey>,
    /// How many rare keys of the input each probe stands for, if none of those keys recurs.
    pub keys_per_probe: f64,
}

/// The keys that could plausibly be among the first N.
#[derive(Default)]
pub struct Candidates {
    pub hashes: Vec<u64>,
    /// Whether `hashes` lists every candidate. It does not if there were too many.
    pub is_complete: bool,
    /// The candidates' share of the sample's records.
    pub share: f64,
}

#[derive(Clone, Copy)]
pub struct RareKey {
    pub hash: u64,
    pub count: u64,
}

struct SampledHash {
    hash: u64,
    count: u64,
    regions: usize,
}

impl Sample {
    pub fn take(context: &Context, keys: &KeyScan, limit: u64) -> Result<Self> {
        Self::of_bytes(context, keys, limit, size_for(keys))
    }

    pub fn of_bytes(context: &Context, keys: &KeyScan, limit: u64, bytes: u64) -> Result<Self> {
        Self::of_weights(context, keys, limit, bytes, Weights::default())
    }

    /// Takes a sample in which each record is drawn as often as its weight says. Its counts are in mean records.
    pub fn of_weights(
        context: &Context,
        keys: &KeyScan,
        limit: u64,
        bytes: u64,
        weights: Weights,
    ) -> Result<Self> {
        context.monitor.begin("sample", Some(bytes.min(keys.input.stored_bytes())));

        // A record is stored as the used bits of its hash, with the number of its sampled region in the other bits.
        let memory = (keys.spare_memory() / 2).min(MOST_RECORDS * size_of::<u64>());
        let mut pages = Pages::new(&context.budget, memory.next_multiple_of(size_of::<u64>()))?;
        let slots: &mut [u64] = bytemuck::cast_slice_mut(&mut pages);
        let (mut size, mut seen, mut key_bytes, mut random) = (0, 0, 0, Rng::with_seed(bytes));
        let sampled_bytes = estimate::sample(keys, bytes, &mut |region, batch| {
            for (index, key) in batch.keys.iter().enumerate() {
                for _ in 0..weights.draws(batch.records.terms, index, &mut random) {
                    if let Some(slot) = slots.get_mut(seen) {
                        *slot = key.hash & USED_BITS | u64::from(region);
                    }
                    (seen, key_bytes) = (seen + 1, key_bytes + u64::from(key.length));
                }
            }
            size = seen.min(slots.len());
            if size < slots.len() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        let sampled = &mut slots[..size];
        sampled.sort_unstable();

        // By now the sample has shown how far compressed files expand.
        let records = seen as f64 * keys.input.stored_bytes() as f64 / sampled_bytes.max(1) as f64;
        let scale = (records / size.max(1) as f64).max(1.0);
        let mut keys_by_regions = [0; 4];
        for seen in sampled_hashes(sampled) {
            keys_by_regions[seen.regions.min(4) - 1] += 1;
        }
        let repeating_keys: usize = keys_by_regions[1..].iter().sum();
        let nth_count = nth_count(sampled, limit);
        let stride = keys_by_regions[0] / MOST_PROBES + 1;
        let lone = sampled_hashes(sampled).filter(|seen| seen.regions == 1);
        Ok(Self {
            size: size as u64,
            records,
            distinct: estimate_distinct(keys_by_regions.map(|keys| keys as f64), scale),
            is_nearly_unique: 16.0 * repeating_keys as f64 * scale < size as f64,
            memory_per_key: memory_per_key(key_bytes as f64 / seen.max(1) as f64),
            nth_count,
            candidates: candidates(sampled, nth_count, limit, keys.spare_memory()),
            probes: lone
                .step_by(stride)
                .map(|SampledHash { hash, count, .. }| RareKey { hash, count })
                .collect(),
            keys_per_probe: scale * stride as f64,
        })
    }
}

/// Returns how many bytes of the input to sample.
pub fn size_for(keys: &KeyScan) -> u64 {
    let stored = keys.input.stored_bytes();
    let bytes = (stored / PARTS_OF_A_LARGE_INPUT).max(USUAL_BYTES);
    if keys.input.length().is_some() { bytes.min(stored / PARTS_OF_A_SMALL_INPUT) } else { bytes }
}

fn sampled_hashes(sorted: &[u64]) -> impl Iterator<Item = SampledHash> {
    sorted.chunk_by(|a, b| (a ^ b) & USED_BITS == 0).map(|records| SampledHash {
        hash: records[0] & USED_BITS,
        count: records.len() as u64,
        regions: records.chunk_by(u64::eq).count(),
    })
}

fn repeaters(sorted: &[u64]) -> impl Iterator<Item = SampledHash> {
    sampled_hashes(sorted).filter(|seen| seen.regions > 1)
}

fn nth_count(sorted: &[u64], limit: u64) -> u64 {
    let mut keys_by_count = std::collections::BTreeMap::<u64, u64>::new();
    for seen in repeaters(sorted) {
        *keys_by_count.entry(seen.count).or_default() += 1;
    }
    let mut keys = 0;
    let nth = keys_by_count.into_iter().rev().find(|(_, more)| {
        keys += more;
        keys >= limit
    });
    nth.map_or(0, |(count, _)| count)
}

/// Picks the repeating keys that the sample has at least a quarter as often as the Nth key. A rarer key is very unlikely
/// to be even half as frequent as the Nth in the input.
fn candidates(sorted: &[u64], nth_count: u64, limit: u64, memory: usize) -> Candidates {
    // More candidates than this mean that counts fall off so slowly that no sieve could tell the Nth from the rest.
    let plausible =
        usize::try_from(limit.saturating_mul(64).saturating_add(4096)).unwrap_or(usize::MAX);
    let most = plausible.min(MOST_CANDIDATES).min(memory / 512);
    let mut chosen = repeaters(sorted).filter(|seen| seen.count >= nth_count / 4);
    let mut candidates = Candidates::default();
    for seen in chosen.by_ref().take(most) {
        candidates.hashes.push(seen.hash);
        candidates.share += seen.count as f64 / sorted.len() as f64;
    }
    candidates.is_complete = chosen.next().is_none();
    candidates
}

/// Estimates the input's distinct keys from the numbers of keys seen in one, two, three and more sampled regions.
fn estimate_distinct([one, two, three, more]: [f64; 4], scale: f64) -> f64 {
    let seen = one + two + three + more;
    let (at_least, at_most) = (unseen_keys(one, two, scale), most_unseen_keys(one, scale));
    let three_if_even = 2.0 * two * two / (3.0 * one.max(1.0));
    let is_even = three <= 1.5 * three_if_even + 10.0;
    seen + if is_even { at_least } else { (at_least * at_most).sqrt() }
}
