//! `--log-format`: which parser a name or a format string gets, and which name fits a file.

use super::common::{LOG_RULES, LogFields};
use super::syslog::SyslogFields;
use super::template::TemplateFields;
use super::w3c::W3cFields;
use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::positional::IndexedRow;
use crate::format::rules::SyntaxRules;
use crate::format::{FieldParser, Framing};
use crate::message::wording::naming_flags;

pub const LOG_FORMAT_RULES: SyntaxRules = SyntaxRules {
    name: "log-format",
    argument: Some("FORMAT"),
    help: "Read a log by nginx's or Apache's format string, or as vhost, alb, cloudfront, s3, w3c, haproxy or syslog",
    parser: |setup| parser(setup.argument),
    ..LOG_RULES
};

/// The named formats. One that reads the lines of another comes after it.
pub const FORMAT_NAMES: [&str; 7] =
    ["vhost", "alb", "s3", "haproxy", "cloudfront", "w3c", "syslog"];
/// The number of lines from which the format of a file is guessed. A log may start with a server's own messages.
const LINES_TO_GUESS_FROM: usize = 20;

/// Whether the logs of `format` have [directives](Framing::has_directives).
pub fn has_directives(format: &str) -> bool {
    matches!(format, "w3c" | "cloudfront")
}

pub fn parser(format: &str) -> Result<FieldParser, String> {
    Ok(match format {
        "w3c" => FieldParser::W3c(W3cFields::default()),
        "cloudfront" => FieldParser::W3c(W3cFields::of_cloudfront()),
        "syslog" => FieldParser::Syslog(SyslogFields::default()),
        _ => FieldParser::Template(TemplateFields::new(format)?.ok_or_else(|| {
            let advice = naming_flags(
                "--log reads the common and combined formats, and a format string needs single quotes in a shell",
            );
            format!("it has no variable, and is none of {}; {advice}", FORMAT_NAMES.join(" "))
        })?),
    })
}

/// Returns the named format of the file that starts with `text`, unless `--log` reads its lines too.
pub fn fitting_format(text: &[u8], framing: Framing) -> Option<&'static str> {
    let lines = text.split(|&byte| byte == framing.terminator).take(LINES_TO_GUESS_FROM);
    let lines = Vec::from_iter(lines.map(|line| framing.content(&line[framing.lead(line)..])));
    let fits = |mut parser: FieldParser, field| {
        let is_known = parser.add(field, 0).is_ok();
        let has_field = |line: &&[u8]| {
            let (record, cell) = (Record { padded: line, length: line.len() }, &mut [Cell::ABSENT]);
            parser.direct(line);
            !line.starts_with(b"#")
                && parser.parse(record, IndexedRow::default(), cell, &mut []).is_ok()
                && cell[0].encoding != CellEncoding::Absent
        };
        is_known && lines.iter().any(has_field)
    };
    if fits(FieldParser::Log(LogFields::default()), "status") {
        return None;
    }
    let is_of_cloudfront = lines.iter().any(|line| line.starts_with(b"#Fields: date time x-edge-"));
    FORMAT_NAMES.into_iter().filter(|&name| name != "cloudfront" || is_of_cloudfront).find(
        |&name| {
            parser(name).is_ok_and(|it| fits(it, if name == "syslog" { "time" } else { "status" }))
        },
    )
}
