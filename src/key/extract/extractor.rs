//! From one record to its key.

use regex_automata::util::captures::Captures;

use super::normaliser::{Draft, Normaliser};
use crate::agg::Decimal;
use crate::format::{Cell, Form, Parser, Record, csv};
use crate::key::filter::condition::Condition;
use crate::key::filter::number::{Number, is_no_value};
use crate::key::filter::pattern::Pattern;
use crate::key::plan::{Part, Recipe, Role};
use crate::key::skip_log::findings::Sign;
use crate::message::display::Excerpt;

/// Tests are numbered in the order in which they are applied: `--match`, `--exclude`, and the conditions.
const MATCH: u32 = 0;
const EXCLUDE: u32 = 1;
pub const FIRST_CONDITION: u32 = 2;
const TOO_FEW_FIELDS: &str = "it has too few fields";

/// Why a record gives no key.
#[derive(Clone, Copy)]
pub enum Miss {
    /// The test with this number has dropped it.
    Filtered(u32),
    /// The condition with this index cannot be meant as it is written.
    Misspelt(usize),
    /// It has nothing in this slot.
    Absent(usize),
    Keyless(&'static str),
    Unsound(&'static str),
    /// It is several records, so the input is not of the form that was asked for.
    Joined(&'static str),
    RunawayQuote,
    /// What is wrong with the term of the sum.
    Term(&'static str),
    /// The room that a field or the key needs.
    NoRoom(usize),
}

impl Miss {
    /// Whether the record was dropped before anything depended on its fields.
    pub fn is_before_fields(self) -> bool {
        matches!(self, Self::Filtered(MATCH | EXCLUDE))
    }
}

impl From<usize> for Miss {
    fn from(needed: usize) -> Self {
        Self::NoRoom(needed)
    }
}

/// Where fields are decoded, where a key is put together, and where text is made fit for a regex.
pub struct Rooms<'a> {
    pub field: &'a mut [u8],
    pub key: &'a mut [u8],
    pub haystack: &'a mut [u8],
}

pub struct Extractor {
    pub recipe: Recipe,
    /// What conditions have seen since this was last emptied, each with the index of its condition.
    pub signs: Vec<(Sign, usize)>,
    cells: Vec<Cell>,
    finder: Finder,
    /// Whether a key is one piece of one field.
    is_verbatim: bool,
    /// Whether a key of empty fields is none.
    needs_content: bool,
}

/// Finds the pieces of a field that go into the key.
struct Finder {
    regex: Option<(Pattern, Captures)>,
    normaliser: Normaliser,
}

impl Extractor {
    pub fn new(recipe: &Recipe) -> Self {
        let with_captures = |it: &Pattern| (it.clone(), it.regex.create_captures());
        let selects = recipe.key.fields.is_some() || recipe.regex.is_some();
        Self {
            signs: Vec::new(),
            cells: vec![Cell::ABSENT; recipe.fields.len()],
            finder: Finder {
                regex: recipe.regex.as_ref().map(with_captures),
                normaliser: recipe.normaliser,
            },
            is_verbatim: !Self::rebuilds(recipe),
            needs_content: selects && recipe.role.numbers_records(),
            recipe: recipe.clone(),
        }
    }

    /// Whether [`Rooms::key`] is needed.
    pub fn rebuilds(recipe: &Recipe) -> bool {
        recipe.shape.is_compound || recipe.normaliser.rewrites()
    }

    /// Says whether the records that come next are known to be ASCII.
    pub fn expect_ascii(&mut self, is_ascii: bool) {
        let Recipe { matching, excluding, conditions, parser, function, .. } = &mut self.recipe;
        matching.iter_mut().chain(excluding).for_each(|pattern| pattern.expect_ascii(is_ascii));
        // An escape of JSON and a function can each make any bytes of ASCII.
        let has_ascii_fields = is_ascii && function.is_none() && !matches!(parser, Parser::Json(_));
        let of_key = self.finder.regex.iter_mut().map(|(pattern, _)| pattern);
        let of_fields = conditions.iter_mut().filter_map(Condition::pattern).chain(of_key);
        of_fields.for_each(|pattern| pattern.expect_ascii(has_ascii_fields));
    }

    /// Parses `record` and applies the filters. Returns its term of the sum, or 0.
    #[inline(always)]
    pub fn admit(
        &mut self,
        record: Record,
        may_span_lines: bool,
        rooms: Rooms,
    ) -> Result<Decimal, Miss> {
        let Recipe { framing, matching, excluding, parser, conditions, sum, .. } = &mut self.recipe;
        let bytes = record.bytes();
        if may_span_lines && csv::has_runaway_quote(bytes, *framing) {
            return Err(Miss::RunawayQuote);
        }
        if let Some(pattern) = matching
            && !pattern.is_match(bytes, rooms.haystack)?
        {
            return Err(Miss::Filtered(MATCH));
        }
        if let Some(pattern) = excluding
            && pattern.is_match(bytes, rooms.haystack)?
        {
            return Err(Miss::Filtered(EXCLUDE));
        }
        parser.parse(record, &mut self.cells)?;
        for condition in conditions {
            condition.apply(record, &self.cells, (rooms.field, rooms.haystack), &mut self.signs)?;
        }
        sum.map_or(Ok(Decimal::default()), |slot| self.term(slot, record, rooms.field))
    }

    /// A field of the record that was admitted last, as it is written.
    #[inline(always)]
    pub fn written<'a>(&self, slot: usize, record: Record<'a>) -> &'a [u8] {
        self.cells[slot].written(record)
    }

    fn term(&self, slot: usize, record: Record, room: &mut [u8]) -> Result<Decimal, Miss> {
        let cell = self.cells[slot];
        let term = match cell.value(record, room)?.map(<[u8]>::trim_ascii) {
            _ if cell.form == Form::Absent => return Err(Miss::Absent(slot)),
            Some(text) if !is_no_value(text) => {
                Number::parse(text).ok_or("is not a number").and_then(Number::to_term)
            }
            _ => Ok(Decimal::default()),
        };
        match term.map_err(Miss::Term)? {
            term if term.is_negative() && self.recipe.role == Role::Ranked => {
                Err(Miss::Term("is negative, which only `count` adds up"))
            }
            term => Ok(term),
        }
    }

    /// The key of the record that was admitted last. `whole` is what [`Part::Whole`] stands for.
    #[inline(always)]
    pub fn key<'a>(
        &mut self,
        record: Record<'a>,
        whole: &'a [u8],
        rooms: Rooms<'a>,
    ) -> Result<&'a [u8], Miss> {
        let key = if self.is_verbatim {
            let field = match self.recipe.parts[0] {
                Part::Slot(slot) => {
                    self.cells[slot].value(record, rooms.field)?.ok_or(Miss::Absent(slot))?
                }
                _ => whole,
            };
            let mut key = field;
            self.finder.each_piece(field, rooms.haystack, |piece| key = piece)?;
            key
        } else {
            self.rebuild(record, whole, rooms)?
        };
        let is_separator =
            |&byte: &u8| self.recipe.shape.is_compound && byte == crate::key::compound::SEPARATOR;
        if self.needs_content && key.iter().all(is_separator) {
            return Err(Miss::Keyless("its key is empty"));
        }
        Ok(key)
    }

    fn rebuild<'a>(
        &mut self,
        record: Record,
        whole: &[u8],
        rooms: Rooms<'a>,
    ) -> Result<&'a [u8], Miss> {
        let Self { recipe, cells, finder, .. } = self;
        let mut draft = Draft::new(rooms.key, recipe.shape.is_compound);
        if let Some(slot) = recipe.group {
            draft.push_text(cells[slot].value(record, rooms.field)?.ok_or(Miss::Absent(slot))?);
            draft.end_field();
        }
        let mut add = |field: &[u8]| {
            finder.each_piece(field, rooms.haystack, |piece| {
                recipe.normaliser.write(piece, &mut draft);
                draft.end_field();
            })
        };
        for part in &recipe.parts {
            match (*part, &recipe.parser) {
                (Part::Slot(slot), _) => {
                    add(cells[slot].value(record, rooms.field)?.ok_or(Miss::Absent(slot))?)?
                }
                (Part::Rest(index), Parser::Positions(positions)) => {
                    let visit =
                        |cell: Cell| add(cell.value(record, rooms.field)?.unwrap_or_default());
                    if positions.each_from(record, index, visit)? == 0 {
                        return Err(Miss::Keyless(TOO_FEW_FIELDS));
                    }
                }
                _ => add(whole)?,
            }
        }
        Ok(draft.finish()?)
    }

    /// What kind of record without a key the last one is, if `miss` makes it one.
    pub fn keyless_sign(&self, miss: Miss) -> Option<Sign> {
        match miss {
            Miss::Unsound(_) => Some(Sign::Unsound),
            Miss::Absent(slot) if self.cells[slot].form == Form::Absent => Some(Sign::Lacking),
            Miss::Keyless(TOO_FEW_FIELDS) => Some(Sign::Lacking),
            Miss::Absent(_) | Miss::Keyless(_) => Some(Sign::Empty),
            _ => None,
        }
    }

    /// Words a miss of the record that was admitted last.
    #[cold]
    pub fn explain(&self, miss: Miss, record: Record) -> String {
        match miss {
            Miss::Filtered(MATCH) => {
                format!("--match finds nothing in {}", Excerpt(record.bytes()))
            }
            Miss::Filtered(EXCLUDE) => {
                format!("--exclude finds a match in {}", Excerpt(record.bytes()))
            }
            Miss::Filtered(test) => {
                let condition = &self.recipe.conditions[(test - FIRST_CONDITION) as usize];
                format!("{}, so {condition} fails", self.describe(condition.slot, record))
            }
            Miss::Absent(slot) => self.describe(slot, record),
            Miss::Keyless(why) | Miss::Unsound(why) | Miss::Joined(why) => why.into(),
            Miss::RunawayQuote => {
                let remedy = csv::quote_remedy(self.recipe.framing);
                format!("a quote is not closed, and would swallow the lines after it; {remedy}")
            }
            Miss::Term(why) => {
                let slot = self.recipe.sum.unwrap_or(0);
                let (value, field) =
                    (self.shown(slot, record).unwrap_or_default(), self.name(slot));
                format!(
                    "{value} in its field {field} {why}; correct it, with plain digits and no marks or units"
                )
            }
            Miss::Misspelt(_) | Miss::NoRoom(_) => unreachable!("nothing is wrong with the record"),
        }
    }

    /// Words what the condition with this index saw in the record that was admitted last.
    pub fn explain_sign(&self, sign: Sign, index: usize, record: Record) -> String {
        let condition = &self.recipe.conditions[index];
        match sign {
            Sign::Misspelt(_) | Sign::Unmet(_) => condition.doubt_message(),
            _ => format!("{}, which {condition} tests", self.describe(condition.slot, record)),
        }
    }

    fn describe(&self, slot: usize, record: Record) -> String {
        match self.shown(slot, record) {
            Some(value) => format!("it has {value} in its field {}", self.name(slot)),
            None => format!("it has no field {}", self.name(slot)),
        }
    }

    fn name(&self, slot: usize) -> Excerpt<'_> {
        Excerpt(self.recipe.fields[slot].as_bytes())
    }

    fn shown(&self, slot: usize, record: Record) -> Option<String> {
        let (cell, room) = (self.cells[slot], &mut [0; 256]);
        Some(Excerpt(cell.value(record, room).unwrap_or(Some(cell.written(record)))?).to_string())
    }
}

impl Recipe {
    /// The key of `line`, for a recipe that neither filters nor decodes.
    pub fn key_of(&self, line: &[u8]) -> Option<Vec<u8>> {
        // Case folding grows text the most.
        const GROWTH: usize = 3;
        let line = &line[self.framing.lead(line)..];
        let record = Record { padded: line, length: self.framing.content(line).len() };
        let (mut extractor, key) = (Extractor::new(self), &mut vec![0; GROWTH * line.len() + 1]);
        extractor.admit(record, false, Rooms { field: &mut [], key, haystack: &mut [] }).ok()?;
        let rooms = Rooms { field: &mut [], key, haystack: &mut [] };
        extractor.key(record, record.bytes(), rooms).ok().map(Vec::from)
    }
}

impl Finder {
    #[inline(always)]
    fn each_piece<'a>(
        &mut self,
        field: &'a [u8],
        room: &mut [u8],
        mut visit: impl FnMut(&'a [u8]),
    ) -> Result<(), Miss> {
        const NO_MATCH: Miss = Miss::Keyless("the regex finds no match in it");
        let mut take = |piece| {
            self.normaliser
                .narrow(piece)
                .map(&mut visit)
                .ok_or(Miss::Keyless("its URL has no host"))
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
