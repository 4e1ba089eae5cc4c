//! Hands on the tokens of a text some hundreds at a time, so that a text of any length takes fixed memory.

use std::ops::Range;

use super::LONGEST_NGRAM;
use crate::format::terminators::{STEP, note_bits};

/// The queue is drained once it holds this many tokens. That is several n-grams, since the end of one is handed on twice.
const FULL: usize = 3 * LONGEST_NGRAM as usize;
/// The most tokens in the queue, with room for the step that fills it.
pub const MOST_QUEUED: usize = FULL + STEP / 2;

/// Where a token lies in its text.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Token {
    pub start: u32,
    pub end: u32,
}

impl Token {
    #[inline(always)]
    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

/// Moves the tokens that `keep` accepts to the front, and returns them.
pub fn retain(tokens: &mut [Token], keep: impl Fn(Token) -> bool) -> &mut [Token] {
    let mut kept = 0;
    for index in 0..tokens.len() {
        tokens[kept] = tokens[index];
        kept += usize::from(keep(tokens[kept]));
    }
    &mut tokens[..kept]
}

/// A function that takes tokens in order. It may remove some by moving the others to the front, and returns how many are left.
pub type TokenSink<'a, E> = &'a mut dyn FnMut(&mut [Token]) -> Result<usize, E>;

/// Gathers tokens for a sink. Each call of the sink starts with the last `overlap` tokens of the call before, so every
/// n-gram lies whole in exactly one call.
pub struct TokenQueue<'a, E> {
    /// The start and the end of each token in turn. The last token may have only its start so far.
    edges: &'a mut [u32],
    filled: usize,
    overlap: usize,
    /// The text, if it has underscores. They join words, but are no word by themselves.
    underscored: Option<&'a [u8]>,
    sink: TokenSink<'a, E>,
}

impl<'a, E> TokenQueue<'a, E> {
    /// Makes an empty queue in `room`, which must hold [`MOST_QUEUED`] tokens.
    pub fn new(room: &'a mut [Token], overlap: usize, sink: TokenSink<'a, E>) -> Self {
        Self { edges: bytemuck::cast_slice_mut(room), filled: 0, overlap, underscored: None, sink }
    }

    /// Adds a token, unless it is empty.
    #[inline(always)]
    pub fn push(&mut self, token: Range<usize>) -> Result<(), E> {
        self.edges[self.filled..][..2].copy_from_slice(&[token.start as u32, token.end as u32]);
        self.filled += 2 * usize::from(!token.is_empty());
        self.drain_if_full()
    }

    /// Adds the offset of each bit of `edges`, counted from `position`, as the next start or end of a token.
    #[inline(always)]
    pub fn push_edges(&mut self, edges: u64, position: usize) -> Result<(), E> {
        note_bits::<8>(&mut self.edges[self.filled..][..STEP], edges, position as u32);
        self.filled += edges.count_ones() as usize;
        self.drain_if_full()
    }

    /// Says that the tokens so far, or those that come next, may include runs of underscores alone.
    pub fn expect_underscores(&mut self, text: &'a [u8]) {
        self.underscored = Some(text);
    }

    #[inline(always)]
    fn drain_if_full(&mut self) -> Result<(), E> {
        if self.filled < 2 * FULL { Ok(()) } else { self.drain() }
    }

    /// Hands on the whole tokens that have gathered.
    pub fn drain(&mut self) -> Result<(), E> {
        let (whole, open_start) = (self.filled / 2 * 2, self.edges[self.filled.saturating_sub(1)]);
        let mut tokens: &mut [Token] = bytemuck::cast_slice_mut(&mut self.edges[..whole]);
        if let Some(text) = self.underscored {
            tokens = retain(tokens, |token| text[token.range()].iter().any(|&byte| byte != b'_'));
        }
        let left = (self.sink)(tokens)?;
        let kept = left.min(self.overlap);
        self.edges.copy_within(2 * (left - kept)..2 * left, 0);
        self.edges[2 * kept] = open_start;
        self.filled = 2 * kept + self.filled % 2;
        Ok(())
    }
}
