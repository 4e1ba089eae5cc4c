//! `linemill top`

use std::io::{BufWriter, Write};

use clap::Args;

use super::internal::SteppedCommand;
use crate::cli::flags::checkpoint::CheckpointFlag;
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::ROW_BUFFER;
use crate::cli::session::{CommonFlags, Session};
use crate::error::Result;
use crate::exec::top_n::RankedRows;
use crate::job::cluster::JobSpec;
use crate::job::top::TopSpec;
use crate::output::OutputFormat;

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

    /// Print the top N for each value of FIELD; the values come in ascending order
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
    /// Builds the job's spec, and sets the checkpoint request and the notices about the flags.
    #[deny(unused_variables)]
    fn spec(&mut self) -> TopSpec {
        let Self { limit, least, per, sum, inputs, format, common, checkpoint } = self;
        let notices = inputs.keys.flag_notices().once("--per", per).once("--sum", sum);
        let content = Content::Counts(format.unwrap_or(OutputFormat::Plain));
        common.flag_notices = notices.output(common.output.as_deref(), content);
        let spec = TopSpec {
            limit: *limit,
            least: *least,
            group: per.last().cloned(),
            key: inputs.keys.key(sum.last()),
        };
        common.request = checkpoint.request(inputs.identity(spec.identity()));
        spec
    }

    pub fn into_stepped(mut self) -> SteppedCommand {
        let (spec, Self { inputs, format, common, .. }) = (JobSpec::top(&self.spec()), self);
        SteppedCommand { spec, inputs, format, common }
    }

    pub fn run(mut self) -> Result<()> {
        let top = self.spec();
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(session)?;
            print(top.run(&session.context, inputs)?, self.format, session)
        })
    }
}

pub fn print(
    mut ranking: RankedRows,
    format: Option<OutputFormat>,
    session: &mut Session,
) -> Result<()> {
    session.close_progress();
    session.context.monitor.begin("print", None);
    let format = session.format(format);
    let printer = session.printer(format, &ranking.shape, ranking.records, ranking.stats);
    let failed = session.output.explainer();
    session.write_answer(printer.columns(), move |_, output| {
        let mut answer = printer.begin(output);
        let mut out = BufWriter::with_capacity(ROW_BUFFER, &mut answer);
        while let Some(row) = ranking.next_borrowed()? {
            printer.write_row(&mut out, row).map_err(&failed)?;
        }
        out.flush().map_err(&failed)?;
        drop(out);
        answer.finish(&printer.totals()).map_err(failed)
    })
}
