//! Takes the keys of the [counted rows](CountedRow) that start a part of a Parquet file.

use super::batch_builder::BatchTarget;
use super::columnar::RecordCursor;
use super::extractor::Extractor;
use super::record_scanner::RecordScanner;
use crate::agg::summary::Reading;
use crate::error::Result;
use crate::format::projected::CountedRow;
use crate::format::{Block, PADDING};
use crate::key::batch::Batch;
use crate::key::skip_log::findings::Symptom;
use crate::key::{HashedKey, compound};

/// Gives `to` the key of each counted row from `cursor` on, with its count as its weight. Returns a cursor after them.
#[inline(never)]
pub fn add_counted_rows(
    Extractor { plan, number_sightings, .. }: &mut Extractor,
    scanner: &mut RecordScanner,
    block: Block,
    ends: &[u32],
    mut cursor: RecordCursor,
    to: &mut BatchTarget,
) -> Result<RecordCursor> {
    let (numbers, mut totals, mut escaped) = (&plan.values.numbers, Vec::new(), Vec::new());
    while let Some(&end) = ends.get(cursor.index)
        && let line = (cursor.start as usize..end as usize)
        && let Some(row) = CountedRow::at(block.padded, line.clone(), numbers.len())
    {
        totals.clear();
        totals.extend(row.totals());
        // The column may have times in another file, and those have no order among numbers.
        let extremes = numbers.iter().zip(&totals).filter(|it| it.0.reading == Reading::Extreme);
        for (index, _) in extremes.enumerate().filter(|(_, (_, totals))| totals.is_some()) {
            let symptoms = [Symptom::HasTime, Symptom::HasNumber];
            if let Some(symptom) = number_sightings.note(index, true, symptoms) {
                let why = || "its column has numbers".into();
                scanner.note(symptom, block.text(), line.clone(), why);
            }
        }
        let (mut text, mut place) = (block.padded, row.key);
        if plan.writes_compound && compound::needs_escapes(&text[place.clone()]) {
            escaped.clear();
            compound::escape(&text[place], |piece| escaped.extend_from_slice(piece));
            place = 0..escaped.len();
            escaped.extend([0; PADDING]);
            text = &escaped;
        }
        let hash = to.hasher.hash(&text[place.clone()]);
        let keys = &mut [HashedKey { start: place.start as u32, length: place.len() as u32, hash }];
        to.digest = to.digest.wrapping_add(hash.wrapping_mul(row.count));
        to.keys += row.count;
        let mut batch = Batch::counted(text, keys, row.count);
        batch.records.totals = Some(&totals);
        (to.receive)(batch)?;
        cursor =
            RecordCursor { index: cursor.index + 1, start: end + 1, ordinal: cursor.ordinal + 1 };
    }
    Ok(cursor)
}
