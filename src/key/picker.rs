//! Takes the keys from the records of a block, and notes the records that give none.
//!
//! Keys are put together in the thread's own scratch. One that does not fit there is made again in the
//! long scratch that all threads share, so a long key takes memory only once.

use parking_lot::Mutex;

use super::batch::{Next, Span};
use super::extractor::{Extractor, Miss};
use super::fields::Record;
use super::ledger::{Findings, Spot};
use super::recipe::Role;
use super::terminators;
use super::tray::{Delivery, Tray};
use super::workshop::{Scratch, Workshop, too_long};
use crate::error::{ErrorKind, Result};
use crate::input::{Block, Origin};
use crate::run::Decimal;
use crate::system::display::Excerpt;

pub struct Picker<'a> {
    workshop: &'a Workshop<'a>,
    long: &'a Mutex<Scratch>,
    extractor: Extractor,
    scratch: Scratch,
    tray: Tray,
    /// The source whose columns the extractor knows.
    source: Option<usize>,
    /// The ledger has had the block's records before this offset from an earlier pass.
    fresh: usize,
    findings: Findings,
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
            source: None,
            fresh: 0,
            findings: Findings::default(),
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
        let Workshop { recipe, ledger, .. } = *self.workshop;
        let (text, framing) = (block.text(), recipe.framing);
        if !text.is_empty() && self.source.replace(origin.index) != Some(origin.index) {
            self.extractor.recipe.bind(origin)?;
        }
        self.fresh = ledger.map_or(text.len(), |ledger| ledger.known(origin, text.len()));
        let (mut searched, mut start, mut ordinal, mut lines) = (0, 0, 0, 0);
        let keeps_empty =
            (framing.raw || recipe.role.numbers_records()) && !recipe.key.is_structured();
        while searched < text.len() {
            let (found, next) = terminators::find(block, searched, framing, ends);
            let from = std::mem::replace(&mut searched, next);
            // Only a stretch with more lines than records has a record of several lines.
            let stretch_lines = (framing.csv.is_some() || framing.words)
                .then(|| framing.count_lines(&text[from..searched]));
            let may_span_lines = stretch_lines != Some(found as u64);
            lines += stretch_lines.unwrap_or(found as u64);
            for &end in &ends[..found] {
                let length = framing.content(&text[start as usize..end as usize]).len();
                let span = Span { start, length: length as u32, ordinal };
                let record = Record { padded: &block.padded[start as usize..], length };
                (start, ordinal) = (end + 1, ordinal + u32::from(length > 0 || !framing.words));
                if length == 0 && (framing.words || !keeps_empty) {
                    continue;
                }
                if self.findings.objection.is_none() && length > 0 {
                    self.findings.objection = Some(recipe.objection(origin, record));
                }
                if let Some(miss) = self.take(record, span, may_span_lines, to)? {
                    self.note(miss, record, span, to)?;
                } else if framing
                    .csv
                    .is_some_and(|delimiter| record.bytes().iter().all(|&byte| byte == delimiter))
                {
                    self.note_empty_row(&text[..span.start as usize]);
                }
            }
        }
        self.tray.flush(Next::Block, to)?;
        let mut findings = std::mem::take(&mut self.findings);
        if let Some(ledger) = ledger.filter(|_| self.fresh < text.len()) {
            findings.has_keys = to.keys > 0;
            findings.lines = match self.fresh {
                0 => lines,
                fresh => framing.count_lines(&text[fresh..]),
            };
            ledger.enter(origin, self.fresh..text.len(), findings)?;
        }
        Ok(ordinal.into())
    }

    #[inline(always)]
    fn take(
        &mut self,
        record: Record,
        span: Span,
        may_span_lines: bool,
        to: &mut Delivery,
    ) -> Result<Option<Miss>> {
        let term = match self.extractor.admit(record, may_span_lines, self.scratch.rooms().field) {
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
        self.extractor.admit(record, false, self.long.lock().rooms().field)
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

    #[inline(always)]
    fn note(&mut self, miss: Miss, record: Record, span: Span, to: &mut Delivery) -> Result<()> {
        if let Miss::Filtered = miss {
            self.findings.has_filtered = true;
            return Ok(());
        }
        self.note_rare(miss, record, span, to)
    }

    /// A spreadsheet saves a blank row as one of empty cells, which is also how data may look.
    #[cold]
    fn note_empty_row(&mut self, earlier: &[u8]) {
        if let Some(earlier) = earlier.get(self.fresh..) {
            let line = || self.workshop.recipe.framing.count_lines(earlier);
            let spot = || Spot {
                line: line(),
                why: "all its cells are empty".into(),
                record: String::new(),
            };
            self.findings.empty_row.get_or_insert_with(spot);
        }
    }

    #[inline(never)]
    fn note_rare(
        &mut self,
        miss: Miss,
        record: Record,
        span: Span,
        to: &mut Delivery,
    ) -> Result<()> {
        let Workshop { context, recipe, .. } = *self.workshop;
        let (findings, start) = (&mut self.findings, span.start as usize);
        let is_keyless = matches!(miss, Miss::Absent(_) | Miss::Keyless(_) | Miss::Unsound(_));
        // An empty line is nothing to report.
        if start >= self.fresh && record.length > 0 {
            let spot = || Spot {
                line: recipe.framing.count_lines(&to.records.block[self.fresh..start]),
                why: match miss {
                    Miss::NoRoom(length) => too_long(context, length),
                    miss => self.extractor.explain(miss, record),
                },
                record: Excerpt(record.bytes()).to_string(),
            };
            findings.has_parsed |= !matches!(miss, Miss::Unsound(_));
            findings.keyless += u64::from(is_keyless);
            match miss {
                Miss::Untested(_) => _ = findings.untested.get_or_insert_with(spot),
                Miss::NoRoom(_) => {
                    _ = findings.fault.get_or_insert_with(|| (ErrorKind::Memory, spot()))
                }
                _ if is_keyless => _ = findings.first_keyless.get_or_insert_with(spot),
                _ => _ = findings.fault.get_or_insert_with(|| (ErrorKind::Invalid, spot())),
            }
        }
        // No condition holds for a record that cannot be parsed.
        let is_excluded = matches!(miss, Miss::Unsound(_)) && !recipe.conditions.is_empty();
        if is_keyless && !is_excluded && recipe.role == Role::Printed {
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
