//! Compiles the fields that a job names, and gives each a slot of the parser.

use super::steps::{STEP_NAMES, Step, Steps};
use super::{Derivation, Derivations, Field};
use crate::format::{FieldParser, FieldType, SyntaxRules};
use crate::key::filter::notation::Notation;
use crate::message::display::Excerpt;
use crate::time::{Bucket, Clock, LABEL_LENGTH};

/// The fields that a key plan needs so far. Each is at the index of its slot.
pub struct Slots {
    pub rules: &'static SyntaxRules,
    /// Whether a header names the fields.
    pub has_columns: bool,
    pub parser: FieldParser,
    pub fields: Vec<Field>,
    pub notation: Notation,
    pub clock: Clock,
}

/// What a job does with the value of a field.
#[derive(Clone, Copy, PartialEq)]
pub enum FieldUse {
    Text,
    Number,
}

/// One way to read the name of a field: as the name of a cell and the steps after it.
struct NameReading<'a> {
    cell_name: &'a str,
    steps: Vec<Step>,
}

/// Returns each way to read `name`, from the one with no step to the one with the most.
fn readings(name: &str) -> Vec<NameReading<'_>> {
    let with_one_more = |NameReading { cell_name, steps }: &NameReading<'_>| {
        let (shorter, step) =
            name[..cell_name.len()].rsplit_once(':').filter(|(it, _)| !it.is_empty())?;
        Some(NameReading {
            cell_name: shorter,
            steps: [&[Step::parse(step)?], &steps[..]].concat(),
        })
    };
    std::iter::successors(Some(NameReading { cell_name: name, steps: Vec::new() }), with_one_more)
        .collect()
}

/// Returns `name` without all that may be steps.
pub fn shortest_name(name: &str) -> &str {
    readings(name).pop().map_or(name, |reading| reading.cell_name)
}

/// Says which steps there are, if `name` has a colon before something else.
pub fn unknown_step(name: &str) -> Option<String> {
    let (_, step) = shortest_name(name).rsplit_once(':')?;
    Some(format!("{} is no step, since the steps are {STEP_NAMES}", Excerpt(step.as_bytes())))
}

impl Slots {
    /// Returns the slot of the field `name`, or why there is no such field.
    pub fn add(&mut self, name: &str, field_use: FieldUse) -> Result<usize, String> {
        let mut readings = readings(name);
        // Only a name with colons calls for trial runs of the parser, which take time among thousands of fields.
        if readings.len() > 1 {
            let shortest = shortest_name(name);
            readings.retain(|it| it.cell_name == shortest || self.has(it.cell_name));
            readings.pop_if(|_| self.has(name) && !self.has(shortest));
        }
        if !self.has_columns && !self.rules.is_self_describing {
            readings.truncate(1);
        }
        let own = readings.pop().expect("a name has a reading");
        let mut all = Vec::new();
        for rival in readings {
            let slot = if self.has_columns {
                self.fields.len()
            } else {
                self.add_cell(rival.cell_name, name)?
            };
            all.push(self.derivation(rival, slot, field_use));
        }
        let slot = self.add_cell(own.cell_name, name)?;
        let own = self.derivation(own, slot, field_use);
        let field = &mut self.fields[slot];
        if all.is_empty() {
            let Some(last) = own.steps.list.last() else { return Ok(slot) };
            field.kind = last.field_type();
        }
        all.push(own);
        field.derivations = Some(Box::new(Derivations { all, first: 0 }));
        Ok(slot)
    }

    /// Whether an input may have a cell of this name.
    pub fn has(&self, cell_name: &str) -> bool {
        self.parser.clone().add(cell_name, 0).is_ok()
    }

    fn add_cell(&mut self, cell_name: &str, name: &str) -> Result<usize, String> {
        let slot = self.fields.len();
        self.parser.add(cell_name, slot).map_err(|why| unknown_step(name).unwrap_or(why))?;
        let kind = self.parser.field_type(cell_name);
        self.fields.push(Field { name: name.into(), kind, slot: slot as u32, derivations: None });
        Ok(slot)
    }

    /// Completes the steps of `reading` with what the syntax knows of its cell.
    fn derivation(&self, reading: NameReading, slot: usize, field_use: FieldUse) -> Derivation {
        let NameReading { cell_name, steps: mut list } = reading;
        match (self.parser.field_type(cell_name), list.first_mut()) {
            (FieldType::Time(LABEL_LENGTH), Some(Step::Bucket(_))) => {}
            (FieldType::Time(length), _) => {
                list.insert(0, Step::LoggedTime(Bucket::of_prefix(length)))
            }
            (FieldType::Timers(places), _) => list.insert(0, Step::Seconds(places)),
            (FieldType::Size, Some(Step::Multiple(multiple))) => multiple.dash_is_zero = true,
            _ => {}
        }
        let count = list.len();
        for (index, step) in list.iter_mut().enumerate() {
            match step {
                Step::Normalise(it) => it.takes_paths = self.rules.request_path == Some(cell_name),
                Step::Multiple(it) => {
                    it.is_read_again = field_use == FieldUse::Number || index + 1 < count
                }
                _ => {}
            }
        }
        let steps = Steps { list, clock: self.clock.clone(), notation: self.notation.clone() };
        Derivation { cell_name: cell_name.into(), slot, steps }
    }
}
