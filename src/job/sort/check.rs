//! `sort -c`: checks that an input is already sorted.

use super::line_cursor::{LastLine, LineCursor};
use crate::context::Context;
use crate::error::Result;
use crate::input::{LineStatus, Lines, UnopenedLines};
use crate::order::SortOrder;
use crate::sys::memory::budget::exhausted;

/// Returns the input at its first line that is out of order, or `None` if the input is sorted.
pub fn check_order(
    context: &Context,
    order: &SortOrder,
    input: UnopenedLines,
) -> Result<Option<Lines>> {
    context.monitor.note_plan("check", "each line is compared with the one before");
    context.monitor.begin("check", input.length);
    let mut cursor = LineCursor::open(context, input, context.tuning.block_size)?;
    let (mut previous, mut records) = (LastLine::new(context)?, 0);
    let is_sorted = loop {
        match cursor.load(context, order)? {
            LineStatus::Line => records += 1,
            LineStatus::End => break true,
            LineStatus::Starved => return Err(exhausted()),
        }
        let step = previous.keyed().map(|previous| order.compare(previous, cursor.keyed()));
        if step.is_some_and(|step| step.is_gt() || (step.is_eq() && order.is_unique)) {
            break false;
        }
        if !previous.replace(context, order, cursor.keyed())? {
            return Err(exhausted());
        }
        cursor.pass(order);
    };
    context.monitor.update_stats(|stats| (stats.records, stats.passes) = (records, 1));
    Ok((!is_sorted).then_some(cursor.lines))
}
