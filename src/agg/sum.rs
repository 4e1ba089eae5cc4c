//! The public type of an exact sum.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use super::decimal::Decimal;

/// What [`Key::sum`](crate::Key::sum) added up: an exact decimal with up to 18 places.
///
/// A sum is displayed without trailing zeros.
///
/// ```
/// use linemill::{Count, Input, Key};
///
/// let sales = Input::reader(&b"fig 0.10\nfig 0.20\n"[..]);
/// let figs = Count::new().key(Key::record().fields("1").sum("2")).run([sales])?.next().unwrap()?;
/// assert_eq!(figs.sum().unwrap().to_string(), "0.3");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Sum(pub(super) Decimal);

impl Sum {
    /// Converts the sum to floating point. Rounding may make the result differ slightly from the nearest `f64`.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"fig 2\nfig 0.5\n"[..]);
    /// let key = Key::record().fields("1").sum("2");
    /// let figs = Count::new().key(key).run([sales])?.next().unwrap()?;
    /// assert_eq!(figs.sum().map(Sum::to_f64), Some(2.5));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_f64(self) -> f64 {
        self.0.to_f64()
    }
}

impl Ord for Sum {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.parts().cmp(&other.0.parts())
    }
}

impl PartialOrd for Sum {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Display for Sum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&self.0.to_string())
    }
}

impl fmt::Debug for Sum {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        Display::fmt(self, out)
    }
}
