//! `linemill lookup`

use std::ffi::OsString;
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::Args;

use crate::agg::{Amount, ColumnStats, Row};
use crate::cli::flags::inputs::input_at;
use crate::cli::flags::notices::{Content, FlagNotices};
use crate::cli::session::CommonFlags;
use crate::error::Result;
use crate::job::lookup::OpenTally;
use crate::output::OutputFormat;

const EXAMPLES: &str = "\
Examples:
  linemill lookup monday.tally https://example.com/
  linemill lookup --format json words.tally apple pear -- --dashed";

/// Print the count of each KEY in a tally
///
/// Only the blocks that hold the keys are read. A key that is absent has the count 0, and makes the exit status 1.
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
    format: Option<OutputFormat>,

    #[command(flatten)]
    pub common: CommonFlags,
}

impl LookupCommand {
    /// Prints the count of each key, and returns whether the tally has them all.
    pub fn run(mut self) -> Result<bool> {
        let format = self.format.unwrap_or(OutputFormat::Plain);
        self.common.flag_notices =
            FlagNotices::default().output(self.common.output.as_deref(), Content::Counts(format));
        self.common.run(|session| {
            let mut tally = OpenTally::open(&session.context, input_at(self.tally))?;
            let found = tally.find_all(self.keys.iter().map(|key| key.as_bytes()))?;
            session.close_progress();

            let rows =
                found.iter().map(|(key, amount)| Row::new(amount.unwrap_or(Amount::Count(0)), key));
            let stats = ColumnStats::of_some(rows.clone().map(|row| row.amount));
            let [printer, escaping] = [&tally.shape, &tally.shape.clone().escaped()]
                .map(|shape| session.printer(format, shape, tally.totals().records, stats));
            let failed = session.output.explainer();
            session.write_answer(printer.columns(), |_, output| {
                let mut answer = printer.begin(output);
                let mut out = BufWriter::new(&mut answer);
                for (row, (key, amount)) in rows.zip(&found) {
                    // A key that the tally has is printed as `count` prints it.
                    let needs_escapes = amount.is_none() && tally.shape.could_forge_a_row(key);
                    let printer = if needs_escapes
                        && matches!(format, OutputFormat::Plain | OutputFormat::Uniq)
                    {
                        &escaping
                    } else {
                        &printer
                    };
                    printer.write_row(&mut out, row).map_err(&failed)?;
                }
                out.flush().map_err(&failed)?;
                drop(out);
                answer.finish(&printer.totals()).map_err(&failed)
            })?;
            Ok(found.iter().all(|(_, amount)| amount.is_some()))
        })
    }
}
