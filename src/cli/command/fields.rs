//! `linemill help fields`

use clap::Args;

use crate::error::Result;
use crate::format::{FORMAT_NAMES, log_parser};
use crate::store::output_file::OutputFile;

const SYNTAXES: &str = r#"Syntaxes:
  none                 Positions between blanks or -d: 2, -1, 2-4, 3-
  --csv, --tsv         The names in the header, or positions
  --json               Paths, as in user.emails.0
  --logfmt             The names in name=value and name="a b"
  --pattern REGEX      The named groups, as in (?<ms>\d+)
  --log                ip user time day hour minute method path status bytes referer agent
  --log-format FORMAT  With nginx's log_format or Apache's LogFormat string: those of --log that
                       apply, host, duration in seconds, and the variables by nginx's names
  --strip REGEX        Drops a prefix of each line before any of these but --csv and --tsv"#;

const STEPS: &str = "\
Steps, as in referer:host or name:trim:fold:
  host, path, no-query  That part of a URL
  trim, squeeze         No white space at the ends; squeeze also makes each run of it one space
  fold, nfc, nfkc       Unicode's case folding and normal forms
  length                The number of characters
  100, 0.5              The number, rounded down to a multiple of this
  30s, 5m, 1h, 7d       The time, rounded down on the clock of --tz or else of the record
  /24, /48              The network of an IP address

Times:
  2026-03-03T14:05:01.5+01:00, 2026-03-03 14:05, 03/Mar/2026:14:05:01 +0100, Mar  3 14:05:01,
  and seconds, milliseconds, microseconds or nanoseconds since 1970

Examples:
  linemill count --json -f ts:5m,level --tz Europe/Berlin --where 'ts>=2026-03-03 14:05' app.jsonl
  linemill top --log -f ip:/24 --where 'status in 401,403' --where 'ip !in 10.0.0.0/8' access.log
  linemill summarize --log-format alb -f path:no-query -a p95:duration,count -n 20 logs/";

/// The width of the list of named formats, and the column at which their fields start.
const WIDTH: usize = 100;
const INDENT: usize = 14;

/// The syntaxes of records, the names of their fields, and the steps that change a field
#[derive(Args)]
#[command(hide = true, help_template = "{about}{after-help}")]
// The page compiles every named format, which no other command should wait for.
#[command(defer(|command| command.after_help(page())))]
pub struct FieldsCommand {}

impl FieldsCommand {
    pub fn run(self) -> Result<()> {
        OutputFile::stdout()?.put(format!("{}\n", page()).as_bytes())
    }
}

fn page() -> String {
    let mut formats = String::new();
    for format in FORMAT_NAMES {
        let names =
            log_parser(format).ok().and_then(|parser| parser.names()).filter(|it| !it.is_empty());
        let names = names.unwrap_or(
            "The columns of each #Fields: line, and the names above that those give".into(),
        );
        formats += &format!("\n  {format:<0$}", INDENT - 3);
        for name in names.split(' ') {
            if formats.len() - formats.rfind('\n').unwrap_or(0) + name.len() > WIDTH {
                formats += &format!("\n{:1$}", "", INDENT - 1);
            }
            formats += &format!(" {name}");
        }
    }
    format!("{SYNTAXES}\n\nNamed formats of --log-format:{formats}\n\n{STEPS}")
}
