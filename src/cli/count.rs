//! `linemill count`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::inputs::InputFlags;
use super::rows::describe_totals;
use super::session::{CommonFlags, Session};
use super::size::parse_count;
use crate::error::{Error, ErrorKind, Result};
use crate::job::count::Listing;
use crate::output::Format;
use crate::{Count, Order};

const EXAMPLES: &str = "\
Examples:
  linemill count urls.txt --memory 1G -o counts.tsv
  linemill count --min-count 2 --by count words.txt
  linemill count monday.log --save monday.tally
  linemill count monday.tally tuesday.tally today.log --save week.tally";

/// Print every line with its count, or save the counts as a tally
///
/// The counts are exact, and need not fit in memory. A tally among the inputs stands for the text
/// that it was made of.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct CountCommand {
    /// The order of the lines
    #[arg(long, value_name = "ORDER", default_value = "key")]
    by: By,

    /// Only the lines that occur at least N times
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    min_count: Option<u64>,

    /// Only the lines that occur at most N times
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    max_count: Option<u64>,

    /// Print only how many lines there are, how many are distinct, and how many occur once
    #[arg(long, conflicts_with = "format")]
    totals: bool,

    /// Write a tally to FILE in place of printing; it appears whole or not at all and may be an input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "totals", "format", "output"])]
    save: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the counts [default: plain]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,

    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// By their bytes ascending
    Key,
    /// By count descending, then by their bytes ascending
    Count,
}

impl CountCommand {
    pub fn run(mut self) -> Result<()> {
        let order = match self.by {
            By::Key => Order::Key,
            By::Count => Order::Count,
        };
        let mut count = Count::new().by(order).min_count(self.min_count.unwrap_or(0));
        count = count.max_count(self.max_count.unwrap_or(u64::MAX));
        count.key = self.inputs.key();
        let saves = self.save.is_some();
        self.common.output = self.save.or(self.common.output);
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(&session.output, None)?;
            if saves && session.output.is_terminal() {
                let message = "cannot save a tally to a terminal: it is not text; name a file";
                Err(Error::new(ErrorKind::Invalid, message))
            } else if saves {
                count.save_in(&session.context, inputs, |bytes| session.output.put(bytes))
            } else if self.totals {
                let totals = count.totals_in(&session.context, inputs)?;
                session.close_progress();
                session.output.put(describe_totals(totals).as_bytes())
            } else {
                print(
                    count.list(&session.context, inputs)?,
                    self.format.unwrap_or(Format::Plain),
                    session,
                )
            }
        })
    }
}

fn print(listing: Listing, format: Format, session: &mut Session) -> Result<()> {
    let largest_count = if format == Format::Table { listing.largest_count()? } else { 0 };
    session.close_progress_before_output();
    let printer = session.printer(format, &listing.key, listing.records, largest_count);
    let failed = session.output.explainer();
    let mut output = printer.headed(&mut session.output);
    listing.write(
        |rows| output.write_all(rows).map_err(&failed),
        |out, count, key| printer.write_row(out, count, key),
    )
}
