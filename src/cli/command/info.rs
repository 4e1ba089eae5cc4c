//! `linemill info`

use std::path::PathBuf;

use clap::Args;

use crate::cli::flags::inputs::input_at;
use crate::cli::rows::describe_totals;
use crate::cli::session::CommonFlags;
use crate::error::Result;
use crate::job::lookup::OpenTally;
use crate::message::wording::Audience;

const EXAMPLES: &str = "\
Examples:
  linemill info monday.tally
  linemill info --verify monday.tally";

/// Print what a tally holds and how it was keyed
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct InfoCommand {
    /// A file that `count --save` wrote; `-` is standard input
    tally: PathBuf,

    /// Read all of the tally, and fail if any byte has changed
    #[arg(long)]
    verify: bool,

    #[command(flatten)]
    common: CommonFlags,
}

impl InfoCommand {
    pub fn run(self) -> Result<()> {
        self.common.run(|session| {
            let tally = OpenTally::open(&session.context, input_at(self.tally))?;
            let (key, totals) =
                (Audience::Command.word(&tally.key.describe()), describe_totals(tally.totals()));
            let (format, bytes) = (tally.file.version, tally.file.length());
            let mut report = format!("format\t{format}\nkey\t{key}\n{totals}bytes\t{bytes}\n");
            if self.verify {
                tally.verify()?;
                report += "verified\tyes\n";
            }
            session.close_progress();
            session.output.put(report.as_bytes())
        })
    }
}
