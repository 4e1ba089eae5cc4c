//! `linemill sort`

pub mod flags;
mod handover;
mod printer;
mod task;
pub mod values;
pub mod words;

use std::ffi::OsString;
use std::fs::Metadata;
use std::io;
use std::path::{Path, PathBuf};

use self::flags::SortFlags;
use self::task::{Mode, SortTask};
use self::values::Check;
use self::words::Dialect;
use super::flags::notices::{Content, FlagNotices};
use super::session::CommonFlags;
use crate::Resources;
use crate::context::Context;
use crate::error::Result;
use crate::format::RecordFileType;
use crate::input::{HeaderSpec, WantedNames};
use crate::notice::Notice;
use crate::order::SortKeySpec;
use crate::store::output_file::OutputFile;
use crate::sys::fs;
use crate::sys::tuning::Tuning;

/// Parses the flags, if this process was started as `linemill sort` or through a link named `sort`.
pub fn invocation(
    mut words: impl Iterator<Item = OsString>,
) -> Option<Result<SortFlags, clap::Error>> {
    let stands_in = Path::new(&words.next()?).ends_with("sort");
    if !stands_in && words.next()? != "sort" {
        return None;
    }
    let words = Vec::from_iter(words);
    Some(words::parse(words.iter().cloned(), Dialect::of_environment()).map(|mut flags| {
        if let Some(setting) = stands_in.then(handover::language).flatten() {
            handover::hand_over(&flags, &words);
            flags.common.flag_notices.messages.push(Notice::Locale.about(setting));
        }
        flags
    }))
}

/// Whether the input is one file smaller than a block. Such a sort needs one thread, and asking how many cores
/// there are would take a tenth of its time.
fn is_one_small_file(files: &[PathBuf]) -> bool {
    let is_small =
        |file: Metadata| file.is_file() && file.len() < Tuning::default().block_size as u64;
    matches!(files, [path] if fs::metadata(path).is_ok_and(is_small))
}

impl SortFlags {
    /// Runs the sort, merge or check. Returns false if a check finds disorder.
    pub fn run(self) -> Result<bool> {
        // `SIGPIPE` ends the process, since a script may use the exit status to detect a reader that left early.
        // SAFETY: the default action runs no code.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let (task, common, adjust) = self.into_parts()?;
        let open = |_: &Context, path: Option<&Path>| {
            path.map_or_else(OutputFile::stdout, OutputFile::create)
        };
        common.run_with(adjust, open, |session| task.run(session, &mut io::stderr()))
    }

    pub fn into_parts(mut self) -> Result<(SortTask, CommonFlags, impl FnOnce(&mut Resources))> {
        let check = [Check::Aloud, Check::Quietly].into_iter().find(|&how| self.checks(how));
        let is_table = self.framing().csv.is_some();
        let content = if self.csv {
            Content::Records(RecordFileType::Csv)
        } else if self.json {
            Content::Records(RecordFileType::Json)
        } else {
            Content::Records(RecordFileType::Unknown)
        };
        self.common.flag_notices = FlagNotices {
            is_strict: self.strict.is_some(),
            ..std::mem::take(&mut self.common.flag_notices)
        }
        .once("--comment", &self.comment)
        .plain_output(self.common.output.as_deref(), content);
        let names = WantedNames {
            columns: self
                .keys
                .iter()
                .filter(|_| is_table)
                .flat_map(|key| SortKeySpec::column_names(key))
                .collect(),
            may_choose_delimiter: self.csv && self.field_separator.is_none(),
        };
        let mut task = SortTask {
            mode: check.map_or(if self.merge { Mode::Merge } else { Mode::Sort }, Mode::Check),
            spec: self.order(),
            is_debug: self.debug,
            framing: self.framing(),
            header_spec: HeaderSpec {
                comment: self.comment.pop().map(Vec::from),
                records: self.header.unwrap_or(is_table.into()),
                skips_empty: !self.framing().raw,
                names,
            },
            is_json: self.json,
            choice: self.directories.choice(),
            keys: self.keys,
            decompresses: !self.no_decompress,
            random_source: self.random_source.map(PathBuf::from),
            salt: None,
            files: self.files,
            list: self.files0_from,
        };
        if self.checkpoint.checkpoint.is_some() {
            let identity = task.identity()?.switch("--strict=all", self.strict.is_some());
            self.common.request = self.checkpoint.request(identity);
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
