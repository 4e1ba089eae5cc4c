//! The formats in which counts and summaries are printed, and the escaping of output for a terminal.

mod aligner;
mod answer;
mod counts;
mod field;
mod key;
mod selection;
mod summaries;
mod table;
mod terminal;

pub use self::answer::Destination;
pub use self::counts::{CountPrinter, PrintOptions};
pub use self::field::plain::{write_plain_field, write_plain_key};
pub use self::selection::SelectionPrinter;
pub use self::summaries::SummaryPrinter;
pub use self::terminal::{TerminalSafe, show_line, show_records};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum OutputFormat {
    /// The count, a tab and the key
    Plain,
    /// Count, share, a bar and the key, for people
    Table,
    /// JSON Lines: {"count":3,"key":["a"]}
    Json,
    /// With a header, and safe to open in a spreadsheet
    Csv,
    /// The layout of `uniq -c`
    Uniq,
    /// A Parquet file, with a column for each field
    Parquet,
    /// For the Python package: a line of JSON about the columns, and then plain rows, all escaped.
    #[value(skip)]
    Python,
}
