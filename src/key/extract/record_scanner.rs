//! Cuts one thread's blocks into records, and reports their symptoms to the skip log.

use std::ops::Range;
use std::sync::Arc;

use crate::error::{ErrorKind, Result};
use crate::format::csv::row_ends::{RowFinder, RowSyntax};
use crate::format::{Block, Framing, terminators};
use crate::input::{BlockOrigin, Header, HeaderSpec, Note, RowChecks};
use crate::key::skip_log::SkipLog;
use crate::key::skip_log::findings::{BadRecord, BlockReport, Finding, FirstRecord, Symptom};
use crate::message::display::Excerpt;

/// Finds the ends of records for one thread, and in the same scan the few records that need a closer look.
pub struct RecordScanner<'a> {
    /// The skip log, or `None` if nothing is reported, as for a sample.
    skip_log: Option<&'a SkipLog>,
    /// The framing of a source that has no dialect of its own.
    usual: Framing,
    comment: Option<Arc<[u8]>>,
    has_header: bool,
    /// The source that `checks` are for, and where in that their member starts.
    source: Option<(usize, u64)>,
    checks: RowChecks,
    pub(super) rows: RowFinder,
    /// The skip log has had the block's records before this offset from an earlier pass.
    fresh: usize,
    /// Whether the part of the block that has been cut may have a byte order mark.
    may_have_bom: bool,
    /// Whether the part of the block that has been cut is known to be ASCII.
    is_ascii: bool,
    pub(super) report: BlockReport,
}

/// The result of one [`RecordScanner::cut`]: how many record ends it found, and which checks the records need.
#[derive(Clone, Copy)]
pub struct RecordEnds {
    pub count: usize,
    /// The offset in the block at which the next search starts.
    pub next: usize,
    pub may_span_lines: bool,
    /// Whether to ask [`RecordScanner::needs_start_check`] of each record.
    pub needs_start_checks: bool,
    /// Whether to call [`RecordScanner::check_cells`] for each record.
    pub needs_cell_checks: bool,
}

/// The index of a finding in the report of the current block.
#[derive(Clone, Copy)]
pub(super) struct FindingIndex(usize);

impl<'a> RecordScanner<'a> {
    pub fn new(usual: Framing, header_spec: &HeaderSpec, skip_log: Option<&'a SkipLog>) -> Self {
        Self {
            skip_log,
            usual,
            comment: header_spec.comment.as_deref().map(Arc::from),
            has_header: !header_spec.is_none(),
            source: None,
            checks: RowChecks::new(usual, &Header::default(), None),
            rows: RowFinder::default(),
            fresh: 0,
            may_have_bom: false,
            is_ascii: false,
            report: BlockReport::default(),
        }
    }

    /// Starts on a block. Returns whether its source or member differs from that of the previous block.
    pub fn begin(&mut self, origin: BlockOrigin, text: &[u8]) -> bool {
        self.fresh =
            self.skip_log.map_or(text.len(), |skip_log| skip_log.known(origin, text.len()));
        self.report = BlockReport::default();
        (self.may_have_bom, self.is_ascii) = (false, self.usual.csv.is_none());
        let source = (origin.index, origin.start());
        let is_new = !text.is_empty() && self.source.replace(source) != Some(source);
        if is_new && self.has_header {
            self.checks = RowChecks::new(self.usual, origin.header, self.comment.clone());
        }
        is_new
    }

    /// Returns the framing of the block's source.
    #[inline(always)]
    pub fn framing(&self) -> Framing {
        self.checks.framing
    }

    /// Whether the record that starts at this offset is new to the skip log.
    #[inline(always)]
    fn is_fresh(&self, start: usize) -> bool {
        start >= self.fresh
    }

    /// Writes the end offsets of the next records to `ends`, searching from the offset `from`.
    pub fn cut(&mut self, block: Block, from: usize, ends: &mut [u32]) -> RecordEnds {
        let framing = self.framing();
        let cut = match framing.csv {
            Some(dialect) => {
                let (terminator, most_delimiters) =
                    (framing.terminator, self.checks.most_delimiters());
                let rows = self.rows.find(
                    block,
                    from,
                    RowSyntax { dialect, terminator, most_delimiters },
                    ends,
                );
                RecordEnds {
                    count: rows.count,
                    next: rows.next,
                    may_span_lines: rows.may_span_lines,
                    needs_start_checks: true,
                    needs_cell_checks: rows.is_irregular,
                }
            }
            None => {
                let found = terminators::find(block, from, framing, ends);
                self.may_have_bom |= found.may_have_bom && !framing.raw;
                self.is_ascii &= found.is_ascii;
                RecordEnds {
                    count: found.count,
                    next: found.next,
                    may_span_lines: false,
                    needs_start_checks: self.may_have_bom
                        || self.has_header
                        || framing.has_holes
                        || framing.has_directives,
                    needs_cell_checks: false,
                }
            }
        };
        // Most blocks are new to the skip log as a whole, and have one line for each record.
        self.report.lines += match from.max(self.fresh) {
            start if start >= cut.next => 0,
            start if start == from && !cut.may_span_lines && !framing.words => cut.count as u64,
            start => framing.count_lines(&block.text()[start..cut.next]),
        };
        cut
    }

    /// Whether all the records that were cut from this block are known to be ASCII.
    pub(super) fn is_ascii(&self) -> bool {
        self.is_ascii
    }

    /// Whether `record` may have a [lead](Framing::lead), or fail [`Self::check_start`].
    #[inline(always)]
    pub fn needs_start_check(&self, block: Block, record: Range<usize>) -> bool {
        self.checks.needs_start_check(&block.padded[record.start..], record.end - record.start)
    }

    /// Returns the length that a line must have for its start to need a check, or `None` if any line may need one.
    pub(super) fn length_to_check(&self) -> Option<usize> {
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
            let is_first = self.report.index_of(Symptom::Notice(notice)).is_none();
            noted.push((notice, if is_first { why() } else { String::new() }));
        });
        for (notice, why) in noted {
            self.note(Symptom::Notice(notice), text, record.clone(), || why);
        }
        outcome
    }

    /// Counts a record that shows `symptom`. `why` is called only for the first such record in a block.
    #[inline(never)]
    pub(super) fn note(
        &mut self,
        symptom: Symptom,
        text: &[u8],
        record: Range<usize>,
        why: impl FnOnce() -> String,
    ) -> Option<FindingIndex> {
        if !self.is_fresh(record.start) {
            return None;
        }
        let index = self.report.index_of(symptom).unwrap_or_else(|| {
            let (source, first) =
                (self.source.map_or(0, |it| it.0), self.bad_record(text, record, why()));
            self.report.findings.push((symptom, Finding { count: 0, source, first }));
            self.report.findings.len() - 1
        });
        self.note_again(FindingIndex(index));
        Some(FindingIndex(index))
    }

    /// Counts a later record of the block towards an existing finding.
    #[inline(always)]
    pub(super) fn note_again(&mut self, FindingIndex(index): FindingIndex) {
        self.report.findings[index].1.count += 1;
    }

    /// Whether the skip log has had all of `block` from an earlier pass, so that its symptoms do not matter.
    pub(super) fn is_known(&self, block: Block) -> bool {
        self.fresh >= block.length
    }

    /// Whether an earlier record of the block has shown `symptom`, so that later ones need only be counted.
    pub(super) fn has_noted(&self, symptom: Symptom) -> bool {
        self.report.index_of(symptom).is_some()
    }

    /// Adds `records` to the count of the block's finding for `symptom`, if the block has such a finding.
    pub(super) fn note_more(&mut self, symptom: Symptom, records: usize) {
        if let Some(index) = self.report.index_of(symptom) {
            self.report.findings[index].1.count += records as u64;
        }
    }

    /// Notes a record that ends the job, unless an earlier one does.
    pub(super) fn note_fault(
        &mut self,
        kind: ErrorKind,
        text: &[u8],
        record: Range<usize>,
        why: impl FnOnce() -> String,
    ) {
        if self.is_fresh(record.start) && self.report.fault.is_none() {
            self.report.fault = Some((kind, self.bad_record(text, record, why())));
        }
    }

    #[cold]
    fn bad_record(&self, text: &[u8], record: Range<usize>, why: String) -> BadRecord {
        let line = self.framing().count_lines(&text[self.fresh..record.start]);
        BadRecord { line, why, record: Excerpt(&text[record]).to_string() }
    }

    /// Notes the block's first record. Returns whether the first record of its source may contain a tab.
    pub(super) fn note_first_record(
        &mut self,
        origin: BlockOrigin,
        first_record: FirstRecord,
    ) -> bool {
        let starts_with_tab = match self.skip_log {
            None => Some(false),
            Some(_) if origin.starts_source() => Some(first_record.has_tab),
            Some(skip_log) => skip_log.starts_with_tab(origin),
        };
        self.report.first_record = Some(first_record);
        starts_with_tab != Some(false)
    }

    /// Enters the block's report in the skip log.
    pub fn finish(&mut self, origin: BlockOrigin, text: &[u8]) -> Result<()> {
        let report = std::mem::take(&mut self.report);
        let skip_log = self.skip_log.filter(|_| self.fresh < text.len());
        skip_log.map_or(Ok(()), |skip_log| skip_log.enter(origin, self.fresh..text.len(), report))
    }
}
