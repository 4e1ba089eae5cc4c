//! One path, for the callers that look up a value without a key plan.

use super::{JsonFields, names};
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};

/// A path that any number of threads can look up at once.
#[derive(Clone)]
pub struct JsonPath {
    pub text: String,
    pub(in crate::format) names: Vec<Vec<u8>>,
    fields: JsonFields,
}

impl JsonPath {
    pub fn new(text: &str) -> Result<Self, String> {
        let mut fields = JsonFields::default();
        fields.add(text, 0)?;
        Ok(Self { text: text.into(), names: names(text)?, fields })
    }

    /// Returns the cell at this path, or says how the record is unsound.
    pub fn find(&self, record: Record) -> Result<Cell, &'static str> {
        let mut cells = [Cell::ABSENT];
        self.fields.paths.parse(record, &mut cells)?;
        self.fields.try_dotted(record, &mut cells);
        Ok(cells[0])
    }

    /// Says why an input that starts with `record` is not JSON Lines, if that shows.
    pub fn objection(&self, record: Record) -> Option<&'static str> {
        self.fields.objection(record)
    }

    /// Returns the JSON text of the value in `cell`, with the quotes of a string.
    pub fn source(cell: Cell, record: Record<'_>) -> &[u8] {
        let (start, end) = (cell.start as usize, cell.end as usize);
        let is_a_string =
            cell.encoding != CellEncoding::Absent && record.padded[..start].ends_with(b"\"");
        &record.padded[start - usize::from(is_a_string)..end + usize::from(is_a_string)]
    }
}

impl std::fmt::Debug for JsonPath {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.text.fmt(out)
    }
}
