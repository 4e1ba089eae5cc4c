//! `linemill top`

use std::io::{BufWriter, Write};

use clap::Args;

use super::inputs::InputFlags;
use super::session::CommonFlags;
use super::size::parse_count;
use crate::Top;
use crate::error::Result;
use crate::output::Format;
use crate::system::KIB;

const EXAMPLES: &str = "\
Examples:
  linemill top -n 100 urls.txt --memory 1G
  cut -d' ' -f1 access.log | linemill top
  linemill top monday.tally tuesday.tally today.log
  linemill top --least --format csv logs/ -o rare.csv";

/// Print the most frequent lines with their counts
///
/// The counts are exact. Lines come by count descending, then by their bytes ascending.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct TopCommand {
    /// How many lines to print
    #[arg(short = 'n', value_name = "N", default_value = "10", value_parser = parse_count, allow_negative_numbers = true)]
    limit: u64,

    /// Print the least frequent lines instead
    #[arg(long)]
    least: bool,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the counts [default: table on a terminal, else plain]
    #[arg(long, help_heading = "Output")]
    format: Option<Format>,

    #[command(flatten)]
    common: CommonFlags,
}

impl TopCommand {
    pub fn run(self) -> Result<()> {
        let mut top = Top::new(self.limit).least(self.least);
        top.key = self.inputs.key();
        self.common.run(|session| {
            let mut ranking =
                top.run_in(&session.context, self.inputs.into_inputs(&session.output, None)?)?;
            session.close_progress();

            session.context.monitor.begin("print", None);
            let usual = if session.output.is_terminal() { Format::Table } else { Format::Plain };
            let (key, records) = (ranking.key.clone(), ranking.records());
            let printer =
                session.printer(self.format.unwrap_or(usual), &key, records, ranking.largest_count);
            let failed = session.output.explainer();
            let mut out = BufWriter::with_capacity(64 * KIB, printer.headed(&mut session.output));
            while let Some((count, line)) = ranking.next_borrowed()? {
                printer.write_row(&mut out, count, line).map_err(&failed)?;
            }
            out.flush().map_err(failed)
        })
    }
}
