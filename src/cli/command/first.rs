//! `linemill first`

use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;

use clap::Args;

use super::internal::SteppedCommand;
use crate::Position;
use crate::cli::flags::checkpoint::CheckpointFlag;
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::Content;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::ROW_BUFFER;
use crate::cli::session::{CommonFlags, Session};
use crate::error::Result;
use crate::format::RecordFileType;
use crate::job::cluster::JobSpec;
use crate::job::first::{FirstSpec, SingleRows};
use crate::key::KeyShape;
use crate::output::{TerminalSafe, write_plain_field, write_plain_key};

const EXAMPLES: &str = "\
Examples:
  linemill first --words --tokens words -i book.txt
  linemill first -n 10 --position logs/
  linemill first --log -f ip access.log
  linemill first monday.tally today.log";

/// Print the first line or key that never repeats
///
/// The exit status is 1 if every key repeats.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct FirstCommand {
    /// How many such keys to print, in input order
    #[arg(short = 'n', value_name = "N", default_value = "1", value_parser = parse_count, allow_negative_numbers = true)]
    limit: u64,

    /// Print each after its file, its line from 1 and its byte offset from 0, with tabs between
    #[arg(long)]
    position: bool,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    pub common: CommonFlags,

    #[command(flatten)]
    checkpoint: CheckpointFlag,
}

impl FirstCommand {
    /// Builds the job's spec, and sets the checkpoint request and the notices about the flags.
    #[deny(unused_variables)]
    fn spec(&mut self) -> FirstSpec {
        let Self { limit, position, inputs, common, checkpoint } = self;
        let content = Content::Records(RecordFileType::Unknown);
        common.flag_notices = inputs.keys.flag_notices().output(common.output.as_deref(), content);
        let spec = FirstSpec { limit: *limit, positions: *position, key: inputs.keys.key(None) };
        common.request = checkpoint.request(inputs.identity(spec.identity()));
        spec
    }

    pub fn into_stepped(mut self) -> SteppedCommand {
        let (spec, Self { inputs, common, .. }) = (JobSpec::first(&self.spec()), self);
        SteppedCommand { spec, inputs, format: None, common }
    }

    /// Runs the job, and returns false if it was asked for keys and found none.
    pub fn run(mut self) -> Result<bool> {
        let first = self.spec();
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(session)?;
            Ok(print(first.run(&session.context, inputs)?, session)? || self.limit == 0)
        })
    }
}

/// Prints the keys that occur once, and returns whether there were any.
pub fn print(mut singles: SingleRows, session: &mut Session) -> Result<bool> {
    session.close_progress_before_output();
    let (failed, is_terminal) = (session.output.explainer(), session.output.is_terminal());
    let (mut shape, mut has_found) = (singles.shape.clone(), false);
    let mut out = BufWriter::with_capacity(ROW_BUFFER, &mut session.output);
    if session.is_for_python {
        shape = shape.escaped();
        writeln!(out, "{}", shape.columns()).map_err(&failed)?;
    }
    let escapes_paths = session.is_for_python;
    while let Some((key, position)) = singles.next_borrowed()? {
        let written = match is_terminal {
            true => write_row(&mut TerminalSafe(&mut out), &shape, escapes_paths, key, position),
            false => write_row(&mut out, &shape, escapes_paths, key, position),
        };
        written.and_then(|()| out.write_all(&[shape.terminator])).map_err(&failed)?;
        has_found = true;
    }
    out.flush().map_err(failed)?;
    Ok(has_found)
}

fn write_row(
    out: &mut impl Write,
    shape: &KeyShape,
    escapes_paths: bool,
    key: &[u8],
    position: Option<Position>,
) -> io::Result<()> {
    if let Some(Position { path, line, offset }) = position {
        let path = path.as_ref().map_or(&b"-"[..], |path| path.as_os_str().as_bytes());
        if escapes_paths || shape.could_forge_a_row(path) {
            write_plain_field(out, path)
        } else {
            out.write_all(path)
        }?;
        write!(out, "\t{line}\t{offset}\t")?;
    }
    write_plain_key(out, shape, key)
}
