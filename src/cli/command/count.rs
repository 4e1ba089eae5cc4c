//! `linemill count`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::internal::SteppedCommand;
use crate::Order;
use crate::agg::{Bounds, ColumnStats};
use crate::cli::flags::checkpoint::CheckpointFlag;
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::describe_totals;
use crate::cli::session::{CommonFlags, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::format::RecordFileType;
use crate::job::cluster::JobSpec;
use crate::job::count::{CountAnswer, CountSpec, Listing};
use crate::message::display::quoted;
use crate::output::OutputFormat;
use crate::store::compressor::looks_compressed;

const EXAMPLES: &str = "\
Examples:
  linemill count urls.txt --memory 1G -o counts.tsv
  linemill count --min-count 2 --by count words.txt
  linemill count --csv -f country --sum price sales.csv.gz
  linemill count --log -f path monday.log --save monday.tally
  linemill count monday.tally tuesday.tally today.log --save week.tally";

/// Print every line or key with its count, or save them as a tally
///
/// The counts are exact, and need not fit in memory. A tally among the inputs stands for the text
/// that it was made of.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct CountCommand {
    /// Order the keys
    #[arg(long, value_name = "ORDER", default_value = "key")]
    by: By,

    /// Also print where each key first occurs; it is a byte offset in all inputs, laid end to end
    #[arg(long, conflicts_with_all = ["totals", "save"])]
    position: bool,

    /// Print only the keys that occur at least N times; with --sum, N bounds the sum
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    min_count: Option<u64>,

    /// Print only the keys that occur at most N times; with --sum, N bounds the sum
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    max_count: Option<u64>,

    /// Print only the totals; they say how many keys there are, how many are distinct, and how many occur once
    #[arg(long, conflicts_with = "format")]
    totals: bool,

    /// Write a tally to FILE in place of printing; it appears whole or not at all and may be an input
    #[arg(long, value_name = "FILE", conflicts_with_all = ["by", "totals", "format", "output"])]
    save: Option<PathBuf>,

    /// Add up FIELD in place of counting; decimals are exact
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sum: Vec<String>,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the counts [default: plain]
    #[arg(long, help_heading = "Output")]
    format: Option<OutputFormat>,

    #[command(flatten)]
    pub common: CommonFlags,

    #[command(flatten)]
    checkpoint: CheckpointFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum By {
    /// By their bytes ascending
    Key,
    /// By count descending, then by their bytes ascending
    Count,
    /// By their first occurrences
    First,
}

impl CountCommand {
    /// Builds the job's spec, and sets the checkpoint request and the notices about the flags.
    #[deny(unused_variables)]
    fn spec(&mut self) -> Result<(CountSpec, CountAnswer)> {
        let Self {
            by,
            position,
            min_count,
            max_count,
            totals,
            save,
            sum,
            inputs,
            format,
            common,
            checkpoint,
        } = self;
        let content = if *totals {
            Content::Records(RecordFileType::Other)
        } else {
            Content::Counts(format.unwrap_or(OutputFormat::Plain))
        };
        common.flag_notices = (inputs.keys.flag_notices().once("--sum", sum))
            .output(common.output.as_deref(), content)
            .output(save.as_deref(), Content::Tally);
        if let Some(name) = save.as_deref().filter(|path| looks_compressed(path)).map(quoted) {
            let message = format!(
                "cannot save a tally as {name}: it is compressed already; end the name with .tally"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let order = match by {
            By::Key => Order::Key,
            By::Count => Order::Count,
            By::First => Order::First,
        };
        let bounds = Bounds {
            min: min_count.map_or(Bounds::ALL.min, i128::from),
            max: max_count.map_or(Bounds::ALL.max, i128::from),
        };
        let spec =
            CountSpec { order, positions: *position, bounds, key: inputs.keys.key(sum.last()) };
        let answer = match (*totals, save.is_some()) {
            (true, _) => CountAnswer::Totals,
            (_, true) => CountAnswer::Tally,
            _ => CountAnswer::Listing,
        };
        common.request = checkpoint.request(inputs.identity(spec.identity(answer)));
        common.output = save.take().or(common.output.take());
        Ok((spec, answer))
    }

    pub fn into_stepped(mut self) -> Result<SteppedCommand> {
        let ((count, answer), Self { inputs, format, common, .. }) = (self.spec()?, self);
        Ok(SteppedCommand { spec: JobSpec::count(&count, answer), inputs, format, common })
    }

    pub fn run(mut self) -> Result<()> {
        let (count, answer) = self.spec()?;
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(session)?;
            match answer {
                CountAnswer::Tally if session.output.is_terminal() => {
                    let message = "cannot save a tally to a terminal: it is not text; name a file";
                    Err(Error::new(ErrorKind::Invalid, message))
                }
                CountAnswer::Tally => {
                    count.save(&session.context, inputs, |bytes| session.output.put(bytes))
                }
                CountAnswer::Totals => {
                    let totals = count.totals(&session.context, inputs)?;
                    session.close_progress();
                    session.output.put(describe_totals(totals).as_bytes())
                }
                CountAnswer::Listing => {
                    print(count.list(&session.context, inputs)?, self.format, session)
                }
            }
        })
    }
}

pub fn print(listing: Listing, format: Option<OutputFormat>, session: &mut Session) -> Result<()> {
    let format = format.unwrap_or(OutputFormat::Plain);
    let stats =
        if format == OutputFormat::Table { listing.stats()? } else { ColumnStats::default() };
    session.close_progress_before_output();
    let printer = session.printer(format, &listing.shape, listing.records, stats);
    let failed = session.output.explainer();
    session.write_answer(printer.columns(), |_, output| {
        let (mut output, rows) = (printer.begin(output), { listing }.rows);
        rows.write(&mut |rows| output.write_all(rows).map_err(&failed), &|out, row| {
            printer.write_row(out, row)
        })?;
        output.finish(&printer.totals()).map_err(&failed)
    })
}
