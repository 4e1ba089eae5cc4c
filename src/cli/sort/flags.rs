//! The flags of `sort`: GNU's, and a few of our own.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::{OsStringValueParser, TypedValueParser};
use clap::{ArgAction, Parser};

use super::values::{self, Check};
use crate::cli::flags::checkpoint::CheckpointFlag;
use crate::cli::flags::inputs::DirectoryFlags;
use crate::cli::flags::keys::prefix;
use crate::cli::flags::size::parse_count;
use crate::cli::session::CommonFlags;
use crate::format::Framing;
use crate::format::csv::CsvDialect;
use crate::input::FileChoice;
use crate::key::Key;
use crate::order::{Letters, OrderSpec};

/// The long flags that GNU lacks. They take no abbreviation, so that all of GNU's stay unambiguous.
pub const OWN_FLAGS: [&str; 16] = [
    "checkpoint",
    "comment",
    "csv",
    "follow-links",
    "header",
    "include",
    "json",
    "limit",
    "memory",
    "no-decompress",
    "progress",
    "stats",
    "strict",
    "temp-dir",
    "threads",
    "tsv",
];
/// The flags that may be repeated only with the same value.
pub const SINGLE_FLAGS: [&str; 4] =
    ["compress-program", "field-separator", "output", "random-source"];

const EXAMPLES: &str = "\
A KEY is START[,END], and each is FIELD[.BYTE][LETTERS], counted from 1. The letters are \
those of the ordering flags, and a key that has any takes none of the flags. With no END it runs to \
the end of the line. With --csv or --tsv, a KEY may be NAME[:LETTERS], which is that column. \
With --json it is PATH[:LETTERS].

Examples:
  linemill sort urls.txt -o urls.txt
  linemill sort -t. -k2 -k1,1n rows.txt          # \"415. Apple\": by text, then by number
  linemill sort --csv -k country -k price:nr -S 1G sales.csv.gz
  linemill sort --json -k reply.ms:nr --limit 20 logs/";

/// Sort lines as GNU sort does in the C locale
///
/// It takes GNU's flags and prints the same bytes, also when it is called through a link named sort.
#[derive(Parser)]
#[command(name = "sort", display_name = "sort (linemill)", version, max_term_width = 100)]
#[command(after_help = EXAMPLES, args_override_self = true, disable_help_flag = true, disable_version_flag = true)]
#[command(mut_arg("output", |flag| flag.help("Write to FILE, which appears whole or not at all and may be an input")))]
#[command(mut_arg("temp_dir", |flag| flag.visible_alias("temporary-directory")))]
pub struct SortFlags {
    /// Files or pipes, and with a syntax directories; `-` or nothing is standard input
    #[arg(value_name = "FILE")]
    pub files: Vec<PathBuf>,

    /// Compare by KEY, and on a tie by the next
    #[arg(short, long = "key", value_name = "KEY")]
    pub keys: Vec<String>,

    /// End fields at BYTE, rather than where a run of blanks begins
    #[arg(short = 't', long, value_name = "BYTE", value_parser = OsStringValueParser::new().try_map(values::separator))]
    pub field_separator: Option<u8>,

    /// Keep lines with equal keys in input order, rather than comparing all their bytes
    #[arg(short, long)]
    stable: bool,

    /// Print only the first of the lines with equal keys; with -c, allow no such pair
    #[arg(short, long)]
    unique: bool,

    /// Print only the first N lines of the order
    #[arg(long, value_name = "N", value_parser = parse_count)]
    limit: Option<u64>,
    /// Merge inputs that are each sorted already
    #[arg(short, long)]
    pub merge: bool,

    /// Only check the order: report the first line that breaks it, and exit 1
    #[arg(short = 'c')]
    check_aloud: bool,

    /// The same, with no report
    #[arg(short = 'C')]
    check_quietly: bool,

    /// As -c; with quiet or silent, as -C
    #[arg(long, value_name = "HOW", num_args = 0..=1, require_equals = true, default_missing_value = "diagnose-first", value_parser = values::check)]
    check: Vec<Check>,

    /// Underline what each key takes of each line, and warn of doubtful flags
    #[arg(long)]
    pub debug: bool,

    /// Print help
    #[arg(long, action = ArgAction::HelpShort)]
    help: (),

    /// Print version
    #[arg(long, action = ArgAction::Version)]
    version: (),

    /// Leave out the blanks at the start of a key
    #[arg(short = 'b', long, help_heading = "Ordering")]
    ignore_leading_blanks: bool,

    /// Compare only letters, digits and blanks
    #[arg(short, long, help_heading = "Ordering")]
    dictionary_order: bool,

    /// Compare small letters as capitals
    #[arg(short = 'f', long, help_heading = "Ordering")]
    ignore_case: bool,

    /// Compare as floating-point numbers, such as 1e3, 0x1f and inf
    #[arg(short, long, help_heading = "Ordering")]
    general_numeric_sort: bool,

    /// Compare as sizes, such as 900, 2K and 1G
    #[arg(short, long, help_heading = "Ordering")]
    human_numeric_sort: bool,

    /// Compare only printable ASCII
    #[arg(short, long, help_heading = "Ordering")]
    ignore_nonprinting: bool,

    /// Compare as months, JAN to DEC
    #[arg(short = 'M', long, help_heading = "Ordering")]
    month_sort: bool,

    /// Compare as decimals of any length, such as -12.5
    #[arg(short, long, help_heading = "Ordering")]
    numeric_sort: bool,

    /// Put keys in random order, with equal ones together
    #[arg(short = 'R', long, help_heading = "Ordering")]
    random_sort: bool,

    /// Reverse the order
    #[arg(short, long, help_heading = "Ordering")]
    reverse: bool,

    /// Compare as versions, so that 1.9 is before 1.10
    #[arg(short = 'V', long, help_heading = "Ordering")]
    version_sort: bool,

    /// general-numeric, human-numeric, month, numeric, random or version
    #[arg(long, value_name = "RULE", value_parser = values::rule, help_heading = "Ordering")]
    sort: Vec<char>,

    /// Draw the random order from the first 16 bytes of FILE
    #[arg(long, value_name = "FILE", help_heading = "Ordering")]
    pub random_source: Option<OsString>,

    /// Read the names of the inputs from LIST, each ended by NUL; `-` is standard input
    #[arg(long, value_name = "LIST", help_heading = "Input")]
    pub files0_from: Option<PathBuf>,

    /// End lines with NUL, in the input and the output
    #[arg(short, long, help_heading = "Input")]
    pub zero_terminated: bool,

    /// Read CSV: a header, quoted fields, and columns by name; -t is the delimiter
    #[arg(long, help_heading = "Input")]
    pub csv: bool,

    /// The same, with tabs between cells and no quoting
    #[arg(long, conflicts_with = "csv", help_heading = "Input")]
    tsv: bool,
    /// Read JSON Lines, with keys by path
    #[arg(long, conflicts_with_all = ["csv", "tsv", "field_separator"], help_heading = "Input")]
    pub json: bool,
    #[command(flatten)]
    pub directories: DirectoryFlags,

    /// Make every notice an error
    #[arg(long, value_name = "all", num_args = 0..=1, require_equals = true, default_missing_value = "all", value_parser = ["all"], hide_possible_values = true, help_heading = "Input")]
    pub strict: Option<String>,

    /// Read compressed files and archives as text, whatever their first bytes
    #[arg(long, help_heading = "Input")]
    pub no_decompress: bool,

    /// Keep the first N lines (1) of each input out of the sort, and print those of the first on top
    #[arg(long, value_name = "N", num_args = 0..=1, require_equals = true, default_missing_value = "1", value_parser = parse_count, help_heading = "Input")]
    pub header: Option<u64>,

    /// The same for the leading lines that start with PREFIX; --header counts from after them
    #[arg(long, value_name = "PREFIX", value_parser = OsStringValueParser::new().try_map(prefix), help_heading = "Input")]
    pub comment: Vec<Box<[u8]>>,

    #[command(flatten)]
    pub common: CommonFlags,

    #[command(flatten)]
    pub checkpoint: CheckpointFlag,

    /// As --memory, in GNU's units: a bare number is KiB, and a small one is raised to the least
    #[arg(short = 'S', long, value_name = "SIZE", value_parser = values::buffer_size, help_heading = "Resources")]
    pub buffer_size: Vec<u64>,

    /// As --threads
    #[arg(long, value_name = "N", value_parser = values::threads, help_heading = "Resources")]
    pub parallel: Vec<usize>,

    /// Merge at most N inputs or runs at once [default: as many as fit]
    #[arg(long, value_name = "N", value_parser = values::batch_size, help_heading = "Resources")]
    pub batch_size: Vec<usize>,

    /// Accepted and ignored
    #[arg(long, value_name = "PROGRAM", help_heading = "Resources")]
    compress_program: Option<OsString>,

    /// Whether a flag was given that GNU lacks.
    #[arg(skip)]
    pub has_own_flag: bool,
}

impl SortFlags {
    /// Returns the order that the flags ask for, with its list of keys still empty.
    pub fn order(&self) -> OrderSpec {
        let flags = [
            ('b', self.ignore_leading_blanks),
            ('d', self.dictionary_order),
            ('f', self.ignore_case),
            ('g', self.general_numeric_sort),
            ('h', self.human_numeric_sort),
            ('i', self.ignore_nonprinting),
            ('M', self.month_sort),
            ('n', self.numeric_sort),
            ('R', self.random_sort),
            ('r', self.reverse),
            ('V', self.version_sort),
        ];
        let add = |letters: Letters, (letter, is_set)| {
            letters.with(letter, is_set || self.sort.contains(&letter))
        };
        OrderSpec {
            keys: Vec::new(),
            csv: Some(self.framing()).filter(|framing| framing.csv.is_some()),
            letters: flags.into_iter().fold(Letters::default(), add),
            separator: self.field_separator,
            paths: Vec::new(),
            limit: self.limit,
            is_stable: self.stable,
            is_unique: self.unique,
        }
    }

    pub fn framing(&self) -> Framing {
        if self.json {
            return Key::json().zero_terminated(self.zero_terminated).framing();
        }
        let csv = self.csv.then(|| CsvDialect::quoted(self.field_separator.unwrap_or(b',')));
        let csv = csv.or(self.tsv.then_some(CsvDialect::TSV));
        Framing { raw: csv.is_none(), csv, ..Framing::LINES }.zero_terminated(self.zero_terminated)
    }

    pub fn checks(&self, how: Check) -> bool {
        let by_letter = match how {
            Check::Aloud => self.check_aloud,
            Check::Quietly => self.check_quietly,
        };
        by_letter || self.check.contains(&how)
    }

    /// Returns the description of two flags that were given but cannot go together.
    pub fn clash(&self) -> Option<&'static str> {
        let (aloud, quietly) = (self.checks(Check::Aloud), self.checks(Check::Quietly));
        let (checks, has_output) = (aloud || quietly, self.common.output.is_some());
        let clashes = [
            (aloud && quietly, "-c and -C"),
            (checks && has_output, "-o and a check, which prints no lines"),
            (checks && self.debug, "--debug and a check, which prints no lines"),
            (
                self.checkpoint.checkpoint.is_some() && (checks || self.merge),
                "--checkpoint and a merge or a check, which have no runs to keep",
            ),
            (self.debug && self.csv, "--debug and --csv"),
            (self.debug && self.tsv, "--debug and --tsv"),
            (self.debug && self.json, "--debug and --json"),
            (checks && self.limit.is_some(), "--limit and a check, which prints no lines"),
            (
                self.framing().raw && self.directories.choice() != FileChoice::default(),
                "a choice among the files of a directory and plain lines; add --csv, --tsv or --json",
            ),
            (
                self.tsv && self.field_separator.is_some_and(|byte| byte != b'\t'),
                "--tsv and that separator",
            ),
            (
                self.framing().csv.is_some_and(|it| b"\"\r\n\0".contains(&it.delimiter)),
                "--csv and that separator",
            ),
            (self.debug && has_output, "--debug and -o"),
            (self.files0_from.is_some() && !self.files.is_empty(), "--files0-from and file names"),
        ];
        clashes.into_iter().find_map(|(holds, flags)| holds.then_some(flags))
    }
}
