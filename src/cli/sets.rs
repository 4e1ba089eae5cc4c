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
  linemill intersect --unique visitors.txt buyers/ newsletter.tally";

pub const SUBTRACT_EXAMPLES: &str = "\
Examples:
  linemill subtract urls.txt crawled.txt blocked.txt -o to-crawl.txt
  tail -f app.log | linemill subtract - known.txt";

#[derive(Args)]
#[command(args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "A and then the others, none of which need be sorted. Each is a file, a pipe, `-` for standard \
    input, or a directory as one set; after A, a tally too"
)))]
pub struct SetCommand {
    /// Print only the first of several equal lines
    #[arg(long)]
    unique: bool,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

impl SetCommand {
    pub fn run(self, job: Sets) -> Result<()> {
        let mut job = job.unique(self.unique);
        job.key = self.inputs.key();
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(&session.output, None)?;
            let operands = job.open(&session.context, inputs)?;
            session.close_progress_before_output();
            let mut write = record_writer(&mut session.output, operands.terminator());
            job.write(&session.context, operands, Outputs { kept: Some(&mut write), removed: None })
        })
    }
}
