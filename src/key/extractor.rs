//! From one record to its key.

use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;

use super::fields::{Cell, Form, Parser, Record};
use super::normal::{Draft, Normaliser};
use super::number::Number;
use super::recipe::{Part, Recipe, Role};
use crate::input::csv;
use crate::run::Decimal;
use crate::system::display::Excerpt;

/// Why a record gives no key.
#[derive(Clone, Copy)]
pub enum Miss {
    Filtered,
    /// It lacks the field in this slot, which a condition tests.
    Untested(usize),
    Absent(usize),
    Keyless(&'static str),
    Unsound(&'static str),
    RunawayQuote,
    /// What is wrong with the term of the sum.
    Term(&'static str),
    /// The room that a field or the key needs.
    NoRoom(usize),
}

impl From<usize> for Miss {
    fn from(needed: usize) -> Self {
        Self::NoRoom(needed)
    }
}

/// Where fields are decoded, and where a key is put together.
pub struct Rooms<'a> {
    pub field: &'a mut [u8],
    pub key: &'a mut [u8],
}

pub struct Extractor {
    pub recipe: Recipe,
    cells: Vec<Cell>,
    finder: Finder,
    /// Whether a key is one piece of one field.
    is_verbatim: bool,
    /// Whether a key of empty fields is none.
    needs_content: bool,
}

/// Finds the pieces of a field that go into the key.
struct Finder {
    regex: Option<(Regex, Captures)>,
    normaliser: Normaliser,
}

impl Extractor {
    pub fn new(recipe: &Recipe) -> Self {
        let with_captures = |regex: &Regex| (regex.clone(), regex.create_captures());
        let selects = recipe.key.fields.is_some() || recipe.regex.is_some();
        Self {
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

    /// Parses `record` and applies the filters. Returns its term of the sum, or 0.
    #[inline(always)]
    pub fn admit(
        &mut self,
        record: Record,
        may_span_lines: bool,
        room: &mut [u8],
    ) -> Result<Decimal, Miss> {
        let Recipe { framing, matching, excluding, parser, conditions, sum, .. } = &self.recipe;
        let bytes = record.bytes();
        if let Some(delimiter) = framing.csv.filter(|_| may_span_lines)
            && csv::has_runaway_quote(bytes, delimiter, framing.terminator)
        {
            return Err(Miss::RunawayQuote);
        }
        if matching.as_ref().is_some_and(|regex| !regex.is_match(bytes))
            || excluding.as_ref().is_some_and(|regex| regex.is_match(bytes))
        {
            return Err(Miss::Filtered);
        }
        parser.parse(record, &mut self.cells).map_err(Miss::Unsound)?;
        for (slot, condition) in conditions {
            if !condition
                .holds(self.cells[*slot].value(record, room)?.ok_or(Miss::Untested(*slot))?)
            {
                return Err(Miss::Filtered);
            }
        }
        sum.map_or(Ok(Decimal::default()), |slot| self.term(slot, record, room))
    }

    fn term(&self, slot: usize, record: Record, room: &mut [u8]) -> Result<Decimal, Miss> {
        let cell = self.cells[slot];
        let term = match cell.value(record, room)?.map(<[u8]>::trim_ascii) {
            _ if cell.form == Form::Absent => return Err(Miss::Absent(slot)),
            None | Some(b"" | b"-" | b"null") => Ok(Decimal::default()),
            Some(text) => Number::parse(text).ok_or("is not a number").and_then(Number::to_term),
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
            self.finder.each_piece(field, |piece| key = piece)?;
            key
        } else {
            self.rebuild(record, whole, rooms)?
        };
        let is_separator =
            |&byte: &u8| self.recipe.shape.is_compound && byte == super::compound::SEPARATOR;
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
            finder.each_piece(field, |piece| {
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
                        return Err(Miss::Keyless("it has too few fields"));
                    }
                }
                _ => add(whole)?,
            }
        }
        Ok(draft.finish()?)
    }

    /// For a miss of the record that was admitted last.
    pub fn explain(&self, miss: Miss, record: Record) -> String {
        let field = |slot: usize| Excerpt(self.recipe.fields[slot].as_bytes());
        match miss {
            Miss::Untested(slot) | Miss::Absent(slot) => format!("it has no field {}", field(slot)),
            Miss::Keyless(why) | Miss::Unsound(why) => why.into(),
            Miss::RunawayQuote => {
                "a quote is not closed, and would swallow the lines after it; add the closing quote"
                    .into()
            }
            Miss::Term(why) => {
                let (slot, room) = (self.recipe.sum.unwrap_or(0), &mut [0; 256]);
                let value =
                    self.cells[slot].value(record, room).ok().flatten().unwrap_or(record.bytes());
                let (value, field) = (Excerpt(value), field(slot));
                format!(
                    "{value} in its field {field} {why}; correct it, or leave it out with --where"
                )
            }
            Miss::Filtered | Miss::NoRoom(_) => unreachable!("nothing is wrong with the record"),
        }
    }
}

impl Recipe {
    /// The key of `line`, for a recipe that neither filters nor decodes.
    pub fn key_of(&self, line: &[u8]) -> Option<Vec<u8>> {
        // Case folding grows text the most.
        const GROWTH: usize = 3;
        let record = Record { padded: line, length: self.framing.content(line).len() };
        let (mut extractor, key) = (Extractor::new(self), &mut vec![0; GROWTH * line.len() + 1]);
        extractor.admit(record, false, &mut []).ok()?;
        extractor.key(record, record.bytes(), Rooms { field: &mut [], key }).ok().map(Vec::from)
    }
}

impl Finder {
    #[inline(always)]
    fn each_piece<'a>(
        &mut self,
        field: &'a [u8],
        mut visit: impl FnMut(&'a [u8]),
    ) -> Result<(), Miss> {
        const NO_MATCH: Miss = Miss::Keyless("the regex finds no match in it");
        let mut take = |piece| {
            self.normaliser
                .narrow(piece)
                .map(&mut visit)
                .ok_or(Miss::Keyless("its URL has no host"))
        };
        let Some((regex, captures)) = &mut self.regex else { return take(field) };
        if regex.captures_len() == 1 {
            return take(&field[regex.find(field).ok_or(NO_MATCH)?.range()]);
        }
        regex.captures(field, captures);
        captures.get_match().ok_or(NO_MATCH)?;
        // A group that took no part in the match is an empty field.
        captures.iter().skip(1).try_for_each(|group| take(group.map_or(&[], |span| &field[span])))
    }
}
