//! Filters one record and extracts its key.

use regex_automata::util::captures::Captures;

use super::rejection::{EXCLUDE, MATCH, Rejection, TOO_FEW_FIELDS};
use super::sightings::Sightings;
use crate::agg::Decimal;
use crate::agg::summary::{Reading, time_as_term};
use crate::format::pattern::Pattern;
use crate::format::{Cell, CellEncoding, FieldParser, IndexedRow, Record, csv};
use crate::key::compound;
use crate::key::field::normaliser::{KeyWriter, Normaliser};
use crate::key::filter::condition::{Condition, TestBuffers};
use crate::key::filter::notation::TermFault;
use crate::key::filter::number::Term;
use crate::key::plan::{KeyPart, KeyPlan};
use crate::key::skip_log::findings::Symptom;
use crate::key::values::RecordValues;
use crate::notice::Notice;
use crate::time::Moment;

/// Stands for the slot of the prefix that `--strip` drops, in a symptom.
pub const STRIPPED_PREFIX: usize = usize::MAX;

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
    /// Whether the block's records have had each optional field, and then the prefix of `--strip`.
    pub sightings: Sightings,
    /// Whether they have had a number in the field of each `min` or `max`, rather than a time.
    pub number_sightings: Sightings,
    pub(super) cells: Vec<Cell>,
    /// The length of the prefix that `--strip` has dropped from the record that was admitted last.
    pub stripped: usize,
    pub(super) finder: PieceFinder,
    /// Whether a key is one piece of one field.
    is_verbatim: bool,
    /// Whether a record whose key has only empty fields counts as having no key.
    needs_content: bool,
}

/// Finds the pieces of a field that go into the key.
pub(super) struct PieceFinder {
    pub regex: Option<(Pattern, Captures)>,
    normaliser: Normaliser,
}

impl Extractor {
    pub fn new(plan: &KeyPlan) -> Self {
        let with_captures = |it: &Pattern| (it.clone(), it.regex.create_captures());
        let selects = plan.key.fields.is_some() || plan.regex.is_some();
        Self {
            symptoms: Vec::new(),
            values: RecordValues::default(),
            sightings: Sightings::new(plan.optional.len() + usize::from(plan.strip.is_some())),
            number_sightings: Sightings::new(
                plan.values.numbers.iter().filter(|it| it.reading == Reading::Extreme).count(),
            ),
            stripped: 0,
            cells: vec![Cell::ABSENT; plan.fields.len()],
            finder: PieceFinder {
                regex: plan.regex.as_ref().map(with_captures),
                normaliser: plan.normaliser,
            },
            is_verbatim: !Self::rebuilds(plan),
            needs_content: selects && plan.needs.numbers_records() && !plan.needs.selects,
            plan: plan.clone(),
        }
    }

    /// Whether [`ScratchBuffers::key`] is needed.
    pub fn rebuilds(plan: &KeyPlan) -> bool {
        plan.writes_compound || plan.normaliser.rewrites() || plan.tokens.is_some()
    }

    /// Says whether the records that come next are known to be ASCII.
    pub fn expect_ascii(&mut self, is_ascii: bool) {
        let KeyPlan { matching, excluding, strip, parser, conditions, key, function, .. } =
            &mut self.plan;
        let of_records = matching.iter_mut().chain(excluding).chain(strip).chain(parser.pattern());
        of_records.for_each(|pattern| pattern.expect_ascii(is_ascii));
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
        let KeyPlan { framing, matching, excluding, .. } = &self.plan;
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
        if self.plan.strip.is_some() {
            self.parse_after_prefix(record, buffers.haystack)?;
        } else {
            self.plan.parser.parse(record, row, &mut self.cells, buffers.haystack)?;
        }
        let KeyPlan { conditions, fields, sum, .. } = &mut self.plan;
        for condition in conditions {
            let (field, buffers) = (
                &fields[condition.slot],
                TestBuffers { field: buffers.field, haystack: buffers.haystack },
            );
            condition.apply(field, record, &self.cells, buffers, &mut self.symptoms)?;
        }
        if let Some(slot) = *sum {
            let cell = self.cells[slot];
            let is_as_written = fields[slot].is_a_cell()
                && matches!(cell.encoding, CellEncoding::Plain | CellEncoding::Csv);
            self.values.term = match self.plan.values.notation.plain_term(cell.written(record)) {
                Some(term) if is_as_written => term,
                _ => self.any_term(slot, record, buffers.field)?,
            };
        }
        if self.plan.optional.is_empty() { Ok(()) } else { self.read_values(record, buffers.field) }
    }

    /// Parses what follows the prefix of `--strip`. The cells are then those of the whole record.
    #[inline(never)]
    fn parse_after_prefix(&mut self, record: Record, haystack: &mut [u8]) -> Result<(), Rejection> {
        let keeps_empty = self.plan.keeps_empty();
        let KeyPlan { strip: Some(strip), parser, optional, .. } = &mut self.plan else {
            return Ok(());
        };
        let prefix = strip.prefix_length(strip.haystack(record.bytes(), haystack)?);
        self.stripped = prefix.unwrap_or(0);
        let symptom = self.sightings.note(
            optional.len(),
            prefix.is_some(),
            [Symptom::LacksField, Symptom::HasField],
        );
        self.symptoms.extend(symptom.map(|symptom| (symptom, STRIPPED_PREFIX)));
        if self.stripped == record.length && !keeps_empty {
            return Err(Rejection::Blank);
        }
        parser.parse(
            record.after(self.stripped),
            IndexedRow::default(),
            &mut self.cells,
            haystack,
        )?;
        self.cells.iter_mut().for_each(|cell| *cell = cell.shifted(self.stripped));
        Ok(())
    }

    #[inline(never)]
    fn read_values(&mut self, record: Record, room: &mut [u8]) -> Result<(), Rejection> {
        let Self { plan, values, cells, symptoms, sightings, number_sightings, .. } = self;
        values.numbers.clear();
        let mut extremes = 0;
        for &value in &plan.values.numbers {
            let field = plan.fields[value.slot].value(cells, record, room)?.unwrap_or_default();
            let mut term = plan.values.number(value, field);
            if value.reading == Reading::Extreme {
                let is_a_number = term.is_ok();
                if let Some(time) = (!is_a_number).then(|| plan.values.clock.read(field)).flatten()
                {
                    let value =
                        time_as_term(with_offset(plan, time, value.slot, cells, record, room));
                    term = Ok(Some(Term { value, is_rounded: false }));
                }
                if let Ok(Some(_)) = term {
                    let symptom = number_sightings.note(
                        extremes,
                        is_a_number,
                        [Symptom::HasTime, Symptom::HasNumber],
                    );
                    symptoms.extend(symptom.map(|symptom| (symptom, value.slot)));
                }
                extremes += 1;
            }
            values.numbers.push(accept(term, value.slot, symptoms)?.into());
        }
        if !sightings.are_complete() {
            for (index, &slot) in plan.optional.iter().enumerate() {
                let is_there = !plan.fields[slot].is_absent(cells);
                let symptom =
                    sightings.note(index, is_there, [Symptom::LacksField, Symptom::HasField]);
                symptoms.extend(symptom.map(|symptom| (symptom, slot)));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn any_term(
        &mut self,
        slot: usize,
        record: Record,
        room: &mut [u8],
    ) -> Result<Decimal, Rejection> {
        if self.plan.fields[slot].is_absent(&self.cells) {
            return Err(Rejection::Absent(slot));
        }
        let field = self.plan.fields[slot].value(&self.cells, record, room)?.unwrap_or_default();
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
            let field = match self.plan.parts.first() {
                Some(&KeyPart::Slot(slot)) => self.plan.fields[slot]
                    .value(&self.cells, record, buffers.field)?
                    .ok_or(Rejection::Absent(slot))?,
                Some(_) => whole,
                None => &[],
            };
            let mut key = field;
            self.finder.each_piece(field, buffers.haystack, |piece| key = piece)?;
            key
        } else {
            self.rebuild(record, whole, buffers)?
        };
        let is_separator = |&byte: &u8| self.plan.writes_compound && byte == compound::SEPARATOR;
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
        let Self { plan, cells, finder, stripped, .. } = self;
        let mut writer = KeyWriter::new(buffers.key, plan.writes_compound);
        write_leading_fields(plan, cells, record, buffers.field, &mut writer)?;
        let may_lack_fields = plan.needs.selects && finder.regex.is_none();
        let mut add = |field: Option<&[u8]>| match field {
            Some(field) => finder.each_piece(field, buffers.haystack, |piece| {
                plan.normaliser.write(piece, &mut writer);
                writer.end_field();
            }),
            None => {
                writer.push(compound::ABSENT);
                writer.end_field();
                Ok(())
            }
        };
        for part in &plan.parts {
            match (*part, &plan.parser) {
                (KeyPart::Slot(slot), _) => {
                    match plan.fields[slot].value(cells, record, buffers.field)? {
                        None if !may_lack_fields => return Err(Rejection::Absent(slot)),
                        field => add(field)?,
                    }
                }
                (KeyPart::Rest(index), FieldParser::Positional(positions)) => {
                    let record = record.after(*stripped);
                    let visit = |cell: Cell| {
                        add(Some(cell.value(record, buffers.field)?.unwrap_or_default()))
                    };
                    match positions.each_from(record, index, visit)? {
                        0 if may_lack_fields => add(None)?,
                        0 => return Err(Rejection::Keyless(TOO_FEW_FIELDS)),
                        _ => {}
                    }
                }
                _ => add(Some(whole))?,
            }
        }
        Ok(writer.finish()?)
    }
}

/// Writes the fields that come before those of the key: the texts of a summary, and the group. `room` is for decoding.
#[inline(always)]
pub(super) fn write_leading_fields(
    plan: &KeyPlan,
    cells: &[Cell],
    record: Record,
    room: &mut [u8],
    writer: &mut KeyWriter,
) -> Result<(), Rejection> {
    for value in &plan.values.texts {
        writer.push_text(plan.fields[value.slot].value(cells, record, room)?.unwrap_or_default());
        writer.end_field();
    }
    if let Some(slot) = plan.group {
        writer.push_text(
            plan.fields[slot].value(cells, record, room)?.ok_or(Rejection::Absent(slot))?,
        );
        writer.end_field();
    }
    Ok(())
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

/// Gives `time`, which is the value in `slot`, the offset of its clock. The label of a bucket shows no offset, so the
/// offset then comes from the cell that the label was made from.
fn with_offset(
    plan: &KeyPlan,
    time: Moment,
    slot: usize,
    cells: &[Cell],
    record: Record,
    room: &mut [u8],
) -> Moment {
    let (found, clock) = (plan.fields[slot].find(cells), &plan.values.clock);
    let exact = found.steps.filter(|steps| steps.bucket().is_some()).and_then(|steps| {
        found
            .with_value(record, room, |cell, room| Ok(steps.time_before_bucket(cell, room)))
            .ok()??
    });
    clock.placed(Moment { offset: time.offset.or_else(|| clock.shown(exact?).offset), ..time })
}

/// Returns the key of `line`. The key plan must neither filter nor decode.
pub fn key_of_line(plan: &KeyPlan, line: &[u8]) -> Option<Vec<u8>> {
    let line = &line[plan.framing.lead(line)..];
    let record = Record { padded: line, length: plan.framing.content(line).len() };
    let (mut extractor, mut size) = (Extractor::new(plan), line.len() + 1);
    let no_buffers = ScratchBuffers { field: &mut [], key: &mut [], haystack: &mut [] };
    extractor.admit(record, IndexedRow::default(), false, no_buffers).ok()?;
    loop {
        let [field, key] = &mut [vec![0; size], vec![0; size]];
        match extractor.key(
            record,
            record.bytes(),
            ScratchBuffers { field, key, haystack: &mut [] },
        ) {
            Err(Rejection::NoRoom(needed)) => size = needed,
            key => return key.ok().map(Vec::from),
        }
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
        let normaliser = self.normaliser;
        self.each_match(field, room, |piece| {
            normaliser
                .narrow(piece)
                .map(&mut visit)
                .ok_or(Rejection::Keyless("its URL has no host"))
        })
    }

    /// Gives `take` the groups of the regex's first match in `field`, or that match, or without a regex all of `field`.
    #[inline(always)]
    pub fn each_match<'a>(
        &mut self,
        field: &'a [u8],
        room: &mut [u8],
        mut take: impl FnMut(&'a [u8]) -> Result<(), Rejection>,
    ) -> Result<(), Rejection> {
        const NO_MATCH: Rejection = Rejection::Keyless("the regex finds no match in it");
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
