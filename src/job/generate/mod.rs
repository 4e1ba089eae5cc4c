//! `generate`: seeded test data.
//!
//! Each chunk of lines has a seed of its own, so threads make chunks side by side and the bytes do
//! not depend on how many threads there are.

mod log;
mod power_law;

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use memchr::memchr;
use rapidhash::v3::rapidhash_v3;

use self::power_law::PowerLaw;
use crate::context::Context;
use crate::error::Result;
use crate::sys::thread::turns::Turns;

const LINES_PER_CHUNK: usize = 4096;
const LONGEST_LINE: usize = 192;
const MEAN_URL: u64 = 75;
const MEAN_WORD: u64 = 9;
const MEAN_ROW: u64 = 44;
const MEAN_REQUEST: u64 = 200;
const WORDS_PER_LINE: usize = 8;
const WORDS: usize = 2048;
const BASE_32: &[u8; 32] = b"0123456789abcdefghijklmnopqrstuv";
const CONSONANTS: &[u8; 16] = b"bdfghklmnprstvwz";
const VOWELS: &[u8; 5] = b"aeiou";

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Workload {
    /// One URL on each line
    Urls,
    /// Lines of words with spaces between
    Words,
    /// A number, a dot and a phrase on each line, as in `415. Kobe tazu`
    Rows,
    /// A web server's log, in the combined format
    Log,
}

impl Workload {
    fn lines_per_chunk(self) -> u64 {
        // Lines of a log are up to four times as long as the others.
        LINES_PER_CHUNK as u64 / if matches!(self, Self::Log) { 4 } else { 1 }
    }
}

/// The settings for generating keys whose popularity follows a power law.
#[derive(Clone, Copy)]
pub struct Generator {
    pub kind: Workload,
    /// The output ends with the line that reaches this many bytes.
    pub size: u64,
    pub seed: u64,
    /// How many different keys there are to draw from; by default, about as many as are written.
    pub distinct: Option<u64>,
    /// The exponent of the power law: the key of rank `r` is drawn in proportion to about `r` to the power `-skew`.
    pub skew: f64,
}

impl Generator {
    pub fn generate(
        self,
        context: &Context,
        write: impl FnMut(&[u8]) -> Result<()> + Send,
    ) -> Result<()> {
        context.monitor.begin("generate", Some(self.size));
        let _chunks = context.budget.lease(context.threads * LINES_PER_CHUNK * LONGEST_LINE)?;
        let (words, next_chunk) = (invent_words(), AtomicU64::new(0));
        let turns = Turns::new(&context.monitor, (self.size, write));
        context.in_parallel(0..context.threads, |_| {
            let mut text = Vec::with_capacity(LINES_PER_CHUNK * LONGEST_LINE);
            loop {
                let chunk = next_chunk.fetch_add(1, Relaxed);
                self.fill_chunk(&words, chunk, &mut text);
                let mut turn = turns.take(chunk)?;
                let (bytes_left, write) = &mut *turn;
                let Some(last_wanted) = bytes_left.checked_sub(1) else {
                    turn.pass();
                    return Ok(());
                };
                let last = last_wanted.min(text.len() as u64 - 1) as usize;
                let lines =
                    &text[..=last + memchr(b'\n', &text[last..]).expect("a chunk ends a line")];
                write(lines)?;
                context.monitor.advance(lines.len())?;
                *bytes_left = bytes_left.saturating_sub(lines.len() as u64);
                turn.pass();
            }
        })
    }

    fn fill_chunk(self, words: &[Vec<u8>], chunk: u64, text: &mut Vec<u8>) {
        let mean_key = match self.kind {
            Workload::Urls => MEAN_URL,
            Workload::Words => MEAN_WORD,
            Workload::Rows => MEAN_ROW,
            Workload::Log => MEAN_REQUEST,
        };
        let population = self.distinct.unwrap_or(self.size / mean_key).max(1);
        let (mut random, ranks) =
            (self.random_for(b'c', chunk), PowerLaw::new(population, self.skew));
        text.clear();
        for line in 0..self.kind.lines_per_chunk() {
            match self.kind {
                Workload::Urls => {
                    self.push_url(words, ranks.draw(&mut random), true, text);
                    text.push(b'\n');
                }
                Workload::Log => {
                    let (number, [path, referer]) = (
                        chunk * self.kind.lines_per_chunk() + line,
                        [(); 2].map(|()| ranks.draw(&mut random)),
                    );
                    let push_path = |text: &mut _| self.push_url(words, path, false, text);
                    let push_referer = |text: &mut _| self.push_url(words, referer, true, text);
                    log::push_line(number, &mut random, push_path, push_referer, text);
                }
                Workload::Rows => {
                    text.extend(itoa::Buffer::new().format(random.u32(..1 << 31)).bytes());
                    self.push_phrase(words, ranks.draw(&mut random), text);
                }
                Workload::Words => {
                    for later_words in (0..WORDS_PER_LINE).rev() {
                        self.push_word(ranks.draw(&mut random), text);
                        text.push(if later_words == 0 { b'\n' } else { b' ' });
                    }
                }
            }
        }
    }

    /// Appends `rank` as a numeral with syllables for digits, so frequent words are short and no two ranks share a word.
    fn push_word(self, mut rank: u64, text: &mut Vec<u8>) {
        let base = (CONSONANTS.len() * VOWELS.len()) as u64;
        // Each digit shifts those after it, or the last syllables would nearly all be the same.
        let mut syllable = self.seed % base;
        loop {
            syllable = (7 * syllable + rank % base) % base;
            let (consonant, vowel) =
                (syllable as usize / VOWELS.len(), syllable as usize % VOWELS.len());
            text.extend([CONSONANTS[consonant], VOWELS[vowel]]);
            let Some(rest) = (rank / base).checked_sub(1) else { return };
            rank = rest;
        }
    }

    /// Appends the phrase of `rank`. The phrase ends with the rank's own word, so that no two ranks share a phrase.
    fn push_phrase(self, words: &[Vec<u8>], rank: u64, text: &mut Vec<u8>) {
        let mut random = self.random_for(b'p', rank);
        text.extend_from_slice(b". ");
        let first_letter = text.len();
        for _ in 0..random.u8(..7) {
            text.extend_from_slice(&words[random.usize(..WORDS)]);
            text.push(b' ');
        }
        self.push_word(rank, text);
        text[first_letter].make_ascii_uppercase();
        text.push(b'\n');
    }

    fn push_url(self, words: &[Vec<u8>], rank: u64, has_host: bool, text: &mut Vec<u8>) {
        let mut random = self.random_for(b'u', rank);
        // The host is the lesser of two draws, so that some hosts have more URLs than others.
        let host = random.usize(..WORDS).min(random.usize(..WORDS));
        if has_host {
            text.extend_from_slice(b"https://");
            text.extend_from_slice(&words[host]);
            text.extend_from_slice(b".example");
        }
        for _ in 0..random.u8(1..=8) {
            text.push(b'/');
            text.extend_from_slice(&words[random.usize(..WORDS)]);
        }
        text.extend_from_slice(b"?item=");
        // The item is a bijection of the rank, so that no two ranks share a URL.
        let item = rank.wrapping_add(self.seed << 40).wrapping_mul(0x2545_f491_4f6c_dd1d);
        text.extend((0..13).map(|digit| BASE_32[(item >> (5 * digit)) as usize & 31]));
    }

    fn random_for(self, purpose: u8, number: u64) -> Rng {
        Rng::with_seed(rapidhash_v3(
            [self.seed, purpose.into(), number].map(u64::to_le_bytes).as_flattened(),
        ))
    }
}

fn invent_words() -> Vec<Vec<u8>> {
    let mut random = Rng::with_seed(0);
    let mut word = |syllables| -> Vec<u8> {
        let syllable = |_| [CONSONANTS[random.usize(..16)], VOWELS[random.usize(..5)]];
        (0..syllables).flat_map(syllable).collect()
    };
    (0..WORDS).map(|index| word(2 + index % 4)).collect()
}
