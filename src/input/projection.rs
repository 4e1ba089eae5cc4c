//! What a job needs of the rows of a Parquet file.

use std::sync::Arc;

/// The columns to read, and the conditions that may rule out a row group.
pub struct Projection {
    /// The names in the path of each column.
    pub paths: Vec<Vec<Vec<u8>>>,
    /// Each field that the job names, with the columns that it may stand for. A file must have one of those.
    pub fields: Vec<(String, Vec<usize>)>,
    /// The columns that the job reads only as numbers.
    pub term_columns: Vec<usize>,
    /// Whether the job's key is a whole record, which a row is not.
    pub lacks_fields: bool,
    /// Whether each row ends with its number among the rows of all the files.
    pub numbers_rows: bool,
    /// The columns of counted rows, if the job takes such.
    pub counted: Option<CountedColumns>,
    pub tests: Vec<RangeTest>,
}

/// The columns of a job that only counts rows by their key and adds up their numbers, so that a line may stand for many.
#[derive(Clone)]
pub struct CountedColumns {
    /// `None` if all rows are one group.
    pub key: Option<usize>,
    pub numbers: Arc<[usize]>,
}

/// How the values of a column are ordered in its statistics.
#[derive(Clone, Copy, PartialEq)]
pub enum ValueOrder {
    Bytes,
    Numbers,
    Times,
}

/// Tells whether a condition may hold for a value between the least and the greatest, which it gets as text.
pub type MayHold = Box<dyn Fn(ValueOrder, [&[u8]; 2]) -> bool + Send + Sync>;

pub struct RangeTest {
    pub column: usize,
    pub may_hold: MayHold,
}

/// What a scan must know of a part of a file, once that is bound to a projection.
pub struct PartFacts {
    /// The number of rows of the file before the part.
    pub rows_before: u64,
    /// The bytes of the file that are read, and about how many bytes of text they give.
    pub stored_size: u64,
    pub text_size: u64,
    pub memory: usize,
}
