//! `linemill dedup`

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};

use super::inputs::InputFlags;
use super::rows::record_writer;
use super::session::{CommonFlags, Session, is_reader_gone, open_output};
use super::signals;
use crate::error::{Error, ErrorKind, Result};
use crate::job::filter::Outputs;
use crate::system::display::quoted;
use crate::system::output_file::OutputFile;
use crate::system::turns::Output;
use crate::{Dedup, Keep};

const EXAMPLES: &str = "\
Examples:
  linemill dedup wordlist.txt -o clean.txt
  tail -f app.log | linemill dedup
  linemill dedup --csv -f email -i contacts.csv -o unique.csv
  linemill dedup --keep last --removed dropped.txt history.txt";

/// Print each line once, or one for each key, in input order
///
/// Lines are compared byte by byte, and need not fit in memory. While they fit, each new one is
/// printed as soon as it is read.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "Files, directories or pipes; `-` or nothing is standard input"
)))]
pub struct DedupCommand {
    /// Which of several lines with one key to print
    #[arg(long, value_name = "WHICH", default_value = "first")]
    keep: Which,

    /// Write the lines that are not printed to FILE, which appears whole or not at all
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    removed: Option<PathBuf>,

    #[command(flatten)]
    inputs: InputFlags,

    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    /// The first
    First,
    /// The last, in its own place
    Last,
    /// None, so that only lines that never repeat are printed
    None,
}

impl DedupCommand {
    pub fn run(self) -> Result<()> {
        let keep = match self.keep {
            Which::First => Keep::First,
            Which::Last => Keep::Last,
            Which::None => Keep::None,
        };
        let dedup = Dedup::new().keep(keep).key(self.inputs.keys.key(None));
        self.common.run(|session| {
            let open = |path| open_removed(session, path);
            let mut removed = self.removed.as_deref().map(open).transpose()?;
            let inputs = self.inputs.into_inputs(&session.output, removed.as_ref())?;
            let keys = dedup.open(&session.context, inputs)?;
            session.close_progress_before_output();
            {
                let terminator = keys.recipe.framing.terminator;
                let mut write_kept = record_writer(&mut session.output, terminator);
                let mut write_removed = removed.as_mut().map(|output| {
                    let mut write = record_writer(output, terminator);
                    move |records: &[u8]| write(records).map_err(never_silent)
                });
                write_kept(&keys.header.bytes)?;
                write_removed.iter_mut().try_for_each(|write| write(&keys.header.bytes))?;
                let removed = write_removed.as_mut().map(|write| write as Output);
                dedup.write(
                    &session.context,
                    keys,
                    Outputs { kept: Some(&mut write_kept), removed },
                )?;
            }
            // Either may replace the input, so neither takes its place until both are on disk.
            removed.map_or(Ok(()), |removed| session.output.sync().and_then(|()| removed.commit()))
        })
    }
}

fn open_removed(session: &Session, path: &Path) -> Result<OutputFile> {
    let removed = open_output(&session.context, Some(path))?;
    signals::guard(&removed);
    if removed.clashes_with(&session.output) {
        let message = format!(
            "cannot write the removed lines to {}: the kept lines go there; name another file",
            quoted(path)
        );
        return Err(Error::new(ErrorKind::Invalid, message));
    }
    Ok(removed)
}

/// If the reader of the removed lines goes away, the kept ones are cut short, and that is a failure.
fn never_silent(error: Error) -> Error {
    if is_reader_gone(&error) { Error::new(ErrorKind::Invalid, error.to_string()) } else { error }
}
