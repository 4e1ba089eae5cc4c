//! Files, directories and pipes, as blocks of whole records that many threads take at once.

mod archive;
mod decode;
mod header;
mod info;
mod layout;
mod name;
mod notices;
mod open;
mod overlong;
#[cfg_attr(not(feature = "parquet"), path = "no_parquet.rs")]
pub mod parquet;
mod projection;
mod read;
mod scan;
mod source;
#[cfg(test)]
mod tests;

pub use self::decode::codec::{Codec, is_compressed};
pub use self::header::Header;
pub use self::header::names_row::WantedNames;
pub use self::header::row_checks::{Note, RowChecks};
pub use self::header::spec::{HeaderSpec, HeldHeader};
pub use self::info::StreamedMember;
pub use self::layout::InputLayout;
pub use self::name::InputName;
pub use self::notices::{InputNotice, InputNotices};
pub use self::open::directory::FileChoice;
pub use self::open::list::{OpenRules, Sources};
pub use self::open::plain::{into_lines, open_plain};
pub use self::open::spec::{Input, OutputIdentities};
pub use self::open::split::{FileSplit, narrow_to_splits, whole_splits};
pub use self::overlong::refuse_pushed;
pub use self::projection::{CountedColumns, Projection, RangeTest, ValueOrder};
pub use self::read::ReadAt;
pub use self::scan::lines::{LineStatus, Lines, UnopenedLines};
pub use self::scan::locator::Locator;
pub use self::scan::pass::{BlockOrigin, BlockPlace, BlockSink};
pub use self::scan::positions::{PositionMap, SourceExtent, tally_overflow};
pub use self::scan::schedule::BlockOrder;
pub use self::scan::{BlockScan, ReadMode, RereadCost};
