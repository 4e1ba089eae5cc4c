//! What `dedup`, `intersect` and `subtract` share: `--removed`, and the writing of their two outputs.

use std::path::PathBuf;

use clap::Args;

use super::output_dir::{OutputDirFlag, write_directory};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::FlagNotices;
use crate::cli::rows::{record_writer, top_of_records};
use crate::cli::session::{CommonFlags, Session, is_reader_gone, open_guarded, open_output};
use crate::context::{Context, OutputLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::message::display::quoted;
use crate::store::output_file::OutputFile;
use crate::sys::thread::turns::Output;

#[derive(Args)]
pub struct PickingFlags {
    /// Write the lines that are not printed to FILE, which appears whole or not at all
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    removed: Option<PathBuf>,

    #[command(flatten)]
    pub inputs: InputFlags,
    #[command(flatten)]
    output_dir: OutputDirFlag,

    #[command(flatten)]
    pub common: CommonFlags,
}

impl PickingFlags {
    /// Runs a job that prints some of its input's records. `open` prepares the job, `scans` returns the input
    /// that the records come from and then any others, and `write` runs the job.
    pub fn run<J>(
        mut self,
        flag_notices: FlagNotices,
        open: impl FnOnce(&Session, InputFlags) -> Result<J>,
        scans: impl FnOnce(&J) -> (&KeyScan, &[KeyScan]),
        write: impl FnOnce(&Context, J, FilterOutputs) -> Result<()>,
    ) -> Result<()> {
        let content = self.inputs.keys.content();
        self.common.flag_notices = flag_notices
            .output(self.common.output.as_deref(), content)
            .output(self.removed.as_deref(), content);
        let layout =
            if self.removed.is_some() { OutputLayout::Mixed } else { OutputLayout::PerInput };
        self.output_dir.apply(&mut self.common, layout);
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
            let job = open(session, self.inputs)?;
            let (context, (printed, others)) = (&session.context, scans(&job));
            let KeyScan { input, header, .. } = printed;
            let terminator = input.framing.terminator;
            let directory = self.output_dir.plan(context, printed, others)?;
            match directory.as_ref().zip(self.removed.as_deref()) {
                Some((directory, removed)) => directory.plan.check_apart_from(removed)?,
                None if directory.is_some() => {}
                None => {
                    session.close_progress_before_output();
                    let top = top_of_records(input, &header.bytes, session.is_for_python);
                    record_writer(&mut session.output, terminator)(&top)?;
                }
            }
            session.second_output.iter_mut().try_for_each(|it| removed_writer(it, terminator)(&header.bytes))?;
            let write = |outputs: FilterOutputs, removed: Option<&mut OutputFile>| {
                let mut write_removed = removed.map(|output| removed_writer(output, terminator));
                let (kept, removed) = (outputs.kept.map(|it| it as Output), write_removed.as_mut().map(|it| it as Output));
                write(context, job, FilterOutputs { kept, removed, on_source: outputs.on_source })
            };
            match directory {
                Some(directory) => write_directory(directory, session.second_output.take(), write),
                None => write(FilterOutputs::of(&mut record_writer(&mut session.output, terminator)), session.second_output.as_mut()),
            }
        })
    }
}

/// Returns the writer of `--removed`. A broken pipe is a reported failure there, since it cuts the kept lines short too.
fn removed_writer(
    output: &mut OutputFile,
    terminator: u8,
) -> impl FnMut(&[u8]) -> Result<()> + Send {
    let mut write = record_writer(output, terminator);
    let never_silent = |error: Error| {
        if is_reader_gone(&error) {
            Error::new(ErrorKind::Invalid, error.to_string())
        } else {
            error
        }
    };
    move |records| write(records).map_err(never_silent)
}
