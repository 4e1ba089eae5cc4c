//! The helpers that the tests of all jobs share: a naive model, awkward inputs, and the ways to run a job.

use std::collections::{BTreeMap, HashMap};
use std::io::{Cursor, Write};

use fastrand::Rng;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use tempfile::NamedTempFile;

use crate::agg::PositionedCount;
use crate::api::{Count, Entry};
use crate::context::{Context, LEAST_MEMORY, Resources};
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::format::{BOM, Framing};
use crate::input::Input;
use crate::key::Key;
use crate::sys::thread::stats::Stats;
use crate::sys::tuning::Tuning;
use crate::sys::{KIB, MIB};

pub type ModelAnswer = Vec<(u64, Vec<u8>)>;

/// A record as the naive model reads it. An empty line is a record too.
pub struct ModelRecord<'a> {
    /// The record as it is printed, without its terminator.
    pub bytes: &'a [u8],
    pub key: &'a [u8],
    pub position: u64,
    /// The index of the text that holds the record. `offset` is relative to the start of that text.
    pub text: usize,
    pub offset: usize,
}

pub fn model_records<'a>(texts: &'a [Vec<u8>], key: &Key) -> Vec<ModelRecord<'a>> {
    let Framing { terminator, raw, words, .. } = key.framing();
    let is_end = |byte: &u8| *byte == terminator || (words && b" \t\n\x0b\x0c\r".contains(byte));
    let strips_return = !raw && terminator == b'\n';
    let (mut records, mut position) = (Vec::new(), 0);
    for (index, text) in texts.iter().enumerate() {
        let mut offset = 0;
        for ended in text.split_inclusive(is_end) {
            let bytes = &ended[..ended.len() - usize::from(ended.last().is_some_and(is_end))];
            let marks = bytes.chunks(BOM.len()).take_while(|&chunk| !raw && chunk == BOM).count();
            let (lead, bytes) = bytes.split_at(marks * BOM.len());
            (position, offset) = (position + lead.len() as u64, offset + lead.len());
            let key = bytes.strip_suffix(b"\r").filter(|_| strips_return).unwrap_or(bytes);
            if !words || !key.is_empty() {
                records.push(ModelRecord { bytes, key, position, text: index, offset });
            }
            position += bytes.len() as u64 + 1;
            offset += ended.len() - lead.len();
        }
    }
    records
}

/// Returns every key of `texts` that is counted, with its count and first position.
pub fn model(texts: &[Vec<u8>], key: &Key) -> BTreeMap<Vec<u8>, PositionedCount> {
    let (mut keys, is_raw) = (HashMap::new(), key.framing().raw);
    for record in model_records(texts, key) {
        if is_raw || !record.key.is_empty() {
            let first = record.position;
            keys.entry(record.key).or_insert(PositionedCount { count: 0, first }).count += 1;
        }
    }
    keys.into_iter().map(|(key, seen)| (key.to_vec(), seen)).collect()
}

/// Returns the two outputs of a filtering job: the records for which `is_kept` holds, and the removed records.
pub fn model_outputs(
    records: &[ModelRecord],
    key: &Key,
    mut is_kept: impl FnMut(usize, &[u8]) -> bool,
) -> [Vec<u8>; 2] {
    let mut outputs = [Vec::new(), Vec::new()];
    for (index, record) in records.iter().enumerate() {
        let output = &mut outputs[usize::from(!is_kept(index, record.key))];
        output.extend(record.bytes);
        output.push(key.framing().terminator);
    }
    outputs
}

/// Runs `job`, and returns the records that it keeps and the records that it removes.
pub fn gather(job: impl FnOnce(FilterOutputs) -> Result<()>) -> Result<[Vec<u8>; 2]> {
    let mut outputs = [Vec::new(), Vec::new()];
    let [mut kept, mut removed] = outputs.each_mut().map(|output| {
        |bytes: &[u8]| {
            output.extend(bytes);
            Ok(())
        }
    });
    job(FilterOutputs { kept: Some(&mut kept), removed: Some(&mut removed), on_source: None })?;
    Ok(outputs)
}

/// Returns a line for each of `keys`. Each line is too long for the smallest table.
pub fn wide_lines(keys: &[u8]) -> Vec<u8> {
    keys.iter().flat_map(|&key| [vec![key; 120], vec![b'\n']].concat()).collect()
}

/// Returns setups in which a table of [`wide_lines`] overflows at each of its first `keys` keys in turn.
pub fn every_overflow(keys: usize) -> impl Iterator<Item = Setup> {
    let limits = (128..160 * keys + 256).step_by(72);
    let shapes = [Arrival::Files, Arrival::Pipes]
        .into_iter()
        .flat_map(|arrival| [(arrival, 3, 100), (arrival, 2, 400), (arrival, 1, 128 * KIB)]);
    let shapes: Vec<_> = shapes.collect();
    limits.flat_map(move |structure_limit| {
        shapes.clone().into_iter().map(move |(arrival, threads, block_size)| {
            let tuning = Tuning { structure_limit, block_size, ..Setup::new(arrival).tuning };
            Setup { threads, tuning, ..Setup::new(arrival) }
        })
    })
}

/// Returns the model's count of each key, in ascending order of key.
pub fn model_counts(texts: &[Vec<u8>], key: &Key) -> ModelAnswer {
    model(texts, key).into_iter().map(|(key, seen)| (seen.count, key)).collect()
}

pub fn collect(entries: impl Iterator<Item = Result<Entry>>) -> Result<ModelAnswer> {
    entries.map(|entry| entry.map(|entry| (entry.count(), entry.key().to_vec()))).collect()
}

/// Whether a test's texts reach the job as files, as pipes, or as each in turn.
#[derive(Clone, Copy, Debug)]
pub enum Arrival {
    Files,
    Pipes,
    Alternating,
}

/// One way to run a job: its resources, its tuning, and the form of its inputs.
#[derive(Clone, Copy, Debug)]
pub struct Setup {
    pub memory: u64,
    pub threads: usize,
    pub arrival: Arrival,
    /// A mask in which bit `i` is set if text `i` reaches the job as its tally.
    pub tallied: u64,
    pub tuning: Tuning,
}

impl Setup {
    pub fn new(arrival: Arrival) -> Self {
        let tuning = Tuning { hash_seed: Some(1), ..Tuning::default() };
        Self { memory: LEAST_MEMORY, threads: 2, arrival, tallied: 0, tuning }
    }

    pub fn is_piped(self, text: usize) -> bool {
        matches!((self.arrival, text % 2), (Arrival::Pipes, _) | (Arrival::Alternating, 1))
    }

    pub fn resources(self) -> Resources {
        Resources { tuning: self.tuning, ..Resources::new() }
            .memory(self.memory)
            .threads(self.threads)
    }

    /// Runs `job` with `texts` as its inputs, and asserts that it succeeds and returns all its leases.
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
            if self.is_piped(index) {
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

    /// Returns the bytes of the tally of `texts`.
    #[track_caller]
    pub fn tally(self, texts: &[Vec<u8>], key: &Key) -> Vec<u8> {
        let save = |context: &Context, inputs| {
            let mut tally = Vec::new();
            Count::new().key(key.clone()).spec.save(context, inputs, |bytes| {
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

/// Draws a rank in `1..population`. The chance of rank `r` is roughly proportional to `1 / r`.
pub fn skewed(random: &mut Rng, population: u64) -> u64 {
    (population as f64).powf(random.f64()) as u64
}

/// Returns a text of short lines, and between them lines as long as the least cap allows.
pub fn with_longest_lines(seed: u64) -> Vec<u8> {
    let (mut random, mut text) = (Rng::with_seed(seed), Vec::new());
    for line in 0..7 {
        text.extend(lines(20_000, |_| random.u64(..100_000)));
        text.extend(vec![b'x'; 2 * MIB - 1]);
        text.extend([b'a' + line % 5, b'\n']);
    }
    text
}

/// Returns by how much the long tests thin out their cases. `.ci/run` sets `THOROUGH`, and so runs them all.
pub fn thinning() -> u32 {
    if std::env::var_os("THOROUGH").is_some() { 1 } else { 4 }
}

/// Returns a proptest configuration that draws the same cases every time.
pub fn seeded() -> Config {
    seeded_cases(Config::default().cases)
}

/// Returns the configuration of [`seeded`], for another number of cases in a thorough run.
pub fn seeded_cases(cases: u32) -> Config {
    Config {
        cases: cases / thinning(),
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
        select(&[0, 2, 3, 4096]),
    )
        .prop_map(
            |(
                block_size,
                structure_limit,
                tally_block_size,
                fan_in_limit,
                seed,
                ignored_hash_bits,
                partition_limit,
            )| {
                let hash_seed = Some(seed);
                Tuning {
                    block_size,
                    structure_limit,
                    best_arena: if seed % 3 == 0 { 256 } else { usize::MAX },
                    tally_block_size,
                    fan_in_limit,
                    partition_limit,
                    hash_seed,
                    ignored_hash_bits,
                    ..Tuning::default()
                }
            },
        );
    let arrival = select(&[Arrival::Files, Arrival::Pipes, Arrival::Alternating]);
    (1..=3usize, arrival, prop_oneof![Just(0), any::<u64>()], tuning).prop_map(
        |(threads, arrival, tallied, tuning)| Setup {
            threads,
            tallied,
            tuning,
            ..Setup::new(arrival)
        },
    )
}

pub fn any_key() -> impl Strategy<Value = Key> {
    use proptest::bool::weighted;
    (weighted(0.25), weighted(0.3), weighted(0.2)).prop_map(|(words, raw, zero)| {
        if words { Key::words() } else { Key::record() }.raw(raw).zero_terminated(zero)
    })
}

/// Generates texts that draw from one pool of awkward keys, evenly or with a skew. A text may end in mid-line.
pub fn any_texts() -> impl Strategy<Value = Vec<Vec<u8>>> {
    use proptest::collection::vec;
    let tail = vec(proptest::sample::select(b"\0\n\r aab\x80\xfd".as_slice()), 0..8);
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
