//! The notices that a command line calls for, before any input is read.

use std::path::Path;

use crate::format::RecordFileType;
use crate::message::display::{quoted, shell_word};
use crate::notice::{Message, Notice};
use crate::output::OutputFormat;
use crate::store::compressor::looks_compressed;

/// The endings of formats that no command writes.
const FOREIGN_ENDINGS: [&str; 20] = [
    "7z", "arrow", "avro", "br", "bz2", "feather", "gz", "gzip", "lz4", "lzma", "parquet",
    "sqlite", "tar", "tgz", "xls", "xlsx", "xz", "zip", "zst", "zstd",
];

/// What an output will hold.
#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Records(RecordFileType),
    Counts(OutputFormat),
    Tally,
}

#[derive(Default)]
pub struct FlagNotices {
    /// Whether every notice is an error.
    pub is_strict: bool,
    pub messages: Vec<Message>,
    /// Whether the answer is to be written as Parquet.
    pub prints_table: bool,
    /// The notices about outputs named as Parquet, which hold only if the inputs turn out to be text.
    pub if_text: Vec<Message>,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Strictness {
    /// A record without a key is an error
    Keys,
    /// So is every other notice about the options or the input
    All,
}

impl FlagNotices {
    /// Notes a flag that takes one value and was given different ones.
    pub fn once<T: PartialEq>(self, flag: &str, values: &[T]) -> Self {
        self.once_or(flag, values, || "give it once".into())
    }

    /// Notes a flag that takes one list of fields and was given different lists.
    pub fn one_list(self, flag: &str, lists: &[String]) -> Self {
        let remedy = || format!("for all of them write {flag} {}", shell_word(&lists.join(",")));
        self.once_or(flag, lists, remedy)
    }

    pub fn once_or<T: PartialEq>(
        mut self,
        flag: &str,
        values: &[T],
        remedy: impl FnOnce() -> String,
    ) -> Self {
        if values.iter().any(|value| Some(value) != values.last()) {
            let detail = format!("{flag}; {}", remedy());
            self.messages.push(Notice::RepeatedFlag.times(values.len() as u64, detail));
        }
        self
    }

    /// Notes an output whose name promises something other than `content`. A `.gz` or `.zst` ending is skipped,
    /// since such an output is compressed.
    pub fn output(mut self, path: Option<&Path>, content: Content) -> Self {
        self.prints_table |= content == Content::Counts(OutputFormat::Parquet);
        let Some(path) = path else { return self };
        let inner = path.file_stem().filter(|_| looks_compressed(path)).map_or(path, Path::new);
        self.name(path, inner, content)
    }

    /// Notes the name of an output of records as [`Self::output`] does, for a command that can also copy rows of Parquet.
    pub fn output_of_rows(self, path: Option<&Path>, content: Content) -> Self {
        let before = self.messages.len();
        let mut noted = self.output(path, content);
        if matches!(content, Content::Records(_)) && path.is_some_and(takes_parquet) {
            noted.if_text.extend(noted.messages.drain(before..));
        }
        noted
    }

    /// Notes a misleading name as [`Self::output`] does, for an output that is never compressed.
    pub fn plain_output(self, path: Option<&Path>, content: Content) -> Self {
        path.into_iter().fold(self, |flag_notices, path| flag_notices.name(path, path, content))
    }

    /// Notes `path` if it is misleading. `inner` is the part of `path` whose ending should describe the content.
    fn name(mut self, path: &Path, inner: &Path, content: Content) -> Self {
        let ending = inner.extension().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let name_mismatch = name_mismatch(&ending, content)
            .map(|name_mismatch| format!("{} will hold {name_mismatch}", quoted(path)));
        self.messages
            .extend(name_mismatch.map(|name_mismatch| Notice::MisleadingName.about(name_mismatch)));
        self
    }
}

/// Whether rows of Parquet may be written to `path`.
pub fn takes_parquet(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("parquet"))
        || path == Path::new("/dev/null")
}

/// Returns what an output will hold and the remedy, if its name has an `ending` that promises something else.
fn name_mismatch(ending: &str, content: Content) -> Option<&'static str> {
    let (is_foreign, is_json) =
        (FOREIGN_ENDINGS.contains(&ending), matches!(ending, "json" | "jsonl" | "ndjson"));
    let is_text = is_json || matches!(ending, "csv" | "tsv" | "txt");
    Some(match content {
        Content::Tally if is_foreign || is_text => {
            "a tally; end the name with .tally, or use -o for text"
        }
        Content::Tally => return None,
        Content::Counts(OutputFormat::Parquet)
            if ending != "parquet" && (is_foreign || is_text) =>
        {
            "Parquet; end the name with .parquet"
        }
        Content::Counts(OutputFormat::Parquet) => return None,
        Content::Counts(_) if ending == "parquet" => "no Parquet; add --format parquet",
        _ if is_foreign => {
            "plain text; pipe the output through the program that writes that format"
        }
        _ if ending == "tally" => "text; `count --save` writes a tally",
        Content::Counts(format) if ending == "csv" && format != OutputFormat::Csv => {
            "no CSV; add --format csv"
        }
        Content::Counts(format) if is_json && format != OutputFormat::Json => {
            "no JSON; add --format json"
        }
        Content::Counts(OutputFormat::Csv | OutputFormat::Json) if ending == "tsv" => {
            "no tabs; leave out --format"
        }
        Content::Records(RecordFileType::Json | RecordFileType::Other) if ending == "csv" => {
            "the records as they were read"
        }
        Content::Records(RecordFileType::Csv | RecordFileType::Other) if is_json => {
            "the records as they were read"
        }
        _ => return None,
    })
}
