//! The position of a record: its offset in the text of all inputs, laid end to end.
//!
//! A stream's length is known only at its end. So each source gets a reserved range of provisional positions,
//! which have the right order, and the gaps between the ranges are closed afterwards.

use crate::error::{Error, ErrorKind, Result};
use crate::input::source::{Source, SourceKind};
use crate::tally::COUNT_LIMIT;

use serde::{Deserialize, Serialize};

/// Reserves a range of provisional positions for each source.
pub fn reserve_positions(sources: &mut [Source]) -> Result<()> {
    let is_stream =
        |source: &&Source| matches!(source.body, SourceKind::Stream(_) | SourceKind::Encoded(..));
    let streams = sources.iter().filter(is_stream).count();
    let mut end = 0u64;
    for source in sources {
        let room = match &source.body {
            // The last record may yet get a terminator.
            SourceKind::File(file) => file.text.end - file.text.start + 1,
            SourceKind::Tally(tally) => tally.span(),
            SourceKind::Stream(_) | SourceKind::Encoded(..) => COUNT_LIMIT / 2 / streams as u64,
        };
        source.positions = end..end + room;
        end = Some(source.positions.end)
            .filter(|&end| end < COUNT_LIMIT)
            .ok_or_else(tally_overflow)?;
    }
    Ok(())
}

/// Returns the error for tallies whose positions or counts add up to more than 63 bits can hold.
pub fn tally_overflow() -> Error {
    let message = "cannot add up these tallies: they stand for more text than 63 bits can count; \
        check that none is merged over and over";
    Error::new(ErrorKind::Invalid, message)
}

/// The first provisional position of a source, and the length of its text.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct SourceExtent {
    pub start: u64,
    pub length: u64,
}

/// Turns provisional positions into final ones.
pub struct PositionMap {
    /// The provisional and the final start of each source.
    starts: Vec<(u64, u64)>,
    /// The length of all the text.
    pub span: u64,
}

impl PositionMap {
    /// Builds the map from the [extents](super::BlockScan::extents) of all sources.
    pub fn new(extents: impl Iterator<Item = SourceExtent>) -> Self {
        let mut span = 0;
        let start = |SourceExtent { start: provisional, length }| {
            span += length;
            (provisional, span - length)
        };
        // An empty split may start within another's long record, among the positions of that record's tokens.
        Self { starts: extents.filter(|extent| extent.length > 0).map(start).collect(), span }
    }

    #[inline]
    pub fn locate(&self, provisional: u64) -> u64 {
        let source = self.starts.partition_point(|(start, _)| *start <= provisional) - 1;
        let (provisional_start, start) = self.starts[source];
        start + (provisional - provisional_start)
    }
}
