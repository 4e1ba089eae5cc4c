//! Tells the reader of Parquet what a key plan needs of it.

use super::filter::condition::Condition;
use super::plan::{KeyPart, KeyPlan};
use crate::format::FieldParser;
use crate::input::{Projection, RangeTest};

/// Returns `None` unless `plan` is for Parquet.
pub fn projection(plan: &KeyPlan) -> Option<Projection> {
    let FieldParser::Projected(cells) = &plan.parser else { return None };
    // The other slots hold only rival readings of a name, and what would show that a condition is misspelt.
    let tested = plan.conditions.iter().map(|condition| condition.slot);
    let keyed = plan.parts.iter().filter_map(KeyPart::slot).chain(plan.group);
    let named = tested.chain(plan.sum).chain(plan.optional.iter().copied()).chain(keyed);
    let field = |slot: usize| {
        let field = &plan.fields[slot];
        (
            field.cell_name().into(),
            field.rival_slots().chain([slot]).map(|it| cells.column_of(it)).collect(),
        )
    };
    let test = |condition: &Condition| {
        let (column, condition) = (cells.column_of(condition.slot), condition.clone());
        RangeTest {
            column,
            may_hold: Box::new(move |order, bounds| condition.may_hold(order, bounds)),
        }
    };
    let is_of_a_cell = |condition: &&Condition| plan.fields[condition.slot].is_a_cell();
    Some(Projection {
        paths: cells.paths.clone(),
        fields: named.map(field).collect(),
        lacks_fields: plan.parts.iter().any(|part| part.slot().is_none()),
        numbers_rows: plan.needs.prints,
        takes_counts: plan.takes_counted_rows(),
        tests: plan.conditions.iter().filter(is_of_a_cell).map(test).collect(),
    })
}
