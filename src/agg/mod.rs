//! What is added up for each key: counts, exact sums, and the aggregates of a summary.
//!
//! This file is the only one that picks the type of a state. Jobs are generic over [`Measure`], and call [`with_state`].

mod amount;
mod bounds;
mod decimal;
mod packed_term;
mod row;
mod state;
mod sum;
pub mod summary;

pub use self::amount::Amount;
pub use self::bounds::Bounds;
pub use self::decimal::Decimal;
pub use self::packed_term::PackedTerm;
pub use self::row::{ColumnStats, Row};
pub use self::state::{Accumulator, Measure, Occurrence, PositionedCount, SumState};
pub use self::sum::Sum;

/// What a job adds up for each key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aggregation {
    Count,
    Sum,
}

/// Evaluates `$body` with `$state` as the name of the type that holds an [`Aggregation`].
///
/// After `positioned`, the type also keeps the first position of its key, as a tally needs.
macro_rules! with_state {
    ($aggregation:expr, $state:ident => $body:expr) => {
        with_state!(@count u64, $aggregation, $state => $body)
    };
    (positioned $aggregation:expr, $state:ident => $body:expr) => {
        with_state!(@count $crate::agg::PositionedCount, $aggregation, $state => $body)
    };
    (@count $count:ty, $aggregation:expr, $state:ident => $body:expr) => {
        match $aggregation {
            $crate::agg::Aggregation::Count => {
                type $state = $count;
                $body
            }
            $crate::agg::Aggregation::Sum => {
                type $state = $crate::agg::SumState;
                $body
            }
        }
    };
}
pub(crate) use with_state;

/// The state that holds all that any other state does, so it can read any tally. No other state takes more bytes.
pub type WidestState = SumState;

impl Aggregation {
    /// Returns the heading of the amounts' column in a table.
    pub fn title(self) -> &'static str {
        match self {
            Self::Count => "count",
            Self::Sum => "sum",
        }
    }

    /// Whether each record contributes a number of its own, where a count adds 1.
    pub fn has_terms(self) -> bool {
        match self {
            Self::Count => false,
            Self::Sum => true,
        }
    }

    /// Returns a lower bound on the amount of any key.
    pub fn least(self) -> i128 {
        match self {
            Self::Count => 1,
            Self::Sum => i128::MIN,
        }
    }

    pub fn amount_of(self, state: WidestState) -> Amount {
        match self {
            Self::Count => state.seen.amount(),
            Self::Sum => state.amount(),
        }
    }
}
