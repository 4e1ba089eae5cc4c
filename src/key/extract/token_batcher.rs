//! Turns a record into a key for each of its tokens or n-grams.

use super::batch_builder::{BatchBuilder, BatchTarget, NgramSource};
use super::extractor::{Extractor, ScratchBuffers, write_leading_fields};
use super::rejection::Rejection;
use crate::error::Error;
use crate::format::Record;
use crate::key::batch::{AfterBatch, RecordSpan};
use crate::key::field::normaliser::KeyWriter;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::key::skip_log::findings::Symptom;
use crate::key::token::{self, MOST_QUEUED, Token, TokenPlan, TokenQueue, Tokens};
use crate::key::values::RecordValues;
use crate::notice::Notice;

/// Why not all the keys of a record were added.
pub enum Interruption {
    Rejected(Rejection),
    Failed(Error),
}

impl From<Rejection> for Interruption {
    fn from(rejection: Rejection) -> Self {
        Self::Rejected(rejection)
    }
}

impl From<Error> for Interruption {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// The record that an extractor has admitted last.
pub struct AdmittedRecord<'a> {
    pub record: Record<'a>,
    pub span: RecordSpan,
    /// How many of the record's keys have been added. A record that outgrows a thread's scratch is continued after
    /// these keys in the shared scratch.
    pub added: usize,
}

pub struct TokenBatcher {
    plan: TokenPlan,
    queued: Vec<Token>,
}

impl TokenBatcher {
    pub fn of(plan: &KeyPlan) -> Option<Self> {
        Some(Self { plan: plan.tokens?, queued: vec![Token::default(); MOST_QUEUED] })
    }

    /// Adds the keys of `admitted` that have not been added yet.
    pub fn add(
        &mut self,
        extractor: &mut Extractor,
        admitted: &mut AdmittedRecord,
        buffers: ScratchBuffers,
        builder: &mut BatchBuilder,
        to: &mut BatchTarget,
    ) -> Result<(), Interruption> {
        let Extractor { plan, cells, finder, values, symptoms, stripped, .. } = extractor;
        let (record, kind) = (admitted.record, self.plan.kind);
        let mut writer = KeyWriter::new(buffers.key, plan.writes_compound);
        write_leading_fields(plan, cells, record, buffers.field, &mut writer)?;
        let (mut text, mut offset) = match plan.parts[0] {
            KeyPart::Slot(slot) => {
                let value = plan.fields[slot].value(cells, record, buffers.field)?;
                (value.ok_or(Rejection::Absent(slot))?, 0)
            }
            _ => (&record.bytes()[*stripped..], *stripped),
        };
        if kind != Tokens::Matches && finder.regex.is_some() {
            let field = text;
            finder.each_match(field, buffers.haystack, |piece| {
                text = piece;
                Ok(())
            })?;
            offset += text.as_ptr().addr().saturating_sub(field.as_ptr().addr()).min(field.len());
        }
        let text = to.padded(text);
        let source = NgramSource {
            text,
            tokens: self.plan,
            normaliser: plan.normaliser,
            span: admitted.span,
            offset,
        };
        let mut keys = NgramWriter {
            source,
            values,
            shares_text: plan.shares_text(),
            leading: writer.length(),
            writer,
            to_skip: admitted.added,
            added: &mut admitted.added,
        };
        let sink = &mut |tokens: &mut [Token]| keys.add(tokens, builder, to);
        let queue = &mut TokenQueue::new(&mut self.queued, self.plan.ngram - 1, sink);
        match (kind, &mut finder.regex) {
            (Tokens::Words, _) => {
                if !token::cut_words(text, queue)? {
                    symptoms.push((Symptom::Notice(Notice::NotUtf8), 0));
                }
            }
            (Tokens::Blanks, _) => token::cut_blanks(text, queue)?,
            (Tokens::Chars, _) => token::cut_chars(text.bytes(), queue)?,
            (Tokens::Lines, _) => token::cut_lines(text.bytes(), plan.key.is_raw, queue)?,
            (Tokens::Matches, regex) => {
                let (pattern, captures) = regex.as_mut().expect("the plan has checked for a regex");
                let haystack =
                    pattern.haystack(text.bytes(), buffers.haystack).map_err(Rejection::NoRoom)?;
                token::cut_matches(haystack, &pattern.regex, captures, queue)?;
            }
        }
        queue.drain()
    }
}

/// Writes the n-grams of one record to the batches.
struct NgramWriter<'a> {
    source: NgramSource<'a>,
    values: &'a RecordValues,
    shares_text: bool,
    /// The writer of keys that are put together one by one. Its first `leading` bytes start every key.
    writer: KeyWriter<'a>,
    leading: usize,
    /// How many of the next keys an earlier attempt has added.
    to_skip: usize,
    added: &'a mut usize,
}

impl NgramWriter<'_> {
    /// Adds each n-gram within `tokens`, after removing the tokens of which the normalisers leave nothing. Returns how
    /// many tokens are left.
    fn add(
        &mut self,
        mut tokens: &mut [Token],
        builder: &mut BatchBuilder,
        to: &mut BatchTarget,
    ) -> Result<usize, Interruption> {
        let NgramSource { text, normaliser, tokens: TokenPlan { ngram, .. }, .. } = self.source;
        if normaliser.narrows() {
            tokens = token::retain(tokens, |token| {
                normaliser.narrow(&text.padded[token.range()]).is_some_and(|it| !it.is_empty())
            });
        }
        let skipped = self.to_skip.min(tokens.len().saturating_sub(ngram - 1));
        self.to_skip -= skipped;
        let mut rest = &tokens[skipped..];
        while rest.len() >= ngram {
            let added = match self
                .shares_text
                .then(|| builder.add_ngrams(&self.source, rest, self.values, to))
            {
                Some(0) if !builder.is_empty() => {
                    builder.flush(AfterBatch::Batch, to).map(|()| 0)?
                }
                Some(0) | None => self.add_one(&rest[..ngram], builder, to).map(|()| 1)?,
                Some(added) => added,
            };
            *self.added += added;
            rest = &rest[added..];
        }
        Ok(tokens.len())
    }

    fn add_one(
        &mut self,
        ngram: &[Token],
        builder: &mut BatchBuilder,
        to: &mut BatchTarget,
    ) -> Result<(), Interruption> {
        let (source, writer) = (&self.source, &mut self.writer);
        writer.truncate(self.leading);
        for (index, token) in ngram.iter().enumerate() {
            if index > 0 {
                writer.push(source.tokens.joint());
            }
            let narrowed = source.normaliser.narrow(&source.text.padded[token.range()]);
            source.normaliser.write(narrowed.unwrap_or_default(), writer);
        }
        writer.end_field();
        let key = writer.key().map_err(Rejection::NoRoom)?;
        Ok(builder.add(key, source.span_of(ngram[0]), self.values, to)?)
    }
}
