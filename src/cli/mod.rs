//! The command line: flags become jobs, and their results become output and an exit status.

mod generate;
mod inputs;
mod progress;
mod session;
mod size;
mod stats;
mod top;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::error::ErrorKind;

/// Exact answers about files far larger than memory
#[derive(Parser)]
#[command(name = "linemill", version, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Top(top::TopCommand),
    Generate(generate::GenerateCommand),
}

pub fn main() -> ExitCode {
    prepare_process();
    let outcome = match Arguments::parse().command {
        Command::Top(command) => command.run(),
        Command::Generate(command) => command.run(),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wanted.
        Err(error) if error.kind() == ErrorKind::Io(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            let _ = writeln!(io::stderr(), "linemill: {error}");
            ExitCode::from(2)
        }
    }
}

fn prepare_process() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    // The more input files stay open, the fewer a rename can take away.
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
    // Passing `ulimit -f` is then an error with a message rather than a core dump.
    // SAFETY: ignoring a signal runs no code.
    unsafe { libc::signal(libc::SIGXFSZ, libc::SIG_IGN) };
}
