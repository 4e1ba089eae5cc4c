//! `linemill summarize`

use std::io::Write;

use clap::{Args, ValueEnum};

use crate::cli::flags::checkpoint::CheckpointFlag;
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::session::{CommonFlags, Session};
use crate::error::Result;
use crate::job::summarize::{SummarizeSpec, SummaryRows};
use crate::output::{OutputFormat, SummaryPrinter};

const EXAMPLES: &str = "\
Aggregates:
  count, count:F              the records; those with a value in the field F
  distinct:F                  the number of different values
  sum:F, min:F, max:F         exact
  mean:F, stdev:F             to 15 significant digits; stdev is that of a sample
  median:F, p95:F, p99.9:F    exact, and interpolated between two values

Examples:
  linemill summarize --csv -f path -a p95:ms,median:ms,count -n 20 requests.csv
  linemill summarize --log -f day -a distinct:ip,sum:bytes access.log*
  linemill summarize -a mean:1,stdev:1,max:1 timings.txt";

/// Print percentiles, distinct counts, means and more for each key
///
/// The figures are exact, and no group has to fit in memory. Keys come by their bytes ascending.
/// With neither -f nor -e, one row covers the whole input.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct SummarizeCommand {
    /// The aggregates to print, as in count,p95:ms,distinct:user
    #[arg(short, long, value_name = "LIST", required = true)]
    aggregates: Vec<String>,

    /// Print only the N rows with the largest first aggregate, in that order
    #[arg(short = 'n', value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    limit: Option<u64>,

    /// With -n, print the rows with the smallest instead
    #[arg(long)]
    least: bool,

    /// Print only the keys that have at least N records
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    min_count: Option<u64>,

    #[command(flatten)]
    inputs: InputFlags,

    /// How to print the rows [default: table on a terminal, else plain]
    #[arg(long, help_heading = "Output")]
    format: Option<SummaryFormat>,

    #[command(flatten)]
    pub common: CommonFlags,

    #[command(flatten)]
    checkpoint: CheckpointFlag,
}

#[derive(Clone, Copy, ValueEnum)]
enum SummaryFormat {
    /// The figures and the key's fields, with tabs between them
    Plain,
    /// Aligned columns, for people
    Table,
    /// JSON Lines: {"count":3,"p95:ms":7.5,"key":["a"]}
    Json,
    /// With a header, and safe to open in a spreadsheet
    Csv,
    /// A Parquet file, with a column for each aggregate and field
    Parquet,
}

impl From<SummaryFormat> for OutputFormat {
    fn from(format: SummaryFormat) -> Self {
        match format {
            SummaryFormat::Plain => Self::Plain,
            SummaryFormat::Table => Self::Table,
            SummaryFormat::Json => Self::Json,
            SummaryFormat::Csv => Self::Csv,
            SummaryFormat::Parquet => Self::Parquet,
        }
    }
}

impl SummarizeCommand {
    #[deny(unused_variables)]
    pub fn run(self) -> Result<()> {
        let Self { aggregates, limit, least, min_count, inputs, format, mut common, checkpoint } =
            self;
        let format = format.map(OutputFormat::from);
        let content = Content::Counts(format.unwrap_or(OutputFormat::Plain));
        common.flag_notices = inputs.keys.flag_notices().output(common.output.as_deref(), content);
        let (aggregates, min_count) = (aggregates.join(","), min_count.unwrap_or(0));
        let spec =
            SummarizeSpec { aggregates, limit, least, min_count, key: inputs.keys.key(None) };
        common.request = checkpoint.request(inputs.identity(spec.identity()));
        common.run(|session| {
            let inputs = inputs.into_inputs(session)?;
            print(spec.run(&session.context, inputs)?, format, session)
        })
    }
}

fn print(rows: SummaryRows, format: Option<OutputFormat>, session: &mut Session) -> Result<()> {
    session.close_progress_before_output();
    let printer = SummaryPrinter::new(session.format(format), session.destination(), &rows);
    let failed = session.output.explainer();
    session.write_answer(printer.columns(), |_, output| {
        let mut answer = printer.begin(output);
        let output = &mut |text: &[u8]| answer.write_all(text).map_err(&failed);
        let keys = rows.write(output, &|out, row| printer.write_row(out, row))?;
        answer.finish(&printer.totals(keys)).map_err(&failed)
    })
}
