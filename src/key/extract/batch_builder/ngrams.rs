//! Adds n-grams to a batch as overlapping stretches of one text.

use bstr::ByteSlice;

use super::{BatchBuilder, BatchTarget};
use crate::format::{PADDING, Record};
use crate::key::HashedKey;
use crate::key::batch::RecordSpan;
use crate::key::field::normaliser::{KeyWriter, Normaliser};
use crate::key::token::{Token, TokenPlan};
use crate::key::values::RecordValues;
use crate::run::bytes::copy_start;
use crate::sys::simd::chunk::{Chunk, first_bits};
use crate::sys::simd::cpu::with_avx2;

/// The text of one record that n-grams are taken from.
#[derive(Clone, Copy)]
pub struct NgramSource<'a> {
    pub text: Record<'a>,
    pub tokens: TokenPlan,
    pub normaliser: Normaliser,
    pub span: RecordSpan,
    /// The offset of `text` in its line or its decoded field.
    pub offset: usize,
}

impl NgramSource<'_> {
    /// Returns the span of the key that starts with `token`.
    #[inline(always)]
    pub fn span_of(&self, token: Token) -> RecordSpan {
        self.span.of_token(self.offset as u32 + token.start)
    }
}

impl BatchBuilder {
    /// Adds the first n-grams of `tokens`, as many as fit, and returns how many that is.
    ///
    /// Each token is copied once, with a joint after it. An n-gram is then a stretch of that text, and its bytes are
    /// copied only if a table takes it.
    pub fn add_ngrams(
        &mut self,
        source: &NgramSource,
        tokens: &[Token],
        values: &RecordValues,
        to: &BatchTarget,
    ) -> usize {
        with_avx2(
            #[inline(always)]
            || {
                let (overlap, before) = (source.tokens.ngram - 1, self.keys.len());
                let tokens = &tokens[..tokens.len().min(self.vacancies() + overlap)];
                let (written, filled) = self.write_tokens(source, tokens);
                if written <= overlap {
                    return 0;
                }
                let (written, count) = (&mut self.tokens[..written], written - overlap);
                self.filled = filled;
                self.keys.extend(written.iter().zip(&written[overlap..]).map(|(first, last)| {
                    HashedKey {
                        start: first.start,
                        length: last.start + last.length - first.start,
                        hash: 0,
                    }
                }));
                self.spans.extend(tokens[..count].iter().map(|&token| source.span_of(token)));
                self.terms.iter_mut().for_each(|terms| terms.resize(before + count, values.term));
                if let Some(hasher) = to.hasher.rolling().filter(|_| self.hashed == before) {
                    hasher.roll(&self.text, written, &mut self.keys[before..]);
                    self.hashed += count;
                }
                count
            },
        )
    }

    /// Writes `tokens` in their normal form after the keys so far, and notes where each lies. Returns how many fit,
    /// and where the last one's joint ends.
    #[inline(always)]
    fn write_tokens(&mut self, source: &NgramSource, tokens: &[Token]) -> (usize, usize) {
        let NgramSource { text: Record { padded, .. }, normaliser, tokens: plan, .. } = *source;
        let ([first, ..], [.., last]) = (tokens, tokens) else { return (0, self.filled) };
        let covered = &padded[first.range().start..last.range().end];
        let may_need_unicode = normaliser.rewrites() && covered.find_non_ascii_byte().is_some();
        let (room, joint) = (self.text.len() - PADDING, plan.joint().len());
        let (text, mut filled, mut written) = (&mut *self.text, self.filled, 0);
        if plan.ngram == 1 && !may_need_unicode && filled + covered.len() <= room {
            // Single tokens need no joints, so one copy serves them all.
            text[filled..][..covered.len()].copy_from_slice(covered);
            for (place, token) in self.tokens.iter_mut().zip(tokens) {
                (place.start, place.length) =
                    (filled as u32 + token.start - first.start, token.end - token.start);
            }
            (filled, written) = (filled + covered.len(), tokens.len());
        }
        for (place, token) in self.tokens[written..].iter_mut().zip(&tokens[written..]) {
            let mut length = (token.end - token.start) as usize;
            if filled + length >= room {
                break;
            }
            let (to, from) = (&mut text[filled..], &padded[token.start as usize..]);
            if may_need_unicode && !starts_with_ascii(from, length) {
                let mut writer = KeyWriter::new(&mut to[..room - 1 - filled], false);
                normaliser.write(&from[..length], &mut writer);
                let Ok(folded) = writer.finish() else { break };
                length = folded.len();
            } else {
                copy_start(to, from, length);
            }
            to[length] = b' ';
            (place.start, place.length) = (filled as u32, length as u32);
            (filled, written) = (filled + length + joint, written + 1);
        }
        if normaliser.rewrites() {
            // The padding lets the loop run over whole vectors.
            text[self.filled..][..(filled - self.filled).next_multiple_of(32)]
                .make_ascii_lowercase();
        }
        (written, filled)
    }
}

/// Whether the first `length` bytes of `text` are ASCII. A short token takes no branch on its length.
#[inline(always)]
fn starts_with_ascii(text: &[u8], length: usize) -> bool {
    match text.get(..Chunk::<1>::WIDTH) {
        Some(start) if length <= start.len() => {
            Chunk::<1>::load(start).matching(|byte| !byte.is_ascii()) & first_bits(length) == 0
        }
        _ => text[..length].is_ascii(),
    }
}
