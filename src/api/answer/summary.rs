//! One row of the answer of [`Summarize`](crate::Summarize).

use std::fmt::{self, Display};

use super::key_bytes::KeyBytes;
use crate::job::summarize::SummaryRow;

/// A key and the figures of its aggregates.
///
/// ```
/// use linemill::{Input, Key, Summarize};
///
/// let sales = Input::reader(&b"fig 2\n"[..]);
/// let job = Summarize::new("sum:2,stdev:2").key(Key::record().fields("1"));
/// let figs = job.run([sales])?.next().unwrap()?;
/// assert_eq!(format!("{} {}", figs.key().as_bstr(), figs.figure(0).unwrap()), "fig 2");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    figures: Vec<Option<Figure>>,
    key: KeyBytes,
}

impl Summary {
    pub(crate) fn new(SummaryRow { figures, key }: SummaryRow, is_compound: bool) -> Self {
        let figure = |digits: &str| (!digits.is_empty()).then(|| Figure(digits.into()));
        Self {
            figures: figures.split('\t').map(figure).collect(),
            key: KeyBytes::new(&key, is_compound),
        }
    }

    /// Returns the figure of the aggregate at `index` of the list, or `None` if the key has too few values for one.
    ///
    /// ```
    /// # use linemill::*;
    /// let one = Summarize::new("mean:1,stdev:1").run([Input::reader(&b"7\n"[..])])?.next().unwrap()?;
    /// assert!(one.figure(0).is_some() && one.figure(1).is_none());
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// Panics if the list has no aggregate at `index`.
    pub fn figure(&self, index: usize) -> Option<&Figure> {
        self.figures[index].as_ref()
    }

    /// Returns the key, which is empty in a summary of the whole input.
    ///
    /// ```
    /// # use linemill::*;
    /// let all = Summarize::new("count").run([Input::reader(&b"fig\n"[..])])?.next().unwrap()?;
    /// assert!(all.key().is_empty());
    /// # Ok::<(), Error>(())
    /// ```
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }
}

/// The value of an aggregate. It is displayed in plain decimals with all its digits, and without trailing zeros.
/// The `min` or `max` of times is displayed as the input has it.
///
/// ```
/// use linemill::{Input, Summarize};
///
/// let numbers = Input::reader(&b"0.10\n0.20\n"[..]);
/// let all = Summarize::new("sum:1").run([numbers])?.next().unwrap()?;
/// assert_eq!(all.figure(0).unwrap().to_string(), "0.3");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Figure(Box<str>);

impl Figure {
    /// Returns the nearest `f64`, which is NaN for a time.
    ///
    /// ```
    /// # use linemill::*;
    /// let all = Summarize::new("median:1").run([Input::reader(&b"1\n2\n"[..])])?.next().unwrap()?;
    /// assert_eq!(all.figure(0).map(Figure::to_f64), Some(1.5));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_f64(&self) -> f64 {
        self.0.parse().unwrap_or(f64::NAN)
    }

    /// Returns the figure if it is a whole number that a `u64` holds, as every count is.
    ///
    /// ```
    /// # use linemill::*;
    /// let all = Summarize::new("count,mean:1").run([Input::reader(&b"1\n2\n"[..])])?.next().unwrap()?;
    /// assert_eq!([0, 1].map(|index| all.figure(index).and_then(Figure::to_u64)), [Some(2), None]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn to_u64(&self) -> Option<u64> {
        self.0.parse().ok()
    }
}

impl Display for Figure {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Unlike `pad`, this cuts off no digits if a precision is given.
        let size = self.0.strip_prefix('-');
        out.pad_integral(size.is_none(), "", size.unwrap_or(&self.0))
    }
}
