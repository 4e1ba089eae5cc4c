//! All that a printer, or a reader in another process, knows of a job's keys.

use serde_json::{Value, json};

use crate::agg::Aggregation;

#[derive(Clone, Debug)]
pub struct KeyShape {
    pub terminator: u8,
    /// Whether keys are [compound](super::compound).
    pub is_compound: bool,
    /// Whether plain output escapes what would end a field or a row.
    pub is_escaped: bool,
    pub aggregation: Aggregation,
    /// The name of each field of the key. All the fields of an open range share one name.
    pub names: Vec<String>,
    pub has_open_range: bool,
    /// The length of all the text, if each row has the position of its key's first occurrence in that.
    pub span: Option<u64>,
}

impl KeyShape {
    /// Whether `text`, printed as it is, would end a field or a row of plain output.
    pub fn could_forge_a_row(&self, text: &[u8]) -> bool {
        text.contains(&b'\t') || text.contains(&self.terminator)
    }

    /// Returns the shape in which the Python package reads rows: every field escaped, and each row on a line.
    pub fn escaped(self) -> Self {
        Self { is_escaped: true, terminator: b'\n', ..self }
    }

    /// Returns the description of the columns that the Python package gets before the first row.
    pub fn columns(&self) -> Value {
        let Self { names, has_open_range, .. } = self;
        let has_sums = self.aggregation == Aggregation::Sum;
        json!({"names": names, "has_sums": has_sums, "has_positions": self.span.is_some(), "has_open_range": has_open_range})
    }
}
