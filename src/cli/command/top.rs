//! `linemill top`

use std::io::{BufWriter, Write};

use clap::Args;

use super::internal::SteppedCommand;
use crate::cli::flags::checkpoint::{CheckpointFlag, Options};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::ROW_BUFFER;
use crate::cli::session::{CommonFlags, Session};
use crate::error::Result;
use crate::output::OutputFormat;
use crate::{Ranking, Top};

const EXAMPLES: &str = "\
Examples:
  linemill top -n 100 urls.txt --memory 1G
  linemill top --log -f path --where status=404 access.log*
  linemill top --json -f user.id --sum bytes events.jsonl.zst
  linemill top -n 3 --csv -f product --per country sales.csv
  linemill top monday.tally tuesday.tally today.log
  linemill top --least --format csv logs/ -o rare.csv";

/// Print the most frequent lines or keys with their counts
///
/// The counts are exact. Keys come by count descending, then by their bytes ascending.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct TopCommand {
    /// How many keys to print
    #[arg(short = 'n', value_name = "N", default_value = "10", value_parser = parse_count, allow_negative_numbers = true)]
    limit: u64,

    /// Print the least frequent keys instead
    #[arg(long)]
    least: bool,

    /// Print the top N for each value of FIELD, in ascending order of those
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    per: Vec<String>,

    /// Add up FIELD in place of counting; decimals are exact
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sum: Vec<String>,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the counts [default: table on a terminal, else plain]
    #[arg(long, help_heading = "Output")]
    format: Option<OutputFormat>,

    #[command(flatten)]
    pub common: CommonFlags,

    #[command(flatten)]
    checkpoint: CheckpointFlag,
}

impl TopCommand {
    /// Makes the job, and notes what is doubtful about its flags.
    fn job(&mut self) -> Top {
        let flag_notices =
            self.inputs.keys.flag_notices().once("--per", &self.per).once("--sum", &self.sum);
        let content = Content::Counts(self.format.unwrap_or(OutputFormat::Plain));
        self.common.flag_notices = flag_notices.output(self.common.output.as_deref(), content);
        let top = Top::new(self.limit).least(self.least).key(self.inputs.keys.key(self.sum.last()));
        self.per.last().map(String::as_str).into_iter().fold(top, Top::per)
    }

    pub fn into_stepped(mut self) -> SteppedCommand {
        let (spec, Self { inputs, format, common, .. }) = (self.job().spec(), self);
        SteppedCommand { spec, inputs, format, common }
    }

    pub fn run(mut self) -> Result<()> {
        let top = self.job();
        let options = Options::of("top").values("-n", [self.limit]).switch("--least", self.least);
        let options = options.values("--per", self.per.last()).values("--sum", self.sum.last());
        self.common.request = self.checkpoint.request(options.and(self.inputs.options()));
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(session)?;
            print(top.run_in(&session.context, inputs)?, self.format, session)
        })
    }
}

pub fn print(
    mut ranking: Ranking,
    format: Option<OutputFormat>,
    session: &mut Session,
) -> Result<()> {
    session.close_progress();
    session.context.monitor.begin("print", None);
    let usual =
        if session.output.is_terminal() { OutputFormat::Table } else { OutputFormat::Plain };
    let format = format.unwrap_or(usual);
    let printer = session.printer(format, &ranking.shape, ranking.records(), ranking.stats);
    let failed = session.output.explainer();
    let mut out = BufWriter::with_capacity(ROW_BUFFER, printer.headed(&mut session.output));
    while let Some(row) = ranking.next_borrowed()? {
        printer.write_row(&mut out, row).map_err(&failed)?;
    }
    out.flush().map_err(failed)
}
