//! The answer of [`Select::rows`](crate::Select::rows).

use super::records::Records;
use crate::error::Result;
use crate::key::compound;

/// The selected fields of each record, in input order. The job runs ahead of the iterator as it does for [`Records`].
///
/// ```
/// use linemill::{Input, Key, Select};
///
/// let sales = Input::reader(&b"fig 2\npear\n"[..]);
/// let rows: Vec<_> = Select::new().key(Key::record().fields("2")).rows([sales])?.collect::<Result<_, _>>()?;
/// assert_eq!(rows, [[Some(b"2".to_vec())], [None]]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct FieldRows(pub(crate) Records);

impl Iterator for FieldRows {
    type Item = Result<Vec<Option<Vec<u8>>>>;

    fn next(&mut self) -> Option<Self::Item> {
        let fields = |row: Vec<u8>| {
            compound::optional_fields(&compound::unescape(&row))
                .map(|it| it.map(Vec::from))
                .collect()
        };
        self.0.next().map(|row| row.map(fields))
    }
}
