//! The aggregates of `summarize`: how they are named, what is kept for each, and how their figures are worked out.
//!
//! Counts, sums and extremes *fold* into a state of fixed size. Quantiles and distinct counts need every value, so those
//! values form *streams*, which the grouper sorts.

mod aggregate;
mod figure;
mod fold;
mod group_summary;
mod layout;
pub mod number_code;

pub use self::aggregate::{Aggregate, Reading, Statistic, ValueField};
pub use self::figure::is_a_time;
pub use self::fold::{NumberTotals, time_as_term, without_spelling};
pub use self::group_summary::GroupSummary;
pub use self::layout::SummaryLayout;
