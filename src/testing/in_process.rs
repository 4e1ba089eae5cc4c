//! Runs a command within this process, with the resources that a test or a fuzzer chooses.

use std::cell::RefCell;
use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use parking_lot::Mutex;

use crate::cli::Arguments;
use crate::context::{LEAST_MEMORY, Resources};
use crate::error::{Error, Result};
use crate::sys::thread::progress::Progress;
use crate::sys::tuning::Tuning;

thread_local! {
    static CHOSEN: RefCell<Option<Resources>> = const { RefCell::new(None) };
}

/// Applies the resources that [`InProcessRun::run`] chose, if any, to the command that this thread is starting.
pub fn adjust(resources: &mut Resources) {
    if let Some(chosen) = CHOSEN.take() {
        let (checkpoint, temp_dirs) = (resources.checkpoint.take(), resources.temp_dirs.clone());
        *resources = Resources {
            checkpoint,
            temp_dirs,
            denies_notices: resources.denies_notices,
            audience: resources.audience,
            output_layout: resources.output_layout,
            writes_parquet: resources.writes_parquet,
            ..chosen
        };
    }
}

/// The outcome, the notices and the progress reports of a command that ran in this process.
#[derive(Debug)]
pub struct InProcessRun {
    pub outcome: Result<ExitCode>,
    pub notices: Vec<String>,
    pub progress: Vec<Progress>,
}

impl InProcessRun {
    /// Runs `command`, in which a word that starts with `@` names a file in `directory`.
    pub fn run(directory: &Path, command: &str, threads: usize, tuning: Tuning) -> Self {
        let (notices, progress) =
            (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
        let (noted, reported) = (notices.clone(), progress.clone());
        let resources = Resources { tuning, ..Resources::new() }
            .memory(2 * LEAST_MEMORY)
            .threads(threads)
            .notice(move |notice| noted.lock().push(notice.to_owned()))
            .progress(move |progress| reported.lock().push(progress));
        CHOSEN.set(Some(resources));
        let place =
            |word: &str| word.strip_prefix('@').map_or(word.into(), |it| directory.join(it));
        let words = ["linemill"].into_iter().chain(command.split_whitespace()).map(place);
        let outcome = crate::cli::run(Arguments::try_parse_from(words).expect(command).command)
            .map_err(Error::for_the_command);
        let (notices, progress) = (notices.lock().clone(), progress.lock().clone());
        Self { outcome, notices, progress }
    }
}

/// Returns a tuning under which a few kilobytes make many runs and rounds, and merges of several levels.
pub fn tiny_tuning() -> Tuning {
    Tuning {
        block_size: 500,
        structure_limit: 1024,
        tally_block_size: 1000,
        fan_in_limit: 4,
        hash_seed: Some(1),
        round_limit: 1500,
        ..Tuning::default()
    }
}
