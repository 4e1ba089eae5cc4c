//! `linemill lookup`

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::Args;

use super::inputs::input_at;
use super::session::CommonFlags;
use crate::Tally;
use crate::error::Result;
use crate::job::row::{Row, Scale};
use crate::output::Format;
use crate::run::Amount;

const EXAMPLES: &str = "\
Examples:
  linemill lookup monday.tally https://example.com/
  linemill lookup --format json words.tally apple pear -- --dashed";

/// Print the count of each KEY in a tally, reading only the blocks that hold them
///
/// A key that is absent has the count 0, and makes the exit status 1.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct LookupCommand {
    /// A file that `count --save` wrote; `-` is standard input
    tally: PathBuf,

    /// The keys, with tabs between their fields; put `--` before one that starts with a dash
    #[arg(value_name = "KEY", required = true, allow_negative_numbers = true)]
    keys: Vec<OsString>,

    /// How to print the counts [default: plain]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,

    #[command(flatten)]
    pub common: CommonFlags,
}

impl LookupCommand {
    /// Returns whether the tally has every key.
    pub fn run(self) -> Result<bool> {
        self.common.run(|session| {
            let mut tally = Tally::open_in(&session.context, input_at(self.tally))?;
            let find = |key: &OsString| tally.find(key.as_bytes());
            let found: Vec<_> = self.keys.iter().map(find).collect::<Result<_>>()?;
            session.close_progress();

            let rows =
                found.iter().map(|(key, amount)| Row::new(amount.unwrap_or(Amount::Count(0)), key));
            let (format, scale) = (
                self.format.unwrap_or(Format::Plain),
                Scale::of_some(rows.clone().map(|row| row.amount)),
            );
            let printer = session.printer(format, &tally.shape, tally.totals().records, scale);
            let failed = session.output.explainer();
            let mut out = BufWriter::new(printer.headed(&mut session.output));
            for row in rows {
                printer.write_row(&mut out, row).map_err(&failed)?;
            }
            out.flush().map_err(failed)?;
            Ok(found.iter().all(|(_, amount)| amount.is_some()))
        })
    }
}
