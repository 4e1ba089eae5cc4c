//! What `dedup`, `intersect` and `subtract` share: `--removed`, and the writing of their two outputs.

use std::path::PathBuf;

use clap::Args;

use super::output_dir::{OutputDirFlag, write_directory};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::notices::{FlagNotices, takes_parquet};
use crate::cli::rows::{copy_rows, record_writer, top_of_records};
use crate::cli::session::{CommonFlags, Session, is_reader_gone, open_guarded, open_output};
use crate::context::{Context, OutputLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::exec::directory::OutputDirectory;
use crate::exec::filter::FilterOutputs;
use crate::exec::parquet::RowCopier;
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
            .output_of_rows(self.common.output.as_deref(), content)
            .output_of_rows(self.removed.as_deref(), content);
        self.common.copies_rows = self.removed.as_deref().is_none_or(takes_parquet);
        let if_text = std::mem::take(&mut self.common.flag_notices.if_text);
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
            if let Some((directory, removed)) = directory.as_ref().zip(self.removed.as_deref()) {
                directory.plan.check_apart_from(removed)?;
            }
            if let Some(copier) = RowCopier::of(input)? {
                let context = context.clone();
                return pick_rows(&copier, directory, session, |outputs| write(&context, job, outputs));
            }
            if_text.into_iter().try_for_each(|message| context.notifier.give(message))?;
            if directory.is_none() {
                session.close_progress_before_output();
                let top = top_of_records(input, &header.bytes, session.is_for_python);
                record_writer(&mut session.output, terminator)(&top)?;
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

/// Runs `job` on Parquet, and copies the rows that it keeps and removes to their outputs.
fn pick_rows(
    copier: &RowCopier,
    directory: Option<OutputDirectory>,
    session: &mut Session,
    job: impl FnOnce(FilterOutputs) -> Result<()>,
) -> Result<()> {
    if directory.is_none() || session.second_output.is_some() {
        copier.check_schemas()?;
    }
    let job = |outputs: FilterOutputs, removed: Option<&mut OutputFile>| {
        let mut rows = copier.no_rows();
        let (kept, push) =
            (outputs.kept.map(|it| it as Output), &mut |text: &[u8]| rows.push(text));
        job(FilterOutputs { kept, removed: removed.is_some().then_some(push), on_source: None })?;
        removed.map_or(Ok(()), |output| copy_rows(copier, &rows, output))
    };
    if let Some(directory) = directory {
        return write_directory(directory, session.second_output.take(), job);
    }
    let mut kept = copier.no_rows();
    job(FilterOutputs::of(&mut |text| kept.push(text)), session.second_output.as_mut())?;
    copy_rows(copier, &kept, &mut session.output)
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
