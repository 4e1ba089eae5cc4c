//! Takes the keys from the records of a block, and notes the records that give none.
//!
//! Keys are put together in the thread's own scratch. A key that does not fit there is made again in the
//! long scratch that all threads share, so a long key takes memory only once.

use parking_lot::Mutex;

use super::batch_builder::{BatchBuilder, BatchTarget};
use super::columnar::{ColumnarKeys, RecordCursor};
use super::counted_rows::add_counted_rows;
use super::extractor::Extractor;
use super::record_scanner::{FindingIndex, RecordEnds, RecordScanner};
use super::rejection::Rejection;
use super::scratch::{Scratch, SharedScratch, too_long};
use super::token_batcher::{AdmittedRecord, Interruption, TokenBatcher};
use crate::error::{Error, ErrorKind, Result};
use crate::format::{Block, IndexedRow, PositionalFields, Record, Syntax, fitting_format};
use crate::input::BlockOrigin;
use crate::key::batch::{AfterBatch, RecordSpan};
use crate::key::filter::condition::refuse_condition;
use crate::key::plan::KeyPlan;
use crate::key::skip_log::findings::{FirstRecord, Symptom};
use crate::message::display::Excerpt;
use crate::message::wording::either;
use crate::notice::Notice;

/// A record at which the short way stops is parsed twice. So after this many streaks of fewer than [`SHORT_STREAK`]
/// records, the other records that were cut with them all take the long way.
const MOST_SHORT_STREAKS: usize = 16;
const SHORT_STREAK: usize = 3;
/// Records that take at most one part in this many of the record limit have no key that is too long, even once folded.
const PARTS_PER_JOINED_RECORDS: usize = 8;

/// Builds one thread's batches when records are not their own keys.
pub struct FieldBatcher<'a> {
    shared: &'a SharedScratch<'a>,
    long: &'a Mutex<Scratch>,
    extractor: Extractor,
    /// The short way to keys, if the plan allows it.
    columnar: Option<ColumnarKeys>,
    tokens: Option<TokenBatcher>,
    takes_counted_rows: bool,
    /// Whether a record of this block has had a text to cut into tokens, however short.
    has_cut_tokens: bool,
    scratch: Scratch,
    builder: BatchBuilder,
    pub scanner: RecordScanner<'a>,
    /// Whether the block is the first of its source.
    is_at_start: bool,
    /// The latest UTC offset in this block, and its finding, which saves a look-up.
    last_offset: Option<(i8, FindingIndex)>,
    /// The number of the latest test that dropped a record of this block, and its finding, which saves a look-up.
    last_test: Option<(u32, FindingIndex)>,
}

impl<'a> FieldBatcher<'a> {
    /// Returns `None` if records are their own keys.
    pub fn new(shared: &'a SharedScratch<'a>, batch_size: usize) -> Result<Option<Self>> {
        let SharedScratch { context, plan, long: Some(long), .. } = shared else {
            return Ok(None);
        };
        Ok(Some(Self {
            shared,
            long,
            extractor: Extractor::new(plan),
            columnar: ColumnarKeys::of(plan),
            tokens: TokenBatcher::of(plan),
            takes_counted_rows: plan.takes_counted_rows(),
            has_cut_tokens: false,
            scratch: shared.scratch()?,
            builder: BatchBuilder::new(context, batch_size, plan)?,
            scanner: shared.scanner(),
            is_at_start: false,
            last_offset: None,
            last_test: None,
        }))
    }

    /// Sends the keys of `block` to `to`, and returns the number of its records. `ends` is scratch space.
    /// What the records have shown is then left in [`Self::scanner`].
    pub fn batch_block(
        &mut self,
        block: Block,
        origin: BlockOrigin,
        ends: &mut [u32],
        to: &mut BatchTarget,
    ) -> Result<u64> {
        let (plan, text) = (self.shared.plan, block.text());
        if self.scanner.begin(origin, text) {
            self.extractor.plan.bind(origin)?;
            self.scanner.rows.widest_to_index = self.extractor.plan.parser.widest_to_index();
        }
        self.extractor.plan.parser.direct(origin.directive);
        self.is_at_start = origin.starts_source();
        (self.last_offset, self.last_test, self.has_cut_tokens) = (None, None, false);
        self.extractor.sightings.clear();
        self.extractor.number_sightings.clear();
        let (framing, keeps_empty) = (self.scanner.framing(), plan.keeps_empty());
        let watches_offsets = plan.offset_watch.is_some() && !self.scanner.is_known(block);
        let (mut searched, mut cursor, mut watches_tabs) = (0, RecordCursor::default(), None);
        while searched < text.len() {
            let cut = self.scanner.cut(block, searched, ends);
            let (ends, from) = (&ends[..cut.count], cursor.start as usize);
            (searched, cursor.index) = (cut.next, 0);
            self.extractor.expect_ascii(self.scanner.is_ascii());
            if watches_tabs.is_none() {
                watches_tabs = self.open(block, origin, from, ends);
            }
            if self.takes_counted_rows {
                let Self { extractor, scanner, .. } = self;
                cursor = add_counted_rows(extractor, scanner, block, ends, cursor, to)?;
            }
            let records = &text[from..ends.last().map_or(from, |&end| end as usize + 1)];
            if !cut.needs_start_checks && self.may_join(records) {
                let span = RecordSpan::new(cursor.start, records.len() as u32, cursor.ordinal);
                self.add_tokens(Record::at(block, span.range()), span, to)?;
                cursor.start += span.length();
                cursor.ordinal += ends.len() as u32;
                continue;
            }
            let doubts_tabs = watches_tabs == Some(true)
                && (plan.strip.is_some() || PositionalFields::tabs_may_differ(records));
            let doubts_all = doubts_tabs || cut.needs_cell_checks;
            let is_usual = !doubts_all
                && !cut.may_span_lines
                && self.columnar.as_ref().is_some_and(|it| it.suits(&text[from..cut.next]));
            let mut tries_left = if is_usual { MOST_SHORT_STREAKS } else { 0 };
            loop {
                let Extractor { plan: own_plan, sightings, number_sightings, .. } =
                    &mut self.extractor;
                let may_hurry =
                    tries_left > 0 && sightings.are_complete() && number_sightings.are_complete();
                if let Some(columnar) = self.columnar.as_mut().filter(|_| may_hurry) {
                    let before = cursor.index;
                    cursor = columnar.take(
                        own_plan,
                        &mut self.scanner,
                        block,
                        ends,
                        cursor,
                        &mut self.builder,
                    );
                    tries_left -= usize::from(cursor.index - before < SHORT_STREAK);
                }
                let RecordCursor { index: row, start, ordinal } = cursor;
                let Some(&end) = ends.get(row) else { break };
                let length = framing.content(&text[start as usize..end as usize]).len();
                let mut span = RecordSpan::new(start, length as u32, ordinal);
                cursor = RecordCursor {
                    index: row + 1,
                    start: end + 1,
                    ordinal: ordinal + u32::from(length > 0 || !framing.words),
                };
                let is_doubtful = doubts_all
                    || (cut.needs_start_checks
                        && self.scanner.needs_start_check(block, span.range()));
                if is_doubtful {
                    let lead = framing.lead(&text[span.range()]) as u32;
                    span =
                        RecordSpan::new(span.start() + lead, span.length() - lead, span.ordinal());
                }
                if span.length() == 0 && (framing.words || !keeps_empty) {
                    continue;
                }
                let record = Record::at(block, span.range());
                if is_doubtful && framing.is_directive(record.bytes()) {
                    self.direct(record, span, to)?;
                    continue;
                }
                // A lead may hide a quote from the search for the row's end.
                let row = (!is_doubtful).then_some(row);
                let rejection = self.take(record, span, row, cut.may_span_lines, to)?;
                if is_doubtful || !self.extractor.symptoms.is_empty() {
                    self.inspect(block, span, rejection, cut, doubts_tabs);
                }
                if let Some(rejection) = rejection {
                    self.note(rejection, record, span, to)?;
                }
                if watches_offsets {
                    self.note_offset(rejection, record, span, text);
                }
            }
        }
        self.builder.flush(AfterBatch::Block, to)?;
        self.scanner.report.has_keys = to.keys > 0 || self.has_cut_tokens;
        Ok(cursor.ordinal.into())
    }

    /// Whether `records` can be cut into tokens as one, which is much faster for short ones. None of them may call for a
    /// message, which would have to name its line.
    fn may_join(&self, records: &[u8]) -> bool {
        let SharedScratch { context, plan, .. } = self.shared;
        plan.may_join_records()
            && records.len() <= context.record_limit / PARTS_PER_JOINED_RECORDS
            && simdutf8::basic::from_utf8(records).is_ok()
    }

    /// Follows a directive. A job that prints records prints it too, so that the output can be read as the input was.
    #[cold]
    fn direct(&mut self, directive: Record, span: RecordSpan, to: &mut BatchTarget) -> Result<()> {
        self.extractor.plan.parser.direct(directive.bytes());
        if self.shared.plan.needs.prints { self.builder.add_keyless(span, to) } else { Ok(()) }
    }

    /// Checks the first non-empty record in `ends` as a possible start of its source. Returns whether records must be
    /// checked for tabs that split them differently from blanks, or `None` if all are empty.
    fn open(
        &mut self,
        block: Block,
        origin: BlockOrigin,
        mut start: usize,
        ends: &[u32],
    ) -> Option<bool> {
        let (plan, framing) = (self.shared.plan, self.scanner.framing());
        let record = ends.iter().find_map(|&end| {
            let from = std::mem::replace(&mut start, end as usize + 1);
            let content = framing.content(&block.padded[from..end as usize]);
            let range = from + framing.lead(content)..from + content.len();
            (!range.is_empty()).then(|| Record::at(block, range))
        })?;
        let record = record.after(plan.prefix_length(record.bytes()));
        let objection = plan.objection(origin, record);
        let has_tab = plan.guesses_blanks() && record.bytes().contains(&b'\t');
        let may_start_with_tab =
            self.scanner.note_first_record(origin, FirstRecord { objection, has_tab });
        Some(may_start_with_tab && plan.guesses_blanks())
    }

    #[inline(always)]
    fn take(
        &mut self,
        record: Record,
        span: RecordSpan,
        row: Option<usize>,
        may_span_lines: bool,
        to: &mut BatchTarget,
    ) -> Result<Option<Rejection>> {
        let cell_ends = row.map_or(&[][..], |row| self.scanner.rows.cell_ends(row));
        let row = IndexedRow { start: span.start(), cell_ends };
        let admitted =
            match self.extractor.admit(record, row, may_span_lines, self.scratch.buffers()) {
                Err(Rejection::NoRoom(_)) => self.admit_long(record),
                outcome => outcome,
            };
        match (admitted, &self.shared.plan.function) {
            (Err(rejection), _) => Ok(Some(rejection)),
            (Ok(()), None) if self.tokens.is_some() => self.add_tokens(record, span, to),
            (Ok(()), None) => {
                self.add(record, &record.bytes()[self.extractor.stripped..], span, to)
            }
            (Ok(()), Some(_)) => self.add_emitted(record, span, to),
        }
    }

    #[cold]
    fn admit_long(&mut self, record: Record) -> Result<(), Rejection> {
        self.extractor.admit(record, IndexedRow::default(), false, self.long.lock().buffers())
    }

    #[inline(always)]
    fn add(
        &mut self,
        record: Record,
        whole: &[u8],
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<Option<Rejection>> {
        match self.extractor.key(record, whole, self.scratch.buffers()) {
            Ok(key) => self.builder.add(key, span, &self.extractor.values, to).map(|()| None),
            Err(Rejection::NoRoom(_)) => self.add_long(record, whole, span, to),
            Err(rejection) => Ok(Some(rejection)),
        }
    }

    #[cold]
    fn add_long(
        &mut self,
        record: Record,
        whole: &[u8],
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<Option<Rejection>> {
        self.builder.flush(AfterBatch::LongKey, to)?;
        match self.extractor.key(record, whole, self.long.lock().buffers()) {
            Ok(key) => self.builder.add(key, span, &self.extractor.values, to).map(|()| None),
            Err(rejection) => Ok(Some(rejection)),
        }
    }

    #[inline(never)]
    fn add_tokens(
        &mut self,
        record: Record,
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<Option<Rejection>> {
        let Self { tokens: Some(tokens), extractor, builder, .. } = self else { return Ok(None) };
        let admitted = &mut AdmittedRecord { record, span, added: 0 };
        let mut outcome = tokens.add(extractor, admitted, self.scratch.buffers(), builder, to);
        if let Err(Interruption::Rejected(Rejection::NoRoom(_))) = outcome {
            builder.flush(AfterBatch::LongKey, to)?;
            outcome = tokens.add(extractor, admitted, self.long.lock().buffers(), builder, to);
        }
        match outcome {
            Ok(()) => self.has_cut_tokens |= span.length() > 0,
            Err(Interruption::Rejected(rejection)) => return Ok(Some(rejection)),
            Err(Interruption::Failed(error)) => return Err(error),
        }
        let needs = self.shared.plan.needs;
        if needs.prints {
            builder.add_keyless(span, to)?;
        }
        // A short record is usual in a text, but in a set it is something that the user wants found and that never will be.
        Ok((admitted.added == 0 && needs.is_set).then_some(Rejection::TooShort))
    }

    #[inline(never)]
    fn add_emitted(
        &mut self,
        record: Record,
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<Option<Rejection>> {
        let SharedScratch { context, plan, .. } = *self.shared;
        let text = &record.bytes()[self.extractor.stripped..];
        let (mut outcome, mut has_key) =
            (Ok(Some(Rejection::Keyless("the function gives none"))), false);
        let mut emit = |key: &[u8]| {
            if matches!(outcome, Err(_) | Ok(Some(Rejection::NoRoom(_)))) {
                return;
            }
            outcome = match key.len() {
                _ if has_key && !plan.needs.counts => Err(several_keys(record)),
                length if length > context.record_limit => Ok(Some(Rejection::NoRoom(length))),
                _ => self.add(record, key, span, to),
            };
            has_key |= matches!(outcome, Ok(None));
        };
        plan.function.iter().for_each(|function| function.0(text, &mut emit));
        outcome.map(|rejection| {
            rejection.filter(|rejection| !has_key || matches!(rejection, Rejection::NoRoom(_)))
        })
    }

    /// Notes the symptoms of the record that was taken last. A record that a filter drops cannot mislead, but its cells
    /// are still checked, because a condition may have tested the wrong field.
    #[inline(never)]
    fn inspect(
        &mut self,
        block: Block,
        span: RecordSpan,
        rejection: Option<Rejection>,
        cut: RecordEnds,
        doubts_tabs: bool,
    ) {
        let Self { extractor, scanner, .. } = self;
        let (text, record) = (block.text(), Record::at(block, span.range()));
        // A record that needed the long scratch was admitted twice.
        extractor.symptoms.sort_unstable();
        extractor.symptoms.dedup_by_key(|(symptom, _)| *symptom);
        for &(symptom, condition) in &extractor.symptoms {
            scanner.note(symptom, text, span.range(), || {
                extractor.explain_symptom(symptom, condition, record)
            });
        }
        extractor.symptoms.clear();
        let is_kept = !matches!(rejection, Some(Rejection::Filtered(_)));
        if span.length() == 0
            || rejection.is_some_and(Rejection::is_before_fields)
            || (is_kept && scanner.check_start(text, span.range()))
        {
            return;
        }
        if cut.needs_cell_checks {
            scanner.check_cells(text, span.range());
        }
        let mut note = |notice, why: &dyn Fn() -> String| {
            scanner.note(Symptom::Notice(notice), text, span.range(), why);
        };
        if doubts_tabs && PositionalFields::tabs_differ(record.after(extractor.stripped)) {
            note(Notice::TabsDiffer, &|| Excerpt(record.bytes()).to_string());
        }
        // A spreadsheet saves a blank row as one of empty cells, which is also how data may look.
        if let (None, Some(dialect)) = (rejection, extractor.plan.framing.csv)
            && record.bytes().iter().all(|&byte| byte == dialect.delimiter)
        {
            note(Notice::BlankRow, &|| "all its cells are empty".into());
        }
    }

    /// Notes the offset of the watched time, if the record has a key or a condition on that time has dropped the
    /// record.
    #[inline(always)]
    fn note_offset(
        &mut self,
        rejection: Option<Rejection>,
        record: Record,
        span: RecordSpan,
        text: &[u8],
    ) {
        let Extractor { plan: KeyPlan { offset_watch: Some(watch), .. }, cells, .. } =
            &mut self.extractor
        else {
            return;
        };
        if rejection
            .is_some_and(|it| !matches!(it, Rejection::Filtered(test) if watch.test == Some(test)))
        {
            return;
        }
        let time = cells[watch.slot].written(record);
        match (watch.quarter_hours(time), self.last_offset) {
            (None, _) => {}
            (Some(offset), Some((last, noted))) if offset == last => self.scanner.note_again(noted),
            (Some(offset), _) => {
                let why = || format!("its time is {}", Excerpt(time));
                self.last_offset = self
                    .scanner
                    .note(Symptom::Offset(offset), text, span.range(), why)
                    .map(|it| (offset, it));
            }
        }
    }

    #[inline(always)]
    fn note(
        &mut self,
        rejection: Rejection,
        record: Record,
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<()> {
        let Rejection::Filtered(test) = rejection else {
            return self.note_rare(rejection, record, span, to);
        };
        match self.last_test {
            _ if span.length() == 0 => {}
            Some((last, noted)) if last == test => self.scanner.note_again(noted),
            _ => {
                let why = || self.extractor.explain(rejection, record);
                let noted =
                    self.scanner.note(Symptom::Dropped(test), to.records.block, span.range(), why);
                self.last_test = noted.map(|noted| (test, noted));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn note_rare(
        &mut self,
        rejection: Rejection,
        record: Record,
        span: RecordSpan,
        to: &mut BatchTarget,
    ) -> Result<()> {
        let (SharedScratch { context, plan, .. }, text) = (self.shared, to.records.block);
        let (keyless, why) = (self.extractor.keyless_symptom(rejection), || {
            let why = self.extractor.explain(rejection, record);
            let may_be_another_log = plan.key.syntax == Syntax::Log && self.is_at_start;
            match may_be_another_log.then(|| fitting_format(text, plan.framing)).flatten() {
                Some(name) => {
                    let remedy = either(
                        format_args!("--log-format {name}"),
                        format_args!("Key::log_format({name:?})"),
                    );
                    format!("{why}, but {remedy} reads this log")
                }
                None => why,
            }
        });
        match (rejection, keyless) {
            (Rejection::Misspelt(index), _) => {
                return Err(refuse_condition(&plan.conditions[index]));
            }
            // An empty line is nothing to report.
            _ if span.length() == 0 => {}
            (Rejection::Blank, _) => {}
            (_, Some(symptom)) => _ = self.scanner.note(symptom, text, span.range(), why),
            (Rejection::NoRoom(length), _) => {
                let why = || too_long(context, length);
                self.scanner.note_fault(ErrorKind::Memory, text, span.range(), why);
            }
            _ => self.scanner.note_fault(ErrorKind::Invalid, text, span.range(), why),
        }
        // No condition holds for a record that cannot be parsed.
        let is_excluded = keyless == Some(Symptom::Unsound) && !plan.conditions.is_empty();
        if keyless.is_some() && !is_excluded && plan.needs.prints {
            self.builder.add_keyless(span, to)?;
        }
        Ok(())
    }
}

fn several_keys(record: Record) -> Error {
    let message = format!(
        "cannot take several keys from the record {}: only Top, Count and Summarize can; give one key at most",
        Excerpt(record.bytes())
    );
    Error::new(ErrorKind::Invalid, message)
}
