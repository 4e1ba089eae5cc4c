//! `linemill top`

use std::io::{self, BufWriter, Write};

use clap::Args;

use super::inputs::InputFlags;
use super::session::CommonFlags;
use crate::Top;
use crate::error::Result;
use crate::output::{CountPrinter, Format, Layout};
use crate::system::KIB;

const EXAMPLES: &str = "\
Examples:
  linemill top -n 100 urls.txt --memory 1G
  cut -d' ' -f1 access.log | linemill top
  linemill top --least --format csv logs/ -o rare.csv";

const ONLY_RETURNS: &str = "the input is one line with carriage returns in it; \
if they end its lines, pipe it through `tr '\\r' '\\n'`";

/// Print the most frequent lines with their counts
///
/// The counts are exact. Lines come by count descending, then by their bytes ascending.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct TopCommand {
    /// How many lines to print
    #[arg(short = 'n', value_name = "N", default_value = "10", value_parser = parse_limit, allow_negative_numbers = true)]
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

fn parse_limit(text: &str) -> Result<u64, &'static str> {
    match text.parse::<u64>() {
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Ok(u64::MAX),
        parsed => parsed.map_err(|_| "write a whole number, 0 or more"),
    }
}

impl TopCommand {
    pub fn run(self) -> Result<()> {
        let key = self.inputs.key();
        let framing = key.framing;
        let top = Top::new(self.limit).least(self.least).key(key);
        self.common.run(|session| {
            let output = session.output.identity();
            let inputs = self.inputs.into_inputs()?.map(|input| Ok(input?.without(output)));
            let mut ranking = top.run_in(&session.context, inputs)?;
            session.close_progress();

            session.context.monitor.begin("print", None);
            let is_terminal = session.output.is_terminal();
            let format =
                self.format.unwrap_or(if is_terminal { Format::Table } else { Format::Plain });
            let (records, largest_count) = (ranking.records(), ranking.largest_count());
            let terminator = framing.terminator;
            let layout = Layout { format, terminator, is_terminal, records, largest_count };
            let failed = session.output.explainer();
            let mut printer =
                CountPrinter::new(BufWriter::with_capacity(64 * KIB, &mut session.output), layout);
            while let Some((count, key)) = ranking.next_borrowed()? {
                if records == 1 && framing.strips_return() && key.contains(&b'\r') {
                    let _ = writeln!(io::stderr(), "linemill: {ONLY_RETURNS}");
                }
                printer.print(count, key).map_err(&failed)?;
            }
            printer.flush().map_err(failed)
        })
    }
}
