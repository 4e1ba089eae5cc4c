//! Adds the rows of a table or the lines under a header to a run builder, and notes those that may be misread.

use super::RunBuilder;
use crate::context::Context;
use crate::error::Result;
use crate::format::{Block, csv};
use crate::input::BlockPlace;
use crate::key::{BATCH_SIZE, RecordScanner};
use crate::order::EntryEncoder;

pub(super) fn add_rows(
    builder: &mut RunBuilder,
    context: &Context,
    encoder: &impl EntryEncoder,
    block: Block,
    place: &BlockPlace,
    scanner: &mut RecordScanner,
) -> Result<()> {
    let (text, mut ends, mut next, mut searched) = (block.text(), [0; BATCH_SIZE], 0, 0);
    scanner.begin(place.origin, text);
    let framing = scanner.framing();
    while searched < block.length {
        let cut = scanner.cut(block, searched, &mut ends);
        for end in ends[..cut.count].iter().map(|&end| end as usize) {
            let start = std::mem::replace(&mut next, end + 1);
            let mut row = start..start + framing.content(&text[start..end]).len();
            let needs_start_check = scanner.needs_start_check(block, row.clone());
            if needs_start_check {
                row.start += framing.lead(&text[row.clone()]);
            }
            let start = row.start;
            if cut.may_span_lines {
                csv::is_sortable(&text[start..end], framing, place.origin.name)?;
            }
            if row.is_empty() && framing.csv.is_some() {
                continue;
            }
            builder.add(
                context,
                encoder,
                &block.padded[start..],
                end - start,
                place.origin.position + start as u64,
            )?;
            if needs_start_check && scanner.check_start(text, row.clone()) {
                continue;
            }
            if cut.needs_cell_checks {
                scanner.check_cells(text, row.clone());
            }
            if builder.may_misread_number {
                scanner.with_note(text, row, |_, row, note| encoder.check_row(row, note));
            }
        }
        searched = cut.next;
    }
    scanner.finish(place.origin, text)
}
