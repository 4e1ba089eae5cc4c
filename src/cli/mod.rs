//! The command line: flags become jobs, and their results become output and an exit status.

mod command;
pub(crate) mod flags;
mod process;
mod rows;
mod session;
pub(crate) mod sort;

use std::env;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use clap::error::ErrorKind as UsageKind;
use clap::{CommandFactory, Parser, Subcommand};

use self::command::count::CountCommand;
use self::command::fields::FieldsCommand;
use self::command::first::FirstCommand;
use self::command::generate::GenerateCommand;
use self::command::info::InfoCommand;
use self::command::internal;
use self::command::lookup::LookupCommand;
use self::command::manual::{CompletionsCommand, ManCommand};
use self::command::records::dedup::DedupCommand;
use self::command::records::join::JoinCommand;
use self::command::records::select::SelectCommand;
use self::command::records::sets::{self, SetCommand};
use self::command::records::shuffle::ShuffleCommand;
use self::command::summarize::SummarizeCommand;
use self::command::top::TopCommand;
use self::flags::{short_help, usage};
use self::process::{heap, signals};
use self::session::CommonFlags;
use self::sort::flags::SortFlags;
use crate::Sets;
use crate::error::{Error, Result};
use crate::sys::fs::{self, Blocking};

pub use self::process::heap::Heap;

const EXAMPLES: &str = "\
Examples:
  linemill top -n 100 urls.txt --memory 1G
  linemill top --log -f path --where status=404 access.log*
  linemill dedup wordlist.txt -o clean.txt
  linemill top --help
  linemill help fields";

/// Exact answers about files far larger than memory
#[derive(Parser)]
#[command(name = "linemill", version, max_term_width = 100, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    Top(TopCommand),
    Count(CountCommand),
    Summarize(SummarizeCommand),
    First(FirstCommand),
    Select(SelectCommand),
    Dedup(DedupCommand),
    /// Print the lines of the first input that are in every other
    #[command(after_help = sets::INTERSECT_EXAMPLES, override_usage = "linemill intersect [OPTIONS] <A> <B>...\n       linemill intersect [OPTIONS] <A>... --against <B>...")]
    Intersect(SetCommand),
    /// Print the lines of the first input that are in no other
    #[command(after_help = sets::SUBTRACT_EXAMPLES, override_usage = "linemill subtract [OPTIONS] <A> <B>...\n       linemill subtract [OPTIONS] <A>... --against <B>...")]
    Subtract(SetCommand),
    Join(JoinCommand),
    Shuffle(ShuffleCommand),
    Sort(SortFlags),
    Info(InfoCommand),
    Lookup(LookupCommand),
    Generate(GenerateCommand),
    Completions(CompletionsCommand),
    Man(ManCommand),
    Fields(FieldsCommand),
}

pub fn main() -> ExitCode {
    let outcome = match internal::invocation() {
        Some(parsed) => parsed.and_then(|(internal, words)| {
            internal.run(prepare(|| ["linemill".into()].into_iter().chain(words.clone())))
        }),
        None => run(prepare(env::args_os)),
    };
    // Some file systems report a failed write only when the last descriptor is closed.
    let close = || fs::close_stdout().map_err(|cause| Error::io("write to standard output", cause));
    match outcome.and_then(|status| close().map(|()| status)) {
        Ok(status) => status,
        Err(error) if session::is_reader_gone(&error) => ExitCode::SUCCESS,
        Err(error) => {
            say(&format!("linemill: {}", error.for_the_command()));
            ExitCode::from(2)
        }
    }
}

/// Writes `line` to standard error in one piece. If that fails, there is nobody left to tell.
fn say(line: &str) {
    let _ = Blocking(io::stderr()).write_all(format!("{line}\n").as_bytes());
}

impl Command {
    /// Returns the common flags, if the command is one that the Python package runs.
    fn common(&mut self) -> Option<&mut CommonFlags> {
        match self {
            Self::Top(command) => Some(&mut command.common),
            Self::Count(command) => Some(&mut command.common),
            Self::Summarize(command) => Some(&mut command.common),
            Self::First(command) => Some(&mut command.common),
            Self::Select(command) => Some(&mut command.common),
            Self::Lookup(command) => Some(&mut command.common),
            Self::Dedup(command) => Some(&mut command.picking.common),
            Self::Intersect(command) | Self::Subtract(command) => Some(&mut command.picking.common),
            Self::Join(command) => Some(&mut command.common),
            Self::Shuffle(command) => Some(&mut command.common),
            Self::Sort(command) => Some(&mut command.common),
            _ => None,
        }
    }
}

/// Reads the command line, or exits, and makes the process ready.
fn prepare<W: Iterator<Item = OsString>>(words: impl Fn() -> W) -> Command {
    let command = match sort::invocation(words()) {
        Some(parsed) => parsed.map(Command::Sort),
        None => parse(&words),
    };
    let command = command.unwrap_or_else(|error| usage::make_visible(error).exit());
    prepare_process();
    command
}

/// Parses a command line other than that of `sort`. Like clap, it returns a requested help as an error.
fn parse<W: Iterator<Item = OsString>>(words: impl Fn() -> W) -> Result<Command, clap::Error> {
    Arguments::try_parse_from(words()).map(|arguments| arguments.command).map_err(|error| {
        let wants_short_help = match error.kind() {
            UsageKind::DisplayHelp => words().any(|word| word == "-h"),
            kind => kind == UsageKind::DisplayHelpOnMissingArgumentOrSubcommand,
        };
        if !wants_short_help {
            return usage::suggest_command(error);
        }
        // The short help is built only here, so that no job waits for it.
        short_help::shorten(Arguments::command())
            .try_get_matches_from(words())
            .err()
            .unwrap_or(error)
    })
}

pub(crate) fn run(command: Command) -> Result<ExitCode> {
    let success = |()| ExitCode::SUCCESS;
    let status = |found: bool| u8::from(!found).into();
    match command {
        Command::Top(command) => command.run().map(success),
        Command::Count(command) => command.run().map(success),
        Command::Summarize(command) => command.run().map(success),
        Command::First(command) => command.run().map(status),
        Command::Select(command) => command.run().map(success),
        Command::Dedup(command) => command.run().map(success),
        Command::Intersect(command) => command.run(Sets::intersect()).map(success),
        Command::Subtract(command) => command.run(Sets::subtract()).map(success),
        Command::Join(command) => command.run().map(success),
        Command::Shuffle(command) => command.run().map(success),
        Command::Sort(command) => command.run().map(status),
        Command::Info(command) => command.run().map(success),
        Command::Lookup(command) => command.run().map(status),
        Command::Generate(command) => command.run().map(success),
        Command::Completions(command) => command.run(Arguments::command()).map(success),
        Command::Fields(command) => command.run().map(success),
        Command::Man(command) => command.run(Arguments::command()).map(success),
    }
}

fn prepare_process() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The limit on open files is raised, since an input that stays open cannot be lost to a rename.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    signals::install();
    heap::configure();
}
