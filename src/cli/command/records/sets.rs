//! `linemill intersect` and `linemill subtract`

use std::path::PathBuf;

use clap::Args;

use super::picking::PickingFlags;
use crate::Sets;
use crate::error::{Error, ErrorKind, Result};

pub const INTERSECT_EXAMPLES: &str = "\
Examples:
  linemill intersect today.txt yesterday.txt
  linemill intersect --csv -f customer --other-field id orders.csv vip.csv
  linemill intersect --unique visitors.txt buyers/ newsletter.tally";

pub const SUBTRACT_EXAMPLES: &str = "\
Examples:
  linemill subtract urls.txt crawled.txt blocked.txt -o to-crawl.txt
  linemill subtract --json -f id shards/ test-ids.txt --other-lines
  linemill subtract train-*.txt --against test.txt --output-dir clean/
  linemill subtract --json -f text --tokens words -i --ngram 13 train/ tests/ --removed gone.jsonl
  tail -f app.log | linemill subtract - known.txt";

#[derive(Args)]
#[command(args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "A and then the others, none of which need be sorted. Each is a file, a pipe, `-` for standard \
    input, or a directory as one set; after A, a tally too"
)))]
pub struct SetCommand {
    /// Take these as the other inputs; all those before this flag are then A
    #[arg(long, value_name = "B", num_args = 1..)]
    against: Vec<PathBuf>,
    /// Print only the first of several lines with one key
    #[arg(long)]
    unique: bool,

    /// Take these fields from the inputs after A; the default is those of -f
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    other_field: Vec<String>,

    /// Read the inputs after A as one key on each line; tabs separate its fields
    #[arg(long, conflicts_with = "other_field")]
    other_lines: bool,

    #[command(flatten)]
    pub picking: PickingFlags,
}

impl SetCommand {
    pub fn run(self, job: Sets) -> Result<()> {
        // A name that was meant for A would be taken for one more B.
        if self.against.len() > 1 && self.picking.inputs.names_nothing() {
            let message = "cannot tell which input is A, since all come after --against; name A before it, or - for standard input";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let keys = &self.picking.inputs.keys;
        let job = job.unique(self.unique).key(keys.key(None));
        let job = self.other_field.iter().map(String::as_str).fold(job, Sets::other_fields);
        let job = if self.other_lines { job.other_lines() } else { job }.spec;
        let flag_notices = keys.flag_notices().one_list("--other-field", &self.other_field);
        self.picking.run(
            flag_notices,
            |session, flags| {
                let against =
                    self.against.into_iter().map(flags.input_maker(session.output_identities()));
                let mut inputs = flags.into_inputs(session)?;
                match against.len() {
                    0 => job.open(&session.context, inputs.next(), inputs),
                    _ => job.open(&session.context, inputs, against.map(Ok)),
                }
            },
            |operands| (&operands.printed, &operands.sets),
            |context, operands, outputs| job.write(context, operands, outputs),
        )
    }
}
