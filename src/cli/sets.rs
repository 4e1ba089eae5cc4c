//! `linemill intersect` and `linemill subtract`

use clap::Args;

use super::inputs::InputFlags;
use super::rows::record_writer;
use super::session::CommonFlags;
use crate::Sets;
use crate::error::Result;
use crate::job::filter::Outputs;

pub const INTERSECT_EXAMPLES: &str = "\
Examples:
  linemill intersect today.txt yesterday.txt
  linemill intersect --csv -f customer --other-field id orders.csv vip.csv
  linemill intersect --unique visitors.txt buyers/ newsletter.tally";

pub const SUBTRACT_EXAMPLES: &str = "\
Examples:
  linemill subtract urls.txt crawled.txt blocked.txt -o to-crawl.txt
  linemill subtract --json -f id shards/ test-ids.txt --other-lines
  tail -f app.log | linemill subtract - known.txt";

#[derive(Args)]
#[command(args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "A and then the others, none of which need be sorted. Each is a file, a pipe, `-` for standard \
    input, or a directory as one set; after A, a tally too"
)))]
pub struct SetCommand {
    /// Print only the first of several lines with one key
    #[arg(long)]
    unique: bool,

    /// Take these fields from the inputs after A, in place of those of -f
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    other_field: Option<String>,

    /// Read the inputs after A as one key on each line, with tabs between its fields
    #[arg(long, conflicts_with = "other_field")]
    other_lines: bool,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

impl SetCommand {
    pub fn run(self, job: Sets) -> Result<()> {
        let job = job.unique(self.unique).key(self.inputs.keys.key(None));
        let job = self.other_field.as_deref().into_iter().fold(job, Sets::other_fields);
        let job = if self.other_lines { job.other_lines() } else { job };
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(&session.output, None)?;
            let operands = job.open(&session.context, inputs)?;
            session.close_progress_before_output();
            let mut write =
                record_writer(&mut session.output, operands.printed.recipe.framing.terminator);
            write(&operands.printed.header.bytes)?;
            job.write(&session.context, operands, Outputs { kept: Some(&mut write), removed: None })
        })
    }
}
