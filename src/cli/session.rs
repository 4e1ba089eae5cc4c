//! The flags that every command takes, and what surrounds its job: output, progress and statistics.

use std::io::{self, IsTerminal};
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use clap::Args;

use super::flags::notices::{FlagNotices, takes_parquet};
use super::flags::size::parse_memory;
use super::process::progress::{ProgressDisplay, When};
use super::process::stats::{self, StatsFormat};
use super::process::{code, signals};
use super::say;
use crate::Resources;
use crate::context::{Context, OutputLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::input::OutputIdentities;
use crate::message::wording::Audience;
use crate::store::checkpoint::CheckpointRequest;
use crate::store::compressor::{Compressor, looks_compressed};
use crate::store::output_file::OutputFile;
use crate::sys::fs;

#[derive(Args)]
pub struct CommonFlags {
    /// Write to FILE; it appears whole or not at all and may be an input, and .gz and .zst are compressed
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    pub output: Option<PathBuf>,

    /// Cap the memory of the whole process, as in 2G or 50%; the least is 16M [default: 25%]
    #[arg(long, value_name = "SIZE", value_parser = parse_memory, allow_hyphen_values = true, help_heading = "Resources")]
    memory: Option<u64>,

    /// Put temporary files in DIR; repeat it to use several evenly [default: $TMPDIR]
    #[arg(short = 'T', long, value_name = "DIR", help_heading = "Resources")]
    temp_dir: Vec<PathBuf>,

    /// Use at most N threads [default: one per core]
    #[arg(short = 'j', long, value_name = "N", help_heading = "Resources")]
    pub threads: Option<usize>,

    /// Show progress on standard error; auto means on a terminal, after half a second
    #[arg(long, value_name = "WHEN", default_value = "auto", help_heading = "Resources")]
    progress: When,

    /// Report the plan, passes, bytes, peak memory and times on standard error
    #[arg(long, value_name = "FORMAT", num_args = 0..=1, require_equals = true, default_missing_value = "text", help_heading = "Resources")]
    stats: Option<StatsFormat>,

    /// The checkpoint to use, which the commands that take `--checkpoint` set.
    #[arg(skip)]
    pub request: Option<CheckpointRequest>,

    #[arg(skip)]
    pub flag_notices: FlagNotices,

    #[arg(skip)]
    pub is_for_python: bool,
    #[arg(skip)]
    pub output_layout: OutputLayout,
    /// Whether the command can write the rows that it keeps of Parquet files.
    #[arg(skip)]
    pub copies_rows: bool,
}

/// The context, outputs and progress display of a command while its job runs.
pub struct Session {
    pub context: Context,
    pub output: OutputFile,
    /// The output of `--removed`.
    pub second_output: Option<OutputFile>,
    /// Whether the Python package reads the output.
    pub is_for_python: bool,
    /// Whether the answer is written as Parquet.
    pub prints_table: bool,
    display: Option<Arc<ProgressDisplay>>,
}

impl Session {
    pub fn output_identities(&self) -> OutputIdentities {
        [self.output.identity(), self.second_output.as_ref().and_then(OutputFile::identity)]
    }

    pub fn close_progress(&self) {
        self.display.iter().for_each(|display| display.close());
    }

    /// Closes the progress bar if the output is a terminal. A job that writes as it works calls this first.
    pub fn close_progress_before_output(&self) {
        if self.output.is_terminal() {
            self.close_progress();
        }
    }
}

impl CommonFlags {
    /// Runs `job`, and commits its output if it succeeds.
    pub fn run<T>(self, job: impl FnOnce(&mut Session) -> Result<T>) -> Result<T> {
        self.run_with(|_| {}, open_output, job)
    }

    /// Runs `job` as [`Self::run`] does, for a command that adjusts the resources or opens the output in its own way.
    pub fn run_with<T>(
        self,
        adjust: impl FnOnce(&mut Resources),
        open: impl FnOnce(&Context, Option<&Path>) -> Result<OutputFile>,
        job: impl FnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let start = Instant::now();
        let display = ProgressDisplay::new(self.progress).map(Arc::new);
        let mut resources = self.resources(display.clone());
        adjust(&mut resources);
        #[cfg(any(test, fuzzing))]
        crate::testing::in_process::adjust(&mut resources);
        let context = Context::new(&resources)?;
        code::limit_resident_code(&context);
        let is_for_python =
            self.is_for_python && self.output.is_none() && !self.output_layout.is_per_input();
        self.flag_notices
            .messages
            .into_iter()
            .try_for_each(|message| context.notifier.give(message))?;
        let output = open_guarded(&context, self.output.as_deref(), open)?;
        let prints_table = self.flag_notices.prints_table && !is_for_python;
        if prints_table && output.is_terminal() {
            let message = "cannot print Parquet to a terminal: it is not text; name a file with -o";
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let mut session =
            Session { context, output, second_output: None, is_for_python, prints_table, display };
        let outcome = job(&mut session);
        session.close_progress();
        let outputs = session.second_output.into_iter().chain([session.output]).collect();
        let outcome = outcome.and_then(|answer| commit(outputs).map(|()| answer));
        if outcome.as_ref().err().is_none_or(is_reader_gone) {
            session.context.checkpoint.iter().for_each(|checkpoint| checkpoint.clear());
        }
        let outcome = outcome?;
        match (self.stats, session.context.monitor.stats().picked) {
            (Some(format), _) => {
                say(stats::report(format, &session.context, start.elapsed()).trim_end())
            }
            (None, Some(picked)) if io::stderr().is_terminal() => {
                say(&stats::closing_line(picked, &session.context))
            }
            _ => {}
        }
        Ok(outcome)
    }

    fn resources(&self, display: Option<Arc<ProgressDisplay>>) -> Resources {
        let bar = display.clone();
        let notify = move |notice: &str| {
            let tell = || say(&format!("linemill: {notice}"));
            bar.as_ref().map_or_else(tell, |display| display.interrupt(tell));
        };
        let resources = Resources {
            memory: self.memory,
            threads: self.threads.unwrap_or(0),
            temp_dirs: self.temp_dir.clone(),
            overhead: code::overhead(),
            checkpoint: self.request.clone(),
            notify: Some(Arc::new(notify)),
            denies_notices: self.flag_notices.is_strict,
            audience: Audience::Command,
            output_layout: self.output_layout,
            writes_parquet: self.copies_rows
                && (self.output_layout.is_per_input()
                    || self.output.as_deref().is_some_and(takes_parquet)),
            ..Resources::default()
        };
        match display {
            Some(display) => resources.progress(move |progress| display.update(progress)),
            None => resources,
        }
    }
}

/// Syncs all the outputs and then commits them. Either may replace the input, so both must be on disk first.
pub fn commit(mut outputs: Vec<OutputFile>) -> Result<()> {
    outputs.iter_mut().try_for_each(OutputFile::sync)?;
    signals::deferred(|| outputs.into_iter().try_for_each(OutputFile::commit))
}

/// Opens an output so that no signal can leave its draft behind.
pub fn open_guarded(
    context: &Context,
    path: Option<&Path>,
    open: impl FnOnce(&Context, Option<&Path>) -> Result<OutputFile>,
) -> Result<OutputFile> {
    let open = || open(context, path).inspect(signals::guard);
    // A named pipe has no draft, and a signal must end the wait for its reader.
    let is_a_pipe =
        path.is_some_and(|path| fs::metadata(path).is_ok_and(|it| it.file_type().is_fifo()));
    let output = if is_a_pipe { open() } else { signals::deferred(open) }?;
    output.warning().map_or(Ok(()), |warning| context.notifier.give(warning)).map(|()| output)
}

/// Whether `error` is a broken pipe. The reader then has all that it wanted, so the command has not failed.
pub fn is_reader_gone(error: &Error) -> bool {
    error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe)
}

/// Opens the output at `path`, compressed if its name asks. With no `path`, or `-`, it opens standard output.
pub fn open_output(context: &Context, path: Option<&Path>) -> Result<OutputFile> {
    let Some(path) = path.filter(|path| path.as_os_str() != "-") else {
        return OutputFile::stdout();
    };
    let mut output = OutputFile::create(path)?;
    if looks_compressed(path) {
        output.compressor = Some(Compressor::new(&context.budget, path)?);
    }
    Ok(output)
}
