//! Reads Parquet files under the cap.
//!
//! A file is cut into *parts*, each of some row groups and each a source of its own. A part is decoded in order like a
//! compressed file, into lines that have only the job's columns.

mod bytes;
mod column;
mod counts;
mod fault;
mod file;
mod footer;
mod leaf;
mod page;
pub mod part;
mod row_cells;
mod rows;
mod thrift;

pub use self::column::spelling::ValueType;
pub use self::column::{ColumnChunk, ColumnReader};
pub use self::fault::{ParquetFault, ParquetResult};
pub use self::file::ParquetFile;
pub use self::footer::ITEM_MEMORY;
pub use self::leaf::Leaf;
pub use self::row_cells::uneven_columns;
