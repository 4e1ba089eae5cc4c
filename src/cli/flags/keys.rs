//! The flags that say what records and keys are.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{Args, ValueEnum};

use super::notices::{Content, FlagNotices, Strictness};
use super::size::parse_count;
use super::syntax::SyntaxFlag;
use crate::format::Delimiter;
use crate::{Key, Tokens, UrlPart};

#[derive(Args)]
pub struct KeyFlags {
    /// Take the first N records (1) of each input for a header, which is printed once or not at all
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = parse_count, help_heading = "Input")]
    header: Option<u64>,

    /// The same for the leading lines that start with PREFIX; --header counts from after them
    #[arg(long, value_name = "PREFIX", value_parser = OsStringValueParser::new().try_map(prefix), allow_hyphen_values = true, help_heading = "Input")]
    comment: Vec<Box<[u8]>>,

    /// Take every byte as it is: keep a BOM, carriage returns and empty lines, and decode no UTF-16
    #[arg(long, help_heading = "Input")]
    raw: bool,

    /// End lines with NUL, in the input and the output
    #[arg(short = 'z', long, help_heading = "Input")]
    zero_terminated: bool,

    /// Take these fields as the key, as in 2,5 or ts:5m; see `linemill help fields`
    #[arg(
        short,
        long,
        visible_alias = "field",
        value_name = "LIST",
        allow_hyphen_values = true,
        help_heading = "Keys"
    )]
    fields: Vec<String>,

    /// Split fields at BYTE, such as ';' or '\t' [default: blanks, or a comma with --csv]
    #[arg(short, long, value_name = "BYTE", value_parser = OsStringValueParser::new().try_map(delimiter), allow_hyphen_values = true, help_heading = "Keys")]
    delimiter: Vec<Delimiter>,

    #[command(flatten)]
    syntax: SyntaxFlag,

    /// Drop a match of REGEX at the start of each line before the line is parsed
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Keys")]
    strip: Vec<String>,

    /// Put times on the clock of ZONE, such as Europe/Berlin, UTC or +05:30 [default: as logged]
    #[arg(long, value_name = "ZONE", allow_hyphen_values = true, help_heading = "Keys")]
    tz: Vec<String>,

    /// Take the capture groups of the first match, or else the match
    #[arg(
        short = 'e',
        long,
        value_name = "REGEX",
        allow_hyphen_values = true,
        help_heading = "Keys"
    )]
    regex: Vec<String>,

    /// Make each token of the line, or of one field, a key of its own
    #[arg(long, value_name = "KIND", help_heading = "Keys")]
    tokens: Vec<TokensFlag>,

    /// Take each N tokens in a row as a key, up to 256
    #[arg(long, value_name = "N", value_parser = parse_count, allow_negative_numbers = true, help_heading = "Keys")]
    ngram: Vec<u64>,

    /// Drop whitespace from both ends of each field
    #[arg(long, help_heading = "Keys")]
    trim: bool,

    /// Keep only this part of a URL
    #[arg(long, value_name = "PART", help_heading = "Keys")]
    url: Vec<UrlPartFlag>,

    /// Fold the case of the key, by the rules of Unicode
    #[arg(short, long, help_heading = "Keys")]
    ignore_case: bool,

    /// Make a record without a key an error, or with =all every notice
    #[arg(long, value_name = "WHAT", num_args = 0..=1, require_equals = true, default_missing_value = "keys", hide_possible_values = true, help_heading = "Keys")]
    strict: Vec<Strictness>,

    /// Read numbers with a spreadsheet's marks: 1234.5 as the input writes it, such as '1,234.5' or '1.234,5'
    #[arg(long, value_name = "SAMPLE", help_heading = "Numbers")]
    numbers: Vec<String>,

    /// Take TEXT for no value, as an empty field, null and - are; it can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = "Numbers")]
    null: Vec<String>,

    /// Keep only the records in which REGEX, or that of another --match, finds a match
    #[arg(
        long = "match",
        value_name = "REGEX",
        allow_hyphen_values = true,
        help_heading = "Filters"
    )]
    matching: Vec<String>,

    /// Drop the records in which REGEX finds a match
    #[arg(long, value_name = "REGEX", allow_hyphen_values = true, help_heading = "Filters")]
    exclude: Vec<String>,

    /// Keep the records that pass TEST, as in 'ms>=500'; it may use = != < <= > >= ~ !~ in !in
    #[arg(
        long = "where",
        value_name = "TEST",
        allow_hyphen_values = true,
        help_heading = "Filters"
    )]
    conditions: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum UrlPartFlag {
    /// In lower case, without user and port
    Host,
    /// From after the host up to ? or #
    Path,
    /// All before ? or #
    NoQuery,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum TokensFlag {
    /// Words by the rules of Unicode, without punctuation
    Words,
    /// Runs of bytes between whitespace
    Blanks,
    /// Characters
    Chars,
    /// The lines within a field
    Lines,
    /// Every match of -e
    Matches,
}

impl KeyFlags {
    /// Builds the key. If no flag says how to make keys, the key of a tally among the inputs takes its place.
    pub fn key(&self, sum: Option<&String>) -> Key {
        let SyntaxFlag { syntax, arguments } = &self.syntax;
        let mut key = Key::with_syntax(*syntax, arguments.last().map_or("", String::as_str))
            .raw(self.raw)
            .zero_terminated(self.zero_terminated)
            .trim(self.trim)
            .ignore_case(self.ignore_case);
        key = self.delimiter.iter().fold(key, |key, delimiter| match *delimiter {
            Delimiter::Byte(byte) => key.delimiter(byte),
            Delimiter::Blanks => key.blanks(),
        });
        key = self.fields.iter().map(String::as_str).fold(key, Key::fields);
        key = self.strip.iter().map(String::as_str).fold(key, Key::strip);
        key = self.tz.iter().map(String::as_str).fold(key, Key::time_zone);
        key = self.regex.iter().map(String::as_str).fold(key, Key::regex);
        key = self.tokens.iter().copied().map(Tokens::from).fold(key, Key::tokens);
        key = self.ngram.iter().copied().fold(key, Key::ngram);
        key = self.url.iter().copied().map(UrlPart::from).fold(key, Key::url);
        key = self.matching.iter().map(String::as_str).fold(key, Key::matching);
        key = self.exclude.iter().map(String::as_str).fold(key, Key::excluding);
        key = self.conditions.iter().map(String::as_str).fold(key, Key::condition);
        key = self.numbers.iter().map(String::as_str).fold(key, Key::numbers);
        key = self.null.iter().map(String::as_str).fold(key, Key::null);
        key = sum.map(String::as_str).into_iter().fold(key, Key::sum);
        key.defers_to_tally = key == Key::record();

        key = self.header.into_iter().fold(key, Key::header);
        self.comment.iter().cloned().fold(key, Key::comment).strict(!self.strict.is_empty())
    }

    pub fn flag_notices(&self) -> FlagNotices {
        FlagNotices { is_strict: self.strict.contains(&Strictness::All), ..FlagNotices::default() }
            .one_list("-f", &self.fields)
            .once_or("-e", &self.regex, || "write one regex with | or with several groups".into())
            .once_or("--comment", &self.comment, || "--exclude drops other lines".into())
            .once("-d", &self.delimiter)
            .once(&format!("--{}", self.syntax.syntax.rules().name), &self.syntax.arguments)
            .once("--strip", &self.strip)
            .once("--tz", &self.tz)
            .once("--tokens", &self.tokens)
            .once("--ngram", &self.ngram)
            .once("--url", &self.url)
            .once("--numbers", &self.numbers)
    }

    /// Returns what an output holds when the input's records are printed to it.
    pub fn content(&self) -> Content {
        Content::Records(self.syntax.syntax.rules().file_type)
    }
}

impl From<UrlPartFlag> for UrlPart {
    fn from(part: UrlPartFlag) -> Self {
        match part {
            UrlPartFlag::Host => Self::Host,
            UrlPartFlag::Path => Self::Path,
            UrlPartFlag::NoQuery => Self::NoQuery,
        }
    }
}

impl From<TokensFlag> for Tokens {
    fn from(kind: TokensFlag) -> Self {
        match kind {
            TokensFlag::Words => Self::Words,
            TokensFlag::Blanks => Self::Blanks,
            TokensFlag::Chars => Self::Chars,
            TokensFlag::Lines => Self::Lines,
            TokensFlag::Matches => Self::Matches,
        }
    }
}

fn delimiter(text: OsString) -> Result<Delimiter, &'static str> {
    let from_hex = |digits: &[u8]| u8::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    let byte = match text.as_bytes() {
        b"blanks" => return Ok(Delimiter::Blanks),
        &[byte] => Some(byte),
        br"\t" => Some(b'\t'),
        br"\0" => Some(0),
        [b'\\', b'x', digits @ ..] => from_hex(digits),
        _ => None,
    };
    byte.map(Delimiter::Byte).ok_or(r"write one byte, '\t', '\x1f' or blanks; -e takes a regex")
}

pub fn prefix(text: OsString) -> Result<Box<[u8]>, &'static str> {
    if text.is_empty() {
        Err("write what comments start with, as in '#'")
    } else {
        Ok(text.into_vec().into())
    }
}
