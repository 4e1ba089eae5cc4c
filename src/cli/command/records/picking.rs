//! What `dedup`, `intersect` and `subtract` share: `--removed`, and the writing of their two outputs.

use std::path::PathBuf;

use clap::Args;

use crate::Input;
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::FlagNotices;
use crate::cli::rows::{record_writer, top_of_records};
use crate::cli::session::{CommonFlags, is_reader_gone, open_guarded, open_output};
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::message::display::quoted;
use crate::sys::thread::turns::Output;

#[derive(Args)]
pub struct PickingFlags {
    /// Write the lines that are not printed to FILE, which appears whole or not at all
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    removed: Option<PathBuf>,

    #[command(flatten)]
    pub inputs: InputFlags,

    #[command(flatten)]
    pub common: CommonFlags,
}

impl PickingFlags {
    /// Runs a job that prints some of its input's records. `open` prepares the job, `printed` returns the input
    /// that the records come from, and `write` runs the job.
    pub fn run<J>(
        mut self,
        flag_notices: FlagNotices,
        open: impl FnOnce(&Context, &mut dyn Iterator<Item = Result<Input>>) -> Result<J>,
        printed: impl FnOnce(&J) -> &KeyScan,
        write: impl FnOnce(&Context, J, FilterOutputs) -> Result<()>,
    ) -> Result<()> {
        let content = self.inputs.keys.content();
        self.common.flag_notices = flag_notices
            .output(self.common.output.as_deref(), content)
            .output(self.removed.as_deref(), content);
        self.common.run(|session| {
            if let Some(path) = &self.removed {
                let removed = open_guarded(&session.context, Some(path), open_output)?;
                if removed.clashes_with(&session.output) {
                    let message = format!(
                        "cannot write the removed lines to {}: the kept lines go there; name another file",
                        quoted(path)
                    );
                    return Err(Error::new(ErrorKind::Invalid, message));
                }
                session.second_output = Some(removed);
            }
            let job = open(&session.context, &mut self.inputs.into_inputs(session)?)?;
            session.close_progress_before_output();
            let KeyScan { input, header, .. } = printed(&job);
            let terminator = input.framing.terminator;
            let mut write_kept = record_writer(&mut session.output, terminator);
            let mut write_removed = session.second_output.as_mut().map(|output| {
                let mut write = record_writer(output, terminator);
                move |records: &[u8]| write(records).map_err(never_silent)
            });
            write_kept(&top_of_records(input, &header.bytes, session.is_for_python))?;
            write_removed.iter_mut().try_for_each(|write| write(&header.bytes))?;
            let removed = write_removed.as_mut().map(|write| write as Output);
            write(&session.context, job, FilterOutputs { kept: Some(&mut write_kept), removed })
        })
    }
}

/// Makes a broken pipe on `--removed` a reported failure, since it cuts the kept lines short too.
fn never_silent(error: Error) -> Error {
    if is_reader_gone(&error) { Error::new(ErrorKind::Invalid, error.to_string()) } else { error }
}
