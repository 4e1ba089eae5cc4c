//! Words one message for two audiences: the command's users type flags, and Rust callers call methods.
//!
//! The code that finds a fault does not know who will read about it. So a message carries both wordings of
//! each remedy, between control characters, and [`Audience::word`] drops one of them at the last moment.
//! Users' text cannot imitate those marks, since a message shows its control characters as escapes.

use std::fmt::Display;

const START: char = '\u{1}';
const BETWEEN: char = '\u{2}';
const END: char = '\u{3}';

/// Each flag with the library method that replaces it. Where one flag starts with another, the longer comes
/// first. Any other `--name` stands for `Key::name`.
const METHODS: [(&str, &str); 22] = [
    ("--exclude", "Key::excluding"),
    ("--follow-links", "Input::follow_links"),
    ("--header=1", "Key::header(1)"),
    ("--header=N", "Key::header(N)"),
    ("--include '*.log'", "include(\"*.log\")"),
    ("--include", "Input::include"),
    ("--log-format", "Key::log_format"),
    (r"--match '\w'", r#"Key::matching(r"\w")"#),
    ("--match", "Key::matching"),
    ("--memory", "Resources::memory"),
    ("--no-decompress", "Input::decompress(false)"),
    ("--other-field", "Sets::other_fields"),
    ("--strict=all", "Resources::deny_notices"),
    ("--temp-dir", "Resources::temp_dir"),
    ("--tokens words", "Key::tokens(Tokens::Words)"),
    ("--tz", "Key::time_zone"),
    ("--where", "Key::condition"),
    ("-d ' '", "Key::delimiter(b' ')"),
    (r"-d '\t'", r"Key::delimiter(b'\t')"),
    ("-d ,", "Key::delimiter(b',')"),
    ("-d blanks", "Key::blanks"),
    ("-d", "Key::delimiter"),
];

/// Who reads a message: a user of the command, or a Rust caller of the library.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Audience {
    Command,
    #[default]
    Library,
}

impl Audience {
    /// Keeps, of each pair of wordings in `message`, the one for this audience.
    pub fn word(self, message: &str) -> String {
        // One pair of wordings may lie within another, so this is a stack.
        let (mut worded, mut addressees) = (String::new(), Vec::new());
        for character in message.chars() {
            match character {
                START => addressees.push(Self::Command),
                BETWEEN if addressees.pop().is_some() => addressees.push(Self::Library),
                END if addressees.pop().is_some() => {}

                _ if addressees.iter().all(|&addressee| addressee == self) => {
                    worded.push(character)
                }
                _ => {}
            }
        }
        worded
    }
}

/// Makes a part of a message that reads as `command` to the command's users, and as `library` to Rust callers.
pub fn either(command: impl Display, library: impl Display) -> String {
    format!("{START}{command}{BETWEEN}{library}{END}")
}

/// Makes each flag in `advice` read as its method to Rust callers. Commands in backticks stay as they are.
///
/// `advice` must hold no text from users, which may look like a flag.
pub fn naming_flags(advice: &str) -> String {
    let (mut worded, mut rest, mut is_quoted) = (String::new(), advice, false);
    while let Some(next) = rest.chars().next() {
        let starts_word = worded.is_empty() || worded.ends_with(' ');
        is_quoted ^= next == '`';
        let (length, piece) = match method_at(rest).filter(|_| starts_word && !is_quoted) {
            Some((flag, method)) => (flag.len(), either(flag, method)),
            None => (next.len_utf8(), next.into()),
        };
        worded += &piece;
        rest = &rest[length..];
    }
    worded
}

/// Returns the flag that `text` starts with, and its method.
fn method_at(text: &str) -> Option<(&str, String)> {
    if let Some((flag, method)) = METHODS.iter().find(|(flag, _)| text.starts_with(flag)) {
        return Some((flag, method.to_string()));
    }
    let name = text.strip_prefix("--")?.split(|it: char| !it.is_ascii_lowercase()).next()?;
    Some((&text[..2 + name.len()], format!("Key::{name}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_command_keeps_its_flags_and_the_library_gets_methods() {
        let advice =
            r"use --csv, -d '\t' or -d; raise --memory (ulimit -n), or try `zstd --long=31 -dc`";
        let message = naming_flags(advice);
        assert_eq!(Audience::Command.word(&message), advice);
        assert_eq!(
            Audience::Library.word(&message),
            r"use Key::csv, Key::delimiter(b'\t') or Key::delimiter; raise Resources::memory (ulimit -n), or try `zstd --long=31 -dc`"
        );
    }

    #[test]
    fn wordings_may_lie_within_each_other() {
        let message = either(either("a", "b"), either("c", "d")) + " --csv";
        assert_eq!(Audience::Command.word(&message), "a --csv");
        assert_eq!(Audience::Library.word(&message), "d --csv");
    }
}
