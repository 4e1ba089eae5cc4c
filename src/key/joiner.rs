//! Makes the joiner for the records of two key plans, which tell where each side has its key.

use super::plan::{KeyPart, KeyPlan};
use crate::format::csv::CsvDialect;
use crate::format::joined::{JsonJoiner, KeyPlace, PositionalJoiner, RecordJoiner};
use crate::format::{Delimiter, FieldParser, JsonPath};

/// Returns the joiner for a left and a right plan, which are bound to their headers. `dialects` are those of tables, and
/// `widths` those of their headers.
pub fn joiner(
    plans: [&KeyPlan; 2],
    dialects: Option<[CsvDialect; 2]>,
    widths: Option<[usize; 2]>,
) -> RecordJoiner {
    // A regex may take only a part of a field, so no field is then left out.
    let parts = plans.map(|plan| if plan.regex.is_some() { &[][..] } else { &plan.parts[..] });
    if let FieldParser::Json(_) = plans[0].parser {
        let [left, right] = [0, 1].map(|side| {
            let slots = parts[side].iter().filter_map(KeyPart::slot);
            slots
                .map(move |slot| plans[side].fields[slot].cell_name())
                .map(|name| JsonPath::new(name).expect("the plan has parsed this path"))
        });
        return RecordJoiner::Json(JsonJoiner::new(left.zip(right).map(Into::into).collect()));
    }
    let keys = [0, 1].map(|side| {
        let place = |part: &KeyPart| match (*part, &plans[side].parser) {
            (KeyPart::Slot(slot), FieldParser::Positional(fields)) => fields.place_of(slot),
            (KeyPart::Rest(index), _) => Some(KeyPlace::Rest(index)),
            _ => None,
        };
        parts[side].iter().filter_map(place).collect()
    });
    RecordJoiner::Positional(match (dialects, plans[0].key.delimiter) {
        (Some(dialects), _) => PositionalJoiner::of_tables(dialects, keys, widths),
        (None, Some(Delimiter::Byte(byte))) => PositionalJoiner::of_lines(Some(byte), keys),
        (None, _) => PositionalJoiner::of_lines(None, keys),
    })
}
