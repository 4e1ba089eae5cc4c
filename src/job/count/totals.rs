//! The answer of `count --totals`.

use crate::agg::{Bounds, Measure};
use crate::context::Context;
use crate::error::Result;
use crate::group::Groups;
use crate::sys::simd::cpu::CachePadded;

/// Exact figures over a set of counted keys.
///
/// ```
/// use linemill::{Count, Input};
///
/// let totals = Count::new().totals([Input::reader(&b"a\nb\na\nc\n"[..])])?;
/// assert_eq!((totals.records, totals.distinct, totals.once), (4, 3, 2));
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// The sum of all counts.
    pub records: u64,
    /// How many keys there are.
    pub distinct: u64,
    /// How many keys occur exactly once.
    pub once: u64,
}

impl Totals {
    pub(crate) fn of<V: Measure>(
        context: &Context,
        groups: Groups<V>,
        bounds: Bounds,
    ) -> Result<Self> {
        let mut parts = vec![CachePadded(Self::default()); context.threads];
        groups.visit(context, &mut parts, |CachePadded(part), _, value| {
            if bounds.contains(value.amount()) {
                let count = value.seen().count;
                *part = part.plus(Self { records: count, distinct: 1, once: (count == 1).into() });
            }
            Ok(())
        })?;
        Ok(parts.iter().fold(Self::default(), |sum, part| sum.plus(part.0)))
    }

    pub(crate) fn plus(self, other: Self) -> Self {
        Self {
            records: self.records.saturating_add(other.records),
            distinct: self.distinct + other.distinct,
            once: self.once + other.once,
        }
    }
}
