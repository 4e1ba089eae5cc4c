//! Words what is wrong with the record that an extractor admitted last.

use super::extractor::{Extractor, STRIPPED_PREFIX};
use super::rejection::{EXCLUDE, FIRST_CONDITION, MATCH, Rejection, TOO_FEW_FIELDS};
use crate::format::{Record, csv, is_whitespace};
use crate::key::plan::KeyPart;
use crate::key::skip_log::findings::Symptom;
use crate::message::display::{Excerpt, Visible};
use crate::message::wording::naming_flags;
use crate::notice::Notice;

impl Extractor {
    /// Returns the symptom of the last record, if `rejection` means that the record has no key.
    pub fn keyless_symptom(&self, rejection: Rejection) -> Option<Symptom> {
        match rejection {
            Rejection::Unsound(_) | Rejection::Untested(..) => Some(Symptom::Unsound),
            Rejection::Absent(slot) if self.plan.fields[slot].is_absent(&self.cells) => {
                Some(Symptom::Lacking)
            }
            Rejection::Keyless(TOO_FEW_FIELDS) => Some(Symptom::Lacking),
            Rejection::Absent(_)
            | Rejection::Step(..)
            | Rejection::Keyless(_)
            | Rejection::TooShort => Some(Symptom::Empty),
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
            Rejection::Step(slot, unfit) | Rejection::Untested(slot, unfit) => {
                format!("{}, {}", self.describe_cell(slot, record), unfit.explain())
            }
            Rejection::Keyless(why) | Rejection::Unsound(why) | Rejection::Joined(why) => {
                why.into()
            }
            Rejection::TooShort => match self.plan.tokens.map(|tokens| tokens.ngram) {
                Some(ngram @ 2..) => {
                    format!("it has fewer than {ngram} tokens, so it matches nothing")
                }
                _ => "it has no token".into(),
            },
            Rejection::RunawayQuote => {
                let remedy = naming_flags(csv::quote_remedy(self.plan.framing));
                format!("a quote is not closed, and would swallow the lines after it; {remedy}")
            }
            Rejection::Term(slot, fault) => {
                let value = self.shown(slot, record).unwrap_or_default();
                format!("{value} in its field {} {}", self.name(slot), fault.explain())
            }
            Rejection::Misspelt(_) | Rejection::Blank | Rejection::NoRoom(_) => {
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
            Symptom::LacksField(_) if index == STRIPPED_PREFIX => {
                format!(
                    "{} finds nothing at the start of {}",
                    naming_flags("--strip"),
                    Excerpt(record.bytes())
                )
            }
            Symptom::Notice(Notice::NotUtf8) => {
                // The tags between the cells of Parquet are no UTF-8 either.
                let slot = self
                    .plan
                    .parts
                    .first()
                    .and_then(KeyPart::slot)
                    .filter(|_| self.plan.key.is_of_parquet());
                let text = slot.map_or(record.bytes(), |slot| self.cells[slot].written(record));
                let mut runs = text.split(|&byte| is_whitespace(byte));
                let invalid = runs.find(|run| str::from_utf8(run).is_err());
                format!("it has {}", Excerpt(invalid.unwrap_or(text)))
            }
            Symptom::Notice(Notice::Rounded)
            | Symptom::LacksField(_)
            | Symptom::HasNumber(_)
            | Symptom::HasTime(_) => self.describe(index, record),
            Symptom::Misspelt(_) | Symptom::Unmet(_) => condition().misspelling_message(),
            _ => {
                format!("{}, which {} tests", self.describe(condition().slot, record), condition())
            }
        }
    }

    fn describe(&self, slot: usize, record: Record) -> String {
        match self.shown(slot, record) {
            Some(value) => format!("it has {value} in its field {}", self.name(slot)),
            None => self.describe_cell(slot, record),
        }
    }

    /// Describes a field as it is before its steps.
    fn describe_cell(&self, slot: usize, record: Record) -> String {
        let (cell, room, name) =
            (self.plan.fields[slot].find(&self.cells).cell, &mut [0; 256], self.name(slot));
        let value = cell.value(record, room).unwrap_or(Some(cell.written(record)));
        // The fields of any other format were checked when the job began.
        let names = self.plan.parser.names().filter(|_| self.plan.framing.has_directives);
        match (value, names) {
            (Some(value), _) => format!("it has {} in its field {name}", Excerpt(value)),
            (None, Some(names)) => {
                format!("it has no field {name}, only {}", Visible(names.as_bytes()))
            }
            (None, None) => format!("it has no field {name}"),
        }
    }

    fn name(&self, slot: usize) -> Excerpt<'_> {
        Excerpt(self.plan.fields[slot].name.as_bytes())
    }

    fn shown(&self, slot: usize, record: Record) -> Option<String> {
        let (field, room) = (&self.plan.fields[slot], &mut [0; 256]);
        let written = field.find(&self.cells).cell.written(record);
        Some(Excerpt(field.value(&self.cells, record, room).unwrap_or(Some(written))?).to_string())
    }
}
