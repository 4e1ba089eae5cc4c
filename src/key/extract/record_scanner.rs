//! Cuts one thread's blocks into records, and tells the ledger what is doubtful about them.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{ErrorKind, Result};
use crate::format::csv::row_ends;
use crate::format::{Framing, terminators};
use crate::input::{Block, Header, Heading, Note, Origin, RowChecks};
use crate::key::skip_log::Ledger;
use crate::key::skip_log::findings::{Findings, Opening, Sighting, Sign, Spot};
use crate::message::display::Excerpt;
use crate::sys::simd::cpu;

pub struct Inspector<'a> {
    /// This is `None` for a sample, of which nothing is told.
    ledger: Option<&'a Ledger>,
    /// The framing of a source that has no dialect of its own.
    usual: Framing,
    comment: Option<Arc<[u8]>>,
    has_header: bool,
    /// The source that `checks` are for.
    source: Option<usize>,
    checks: RowChecks,
    /// The ledger has had the block's records before this offset from an earlier pass.
    fresh: usize,
    /// These two tell of the block as far as it has been cut.
    may_have_bom: bool,
    is_ascii: bool,
    pub(super) findings: Findings,
}

/// Some whole records of a block, whose ends have been noted.
#[derive(Clone, Copy)]
pub struct Cut {
    pub count: usize,
    /// Where the search goes on.
    pub next: usize,
    pub may_span_lines: bool,
    /// Whether to ask [`Inspector::doubts_start`] of each record.
    pub has_doubtful_starts: bool,
    /// Whether to call [`Inspector::check_cells`] for each record.
    pub has_doubtful_cells: bool,
}

/// A sign that has been noted in the block at hand.
#[derive(Clone, Copy)]
pub(super) struct Noted(usize);

impl<'a> Inspector<'a> {
    pub fn new(usual: Framing, heading: &Heading, ledger: Option<&'a Ledger>) -> Self {
        Self {
            ledger,
            usual,
            comment: heading.comment.as_deref().map(Arc::from),
            has_header: !heading.is_none(),
            source: None,
            checks: RowChecks::new(usual, &Header::default(), None),
            fresh: 0,
            may_have_bom: false,
            is_ascii: false,
            findings: Findings::default(),
        }
    }

    /// Starts on a block. Returns whether it is of another source than the last.
    pub fn begin(&mut self, origin: Origin, text: &[u8]) -> bool {
        self.fresh = self.ledger.map_or(text.len(), |ledger| ledger.known(origin, text.len()));
        (self.may_have_bom, self.is_ascii) = (false, self.usual.csv.is_none());
        let is_new = !text.is_empty() && self.source.replace(origin.index) != Some(origin.index);
        if is_new && self.has_header {
            self.checks = RowChecks::new(self.usual, origin.header, self.comment.clone());
        }
        is_new
    }

    /// The framing of the block's source.
    #[inline(always)]
    pub fn framing(&self) -> Framing {
        self.checks.framing
    }

    /// Whether the ledger has yet to hear of the record that starts at this offset.
    #[inline(always)]
    fn is_fresh(&self, start: usize) -> bool {
        start >= self.fresh
    }

    /// Notes the ends of the next records in `ends`.
    pub fn cut(&mut self, block: Block, from: usize, ends: &mut [u32]) -> Cut {
        let framing = self.framing();
        let cut = match framing.csv {
            Some(dialect) => {
                let (format, most) = ((dialect, framing.terminator), self.checks.most_delimiters());
                let rows = cpu::with_avx2(
                    #[inline(always)]
                    || row_ends::find(block, from, format, most, ends),
                );
                Cut {
                    count: rows.count,
                    next: rows.next,
                    may_span_lines: rows.may_span_lines,
                    has_doubtful_starts: true,
                    has_doubtful_cells: rows.is_irregular,
                }
            }
            None => {
                let found = terminators::find(block, from, framing, ends);
                self.may_have_bom |= found.may_have_bom && !framing.raw;
                self.is_ascii &= found.is_ascii;
                Cut {
                    count: found.count,
                    next: found.next,
                    may_span_lines: false,
                    has_doubtful_starts: self.may_have_bom || self.has_header || framing.has_holes,
                    has_doubtful_cells: false,
                }
            }
        };
        // Most blocks are new to the ledger as a whole, and have one line for each record.
        self.findings.lines += match from.max(self.fresh) {
            start if start >= cut.next => 0,
            start if start == from && !cut.may_span_lines && !framing.words => cut.count as u64,
            start => framing.count_lines(&block.text()[start..cut.next]),
        };
        cut
    }

    /// This is true only if all the records that were cut from this block are ASCII.
    pub(super) fn is_ascii(&self) -> bool {
        self.is_ascii
    }

    /// Whether `record` may have a lead, or fail [`Self::check_start`].
    #[inline(always)]
    pub fn doubts_start(&self, block: Block, record: Range<usize>) -> bool {
        self.checks.doubts_start(&block.padded[record.start..], record.end - record.start)
    }

    /// The length that a line must have for its start to be in doubt, unless any length will do.
    pub(super) fn doubtful_length(&self) -> Option<usize> {
        self.checks.header_length().filter(|_| !self.may_have_bom && self.comment.is_none())
    }

    /// Notes a comment or a header among the records. Returns whether `record` is one.
    pub fn check_start(&mut self, text: &[u8], record: Range<usize>) -> bool {
        !self.framing().words
            && self.with_note(text, record, |checks, record, note| checks.check_start(record, note))
    }

    pub fn check_cells(&mut self, text: &[u8], record: Range<usize>) {
        self.with_note(text, record, |checks, record, note| checks.check_cells(record, note));
    }

    /// Lets `check` note whatever it finds in `record`.
    pub fn with_note<T>(
        &mut self,
        text: &[u8],
        record: Range<usize>,
        check: impl FnOnce(&RowChecks, &[u8], Note) -> T,
    ) -> T {
        let mut noted = Vec::new();
        let outcome = check(&self.checks, &text[record.clone()], &mut |notice, why| {
            let is_first = self.findings.index_of(Sign::Notice(notice)).is_none();
            noted.push((notice, if is_first { why() } else { String::new() }));
        });
        for (notice, why) in noted {
            self.note(Sign::Notice(notice), text, record.clone(), || why);
        }
        outcome
    }

    /// Counts a record that shows `sign`. Only the first in a block is asked `why`.
    #[inline(never)]
    pub(super) fn note(
        &mut self,
        sign: Sign,
        text: &[u8],
        record: Range<usize>,
        why: impl FnOnce() -> String,
    ) -> Option<Noted> {
        if !self.is_fresh(record.start) {
            return None;
        }
        let index = self.findings.index_of(sign).unwrap_or_else(|| {
            let (source, first) = (self.source.unwrap_or(0), self.spot(text, record, why()));
            self.findings.sightings.push((sign, Sighting { count: 0, source, first }));
            self.findings.sightings.len() - 1
        });
        self.note_again(Noted(index));
        Some(Noted(index))
    }

    /// Counts a later record of the block that shows the same sign.
    #[inline(always)]
    pub(super) fn note_again(&mut self, Noted(index): Noted) {
        self.findings.sightings[index].1.count += 1;
    }

    /// Notes a record that ends the job, unless an earlier one does.
    pub(super) fn note_fault(
        &mut self,
        kind: ErrorKind,
        text: &[u8],
        record: Range<usize>,
        why: impl FnOnce() -> String,
    ) {
        if self.is_fresh(record.start) && self.findings.fault.is_none() {
            self.findings.fault = Some((kind, self.spot(text, record, why())));
        }
    }

    #[cold]
    fn spot(&self, text: &[u8], record: Range<usize>, why: String) -> Spot {
        let line = self.framing().count_lines(&text[self.fresh..record.start]);
        Spot { line, why, record: Excerpt(&text[record]).to_string() }
    }

    /// Takes note of the block's first record. Returns whether its source may start with a tab.
    pub(super) fn note_opening(&mut self, origin: Origin, opening: Opening) -> bool {
        let is_first = origin.before == 0 && origin.header.skipped.is_none();
        let starts_with_tab = match self.ledger {
            None => Some(false),
            Some(_) if is_first => Some(opening.has_tab),
            Some(ledger) => ledger.starts_with_tab(origin),
        };
        self.findings.opening = Some(opening);
        starts_with_tab != Some(false)
    }

    /// Enters what was found in the block.
    pub fn finish(&mut self, origin: Origin, text: &[u8]) -> Result<()> {
        let findings = std::mem::take(&mut self.findings);
        let ledger = self.ledger.filter(|_| self.fresh < text.len());
        ledger.map_or(Ok(()), |ledger| ledger.enter(origin, self.fresh..text.len(), findings))
    }
}
