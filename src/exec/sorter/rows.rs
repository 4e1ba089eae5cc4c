//! Adds the records of a block to a run builder.

use super::RunBuilder;
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::format::{Block, Framing, Record, csv, terminators};
use crate::input::BlockPlace;
use crate::key::{BATCH_SIZE, RecordScanner};
use crate::order::EntryEncoder;

/// Adds lines whose every byte is data.
pub(super) fn add_lines(
    builder: &mut RunBuilder,
    context: &Context,
    encoder: &impl EntryEncoder,
    block: Block,
    place: &BlockPlace,
    framing: Framing,
) -> Result<()> {
    let (mut ends, mut start, mut searched) = ([0; BATCH_SIZE], 0, 0);
    while searched < block.length {
        let found = terminators::find(block, searched, framing, &mut ends);
        let ends = &ends[..found.count];
        searched = found.next;
        if let Some((partitioner, &last)) = builder
            .partitioner
            .as_mut()
            .filter(|_| encoder.is_plain() && encoder.limit().is_none())
            .zip(ends.last())
        {
            let longest = partitioner.add_lines(context, block.padded, start as u32, ends)?;
            (builder.records, builder.longest_line) =
                (builder.records + ends.len() as u64, builder.longest_line.max(longest));
            start = last as usize + 1;
            continue;
        }
        for end in ends.iter().map(|&end| end as usize) {
            builder.add(
                context,
                encoder,
                &block.padded[start..],
                end - start,
                place.origin.position + start as u64,
            )?;
            start = end + 1;
        }
    }
    Ok(())
}

/// Adds the records of a syntax or the lines under a header, and notes those that may be misread.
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
    let (framing, mut is_first) = (scanner.framing(), place.origin.starts_source());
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
            if row.is_empty() && !framing.raw {
                continue;
            }
            if std::mem::take(&mut is_first)
                && let Some(objection) = encoder.objection(Record::at(block, row.clone()))
            {
                return Err(place.origin.name.refuse(ErrorKind::Invalid, objection));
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
            if builder.may_misread {
                scanner.with_note(text, row, |_, row, note| encoder.check_row(row, note));
            }
        }
        searched = cut.next;
    }
    scanner.finish(place.origin, text)
}
