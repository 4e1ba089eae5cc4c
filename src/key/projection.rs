//! Tells the reader of Parquet what a key plan needs of it.

use super::field::Field;
use super::filter::condition::Condition;
use super::plan::{KeyPart, KeyPlan};
use super::values::ValueSlot;
use crate::format::FieldParser;
use crate::input::{CountedColumns, Projection, RangeTest};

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
        term_columns: term_slots(plan).into_iter().map(|slot| cells.column_of(slot)).collect(),
        lacks_fields: plan.parts.iter().any(|part| part.slot().is_none()),
        numbers_rows: plan.needs.prints,
        counted: counted_columns(plan),
        tests: plan.conditions.iter().filter(is_of_a_cell).map(test).collect(),
    })
}

/// Returns the columns of counted rows, if the job can take such. Its key must be one cell of a Parquet row as it is, unless
/// it has no key, and all else that it reads must be numbers for aggregates.
pub(super) fn counted_columns(plan: &KeyPlan) -> Option<CountedColumns> {
    let FieldParser::Projected(cells) = &plan.parser else { return None };
    let key = match plan.parts[..] {
        [] => None,
        [KeyPart::Slot(slot)] if plan.fields[slot].is_a_cell() => Some(cells.column_of(slot)),
        _ => return None,
    };
    let (terms, numbers) = (term_slots(plan), plan.values.numbers.iter().map(|it| it.slot));
    let only_counts = plan.conditions.is_empty() && plan.sum.is_none() && plan.group.is_none();
    let suits = plan.needs.takes_counts
        && only_counts
        && numbers.clone().all(|slot| terms.contains(&slot))
        && !(plan.shape.is_compound || plan.rewrites_fields());
    suits.then(|| CountedColumns { key, numbers: numbers.map(|it| cells.column_of(it)).collect() })
}

/// Returns the slots whose cells may be terms, since nothing but a sum or an aggregate of numbers reads their columns.
pub(super) fn term_slots(plan: &KeyPlan) -> Vec<usize> {
    let (FieldParser::Projected(cells), true) = (&plan.parser, plan.values.notation.is_plain())
    else {
        return Vec::new();
    };
    let values = plan.values.numbers.iter().chain(&plan.values.texts);
    let (numbers, others): (Vec<&ValueSlot>, _) = values.partition(|it| it.reading.takes_numbers());
    let rivals = plan.fields.iter().flat_map(Field::rival_slots);
    let stepped = (0..plan.fields.len()).filter(|&slot| !plan.fields[slot].is_a_cell());
    let tested = plan.conditions.iter().map(|condition| condition.slot);
    let keyed = plan.parts.iter().filter_map(KeyPart::slot).chain(plan.group);
    let spelt =
        others.iter().map(|it| it.slot).chain(rivals).chain(stepped).chain(tested).chain(keyed);
    let spelt = Vec::from_iter(spelt.map(|slot| cells.column_of(slot)));
    let numbers = numbers.iter().map(|it| it.slot).chain(plan.sum);
    numbers.filter(|&slot| !spelt.contains(&cells.column_of(slot))).collect()
}
