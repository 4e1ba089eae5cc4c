//! The answer of `first`.

use super::position::Position;
use crate::agg::Occurrence;
use crate::error::Result;
use crate::exec::top_n::{RankQuery, RankedKeys};
use crate::group::{Address, ArenaEntry, InsertionOrderTable};
use crate::input::Locator;
use crate::key::KeyShape;
use crate::run::Merge;
use crate::sys::memory::bitmap::Bitmap;

/// Reads the keys that occur once, in input order, each with its position if the job has a locator.
pub struct SingleRows {
    pub(super) found: SingleSource,
    pub(super) left: u64,
    pub(super) locator: Option<Locator>,
    pub(crate) shape: KeyShape,
}

pub(super) enum SingleSource {
    Nothing,
    InHead {
        head: InsertionOrderTable<Occurrence>,
        struck: Bitmap,
        cursor: Address,
    },
    /// A merge of the keys that occur once, ranked by position.
    Ranked(Merge<()>, RankQuery),
}

impl SingleSource {
    pub fn of(RankedKeys { sorted, query, .. }: RankedKeys) -> Result<Self> {
        Ok(Self::Ranked(sorted.into_merge()?, query))
    }
}

/// Returns the keys of `head`, from `cursor` on, that occur once in all the input.
pub(super) fn survivors<'a>(
    head: &'a InsertionOrderTable<Occurrence>,
    struck: &Bitmap,
    cursor: &mut Address,
) -> impl Iterator<Item = ArenaEntry<'a, Occurrence>> {
    head.entries(cursor).filter(|entry| !entry.value.repeats() && !struck.get(entry.address.into()))
}

impl SingleRows {
    pub(crate) fn of(
        ranked: RankedKeys,
        locator: Option<Locator>,
        shape: &KeyShape,
    ) -> Result<Self> {
        let left = ranked.query.limit;
        Ok(Self { found: SingleSource::of(ranked)?, left, locator, shape: shape.clone() })
    }

    pub(crate) fn next_borrowed(&mut self) -> Result<Option<(&[u8], Option<Position>)>> {
        // `self.left` stays zero until the step has succeeded, so that an error ends the answer.
        let Some(left) = std::mem::take(&mut self.left).checked_sub(1) else { return Ok(None) };
        let next = match &mut self.found {
            SingleSource::Nothing => None,
            SingleSource::InHead { head, struck, cursor } => {
                survivors(head, struck, cursor).next().map(|entry| (entry.value.place(), entry.key))
            }
            SingleSource::Ranked(merge, query) => {
                let row = merge.next()?.map(|(ranked, ())| query.unrank(ranked));
                row.map(|row| (row.amount.whole(), row.key))
            }
        };
        let Some((position, key)) = next else { return Ok(None) };
        let located = self.locator.as_mut().map(|locator| locator.locate(position)).transpose()?;
        let position = located.map(|(name, line, offset)| {
            let path = name.path().map(|path| name.below(path));
            Position { path, line, offset }
        });
        self.left = left;
        Ok(Some((key, position)))
    }
}
