//! Filters one record and extracts its key.

use regex_automata::util::captures::Captures;

use super::normaliser::{KeyWriter, Normaliser};
use super::sightings::Sightings;
use crate::agg::Decimal;
use crate::format::{Cell, CellEncoding, FieldParser, IndexedRow, Malformed, Record, csv};
use crate::key::filter::condition::Condition;
use crate::key::filter::notation::TermFault;
use crate::key::filter::number::Term;
use crate::key::filter::pattern::Pattern;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::key::skip_log::findings::Symptom;
use crate::key::values::RecordValues;
use crate::message::display::Excerpt;
use crate::message::wording::naming_flags;
use crate::notice::Notice;

/// Tests are numbered in the order in which they are applied: `--match`, `--exclude`, and the conditions.
const MATCH: u32 = 0;
const EXCLUDE: u32 = 1;
pub const FIRST_CONDITION: u32 = 2;
const TOO_FEW_FIELDS: &str = "it has too few fields";

/// Why a record gives no key.
#[derive(Clone, Copy)]
pub enum Rejection {
    /// The test with this number has dropped the record.
    Filtered(u32),
    /// The condition with this index cannot be meant as it is written.
    Misspelt(usize),
    /// The record has no value in this slot.
    Absent(usize),
    Keyless(&'static str),
    Unsound(&'static str),
    /// The record is really several records, so the input is not of the syntax that was asked for.
    Joined(&'static str),
    RunawayQuote,
    /// The field in this slot cannot be added up.
    Term(usize, TermFault),
    /// A field or the key needs a buffer of this many bytes.
    NoRoom(usize),
}

impl Rejection {
    /// Whether the record was dropped before anything depended on its fields.
    pub fn is_before_fields(self) -> bool {
        matches!(self, Self::Filtered(MATCH | EXCLUDE))
    }
}

impl From<Malformed> for Rejection {
    #[inline(always)]
    fn from(malformed: Malformed) -> Self {
        match malformed {
            Malformed::Unsound(why) => Self::Unsound(why),
            Malformed::Joined(why) => Self::Joined(why),
        }
    }
}

impl From<usize> for Rejection {
    fn from(needed: usize) -> Self {
        Self::NoRoom(needed)
    }
}

/// The buffers for a decoded field, for a key that is put together, and for the copy of a text that a regex searches.
pub struct ScratchBuffers<'a> {
    pub field: &'a mut [u8],
    pub key: &'a mut [u8],
    pub haystack: &'a mut [u8],
}

/// Applies a key plan to one record at a time, in one thread.
pub struct Extractor {
    pub plan: KeyPlan,
    /// The symptoms that were found since this list was last emptied, each with the index of its condition, or else
    /// the slot of its value.
    pub symptoms: Vec<(Symptom, usize)>,
    /// The values of the record that was admitted last.
    pub values: RecordValues,
    pub sightings: Sightings,
    cells: Vec<Cell>,
    finder: PieceFinder,
    /// Whether a key is one piece of one field.
    is_verbatim: bool,
    /// Whether a record whose key has only empty fields counts as having no key.
    needs_content: bool,
}

/// Finds the pieces of a field that go into the key.
struct PieceFinder {
    regex: Option<(Pattern, Captures)>,
    normaliser: Normaliser,
}

impl Extractor {
    pub fn new(plan: &KeyPlan) -> Self {
        let with_captures = |it: &Pattern| (it.clone(), it.regex.create_captures());
        let selects = plan.key.fields.is_some() || plan.regex.is_some();
        Self {
            symptoms: Vec::new(),
            values: RecordValues::default(),
            sightings: Sightings::new(plan.values.numbers.len() + plan.values.texts.len()),
            cells: vec![Cell::ABSENT; plan.fields.len()],
            finder: PieceFinder {
                regex: plan.regex.as_ref().map(with_captures),
                normaliser: plan.normaliser,
            },
            is_verbatim: !Self::rebuilds(plan),
            needs_content: selects && plan.needs.numbers_records(),
            plan: plan.clone(),
        }
    }

    /// Whether [`ScratchBuffers::key`] is needed.
    pub fn rebuilds(plan: &KeyPlan) -> bool {
        plan.writes_compound || plan.normaliser.rewrites()
    }

    /// Says whether the records that come next are known to be ASCII.
    pub fn expect_ascii(&mut self, is_ascii: bool) {
        let KeyPlan { matching, excluding, conditions, key, function, .. } = &mut self.plan;
        matching.iter_mut().chain(excluding).for_each(|pattern| pattern.expect_ascii(is_ascii));
        // A JSON escape or the caller's function can turn an ASCII record into bytes that are not ASCII.
        let has_ascii_fields =
            is_ascii && function.is_none() && !key.syntax.rules().has_unicode_escapes;
        let of_key = self.finder.regex.iter_mut().map(|(pattern, _)| pattern);
        let of_fields = conditions.iter_mut().filter_map(Condition::pattern).chain(of_key);
        of_fields.for_each(|pattern| pattern.expect_ascii(has_ascii_fields));
    }

    /// Parses `record` and applies the filters. Sets [`Self::values`].
    #[inline(always)]
    pub fn admit(
        &mut self,
        record: Record,
        row: IndexedRow,
        may_span_lines: bool,
        buffers: ScratchBuffers,
    ) -> Result<(), Rejection> {
        let KeyPlan { framing, matching, excluding, parser, conditions, sum, .. } = &mut self.plan;
        let bytes = record.bytes();
        if may_span_lines && csv::has_runaway_quote(bytes, *framing) {
            return Err(Rejection::RunawayQuote);
        }
        if let Some(pattern) = matching
            && !pattern.is_match(bytes, buffers.haystack)?
        {
            return Err(Rejection::Filtered(MATCH));
        }
        if let Some(pattern) = excluding
            && pattern.is_match(bytes, buffers.haystack)?
        {
            return Err(Rejection::Filtered(EXCLUDE));
        }
        parser.parse(record, row, &mut self.cells)?;
        for condition in conditions {
            condition.apply(
                record,
                &self.cells,
                buffers.field,
                buffers.haystack,
                &mut self.symptoms,
            )?;
        }
        if let Some(slot) = *sum {
            let cell = self.cells[slot];
            self.values.term = match self.plan.values.notation.plain_term(cell.written(record)) {
                Some(term) if matches!(cell.encoding, CellEncoding::Plain | CellEncoding::Csv) => {
                    term
                }
                _ => self.any_term(slot, record, buffers.field)?,
            };
        }
        if self.plan.key.values.is_some() {
            self.read_values(record, buffers.field)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn read_values(&mut self, record: Record, room: &mut [u8]) -> Result<(), Rejection> {
        let Self { plan: KeyPlan { values: plan, .. }, values, cells, symptoms, sightings, .. } =
            self;
        values.numbers.clear();
        for &value in &plan.numbers {
            let field = cells[value.slot].value(record, room)?.unwrap_or_default();
            values.numbers.push(accept(plan.number(value, field), value.slot, symptoms)?.into());
        }
        if !sightings.are_complete() {
            for (index, value) in plan.numbers.iter().chain(&plan.texts).enumerate() {
                let symptom =
                    sightings.note(index, cells[value.slot].encoding != CellEncoding::Absent);
                symptoms.extend(symptom.map(|symptom| (symptom, value.slot)));
            }
        }
        Ok(())
    }

    /// Returns a field of the record that was admitted last, without decoding it.
    #[inline(always)]
    pub fn written<'a>(&self, slot: usize, record: Record<'a>) -> &'a [u8] {
        self.cells[slot].written(record)
    }

    #[inline(never)]
    fn any_term(
        &mut self,
        slot: usize,
        record: Record,
        room: &mut [u8],
    ) -> Result<Decimal, Rejection> {
        if self.cells[slot].encoding == CellEncoding::Absent {
            return Err(Rejection::Absent(slot));
        }
        let field = self.cells[slot].value(record, room)?.unwrap_or_default();
        let term = self.plan.values.notation.term(field, false);
        match accept(term, slot, &mut self.symptoms)?.unwrap_or_default() {
            term if term.is_negative() && self.plan.needs.ranks => {
                Err(Rejection::Term(slot, TermFault::Negative))
            }
            term => Ok(term),
        }
    }

    /// Returns the key of the record that was admitted last. `whole` is what [`KeyPart::Whole`] stands for.
    #[inline(always)]
    pub fn key<'a>(
        &mut self,
        record: Record<'a>,
        whole: &'a [u8],
        buffers: ScratchBuffers<'a>,
    ) -> Result<&'a [u8], Rejection> {
        let key = if self.is_verbatim {
            let field = match self.plan.parts[0] {
                KeyPart::Slot(slot) => {
                    self.cells[slot].value(record, buffers.field)?.ok_or(Rejection::Absent(slot))?
                }
                _ => whole,
            };
            let mut key = field;
            self.finder.each_piece(field, buffers.haystack, |piece| key = piece)?;
            key
        } else {
            self.rebuild(record, whole, buffers)?
        };
        let is_separator =
            |&byte: &u8| self.plan.writes_compound && byte == crate::key::compound::SEPARATOR;
        if self.needs_content && key.iter().all(is_separator) {
            return Err(Rejection::Keyless("its key is empty"));
        }
        Ok(key)
    }

    fn rebuild<'a>(
        &mut self,
        record: Record,
        whole: &[u8],
        buffers: ScratchBuffers<'a>,
    ) -> Result<&'a [u8], Rejection> {
        let Self { plan, cells, finder, .. } = self;
        let mut writer = KeyWriter::new(buffers.key, plan.writes_compound);
        for value in &plan.values.texts {
            writer.push_text(cells[value.slot].value(record, buffers.field)?.unwrap_or_default());
            writer.end_field();
        }
        if let Some(slot) = plan.group {
            writer.push_text(
                cells[slot].value(record, buffers.field)?.ok_or(Rejection::Absent(slot))?,
            );
            writer.end_field();
        }
        let mut add = |field: &[u8]| {
            finder.each_piece(field, buffers.haystack, |piece| {
                plan.normaliser.write(piece, &mut writer);
                writer.end_field();
            })
        };
        for part in &plan.parts {
            match (*part, &plan.parser) {
                (KeyPart::Slot(slot), _) => add(cells[slot]
                    .value(record, buffers.field)?
                    .ok_or(Rejection::Absent(slot))?)?,
                (KeyPart::Rest(index), FieldParser::Positional(positions)) => {
                    let visit =
                        |cell: Cell| add(cell.value(record, buffers.field)?.unwrap_or_default());
                    if positions.each_from(record, index, visit)? == 0 {
                        return Err(Rejection::Keyless(TOO_FEW_FIELDS));
                    }
                }
                _ => add(whole)?,
            }
        }
        Ok(writer.finish()?)
    }

    /// Returns the symptom of the last record, if `rejection` means that the record has no key.
    pub fn keyless_symptom(&self, rejection: Rejection) -> Option<Symptom> {
        match rejection {
            Rejection::Unsound(_) => Some(Symptom::Unsound),
            Rejection::Absent(slot) if self.cells[slot].encoding == CellEncoding::Absent => {
                Some(Symptom::Lacking)
            }
            Rejection::Keyless(TOO_FEW_FIELDS) => Some(Symptom::Lacking),
            Rejection::Absent(_) | Rejection::Keyless(_) => Some(Symptom::Empty),
            _ => None,
        }
    }

    /// Explains why the record that was admitted last was rejected.
    #[cold]
    pub fn explain(&self, rejection: Rejection, record: Record) -> String {
        match rejection {
            Rejection::Filtered(MATCH) => {
                format!("{} finds nothing in {}", naming_flags("--match"), Excerpt(record.bytes()))
            }
            Rejection::Filtered(EXCLUDE) => {
                format!(
                    "{} finds a match in {}",
                    naming_flags("--exclude"),
                    Excerpt(record.bytes())
                )
            }
            Rejection::Filtered(test) => {
                let condition = &self.plan.conditions[(test - FIRST_CONDITION) as usize];
                format!("{}, so {condition} fails", self.describe(condition.slot, record))
            }
            Rejection::Absent(slot) => self.describe(slot, record),
            Rejection::Keyless(why) | Rejection::Unsound(why) | Rejection::Joined(why) => {
                why.into()
            }
            Rejection::RunawayQuote => {
                let remedy = naming_flags(csv::quote_remedy(self.plan.framing));
                format!("a quote is not closed, and would swallow the lines after it; {remedy}")
            }
            Rejection::Term(slot, fault) => {
                let value = self.shown(slot, record).unwrap_or_default();
                format!("{value} in its field {} {}", self.name(slot), fault.explain())
            }
            Rejection::Misspelt(_) | Rejection::NoRoom(_) => {
                unreachable!("nothing is wrong with the record")
            }
        }
    }

    /// Explains one of [`Self::symptoms`], which the record that was admitted last has shown.
    pub fn explain_symptom(&self, symptom: Symptom, index: usize, record: Record) -> String {
        let condition = || &self.plan.conditions[index];
        match symptom {
            // Every block has this symptom, and no message cites it.
            Symptom::HasField(_) => String::new(),
            Symptom::Notice(Notice::Rounded) | Symptom::LacksField(_) => {
                self.describe(index, record)
            }
            Symptom::Misspelt(_) | Symptom::Unmet(_) => condition().misspelling_message(),
            _ => {
                format!("{}, which {} tests", self.describe(condition().slot, record), condition())
            }
        }
    }

    fn describe(&self, slot: usize, record: Record) -> String {
        match self.shown(slot, record) {
            Some(value) => format!("it has {value} in its field {}", self.name(slot)),
            None => format!("it has no field {}", self.name(slot)),
        }
    }

    fn name(&self, slot: usize) -> Excerpt<'_> {
        Excerpt(self.plan.fields[slot].as_bytes())
    }

    fn shown(&self, slot: usize, record: Record) -> Option<String> {
        let (cell, room) = (self.cells[slot], &mut [0; 256]);
        Some(Excerpt(cell.value(record, room).unwrap_or(Some(cell.written(record)))?).to_string())
    }
}

/// Returns the value of `term`, which was read from `slot`, and notes in `symptoms` if it was rounded.
#[inline(always)]
fn accept(
    term: Result<Option<Term>, TermFault>,
    slot: usize,
    symptoms: &mut Vec<(Symptom, usize)>,
) -> Result<Option<Decimal>, Rejection> {
    let term = term.map_err(|fault| Rejection::Term(slot, fault))?;
    if term.is_some_and(|term| term.is_rounded) {
        symptoms.push((Symptom::Notice(Notice::Rounded), slot));
    }
    Ok(term.map(|term| term.value))
}

impl KeyPlan {
    /// Returns the key of `line`. The key plan must neither filter nor decode.
    pub fn key_of(&self, line: &[u8]) -> Option<Vec<u8>> {
        // Case folding grows text the most.
        const GROWTH: usize = 3;
        let line = &line[self.framing.lead(line)..];
        let record = Record { padded: line, length: self.framing.content(line).len() };
        let (mut extractor, key) = (Extractor::new(self), &mut vec![0; GROWTH * line.len() + 1]);
        extractor
            .admit(
                record,
                IndexedRow::default(),
                false,
                ScratchBuffers { field: &mut [], key, haystack: &mut [] },
            )
            .ok()?;
        let buffers = ScratchBuffers { field: &mut [], key, haystack: &mut [] };
        extractor.key(record, record.bytes(), buffers).ok().map(Vec::from)
    }
}

impl PieceFinder {
    #[inline(always)]
    fn each_piece<'a>(
        &mut self,
        field: &'a [u8],
        room: &mut [u8],
        mut visit: impl FnMut(&'a [u8]),
    ) -> Result<(), Rejection> {
        const NO_MATCH: Rejection = Rejection::Keyless("the regex finds no match in it");
        let mut take = |piece| {
            self.normaliser
                .narrow(piece)
                .map(&mut visit)
                .ok_or(Rejection::Keyless("its URL has no host"))
        };
        let Some((pattern, captures)) = &mut self.regex else { return take(field) };
        let (regex, haystack) = (&pattern.regex, pattern.haystack(field, room)?);
        if regex.captures_len() == 1 {
            return take(&field[regex.find(haystack).ok_or(NO_MATCH)?.range()]);
        }
        regex.captures(haystack, captures);
        captures.get_match().ok_or(NO_MATCH)?;
        // A group that took no part in the match is an empty field.
        captures.iter().skip(1).try_for_each(|group| take(group.map_or(&[], |span| &field[span])))
    }
}
