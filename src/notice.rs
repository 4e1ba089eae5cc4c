//! Every notice that a job can give. `docs/notices.md` has the same list, in the same order.

use std::fmt::{self, Display};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::message::display::HumanCount;
use crate::message::wording::naming_flags;

macro_rules! notices {
    ($($name:ident => $wording:literal,)*) => {
        /// A kind of notice. A checkpoint stores a notice by its name, so a name must never change.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(into = "&str", try_from = "String")]
        pub enum Notice {
            $($name,)*
        }

        const NOTICES: &[(Notice, &str, &str)] = &[$((Notice::$name, stringify!($name), $wording),)*];
    };
}

// In a wording, `{n}` is how often the thing was met, `{s}` is the ending of a plural, `{it}` is the detail,
// and `{at}` gives the detail as the place of the first occurrence.
notices! {
    RepeatedFlag => "only the last of {n} values counts for {it}",
    MisleadingName => "the name of the output promises another format: {it}",
    InPlace => "{it}, so it will be overwritten in place once the answer is whole",
    Locale => "sort orders by bytes, not by {it}; set LC_ALL=C to agree to that",
    FractionAsPercent => "{it} lies near the least value, since a percentile goes from p0 to p100; \
        write p95 for the quantile 0.95",
    TokensOfRecords => "tokens are cut from whole records, with their names, quotes and escapes; name the text with --fields",
    UrlOnOtherField => "--url also changes a field that is no URL, {it}",

    Links => "passed over {n} symbolic link{s}{at}; --follow-links reads what links point to",
    ReachedTwice => "read {n} file{s} again through a link{at}; \
        name only the directory of the links, or narrow it with --include",
    NothingIncluded => "--include matches no file under {it}; quote the pattern, as in --include '*.log'",
    IncludeUnused => "--include chooses only under a directory or within an archive, so {it} was read; \
        name the directory",
    LinkedMembers => "passed over the links in {n} archive{s}{at}; unpack it to read what they point to",
    NotText => "took {n} input{s} of another format for text{at}; --no-decompress says that this is meant",
    CutBgzf => "found {n} BGZF file{s} without the end block{at}; the end may be missing, so get a whole copy",
    OnlyReturns => "the input is one line with carriage returns in it; \
        if they end its lines, pipe it through `tr '\\r' '\\n'`",

    LeftOut => "left out {n} record{s} without a key{at}",
    PassedThrough => "passed through {n} record{s} without a key{at}",
    Keyless => "found {n} record{s} without a key{at}",
    BlankRow => "took {n} blank row{s} for data{at}; --match '\\w' leaves them out",
    TotalsRow => "took {n} row{s} of totals for data{at}; --exclude drops such rows",
    ExtraCells => "found {n} row{s} with more cells than the header{at}; \
        quote a cell that holds the delimiter, write a quote in it as \"\", and give every column a name",
    TextAfterQuote => "found {n} row{s} with text after a closing quote{at}; \
        quote the whole cell, and write a quote in it as \"\"",
    QuotesAmongTabs => "found {n} row{s} whose quotes may be data{at}; --tsv reads tabs without quoting",
    RepeatedHeader => "took {n} repeat{s} of the header for data{at}; \
        name the files in place of joining them, or use --exclude",
    LateComment => "took {n} comment{s} for data{at}; \
        --comment covers only leading lines, and --exclude drops others",
    TabsDiffer => "found {n} line{s} that tabs would split differently{at}; choose with -d '\\t' or -d blanks",
    NotANumber => "found {n} value{s} that cannot be read as a number{at}; \
        --numbers reads a spreadsheet's marks, and --null names a spelling of no value",
    Rounded => "rounded {n} number{s} to 18 decimal places{at}",
    NumbersAsText => "compared {n} number{s} as text{at}; give --where a plain number",
    NumbersAsBytes => "sorted {n} number{s} as text{at}; add :n to the key to sort by value",
    NotATime => "could not compare {n} value{s} as a time{at}; \
        both sides must be whole times, such as 2026-03-03T14:05",
    NotAnAddress => "found {n} value{s} that cannot be read as an IP address{at}; \
        a list of networks needs a field with one address",
    NotUtf8 => "parted words at bytes that are not UTF-8 in {n} record{s}{at}; \
        if the text has another encoding, pipe it through `iconv -f latin1 -t utf-8` or the like",
    UnmetValue => "no record has the value of {it}",
    UnknownField => "no record has what an option names; see {it}",
    NothingKept => "the filters left out all of {n} record{s}; {it}",
    NoPartners => "none of {n} record{s} of {it} has a partner; check that the syntax is named, and that both keys are spelt alike",
    OffsetsDiffer => "the offsets of the times differ in {n} record{s}{at}; \
        times are taken as logged, so equal hours may be different instants; --tz puts them on one clock",

    RestComesLater => "the distinct lines no longer fit in memory, \
        so the rest will be printed when the input ends; a higher --memory holds more",
    TooLittleRoom => "this job needs {it}",
    Resumed => "going on from the checkpoint {it}",
    CheckpointLost => "the checkpoint {it}, so the job starts anew",
    CheckpointLeft => "cannot empty the checkpoint {it}",
    Debug => "{it}",
}

impl Notice {
    /// Makes the message for something that was met `count` times.
    pub fn times(self, count: u64, detail: impl Display) -> Message {
        Message { notice: self, count, detail: detail.to_string() }
    }

    pub fn about(self, detail: impl Display) -> Message {
        self.times(1, detail)
    }

    /// Whether the notice depends on the machine and not on the input. Such a notice is never an error.
    fn is_about_the_run(self) -> bool {
        self >= Self::RestComesLater
    }
}

impl From<Notice> for &str {
    fn from(notice: Notice) -> Self {
        NOTICES[notice as usize].1
    }
}

impl TryFrom<String> for Notice {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        NOTICES.iter().find(|(_, known, _)| *known == name).map(|(notice, ..)| *notice).ok_or(name)
    }
}

/// A notice with the facts of one job.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Message {
    pub notice: Notice,
    pub count: u64,
    pub detail: String,
}

impl Display for Message {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (ending, first) =
            if self.count == 1 { ("", ", at") } else { ("s", "; the first is at") };
        let wording = naming_flags(NOTICES[self.notice as usize].2)
            .replace("{n}", &HumanCount(self.count).to_string())
            .replace("{s}", ending)
            .replace("{at}", &format!("{first} {{it}}"));
        // The detail goes in last, since it holds users' text.
        out.write_str(&wording.replace("{it}", &self.detail))
    }
}

/// Passes notices on to the caller, or turns them into errors.
#[derive(Clone)]
pub struct Notifier {
    pub listener: Arc<dyn Fn(Message) + Send + Sync>,
    /// Whether every notice about the options or the input is an error.
    pub is_strict: bool,
    /// The name of an input that an output will replace.
    pub replaced_input: Arc<OnceLock<String>>,
}

impl Notifier {
    pub fn new(listener: impl Fn(Message) + Send + Sync + 'static, is_strict: bool) -> Self {
        Self { listener: Arc::new(listener), is_strict, replaced_input: Arc::default() }
    }

    /// Passes `message` on, or fails if the job is strict or would replace an input with an answer that is surely a mistake.
    pub fn give(&self, message: Message) -> Result<()> {
        let action = match self.replaced_input.get() {
            Some(input) if message.notice == Notice::NothingKept => {
                format!("replace the input {input} with an empty answer")
            }
            Some(input) if message.notice == Notice::NoPartners => {
                format!("replace the input {input}")
            }
            _ if self.is_strict && !message.notice.is_about_the_run() => {
                naming_flags("go on under --strict=all")
            }
            _ => {
                self.inform(message);
                return Ok(());
            }
        };
        Err(Error::new(ErrorKind::Invalid, format!("cannot {action}: {message}")))
    }

    /// Holds back the notices from now on, and returns the list that they gather in.
    pub fn hold(&mut self) -> Arc<Mutex<Vec<Message>>> {
        let held = Arc::new(Mutex::new(Vec::new()));
        let list = held.clone();
        self.listener = Arc::new(move |message| list.lock().push(message));
        held
    }

    /// Passes on a notice that is never an error, such as one about the machine or a checkpoint.
    pub fn inform(&self, message: Message) {
        (self.listener)(message);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_has_a_row_for_each_notice() {
        let rows = include_str!("../docs/notices.md").lines();
        let phrases =
            Vec::from_iter(rows.filter_map(|row| row.strip_prefix("| “")?.split('”').next()));
        let worded = NOTICES.iter().filter(|(notice, ..)| *notice != Notice::Debug);
        assert_eq!(phrases.len(), worded.clone().count());
        for ((.., wording), phrase) in worded.zip(phrases) {
            assert!(wording.contains(phrase), "{phrase}");
        }
    }

    #[test]
    fn a_detail_is_never_taken_for_a_placeholder() {
        let message = Notice::Links.times(1200, "'{n}{it}'").to_string();
        assert!(
            message.starts_with("passed over 1,200 symbolic links; the first is at '{n}{it}';")
        );
    }
}
