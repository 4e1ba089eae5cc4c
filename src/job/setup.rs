//! What the tests of all jobs share: a naive model, awkward inputs, and the ways to run a job.

use std::collections::BTreeMap;
use std::io::{Cursor, Write};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::NamedTempFile;

use crate::error::Result;
use crate::run::Seen;
use crate::system::context::{Context, Tuning};
use crate::system::monitor::Stats;
use crate::system::{KIB, MIB};
use crate::{Count, Entry, Input, Key, Resources};

pub type Answer = Vec<(u64, Vec<u8>)>;

/// Every key of `texts`, with its count and first position.
pub fn model(texts: &[Vec<u8>], key: &Key) -> BTreeMap<Vec<u8>, Seen> {
    let (terminator, raw) = (key.framing.terminator, key.framing.raw);
    let (mut keys, mut position) = (BTreeMap::new(), 0);
    for line in texts.iter().flat_map(|text| text.split_inclusive(|&byte| byte == terminator)) {
        let line = line.strip_suffix(&[terminator]).unwrap_or(line);
        let strips_return = !raw && terminator == b'\n';
        let key = line.strip_suffix(b"\r").filter(|_| strips_return).unwrap_or(line);
        if raw || !key.is_empty() {
            keys.entry(key.to_vec()).or_insert(Seen { count: 0, first: position }).count += 1;
        }
        position += line.len() as u64 + 1;
    }
    keys
}

/// In ascending order of key.
pub fn model_counts(texts: &[Vec<u8>], key: &Key) -> Answer {
    model(texts, key).into_iter().map(|(key, seen)| (seen.count, key)).collect()
}

pub fn collect(entries: impl Iterator<Item = Result<Entry>>) -> Result<Answer> {
    entries.map(|entry| entry.map(|entry| (entry.count(), entry.key().to_vec()))).collect()
}

#[derive(Clone, Copy, Debug)]
pub enum Arrival {
    Files,
    Pipes,
    Alternating,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub threads: usize,
    pub arrival: Arrival,
    /// A bit for each text that comes as its tally.
    pub tallied: u64,
    pub tuning: Tuning,
}

impl Setup {
    pub fn new(arrival: Arrival) -> Self {
        let tuning = Tuning { hash_seed: Some(1), ..Tuning::default() };
        Self { threads: 2, arrival, tallied: 0, tuning }
    }

    /// Under the least cap.
    pub fn resources(self) -> Resources {
        Resources { tuning: self.tuning, ..Resources::new() }.memory(16 << 20).threads(self.threads)
    }

    /// Gives `job` the inputs for `texts`, which must succeed and return all that it leased.
    #[track_caller]
    pub fn run<T>(
        self,
        texts: &[Vec<u8>],
        key: &Key,
        job: impl FnOnce(&Context, Vec<Result<Input>>) -> Result<T>,
    ) -> (T, Stats) {
        let mut files = Vec::new();
        let input = |(index, text): (usize, &Vec<u8>)| {
            let bytes = match self.tallied >> (index % 64) & 1 {
                0 => text.clone(),
                _ => Self { tallied: 0, ..self }.tally(std::slice::from_ref(text), key),
            };
            if let (Arrival::Pipes, _) | (Arrival::Alternating, 1) = (self.arrival, index % 2) {
                return Ok(Input::reader(Cursor::new(bytes)));
            }
            let mut file = NamedTempFile::new().unwrap();
            file.write_all(&bytes).unwrap();
            let input = Input::path(file.path());
            files.push(file);
            Ok(input)
        };
        let context = Context::new(&self.resources()).unwrap();
        let budget = context.budget.available();
        let outcome = job(&context, texts.iter().enumerate().map(input).collect());
        let stats = context.monitor.stats();
        let outcome = outcome.unwrap_or_else(|error| panic!("{error}: {self:?} {stats:?}"));
        assert_eq!(context.budget.available(), budget, "a lease was not returned");
        (outcome, stats)
    }

    /// The bytes of the tally of `texts`.
    #[track_caller]
    pub fn tally(self, texts: &[Vec<u8>], key: &Key) -> Vec<u8> {
        let save = |context: &Context, inputs| {
            let mut tally = Vec::new();
            Count::new().key(key.clone()).save_in(context, inputs, |bytes| {
                tally.extend(bytes);
                Ok(())
            })?;
            Ok(tally)
        };
        self.run(texts, key, save).0
    }
}

pub fn lines(count: usize, mut key: impl FnMut(usize) -> u64) -> Vec<u8> {
    (0..count).flat_map(|line| format!("key/{}\n", key(line)).into_bytes()).collect()
}

/// Rank `r` is drawn in proportion to about `1 / r`.
pub fn skewed(random: &mut Rng, population: u64) -> u64 {
    (population as f64).powf(random.f64()) as u64
}

/// Short lines, and between them lines as long as the least cap allows.
pub fn with_longest_lines(seed: u64) -> Vec<u8> {
    let (mut random, mut text) = (Rng::with_seed(seed), Vec::new());
    for line in 0..7 {
        text.extend(lines(20_000, |_| random.u64(..100_000)));
        text.extend(vec![b'x'; 2 * MIB - 1]);
        text.extend([b'a' + line % 5, b'\n']);
    }
    text
}

pub fn seeded() -> Config {
    Config {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    }
}

pub fn any_setup() -> impl Strategy<Value = Setup> {
    use proptest::sample::select;
    let tuning = (
        select(&[7, 64, 500, 128 * KIB]),
        select(&[256, 2 * KIB, 16 * KIB, usize::MAX]),
        select(&[64, 300, 256 * KIB]),
        select(&[2, 3, usize::MAX]),
        any::<u64>(),
        select(&[0, 0, u64::MAX >> 3, u64::MAX]),
    )
        .prop_map(
            |(
                block_size,
                structure_limit,
                tally_block_size,
                fan_in_limit,
                seed,
                ignored_hash_bits,
            )| {
                let hash_seed = Some(seed);
                Tuning {
                    block_size,
                    structure_limit,
                    tally_block_size,
                    fan_in_limit,
                    hash_seed,
                    ignored_hash_bits,
                }
            },
        );
    let arrival = select(&[Arrival::Files, Arrival::Pipes, Arrival::Alternating]);
    (1..=3usize, arrival, prop_oneof![Just(0), any::<u64>()], tuning)
        .prop_map(|(threads, arrival, tallied, tuning)| Setup { threads, arrival, tallied, tuning })
}

pub fn any_key() -> impl Strategy<Value = Key> {
    use proptest::bool::weighted;
    (weighted(0.3), weighted(0.2))
        .prop_map(|(raw, zero)| Key::record().raw(raw).zero_terminated(zero))
}

/// Files that draw from one stock of awkward keys, evenly or not, and may be cut anywhere.
pub fn any_texts() -> impl Strategy<Value = Vec<Vec<u8>>> {
    use proptest::collection::vec;
    let tail = vec(proptest::sample::select(b"\0\n\raab\x80\xfd".as_slice()), 0..8);
    let stem = proptest::sample::select(&[0, 0, 0, 11, 30, 254, 600]);
    let key = (stem, tail).prop_map(|(stem, tail)| [vec![b's'; stem], tail].concat());
    (vec(key, 1..150), vec((0..700usize, any::<u64>()), 1..4)).prop_map(|(keys, files)| {
        let text = |(count, seed)| {
            let mut random = Rng::with_seed(seed);
            let is_even = random.bool();
            let mut text = Vec::new();
            for _ in 0..count {
                let rank = skewed(&mut random, keys.len() as u64) as usize - 1;
                text.extend(&keys[if is_even { random.usize(..keys.len()) } else { rank }]);
                text.push(b'\n');
            }
            text.truncate(text.len().saturating_sub(random.usize(..3)));
            text
        };
        files.into_iter().map(text).collect()
    })
}
