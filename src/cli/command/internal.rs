//! `linemill internal`: what the Python package asks of the binary. Only the package of the same version may
//! call it, so none of this is part of the command's interface.

use std::ffi::OsString;
use std::process::ExitCode;
use std::{env, io};

use clap::{Parser, Subcommand, value_parser};

use super::{count, first, top};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::rows::describe_totals;
use crate::cli::session::{CommonFlags, Session};
use crate::cli::{Command, say};
use crate::error::{Error, ErrorKind, Result};
use crate::job::cluster::{
    ClusterAnswer, ClusterStep, ClusterText, FrameReader, FrameWriter, JobSpec, MOST_TASKS,
    Parallelism, Scope, plan_job, run_answer, run_judge, run_merge, run_scan,
};
use crate::message::display::Excerpt;
use crate::output::OutputFormat;
use crate::sys::fs::{self, File, Identity};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The words are `internal VERSION STEP … -- COMMAND …`.
#[derive(Parser)]
#[command(name = "linemill", no_binary_name = true)]
pub struct Internal {
    #[command(subcommand)]
    step: StepName,
}

#[derive(Clone, Copy, Subcommand)]
enum StepName {
    /// The whole command, with its counts in the package's format
    Run,
    /// Fails as the last step would for its options and its output, and does nothing else
    Check,
    Plan {
        #[arg(long, value_parser = value_parser!(u32).range(1..=i64::from(MOST_TASKS)))]
        slots: u32,
        #[arg(long, value_parser = value_parser!(u32).range(1..=i64::from(MOST_TASKS)))]
        tasks: Option<u32>,
        #[arg(long, value_parser = value_parser!(u32).range(1..))]
        shards: Option<u32>,
        /// Standard input is a sample of the text that the tasks will bring
        #[arg(long)]
        piped: bool,
    },
    Scan {
        #[arg(value_parser = value_parser!(u32).range(..i64::from(MOST_TASKS)))]
        task: u32,
    },
    Merge {
        shard: u32,
    },
    Judge,
    Answer,
    /// The keys of one shard, straight from the scans
    List,
}

/// A command that can be run in the steps of a cluster job.
pub struct SteppedCommand {
    pub spec: JobSpec,
    pub inputs: InputFlags,
    pub format: Option<OutputFormat>,
    pub common: CommonFlags,
}

/// Returns the step and the words of its command, if this process was started as `linemill internal`.
pub fn invocation() -> Option<Result<(Internal, Vec<OsString>)>> {
    let mut words = env::args_os().skip(1);
    let version = words.next().filter(|word| word == "internal").and(words.next())?;
    crate::cli::process::signals::obey_termination();
    if version != VERSION {
        let message = format!(
            "cannot work with the Python package of version {}: this binary is {VERSION}; \
            install the same version on every machine",
            Excerpt(version.as_encoded_bytes())
        );
        return Some(Err(Error::new(ErrorKind::Invalid, message)));
    }
    let internal = Internal::parse_from(words.by_ref().take_while(|word| word != "--"));
    Some(Ok((internal, words.collect())))
}

impl Internal {
    /// Runs the step, and reports its status in a last line on standard error, since a caller that ignores
    /// `SIGCHLD` never learns the exit status.
    pub fn run(self, command: Command) -> Result<ExitCode> {
        let status = self.run_step(command)?;
        say(&format!("linemill ended with {}", u8::from(status != ExitCode::SUCCESS)));
        Ok(status)
    }

    fn run_step(self, mut command: Command) -> Result<ExitCode> {
        if let Some(common) = command.common() {
            common.is_for_python = true;
        }
        let stepped = match (self.step, command) {
            (StepName::Run, command) => return crate::cli::run(command),
            (_, Command::Top(command)) => command.into_stepped(),
            (_, Command::Count(command)) => command.into_stepped()?,
            (_, Command::First(command)) => command.into_stepped(),
            _ => return Err(Error::new(ErrorKind::Invalid, "cannot run that command in steps")),
        };
        self.step.run(stepped).map(|()| ExitCode::SUCCESS)
    }
}

impl StepName {
    fn run(
        self,
        SteppedCommand { mut spec, inputs, format, mut common }: SteppedCommand,
    ) -> Result<()> {
        spec.decompresses = inputs.decompresses();
        // A cluster repeats the tasks that fail, so its steps keep no checkpoint.
        common.request = None;
        if !matches!(self, Self::Check) {
            common.flag_notices.messages.clear();
        }
        let output = common.output.take_if(|_| !matches!(self, Self::Answer));
        if matches!(self, Self::Scan { .. } | Self::Merge { .. } | Self::List) {
            end_with_parent();
        }
        common.run(|session| {
            let context = &session.context.clone();
            let begin = || ClusterStep::begin(context, &spec, FrameReader::new(context, stdin()?)?);
            session.output.deepen_pipe();
            let out = FrameWriter::new(&mut session.output);
            let scope = match self {
                Self::Run => unreachable!("it is no step"),
                Self::Check => {
                    spec.check(context)?;
                    return crate::cli::session::open_output(context, output.as_deref()).map(drop);
                }
                Self::Plan { slots, tasks, shards, piped } => {
                    let old_output = output.and_then(|path| fs::metadata(&path).ok());
                    let files =
                        &mut inputs.without([old_output.as_ref().map(Identity::of), None])?;
                    let text = if piped {
                        ClusterText::Piped(Box::new(stdin()?))
                    } else {
                        ClusterText::Files(files)
                    };
                    let parallelism = Parallelism { slots, tasks, shards };
                    return plan_job(context, &spec, text, parallelism, out);
                }
                Self::Scan { task } => return run_scan(begin()?, task, out),
                Self::Merge { shard } => return run_merge(begin()?, shard, out),
                Self::Judge => return run_judge(begin()?, out),
                Self::Answer => Scope::Whole,
                Self::List => Scope::Shard,
            };
            drop(out);
            let answer = run_answer(begin()?, scope, &mut |bytes| session.output.put(bytes))?;
            print(answer, format, session)
        })
    }
}

fn print(answer: ClusterAnswer, format: Option<OutputFormat>, session: &mut Session) -> Result<()> {
    match answer {
        ClusterAnswer::Ranking(ranking) => top::print(ranking, format, session),
        ClusterAnswer::Singles(singles) => first::print(*singles, session).map(drop),
        ClusterAnswer::Listing(listing) => count::print(listing, format, session),
        ClusterAnswer::Totals(totals) => session.output.put(describe_totals(totals).as_bytes()),
        ClusterAnswer::Saved => Ok(()),
    }
}

fn stdin() -> Result<File> {
    let file = File::duplicate(io::stdin()).map_err(|it| Error::io("read standard input", it))?;
    file.deepen_pipe();
    Ok(file)
}

/// Ends this process when its parent dies. A task that is cancelled, or whose executor dies, would otherwise
/// work on until it writes.
fn end_with_parent() {
    #[cfg(target_os = "linux")]
    let _ = rustix::process::set_parent_process_death_signal(Some(rustix::process::Signal::TERM));
}
