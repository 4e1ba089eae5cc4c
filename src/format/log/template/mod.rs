//! The one parser for format strings: nginx's, Apache's, and those that the named formats are.
//!
//! A format is compiled into variables with fixed text between them. A line is followed only as far as the last
//! variable that a job wants.

mod apache;
mod named;
mod source;
mod variable;
mod variables;

use std::ops::Range;

use self::named::NAMED_FORMATS;
use self::source::FormatSource;
use self::variable::{FixedText, Variable};
use self::variables::{ALIASES, ValuePart, VariableKind};
use super::head::client;
use super::names::{self, DURATION, NAMES};
use super::request::split_request;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding, FieldType};
use crate::format::columns::LineColumns;
use crate::format::log::host::without_port;
use crate::sys::simd::chunk::find;

#[derive(Clone)]
pub struct TemplateFields {
    lead: FixedText,
    variables: Vec<Variable>,
    labels: Vec<VariableLabel>,
    /// How many variables a line must have. It must have all the wanted ones if this is `None`.
    required: Option<usize>,
    /// Where the values of the current line lie. It has an item for each variable that is followed.
    places: Vec<[u32; 2]>,
    /// The wanted fields with their slots.
    wanted: Vec<(TemplateField, usize)>,
    dash_run: Option<DashRun>,
}

/// The unwanted variables before the first time, which are passed with one comparison if they are all dashes.
#[derive(Clone)]
struct DashRun {
    variables: Range<usize>,
    text: FixedText,
}

#[derive(Clone)]
struct VariableLabel {
    name: String,
    role: String,
    /// Where the format string has the variable, for messages.
    place: String,
}

#[derive(Clone, Copy)]
struct TemplateField {
    variable: usize,
    part: ValuePart,
}

impl TemplateFields {
    /// Compiles a format string or the name of one. Returns `None` if `format` has no variable.
    pub fn new(format: &str) -> Result<Option<Self>, String> {
        let named = NAMED_FORMATS.iter().find(|named| named.name == format);
        let FormatSource { mut lead, variables: mut written } = match named {
            Some(named) => FormatSource::of_nginx(named.template, str::to_owned),
            None => FormatSource::of_configuration(format)?,
        };
        let mut are_quoted = Vec::new();
        let mut before = &mut lead;
        for variable in &mut written {
            let is_quoted = before.ends_with('"') && variable.after.starts_with('"');
            if is_quoted {
                (_, _) = (before.pop(), variable.after.remove(0));
            }
            are_quoted.push(is_quoted);
            before = &mut variable.after;
        }
        let is_usual_time = |index: usize| {
            written.get(index).is_some_and(|it| {
                matches!(&*it.role, "time_local" | "time_iso8601") && !are_quoted[index]
            })
        };
        let variables = Vec::from_iter(written.iter().enumerate().map(|(index, it)| Variable {
            kind: it.kind,
            is_quoted: are_quoted[index],
            after: FixedText::new(&it.after),
            precedes_time: is_usual_time(index + 1),
        }));
        let required =
            named.and_then(|named| written.iter().position(|it| it.name == named.last_required));
        // A line of another format is likely to fail at a time or a number, so every job follows a line that far.
        let is_telling = |it: &Variable| {
            matches!(it.kind, VariableKind::Time(_)) || it.kind.field_type() != FieldType::Text
        };
        let followed =
            required.or(variables.iter().position(is_telling)).map_or(0, |last| last + 1);
        let followed =
            variables[..followed].iter().position(Variable::is_ambiguous).unwrap_or(followed);
        let label = |it: source::WrittenVariable| VariableLabel {
            place: it.place(),
            name: it.name,
            role: it.role,
        };
        Ok((!variables.is_empty()).then(|| Self {
            lead: FixedText::new(&lead),
            variables,
            labels: written.into_iter().map(label).collect(),
            required: required.map(|last| last + 1),
            places: vec![[0; 2]; followed],
            wanted: Vec::new(),
            dash_run: None,
        }))
    }

    fn field(&self, name: &str) -> Option<TemplateField> {
        let common = names::index_of(name);
        let aliased = ALIASES.iter().filter(|(index, ..)| Some(*index) == common).find_map(
            |&(_, roles, part)| {
                let variable = roles
                    .split(' ')
                    .find_map(|role| self.labels.iter().position(|it| it.role == role))?;
                Some(TemplateField { variable, part })
            },
        );
        aliased.or_else(|| {
            let variable = self.labels.iter().position(|label| label.name == name)?;
            let is_timer = self.variables[variable].kind == VariableKind::Timer;
            Some(TemplateField {
                variable,
                part: if is_timer {
                    ValuePart::Timers { count: 1, places: 0 }
                } else {
                    ValuePart::Whole
                },
            })
        })
    }

    /// Lists the common names that apply, and then the format's own.
    pub fn names(&self) -> String {
        let mut names = Vec::from_iter(NAMES.into_iter().filter(|name| self.field(name).is_some()));
        for label in &self.labels {
            names.extend(Some(&*label.name).filter(|name| !names.contains(name)));
        }
        names.join(" ")
    }

    pub fn field_type(&self, name: &str) -> FieldType {
        let Some(TemplateField { variable, part }) = self.field(name) else {
            return FieldType::Text;
        };
        let label = &self.labels[variable];
        let is_aliased = ALIASES.iter().any(|(index, roles, _)| {
            Some(*index) == names::index_of(name) && roles.split(' ').any(|role| role == label.role)
        });
        match part {
            ValuePart::Timers { places, .. } if is_aliased => FieldType::Timers(places),
            _ if is_aliased && name != NAMES[DURATION] => names::field_type(name),
            _ => self.variables[variable].kind.field_type(),
        }
    }

    pub fn add(&mut self, name: &str, slot: usize) -> Result<(), String> {
        let field = self
            .field(name)
            .ok_or_else(|| format!("this format has the fields {}", self.names()))?;
        if let Some(index) =
            self.variables[..=field.variable].iter().position(Variable::is_ambiguous)
        {
            let place = &self.labels[index].place;
            return Err(format!(
                "the format has no quotes around {place}, so its end among the blanks would be a guess"
            ));
        }
        self.places.resize(self.places.len().max(field.variable + 1), [0; 2]);
        self.wanted.push((field, slot));
        self.dash_run = self.find_dash_run();
        Ok(())
    }

    fn find_dash_run(&self) -> Option<DashRun> {
        let followed = &self.variables[..self.places.len()];
        let time = followed
            .iter()
            .position(|it| matches!(it.kind, VariableKind::Time(_)))
            .filter(|&it| !followed[it].is_quoted)?;
        let dash = |index: usize| {
            followed[index]
                .as_dash()
                .filter(|_| self.wanted.iter().all(|(it, _)| it.variable != index))
        };
        let variables = (0..time).rev().take_while(|&index| dash(index).is_some()).last()?..time;
        Some(DashRun {
            text: FixedText::new(&String::from_iter(variables.clone().filter_map(dash))),
            variables,
        })
    }

    #[inline(never)]
    pub fn parse(&mut self, record: Record, cells: &mut [Cell]) -> Result<(), &'static str> {
        let found = self.follow(record).ok_or("it does not fit the format of the log")?;
        for &(TemplateField { variable, part }, slot) in &self.wanted {
            let [start, end] = self.places[variable].map(|offset| offset as usize);
            cells[slot] = match part {
                _ if variable >= found => Cell::ABSENT,
                ValuePart::Whole => Cell::new(start..end, CellEncoding::Plain),
                ValuePart::Timers { count, .. } => {
                    let place = self.places[variable + 1 - count][0] as usize..end;
                    let has_value = has_timers(record, place.clone());
                    Cell::new(
                        place,
                        if has_value { CellEncoding::Plain } else { CellEncoding::Null },
                    )
                }
                part => part_of(record, start..end, part)
                    .map_or(Cell::ABSENT, |it| Cell::new(it, CellEncoding::Plain)),
            };
        }
        Ok(())
    }

    /// A field of several timers needs the places of earlier variables, which columns do not keep.
    pub fn has_columns(&self) -> bool {
        self.wanted
            .iter()
            .all(|(field, _)| !matches!(field.part, ValuePart::Timers { count: 2.., .. }))
    }

    /// Does the work of [`Self::parse`] for lines that have all the wanted fields.
    #[inline(never)]
    pub fn parse_columns(&self, columns: &mut LineColumns) {
        if self.lead.length() > 0 {
            columns.advance(|record, _| {
                self.lead.is_at(record, 0).then_some((0..0, self.lead.length()))
            });
        }
        for (index, variable) in self.variables[..self.places.len()].iter().enumerate() {
            match (&self.dash_run, variable.kind) {
                (Some(run), _) if run.variables.contains(&index) => {}
                (Some(DashRun { variables, text }), VariableKind::Time(least))
                    if variables.end == index =>
                {
                    variable.advance_after_dashes(
                        columns,
                        &self.variables[variables.clone()],
                        text,
                        least,
                    );
                }
                _ => variable.advance(columns),
            }
            for &(TemplateField { part, .. }, slot) in
                self.wanted.iter().filter(|(it, _)| it.variable == index)
            {
                match part {
                    ValuePart::Whole => columns.fill(slot, |_, all| Some(all)),
                    ValuePart::Timers { .. } => columns
                        .fill(slot, |block, all| has_timers(block, all.clone()).then_some(all)),
                    ValuePart::Client => {
                        columns.fill(slot, |block, all| part_of(block, all, ValuePart::Client))
                    }
                    ValuePart::Target => {
                        columns.fill(slot, |block, all| part_of(block, all, ValuePart::Target))
                    }
                    part => columns.fill(slot, |block, all| part_of(block, all, part)),
                }
            }
        }
    }

    /// Fills [`Self::places`], and returns how many of them the line has.
    #[inline(always)]
    fn follow(&mut self, record: Record) -> Option<usize> {
        let mut at = self.lead.is_at(record, 0).then_some(self.lead.length())?;
        for (index, (variable, place)) in self.variables.iter().zip(&mut self.places).enumerate() {
            if at > record.length {
                return self.required.is_some_and(|required| index >= required).then_some(index);
            }
            let value = variable.place(record, at)?;
            (*place, at) =
                ([value.start as u32, value.end as u32], value.next + variable.after.length());
        }
        Some(self.places.len())
    }
}

/// Whether no timer in `place` is -1 or a dash.
#[inline(always)]
fn has_timers(record: Record, place: Range<usize>) -> bool {
    find(record.padded, place, |it| it.equal_to(b'-')).is_none()
}

#[inline(always)]
fn part_of(record: Record, value: Range<usize>, part: ValuePart) -> Option<Range<usize>> {
    let request = || split_request(record, value.clone());
    match part {
        ValuePart::Client => {
            let mark =
                find(record.padded, value.clone(), |it| it.equal_to(b':') | it.equal_to(b','));
            Some(match record.padded[value.clone()] {
                _ if mark.is_none() => value,
                [b'[', .., b']'] => value.start + 1..value.end - 1,
                _ => client(record.bytes(), value),
            })
        }
        ValuePart::Method => Some(request().0),
        ValuePart::Target => Some(request().1),
        ValuePart::TargetHost => {
            let target = request().1;
            let start =
                target.start + memchr::memmem::find(&record.padded[target.clone()], b"://")? + 3;
            let length = memchr::memchr(b'/', &record.padded[start..target.end]);
            Some(host_name(record, start..length.map_or(target.end, |length| start + length)))
        }
        _ => Some(host_name(record, value)),
    }
}

fn host_name(record: Record, host: Range<usize>) -> Range<usize> {
    host.start..host.start + without_port(&record.padded[host]).len()
}
