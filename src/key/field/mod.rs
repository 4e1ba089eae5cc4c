//! A field as a job names it, such as `ts:5m`: a cell of the record, and the steps that change its value.

pub mod network;
pub mod normaliser;
mod numbers;
pub mod slots;
pub mod steps;
mod text;
pub mod url;

use self::steps::{StepFault, Steps};
use super::extract::rejection::Rejection;
use crate::format::csv::columns::{Columns, NameMatch};
use crate::format::{Cell, CellEncoding, FieldType, PositionalFields, Record};

#[derive(Clone)]
pub struct Field {
    /// The field as it was written, with its steps.
    pub name: Box<str>,
    /// What the field is known to hold after its steps.
    pub kind: FieldType,
    slot: u32,
    /// The ways to read the name, unless it is just that of a cell.
    derivations: Option<Box<Derivations>>,
}

/// The ways to read a name with colons. The longest name of a cell comes first, and wins if the input has it.
#[derive(Clone)]
struct Derivations {
    all: Vec<Derivation>,
    /// The first of them that the header of the current table allows.
    first: usize,
}

#[derive(Clone)]
struct Derivation {
    cell_name: String,
    /// The slot of the cell. In a table all derivations share one, and otherwise the last has the field's own.
    slot: usize,
    steps: Steps,
}

/// A field of one record, before its steps.
#[derive(Clone, Copy)]
pub struct FoundField<'a> {
    pub cell: Cell,
    pub steps: Option<&'a Steps>,
}

impl Field {
    /// Whether the field is always just the cell in its slot.
    #[inline(always)]
    pub fn is_a_cell(&self) -> bool {
        self.derivations.is_none()
    }

    fn derivations(&self) -> &[Derivation] {
        self.derivations.as_ref().map_or(&[], |it| &it.all[it.first..])
    }

    /// Returns the steps that apply to the cell in the field's own slot.
    pub fn steps(&self) -> Option<&Steps> {
        self.derivations().iter().find(|it| it.slot == self.slot as usize).map(|it| &it.steps)
    }

    /// Returns the name of the cell in the field's own slot, which is the field's without its steps.
    pub fn cell_name(&self) -> &str {
        let own = self.derivations().iter().find(|it| it.slot == self.slot as usize);
        own.map_or(&self.name, |it| &it.cell_name)
    }

    /// Returns the slots of the members that win over the field's own, since their names have more of its colons.
    pub fn rival_slots(&self) -> impl Iterator<Item = usize> {
        self.derivations().iter().map(|it| it.slot).filter(|&slot| slot != self.slot as usize)
    }

    /// Whether a value may take more than a few bytes of a buffer.
    pub fn needs_room(&self) -> bool {
        self.derivations().iter().any(|it| it.steps.need_room())
    }

    /// Returns the names that a table's column may have, or none if a position serves too.
    pub fn column_names(&self) -> Vec<String> {
        let names = self.derivations().iter().map(|it| &*it.cell_name);
        let names = names.chain(self.is_a_cell().then_some(&*self.name));
        names
            .map(|it| PositionalFields::column_name(it).map(String::from))
            .collect::<Option<_>>()
            .unwrap_or_default()
    }

    /// Chooses among the ways to read the name by the header of a table. Returns the chosen name of the cell.
    pub fn bind(&mut self, columns: &Columns) -> Option<&str> {
        let Derivations { all, first } = &mut **self.derivations.as_mut()?;
        let is_there = |it: &Derivation| {
            PositionalFields::column_name(&it.cell_name)
                .is_none_or(|name| columns.has(name, NameMatch::Loose))
        };
        *first = all.iter().position(is_there).unwrap_or(all.len() - 1);
        Some(&all[*first].cell_name)
    }

    #[inline(always)]
    pub fn find(&self, cells: &[Cell]) -> FoundField<'_> {
        let mut found = FoundField { cell: cells[self.slot as usize], steps: None };
        for derivation in self.derivations() {
            found = FoundField { cell: cells[derivation.slot], steps: Some(&derivation.steps) };
            if found.cell.encoding != CellEncoding::Absent {
                break;
            }
        }
        found
    }

    pub fn is_absent(&self, cells: &[Cell]) -> bool {
        self.find(cells).cell.encoding == CellEncoding::Absent
    }

    /// Returns the field's value, or `None` if it has none. A value that is decoded or changed goes into `room`.
    #[inline(always)]
    pub fn value<'a>(
        &self,
        cells: &[Cell],
        record: Record<'a>,
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, Rejection> {
        match self.derivations {
            None => Ok(cells[self.slot as usize].value(record, room)?),
            Some(_) => {
                self.derive(cells, record, room).map_err(|fault| fault.at(self.slot as usize))
            }
        }
    }

    #[inline(never)]
    fn derive<'a>(
        &self,
        cells: &[Cell],
        record: Record<'a>,
        room: &'a mut [u8],
    ) -> Result<Option<&'a [u8]>, StepFault> {
        let found = self.find(cells);
        found
            .with_value(record, room, |value, room| {
                found.steps.map_or(Ok(Some(value)), |it| it.apply(value, room))
            })
            .map(Option::flatten)
    }
}

impl FoundField<'_> {
    /// Calls `take` with the decoded cell and what is left of `room`, unless the cell has no value.
    #[inline(always)]
    pub fn with_value<'a, T>(
        self,
        record: Record<'a>,
        room: &'a mut [u8],
        take: impl FnOnce(&'a [u8], &'a mut [u8]) -> Result<T, StepFault>,
    ) -> Result<Option<T>, StepFault> {
        let (value, used, room) = match self.cell.verbatim(record) {
            Some(place) => (&record.padded[place], 0, room),
            None => {
                let decoded = self.cell.value(record, room).map_err(StepFault::NoRoom)?;
                let Some(length) = decoded.map(<[u8]>::len) else { return Ok(None) };
                let (value, rest) = room.split_at_mut(length);
                (&*value, length, rest)
            }
        };
        take(value, room).map(Some).map_err(|fault| fault.after(used))
    }
}
