//! Rows for the Python package: a line of JSON about the columns, and then plain rows in which
//! every field is escaped.

use serde_json::{Value, json};

use crate::key::KeyShape;

pub fn shape(shape: KeyShape) -> KeyShape {
    KeyShape { is_escaped: true, terminator: b'\n', ..shape }
}

pub fn columns(KeyShape { names, has_sums, has_open_range, .. }: &KeyShape) -> Value {
    json!({"names": names, "has_sums": has_sums, "has_open_range": has_open_range})
}
