//! `linemill first`

use std::io::{self, BufWriter, Write};
use std::os::unix::ffi::OsStrExt;

use clap::Args;

use super::checkpoint::{CheckpointFlag, Options};
use super::inputs::InputFlags;
use super::session::CommonFlags;
use super::size::parse_count;
use crate::error::Result;
use crate::key::KeyShape;
use crate::output::{TerminalSafe, write_plain_key};
use crate::system::KIB;
use crate::{First, Position};

const EXAMPLES: &str = "\
Examples:
  linemill first --words book.txt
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
    common: CommonFlags,

    #[command(flatten)]
    checkpoint: CheckpointFlag,
}

impl FirstCommand {
    /// Returns whether it found a line, if it was asked for any.
    pub fn run(mut self) -> Result<bool> {
        let first = First::new(self.limit).positions(self.position).key(self.inputs.keys.key(None));
        let options = Options::of("first").values("-n", [self.limit]);
        let options = options.switch("--position", self.position).and(self.inputs.options());
        self.common.request = self.checkpoint.request(options);
        self.common.run(|session| {
            let inputs = self.inputs.into_inputs(&session.output, None)?;
            let mut singles = first.run_in(&session.context, inputs)?;
            session.close_progress_before_output();

            let (failed, is_terminal) = (session.output.explainer(), session.output.is_terminal());
            let mut out = BufWriter::with_capacity(64 * KIB, &mut session.output);
            let (shape, mut has_found) = (singles.shape.clone(), self.limit == 0);
            while let Some((key, position)) = singles.next_borrowed()? {
                let written = match is_terminal {
                    true => write_row(&mut TerminalSafe(&mut out), &shape, key, position),
                    false => write_row(&mut out, &shape, key, position),
                };
                written.and_then(|()| out.write_all(&[shape.terminator])).map_err(&failed)?;
                has_found = true;
            }
            out.flush().map_err(failed)?;
            Ok(has_found)
        })
    }
}

fn write_row(
    out: &mut impl Write,
    shape: &KeyShape,
    key: &[u8],
    position: Option<Position>,
) -> io::Result<()> {
    if let Some(Position { path, line, offset }) = position {
        out.write_all(path.as_ref().map_or(b"-", |path| path.as_os_str().as_bytes()))?;
        write!(out, "\t{line}\t{offset}\t")?;
    }
    write_plain_key(out, shape, key)
}
