//! Takes the keys from the records of a block, and notes the records that give none.
//!
//! Keys are put together in the thread's own scratch. One that does not fit there is made again in the
//! long scratch that all threads share, so a long key takes memory only once.

use parking_lot::Mutex;

use super::batch_builder::{Delivery, Tray};
use super::extractor::{Extractor, Miss};
use super::record_scanner::{Cut, Inspector, Noted};
use super::scratch::{Scratch, Workshop, too_long};
use crate::agg::Decimal;
use crate::error::{ErrorKind, Result};
use crate::format::{Positions, Record, time};
use crate::input::{Block, Origin};
use crate::key::batch::{Next, Span};
use crate::key::filter::condition::refuse_condition;
use crate::key::skip_log::findings::{Opening, Sign};
use crate::message::display::Excerpt;
use crate::notice::Notice;

pub struct Picker<'a> {
    workshop: &'a Workshop<'a>,
    long: &'a Mutex<Scratch>,
    extractor: Extractor,
    scratch: Scratch,
    tray: Tray,
    inspector: Inspector<'a>,
    /// Most records show what the last did, so these two are kept for the block at hand. One has the bytes that
    /// the last time ended with, and the other the number of the last test that dropped a record.
    last_zone: Option<([u8; time::ZONE], Noted)>,
    last_test: Option<(u32, Noted)>,
}

impl<'a> Picker<'a> {
    /// `None` if records are their own keys.
    pub fn new(workshop: &'a Workshop<'a>, batch_size: usize) -> Result<Option<Self>> {
        let Workshop { context, recipe, long: Some(long), .. } = workshop else { return Ok(None) };
        Ok(Some(Self {
            workshop,
            long,
            extractor: Extractor::new(recipe),
            scratch: workshop.scratch()?,
            tray: Tray::new(context, batch_size, recipe.shape.has_sums)?,
            inspector: workshop.inspector(),
            last_zone: None,
            last_test: None,
        }))
    }

    /// Returns how many records the block has. `ends` is for its own use.
    pub fn pick(
        &mut self,
        block: Block,
        origin: Origin,
        ends: &mut [u32],
        to: &mut Delivery,
    ) -> Result<u64> {
        let (recipe, text) = (self.workshop.recipe, block.text());
        if self.inspector.begin(origin, text) {
            self.extractor.recipe.bind(origin)?;
        }
        (self.last_zone, self.last_test) = (None, None);
        let (framing, time) = (self.inspector.framing(), recipe.time);
        let keeps_empty =
            (framing.raw || recipe.role.numbers_records()) && !recipe.key.is_structured();
        let (mut searched, mut start, mut ordinal, mut watches_tabs) = (0, 0, 0, None);
        while searched < text.len() {
            let cut = self.inspector.cut(block, searched, ends);
            let (ends, from) = (&ends[..cut.count], start as usize);
            searched = cut.next;
            self.extractor.expect_ascii(self.inspector.is_ascii());
            if watches_tabs.is_none() {
                watches_tabs = self.open(block, origin, from, ends);
            }
            let doubts_tabs = watches_tabs == Some(true)
                && Positions::tabs_may_differ(
                    &text[from..ends.last().map_or(from, |&end| end as usize + 1)],
                );
            let doubts_all = doubts_tabs || cut.has_doubtful_cells;
            for &end in ends {
                let length = framing.content(&text[start as usize..end as usize]).len();
                let mut span = Span { start, length: length as u32, ordinal };
                (start, ordinal) = (end + 1, ordinal + u32::from(length > 0 || !framing.words));
                let is_doubtful = doubts_all
                    || (cut.has_doubtful_starts
                        && self.inspector.doubts_start(block, span.range()));
                if is_doubtful {
                    let lead = framing.lead(&text[span.range()]) as u32;
                    (span.start, span.length) = (span.start + lead, span.length - lead);
                }
                if span.length == 0 && (framing.words || !keeps_empty) {
                    continue;
                }
                let record = Record::at(block, span.range());
                let miss = self.take(record, span, cut.may_span_lines, to)?;
                if is_doubtful || !self.extractor.signs.is_empty() {
                    self.inspect(block, span, miss, cut, doubts_tabs);
                }
                match (miss, time) {
                    (Some(miss), _) => self.note(miss, record, span, to)?,
                    (None, Some(slot)) => {
                        self.note_offset(text, span, self.extractor.written(slot, record))
                    }
                    (None, None) => {}
                }
            }
        }
        self.tray.flush(Next::Block, to)?;
        self.inspector.findings.has_keys = to.keys > 0;
        self.inspector.finish(origin, text).map(|()| ordinal.into())
    }

    /// Judges the first of these records that is not empty, if there is one, as the start of its source.
    /// Returns whether tabs must be watched.
    fn open(
        &mut self,
        block: Block,
        origin: Origin,
        mut start: usize,
        ends: &[u32],
    ) -> Option<bool> {
        let (recipe, framing) = (self.workshop.recipe, self.inspector.framing());
        let record = ends.iter().find_map(|&end| {
            let from = std::mem::replace(&mut start, end as usize + 1);
            let content = framing.content(&block.padded[from..end as usize]);
            let range = from + framing.lead(content)..from + content.len();
            (!range.is_empty()).then(|| Record::at(block, range))
        })?;
        let objection = recipe.objection(origin, record);
        let has_tab = recipe.guesses_blanks() && record.bytes().contains(&b'\t');
        let may_start_with_tab =
            self.inspector.note_opening(origin, Opening { objection, has_tab });
        Some(may_start_with_tab && recipe.guesses_blanks())
    }

    #[inline(always)]
    fn take(
        &mut self,
        record: Record,
        span: Span,
        may_span_lines: bool,
        to: &mut Delivery,
    ) -> Result<Option<Miss>> {
        let term = match self.extractor.admit(record, may_span_lines, self.scratch.rooms()) {
            Err(Miss::NoRoom(_)) => self.admit_long(record),
            outcome => outcome,
        };
        match (term, &self.workshop.recipe.function) {
            (Err(miss), _) => Ok(Some(miss)),
            (Ok(term), None) => self.add(record, record.bytes(), span, term, to),
            (Ok(term), Some(_)) => self.add_emitted(record, span, term, to),
        }
    }

    #[cold]
    fn admit_long(&mut self, record: Record) -> Result<Decimal, Miss> {
        self.extractor.admit(record, false, self.long.lock().rooms())
    }

    #[inline(always)]
    fn add(
        &mut self,
        record: Record,
        whole: &[u8],
        span: Span,
        term: Decimal,
        to: &mut Delivery,
    ) -> Result<Option<Miss>> {
        match self.extractor.key(record, whole, self.scratch.rooms()) {
            Ok(key) => self.tray.add(key, span, term, to).map(|()| None),
            Err(Miss::NoRoom(_)) => self.add_long(record, whole, span, term, to),
            Err(miss) => Ok(Some(miss)),
        }
    }

    #[cold]
    fn add_long(
        &mut self,
        record: Record,
        whole: &[u8],
        span: Span,
        term: Decimal,
        to: &mut Delivery,
    ) -> Result<Option<Miss>> {
        self.tray.flush(Next::LongKey, to)?;
        match self.extractor.key(record, whole, self.long.lock().rooms()) {
            Ok(key) => self.tray.add(key, span, term, to).map(|()| None),
            Err(miss) => Ok(Some(miss)),
        }
    }

    #[inline(never)]
    fn add_emitted(
        &mut self,
        record: Record,
        span: Span,
        term: Decimal,
        to: &mut Delivery,
    ) -> Result<Option<Miss>> {
        let Workshop { context, recipe, .. } = *self.workshop;
        let (mut outcome, mut has_key) =
            (Ok(Some(Miss::Keyless("the function gives none"))), false);
        let mut emit = |key: &[u8]| {
            if matches!(outcome, Err(_) | Ok(Some(Miss::NoRoom(_)))) {
                return;
            }
            outcome = match key.len() {
                _ if has_key && !recipe.role.counts() => Err(several_keys(record)),
                length if length > context.record_limit => Ok(Some(Miss::NoRoom(length))),
                _ => self.add(record, key, span, term, to),
            };
            has_key |= matches!(outcome, Ok(None));
        };
        recipe.function.iter().for_each(|function| function.0(record.bytes(), &mut emit));
        outcome.map(|miss| miss.filter(|miss| !has_key || matches!(miss, Miss::NoRoom(_))))
    }

    /// Takes a closer look at the record that was taken last. What a filter drops can mislead nobody, but
    /// a condition may have tested the wrong field.
    #[inline(never)]
    fn inspect(
        &mut self,
        block: Block,
        span: Span,
        miss: Option<Miss>,
        cut: Cut,
        doubts_tabs: bool,
    ) {
        let Self { extractor, inspector, .. } = self;
        let (text, record) = (block.text(), Record::at(block, span.range()));
        // A record that needed the long scratch was admitted twice.
        extractor.signs.sort_unstable();
        extractor.signs.dedup_by_key(|(sign, _)| *sign);
        for &(sign, condition) in &extractor.signs {
            inspector
                .note(sign, text, span.range(), || extractor.explain_sign(sign, condition, record));
        }
        extractor.signs.clear();
        let is_kept = !matches!(miss, Some(Miss::Filtered(_)));
        if span.length == 0
            || miss.is_some_and(Miss::is_before_fields)
            || (is_kept && inspector.check_start(text, span.range()))
        {
            return;
        }
        if cut.has_doubtful_cells {
            inspector.check_cells(text, span.range());
        }
        let mut note = |notice, why: &dyn Fn() -> String| {
            inspector.note(Sign::Notice(notice), text, span.range(), why);
        };
        if doubts_tabs && Positions::tabs_differ(record) {
            note(Notice::TabsDiffer, &|| Excerpt(record.bytes()).to_string());
        }
        // A spreadsheet saves a blank row as one of empty cells, which is also how data may look.
        if let (None, Some(dialect)) = (miss, extractor.recipe.framing.csv)
            && record.bytes().iter().all(|&byte| byte == dialect.delimiter)
        {
            note(Notice::BlankRow, &|| "all its cells are empty".into());
        }
    }

    #[inline(always)]
    fn note_offset(&mut self, text: &[u8], span: Span, time: &[u8]) {
        let Some(&zone) = time.last_chunk() else { return };
        match self.last_zone {
            Some((last, noted)) if last == zone => self.inspector.note_again(noted),
            _ => self.last_zone = self.note_new_offset(text, span, time).map(|noted| (zone, noted)),
        }
    }

    #[cold]
    fn note_new_offset(&mut self, text: &[u8], span: Span, time: &[u8]) -> Option<Noted> {
        let sign = Sign::Offset((time::offset(time)? / 15) as i8);
        self.inspector.note(sign, text, span.range(), || format!("its time is {}", Excerpt(time)))
    }

    #[inline(always)]
    fn note(&mut self, miss: Miss, record: Record, span: Span, to: &mut Delivery) -> Result<()> {
        let Miss::Filtered(test) = miss else { return self.note_rare(miss, record, span, to) };
        match self.last_test {
            _ if span.length == 0 => {}
            Some((last, noted)) if last == test => self.inspector.note_again(noted),
            _ => {
                let why = || self.extractor.explain(miss, record);
                let noted =
                    self.inspector.note(Sign::Dropped(test), to.records.block, span.range(), why);
                self.last_test = noted.map(|noted| (test, noted));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn note_rare(
        &mut self,
        miss: Miss,
        record: Record,
        span: Span,
        to: &mut Delivery,
    ) -> Result<()> {
        let (Workshop { context, recipe, .. }, text) = (self.workshop, to.records.block);
        let (keyless, why) =
            (self.extractor.keyless_sign(miss), || self.extractor.explain(miss, record));
        match (miss, keyless) {
            (Miss::Misspelt(index), _) => return Err(refuse_condition(&recipe.conditions[index])),
            // An empty line is nothing to report.
            _ if span.length == 0 => {}
            (_, Some(sign)) => _ = self.inspector.note(sign, text, span.range(), why),
            (Miss::NoRoom(length), _) => {
                let why = || too_long(context, length);
                self.inspector.note_fault(ErrorKind::Memory, text, span.range(), why);
            }
            _ => self.inspector.note_fault(ErrorKind::Invalid, text, span.range(), why),
        }
        // No condition holds for a record that cannot be parsed.
        let is_excluded = keyless == Some(Sign::Unsound) && !recipe.conditions.is_empty();
        if keyless.is_some() && !is_excluded && recipe.role.prints() {
            self.tray.add_keyless(span, to)?;
        }
        Ok(())
    }
}

fn several_keys(record: Record) -> crate::Error {
    let message = format!(
        "cannot take several keys from the record {}: only Top and Count can; give one key at most",
        Excerpt(record.bytes())
    );
    crate::Error::new(ErrorKind::Invalid, message)
}
