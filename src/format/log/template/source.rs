//! Cuts a format string, as it stands in a server's configuration, into variables and the text between them.

use super::apache;
use super::variables::VariableKind;
use crate::message::display::Excerpt;

/// A format string in pieces.
#[derive(Default)]
pub struct FormatSource {
    /// The text before the first variable.
    pub lead: String,
    pub variables: Vec<WrittenVariable>,
}

pub struct WrittenVariable {
    pub name: String,
    /// The name by which the tables know the variable.
    pub role: String,
    pub kind: VariableKind,
    /// The variable as the format string has it, and the number of its first character there.
    pub written: String,
    pub column: usize,
    /// The text up to the next variable.
    pub after: String,
}

impl WrittenVariable {
    /// Makes the variable `name`, which takes the first `length` bytes of `rest`. That is the end of `format`.
    pub fn new(name: &str, format: &str, rest: &str, length: usize) -> Self {
        let (name, role) = name.split_once(':').unwrap_or((name, name));
        Self {
            name: name.into(),
            role: role.into(),
            kind: VariableKind::of(role),
            written: rest[..length].into(),
            column: format[..format.len() - rest.len()].chars().count() + 1,
            after: String::new(),
        }
    }

    pub fn place(&self) -> String {
        format!("{} at character {}", Excerpt(self.written.as_bytes()), self.column)
    }
}

impl FormatSource {
    /// Reads the string of a user.
    pub fn of_configuration(text: &str) -> Result<Self, String> {
        let format = &unquoted(text);
        let mut source =
            Self::of_nginx(format, |name| name.to_ascii_lowercase().replace([':', '#'], "_"));
        if source.variables.is_empty() {
            source = apache::read(format)?;
        }
        source.join_targets();
        match source.variables.windows(2).find(|pair| pair[0].after.is_empty()) {
            Some([first, second]) => Err(format!(
                "nothing parts {} from {}, so where one ends would be a guess; log a blank or another mark between them",
                Excerpt(first.written.as_bytes()),
                second.place()
            )),
            _ => Ok(source),
        }
    }

    /// Reads `$name` and `${name}`. `rename` gives the variable for each name as it is written.
    pub fn of_nginx(format: &str, rename: fn(&str) -> String) -> Self {
        let (mut source, mut rest) = (Self::default(), format);
        while let Some(at) = rest.find('$') {
            source.push_text(&rest[..at]);
            rest = &rest[at..];
            let bare = rest[1..]
                .split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
                .next()
                .unwrap_or("");
            let braced = rest.strip_prefix("${").and_then(|inside| inside.split_once('}'));
            let (name, length) =
                braced.map_or((bare, 1 + bare.len()), |(name, _)| (name, 3 + name.len()));
            match name {
                "" => source.push_text(&rest[..length]),
                name => {
                    source.variables.push(WrittenVariable::new(&rename(name), format, rest, length))
                }
            }
            rest = &rest[length..];
        }
        source.push_text(rest);
        source
    }

    pub fn push_text(&mut self, text: &str) {
        self.variables.last_mut().map_or(&mut self.lead, |last| &mut last.after).push_str(text);
    }

    /// Makes one variable of a path and the query that follows it, as in `$uri$is_args$args` and `%U%q`.
    fn join_targets(&mut self) {
        self.variables.dedup_by(|next, first| {
            let is_joined = first.after.is_empty()
                && matches!(&*first.role, "uri" | "request_uri")
                && matches!(&*next.role, "is_args" | "args" | "query_string");
            if is_joined {
                (first.name, first.role) = ("request_uri".into(), "request_uri".into());
                first.after = std::mem::take(&mut next.after);
            }
            is_joined
        });
    }
}

/// Returns the format without the directive, the quotes and the escapes of a configuration file.
fn unquoted(text: &str) -> String {
    let trimmed = text.trim_ascii();
    let has_directive =
        ["log_format ", "LogFormat ", "CustomLog "].iter().any(|it| trimmed.starts_with(it));
    let strings = if has_directive {
        trimmed.trim_start_matches(|it| it != '"' && it != '\'')
    } else {
        trimmed
    };
    // In `"$request" "$status"` the quotes are those of the log.
    let is_configuration = |pieces: &Vec<&str>| match pieces[..] {
        _ if has_directive || strings.starts_with('\'') => true,
        [only] => only.matches(['$', '%']).count() > 1,
        _ => false,
    };
    let format =
        quoted_strings(strings).filter(is_configuration).map_or(text.into(), |it| it.concat());
    let mut characters = format.trim_end_matches(['\n', '\r']).chars().peekable();
    let next = || {
        let character = characters.next()?;
        Some(match characters.next_if(|&it| character == '\\' && "\"'\\t".contains(it)) {
            Some('t') => '\t',
            escaped => escaped.unwrap_or(character),
        })
    };
    std::iter::from_fn(next).collect()
}

/// Returns the insides of the quoted strings that make up `text`. A semicolon or a nickname may follow them.
fn quoted_strings(mut text: &str) -> Option<Vec<&str>> {
    let mut pieces = Vec::new();
    while let Some(quote) = text.chars().next().filter(|it| ['"', '\''].contains(it)) {
        let mut is_escaped = false;
        let length = text[1..].find(|it| {
            let was_escaped = is_escaped;
            is_escaped = it == '\\' && !was_escaped;
            it == quote && !was_escaped
        })?;
        pieces.push(&text[1..][..length]);
        text = text[length + 2..].trim_ascii_start();
    }
    let is_nickname = text.chars().all(|it| it.is_ascii_alphanumeric() || "_-;".contains(it));
    (is_nickname && !pieces.is_empty()).then_some(pieces)
}
