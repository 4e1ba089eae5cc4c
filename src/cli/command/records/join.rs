//! `linemill join`

use clap::Args;

use crate::cli::flags::inputs::InputFlags;
use crate::cli::rows::{record_writer, top_of_table};
use crate::cli::session::CommonFlags;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::FilterOutputs;
use crate::job::join::JoinSpec;

const EXAMPLES: &str = "\
Examples:
  linemill join --csv -f user orders.csv users.csv --left
  linemill join --json -f user --other-field id events/ users.jsonl.zst -o joined.jsonl.gz
  linemill join -f 1 counts.txt names.txt";

/// Print each record of A with each record of B that has its key
///
/// Neither input need be sorted or fit in memory. The records keep A's order, and each gets B's
/// fields but for the key. Filters apply to A.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true, override_usage = "linemill join [OPTIONS] <A> <B>")]
#[command(mut_arg("files", |files| files.help(
    "A and B. Each is a file, a directory, a pipe, or `-` for standard input"
)))]
#[command(mut_arg("fields", |fields| fields.help(
    "Take these fields as the key, as in id or 2,5 [default for plain lines: 1]"
)))]
pub struct JoinCommand {
    /// Take these fields from B, in place of those of -f
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    other_field: Vec<String>,
    /// Also print the records of A that have no partner
    #[arg(long)]
    left: bool,
    /// As --left, and then print those of B, with their key in A's place
    #[arg(long)]
    full: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    pub common: CommonFlags,
}

impl JoinCommand {
    pub fn run(self) -> Result<()> {
        let Self { other_field, left, full, inputs, mut common } = self;
        let (key, other_fields) = (inputs.keys.key(None), other_field.last().cloned());
        let spec =
            JoinSpec { key, other_fields, keeps_left: left, keeps_all: full, forced_sieve: None };
        common.flag_notices = (inputs.keys.flag_notices().one_list("--other-field", &other_field))
            .output(common.output.as_deref(), inputs.keys.content());
        common.run(|session| {
            let operands = inputs.into_inputs(session)?.take(3).collect::<Result<Vec<_>>>()?;
            let Ok(operands) = operands.try_into() else {
                let message = "cannot join: it takes two inputs, A and B; a directory can stand for many files";
                return Err(Error::new(ErrorKind::Invalid, message));
            };
            let mut operands = spec.open(&session.context, operands)?;
            session.close_progress_before_output();
            let (framing, header) = (operands.left.input.framing, std::mem::take(&mut operands.header));
            let mut write = record_writer(&mut session.output, framing.terminator);
            write(&top_of_table(framing, operands.names.take().as_deref(), &header, session.is_for_python))?;
            drop(header);
            spec.write(&session.context, operands, FilterOutputs::of(&mut write))
        })
    }
}
