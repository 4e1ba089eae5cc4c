//! Writes Parquet: the rows that a job has picked from Parquet files, or an answer as a table.
//!
//! Either is written once the job has ended, so it has all the memory, and its bytes depend on neither cap nor threads.

mod copy;
mod picked;
mod table;
mod writer;

pub use self::copy::RowCopier;
pub use self::picked::PickedRows;
pub use self::table::{AnswerColumn, ColumnKind, TableSpool};
