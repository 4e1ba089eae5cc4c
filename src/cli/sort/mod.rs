//! `linemill sort`

#[cfg(test)]
mod differential;
mod flags;
mod printer;
mod task;
pub(super) mod values;
pub(super) mod words;

use std::env;
use std::ffi::OsString;
use std::fs::Metadata;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

pub use self::flags::SortFlags;
use self::task::{Mode, Task};
use self::values::Check;
use self::words::Dialect;
use super::session::CommonFlags;
use crate::Resources;
use crate::error::Result;
use crate::input::Heading;
use crate::system::compressor::looks_compressed;
use crate::system::context::Context;
use crate::system::display::{Visible, quoted};
use crate::system::fs;
use crate::system::output_file::OutputFile;
use crate::system::tuning::Tuning;

/// The flags, if this process was started to sort.
pub fn invocation(
    mut words: impl Iterator<Item = OsString>,
) -> Option<Result<SortFlags, clap::Error>> {
    if Path::new(&words.next()?).ends_with("sort") {
        warn_of_the_locale();
    } else if words.next()? != "sort" {
        return None;
    }
    Some(words::parse(words, Dialect::of_environment()))
}

/// Whoever calls plain `sort` may expect the order of their language.
fn warn_of_the_locale() {
    let setting = |name| Some((name, env::var_os(name).filter(|locale| !locale.is_empty())?));
    if let Some((name, locale)) = ["LC_ALL", "LC_COLLATE", "LANG"].into_iter().find_map(setting)
        && !matches!(locale.as_bytes(), b"C" | b"POSIX" | [b'C', b'.', ..])
    {
        let locale = Visible(locale.as_bytes());
        let _ = writeln!(
            io::stderr(),
            "linemill: sort orders by bytes, not by {name}={locale}; set LC_ALL=C to agree to that"
        );
    }
}

/// Such a sort needs one thread, and asking how many there may be would take a tenth of its time.
fn is_one_small_file(files: &[PathBuf]) -> bool {
    let is_small =
        |file: Metadata| file.is_file() && file.len() < Tuning::default().block_size as u64;
    matches!(files, [path] if fs::metadata(path).is_ok_and(is_small))
}

impl SortFlags {
    /// Returns false if a check finds disorder.
    pub fn run(self) -> Result<bool> {
        // A script may tell a reader that left early by the exit status.
        // SAFETY: the default action runs no code.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (task, common, adjust) = self.into_parts()?;
        let output = common.output.clone();
        let open = |_: &Context, path: Option<&Path>| {
            path.map_or_else(OutputFile::stdout, OutputFile::create)
        };
        common.run_with(adjust, open, |session| {
            if let Some(name) = output.as_deref().filter(|path| looks_compressed(path)).map(quoted)
            {
                (session.context.notify)(&format!(
                    "{name} will hold plain text, whatever its name"
                ));
            }
            task.run(session, &mut io::stderr())
        })
    }

    fn into_parts(mut self) -> Result<(Task, CommonFlags, impl FnOnce(&mut Resources))> {
        let check = [Check::Aloud, Check::Quietly].into_iter().find(|&how| self.checks(how));
        let mut task = Task {
            mode: check.map_or(if self.merge { Mode::Merge } else { Mode::Sort }, Mode::Check),
            spec: self.order(),
            is_debug: self.debug,
            framing: self.framing(),
            heading: Heading {
                comment: self.comment.map(Vec::from),
                records: self.header.unwrap_or(self.csv.into()),
                skips_empty: self.csv,
            },
            keys: self.keys,
            decompresses: !self.no_decompress,
            random_source: self.random_source.map(PathBuf::from),
            salt: None,
            files: self.files,
            list: self.files0_from,
        };
        if self.checkpoint.checkpoint.is_some() {
            self.common.request = self.checkpoint.request(task.options()?);
        }
        let threads = self.common.threads.or(self.parallel.pop());
        self.common.threads = match task.mode {
            Mode::Sort => threads.or_else(|| is_one_small_file(&task.files).then_some(1)),
            // Threads that stay idle would take memory from long lines.
            Mode::Merge | Mode::Check(_) => Some(1),
        };
        let (buffer_size, batch_size) = (self.buffer_size.into_iter().max(), self.batch_size.pop());
        let adjust = move |resources: &mut Resources| {
            let raised = buffer_size.map(|bytes| bytes.max(resources.least_memory()));
            resources.memory = resources.memory.or(raised);
            resources.tuning.fan_in_limit = batch_size.unwrap_or(resources.tuning.fan_in_limit);
        };
        Ok((task, self.common, adjust))
    }
}
