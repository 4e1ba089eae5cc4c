//! How all the inputs of a list are laid out, and the header that each turns out to have.

use std::sync::Arc;

use parking_lot::Mutex;

use super::columns::Columns;
use super::heading::{Heading, Print};
use super::piece::Stretch;
use super::source::{Name, Source};
use super::{Framing, Reader};
use crate::error::{Error, ErrorKind, Result};
use crate::system::context::Context;

/// Offsets in the text of a source count from after its header.
#[derive(Default)]
pub struct Header {
    pub lines: u64,
    pub bytes: u64,
    pub columns: Option<Arc<Columns>>,
    /// Whether the input was found to have no byte at all.
    pub(super) was_empty: bool,
    /// The text after it that is before this piece of its file.
    pub skipped: Option<Box<Stretch>>,
}

impl Header {
    /// That takes a read of all of it, so only an error asks.
    pub fn skipped_lines(&self, name: &Name) -> Result<u64> {
        self.skipped.as_ref().map_or(Ok(0), |skipped| skipped.lines(name))
    }
}

pub struct Layout {
    pub(super) context: Context,
    pub framing: Framing,
    pub(super) heading: Heading,
    /// Whether records are printed under one header, so that all must have the same columns.
    is_printed: bool,
    /// The columns that the next input is likely to have, and who had them.
    latest: Mutex<Option<(Name, Arc<Columns>)>>,
}

impl Layout {
    pub fn new(context: &Context, framing: Framing, heading: Heading, is_printed: bool) -> Self {
        Self { context: context.clone(), framing, heading, is_printed, latest: Mutex::new(None) }
    }

    /// Notes the header of `source`, whose text is `text`, and returns the rest.
    pub(super) fn take_header(
        &self,
        source: &Source,
        text: Reader,
        print: Print,
    ) -> Result<Reader> {
        let taken = self.heading.take(&self.context, (&source.name, self.framing), text, print)?;
        if source.header.get().is_none() {
            let columns = taken.names.map(|names| self.columns(&source.name, names)).transpose()?;
            let (lines, bytes, was_empty) = (taken.lines, taken.bytes, taken.was_empty);
            source.header.get_or_init(|| Header {
                lines,
                bytes,
                columns,
                was_empty,
                skipped: None,
            });
        }
        Ok(taken.rest)
    }

    /// Those of the first input that has any, in a layout that is printed.
    pub fn printed_columns(&self) -> Option<(Name, Arc<Columns>)> {
        self.latest.lock().clone()
    }

    fn columns(&self, name: &Name, record: Vec<u8>) -> Result<Arc<Columns>> {
        let (mut latest, record) = (self.latest.lock(), self.framing.content(&record));
        match &*latest {
            Some((_, columns)) if columns.are_those_of(record) => Ok(columns.clone()),
            Some((other, columns)) if self.is_printed => {
                let its = Columns::new(&self.context, name, self.framing, record)?;
                let message = format!(
                    "cannot print the records of {other} and {name} together: their headers differ \
                    ({columns} against {its}); give them the same columns in the same order"
                );
                Err(Error::new(ErrorKind::Invalid, message))
            }
            _ => {
                let columns = Arc::new(Columns::new(&self.context, name, self.framing, record)?);
                Ok(latest.insert((name.clone(), columns)).1.clone())
            }
        }
    }
}
