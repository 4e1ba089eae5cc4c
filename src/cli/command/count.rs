//! `linemill count`

use std::io::Write;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::internal::SteppedCommand;
use crate::agg::ColumnStats;
use crate::cli::flags::checkpoint::{CheckpointFlag, Options};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::describe_totals;
use crate::cli::session::{CommonFlags, Session};
use crate::error::{Error, ErrorKind, Result};
use crate::format::RecordFileType;
use crate::job::cluster::AnswerKind;
use crate::job::count::Listing;
use crate::message::display::quoted;
use crate::output::OutputFormat;
use crate::store::compressor::looks_compressed;
use crate::{Count, Order};

const EXAMPLES: &str = "\
Examples:
  linemill count urls.txt --memory 1G -o counts.tsv
  linemill count --min-count 2 --by count words.txt
  linemill count --csv -f country --sum price sales.csv.gz
  linemill count --log -f path monday.log --save monday.tally
  linemill count monday.tally tuesday.tally today.log --save week.tally";

/// Print every line or key with its count, or save the counts as a tally
///
/// The counts are exact, and need not fit in memory. A tally among the inputs stands for the text
/// that it was made of.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct CountCommand {
    /// The order of the keys
    #[arg(long, value_name = "ORDER", default_value = "key")]
    by: By,

    /// Only the keys that occur at least N times, or have at least that sum
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    min_count: Option<u64>,

    /// Only the keys that occur at most N times, or have at most that sum
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    max_count: Option<u64>,

    /// Print only how many keys there are, how many are distinct, and how many occur once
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
}

impl CountCommand {
    /// Makes the job, and notes what is doubtful about its flags.
    fn job(&mut self) -> Result<Count> {
        let content = if self.totals {
            Content::Records(RecordFileType::Other)
        } else {
            Content::Counts(self.format.unwrap_or(OutputFormat::Plain))
        };
        self.common.flag_notices = (self.inputs.keys.flag_notices().once("--sum", &self.sum))
            .output(self.common.output.as_deref(), content)
            .output(self.save.as_deref(), Content::Tally);
        let order = match self.by {
            By::Key => Order::Key,
            By::Count => Order::Count,
        };
        let mut count = Count::new().by(order).key(self.inputs.keys.key(self.sum.last()));
        count = self.min_count.into_iter().fold(count, Count::min_count);
        count = self.max_count.into_iter().fold(count, Count::max_count);
        if let Some(name) = self.save.as_deref().filter(|path| looks_compressed(path)).map(quoted) {
            let message = format!(
                "cannot save a tally as {name}: it is compressed already; end the name with .tally"
            );
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        Ok(count)
    }

    pub fn into_stepped(mut self) -> Result<SteppedCommand> {
        let mut spec = self.job()?.spec();
        let Self { inputs, format, mut common, totals, save, .. } = self;
        if totals {
            spec.kind = AnswerKind::Totals;
        } else if save.is_some() {
            (spec.kind, common.output) = (AnswerKind::Tally, save);
        }
        Ok(SteppedCommand { spec, inputs, format, common })
    }

    pub fn run(mut self) -> Result<()> {
        let (count, saves) = (self.job()?, self.save.is_some());
        let options = Options::of("count")
            .switch("--by=count", matches!(self.by, By::Count))
            .values("--min-count", self.min_count)
            .values("--max-count", self.max_count)
            .switch("--totals", self.totals)
            .switch("--save", saves)
            .values("--sum", self.sum.last());
        self.common.request = self.checkpoint.request(options.and(self.inputs.options()));
        self.common.output = self.save.or(self.common.output);
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(session)?;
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
                print(count.list(&session.context, inputs)?, self.format, session)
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
    let mut output = printer.headed(&mut session.output);
    listing.write(
        |rows| output.write_all(rows).map_err(&failed),
        |out, row| printer.write_row(out, row),
    )
}
