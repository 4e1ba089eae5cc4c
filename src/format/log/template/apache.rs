//! Reads the directives of Apache's `LogFormat`, and names each as nginx names the variable that holds the same.

use super::source::{FormatSource, WrittenVariable};
use super::variables::VariableKind;

/// The directives that need no argument.
const NAMES: [(&str, &str); 28] = [
    ("a", "remote_addr"),
    ("A", "server_addr"),
    ("b", "body_bytes_sent"),
    ("B", "body_bytes_sent"),
    ("D", "request_time_us"),
    ("f", "request_filename"),
    ("h", "remote_host"),
    ("H", "server_protocol"),
    ("I", "request_length"),
    ("k", "connection_requests"),
    ("l", "remote_ident"),
    ("L", "log_id"),
    ("m", "request_method"),
    ("O", "bytes_sent"),
    ("p", "server_port"),
    ("P", "pid"),
    ("q", "query_string"),
    ("r", "request"),
    ("R", "handler"),
    ("s", "original_status"),
    ("S", "bytes_transferred"),
    ("t", "time_local"),
    ("T", "request_time"),
    ("u", "remote_user"),
    ("U", "uri"),
    ("v", "server_name"),
    ("V", "host"),
    ("X", "connection_status"),
];

/// The directives whose argument is the name of a header or the like, with what comes before that name in nginx.
const PREFIXES: [(&str, &str); 9] = [
    ("i", "http_"),
    ("o", "sent_http_"),
    ("C", "cookie_"),
    ("^ti", "trailer_"),
    ("^to", "sent_trailer_"),
    ("e", ""),
    ("n", ""),
    ("x", ""),
    ("c", "ssl_"),
];

/// The role of a time in a spelling that the format gives.
const CUSTOM_TIME: &str = "time_custom";

pub fn read(format: &str) -> Result<FormatSource, String> {
    let (mut source, mut rest) = (FormatSource::default(), format);
    while let Some(at) = rest.find('%') {
        source.push_text(&rest[..at]);
        rest = &rest[at..];
        if let Some(after) = rest.strip_prefix("%%") {
            source.push_text("%");
            rest = after;
            continue;
        }
        let directive = Directive::parse(rest);
        let mut variable = WrittenVariable::new(
            &directive.name().unwrap_or_default(),
            format,
            rest,
            directive.length,
        );
        rest = &rest[directive.length..];
        match (&*variable.role, directive.argument) {
            ("", _) => {
                let advice = "HAProxy's usual format is called haproxy";
                return Err(format!("{} is no directive of Apache; {advice}", variable.place()));
            }
            (CUSTOM_TIME, Some(spelling)) => {
                variable.kind = VariableKind::Time(least_length(spelling));
                add_time(&mut source, variable, spelling);
            }
            ("time_local", _) => {
                source.push_text("[");
                source.variables.push(WrittenVariable { after: "]".into(), ..variable });
            }
            _ => source.variables.push(variable),
        }
    }
    source.push_text(rest);
    Ok(source)
}

/// A directive such as `%>s` or `%{Referer}i`.
struct Directive<'a> {
    is_final: bool,
    argument: Option<&'a str>,
    letters: &'a str,
    length: usize,
}

impl<'a> Directive<'a> {
    fn parse(text: &'a str) -> Self {
        let is_modifier = |it: char| it.is_ascii_digit() || "<>!,".contains(it);
        let rest = text[1..].trim_start_matches(is_modifier);
        let is_final = text[..text.len() - rest.len()].contains('>');
        let braced = rest.strip_prefix('{').and_then(|inside| inside.split_once('}'));
        let rest = braced.map_or(rest, |(_, rest)| rest);
        let count = if rest.starts_with('^') { 3 } else { 1 };
        let letters = &rest[..rest.chars().take(count).map(char::len_utf8).sum()];
        let argument =
            braced.map(|(it, _)| it.trim_start_matches("begin:").trim_start_matches("end:"));
        Self { is_final, argument, letters, length: text.len() - rest.len() + letters.len() }
    }

    fn name(&self) -> Option<String> {
        let find = |table: &[(&str, &'static str)]| {
            table.iter().find(|it| it.0 == self.letters).map(|it| it.1)
        };
        let name = match (self.letters, self.argument) {
            ("s", _) if self.is_final => "status",
            ("^FB", _) => "first_byte_time_us",
            ("a" | "h", Some("c")) => "realip_remote_addr",
            ("p", Some("remote")) => "remote_port",
            ("P", Some("tid" | "hextid")) => "tid",
            ("T", Some("ms")) => "request_time_ms",
            ("T", Some("us")) => "request_time_us",
            ("t", Some(spelling)) if !spelling.is_empty() => CUSTOM_TIME,
            (_, Some(argument)) if find(&PREFIXES).is_some() => {
                let name = argument.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
                return Some(format!("{}{}", find(&PREFIXES)?, name.to_ascii_lowercase()));
            }
            _ => find(&NAMES)?,
        };
        Some(name.into())
    }
}

/// Adds a time. A directive without a date goes on with the time before it, as in `%{%F %T}t.%{msec_frac}t`.
fn add_time(source: &mut FormatSource, time: WrittenVariable, spelling: &str) {
    let has_date = matches!(spelling, "sec" | "msec" | "usec")
        || ["%d", "%e", "%F", "%D", "%s"].iter().any(|day| spelling.contains(day));
    match source.variables.last_mut().filter(|last| !has_date && last.after.len() <= 1) {
        Some(WrittenVariable { kind: VariableKind::Time(least), role, after, .. })
            if role == CUSTOM_TIME =>
        {
            *least += std::mem::take(after).len() + least_length(spelling);
        }
        _ => source.variables.push(time),
    }
}

/// Returns how many bytes a time in this spelling of `strftime` has at least.
fn least_length(spelling: &str) -> usize {
    let widths = [("msec_frac", 3), ("usec_frac", 6), ("sec", 10), ("msec", 13), ("usec", 16)];
    if let Some((_, width)) = widths.iter().find(|(name, _)| *name == spelling) {
        return *width;
    }
    let width = |conversion: &str| match conversion.as_bytes() {
        [b'F' | b's', ..] => 10,
        [b'T' | b'D', ..] => 8,
        [b'z' | b'R', ..] => 5,
        [b'Y', ..] => 4,
        [b'a' | b'A' | b'b' | b'B' | b'h' | b'j' | b'Z', ..] => 3,
        [] => 0,
        _ => 2,
    };
    let mut pieces = spelling.split('%');
    let lead = pieces.next().map_or(0, str::len);
    lead + pieces.map(|piece| width(piece) + piece.len().saturating_sub(1)).sum::<usize>()
}
