//! Makes clap's usage errors safe to print, and more helpful.

use clap::error::{ContextKind, ContextValue};

use crate::message::display::Visible;

/// Names that people try as commands, each with what does that job.
const OTHER_NAMES: [(&str, &str); 5] = [
    (
        "uniq",
        "`linemill dedup` prints each line once, and `linemill count` counts lines as `uniq -c` does",
    ),
    (
        "comm",
        "`linemill intersect A B` prints the lines in both files, and `linemill subtract A B` those only in A",
    ),
    ("union", "`linemill dedup A B` prints each line of all its inputs once"),
    ("sample", "`linemill shuffle -n N` prints N records chosen at random"),
    ("stats", "`linemill summarize` prints percentiles, means and distinct counts"),
];

/// Adds the right command to the error about one of [`OTHER_NAMES`].
pub fn suggest_command(mut error: clap::Error) -> clap::Error {
    if let Some(ContextValue::String(typed)) = error.get(ContextKind::InvalidSubcommand)
        && let Some((_, tip)) = OTHER_NAMES.iter().find(|(name, _)| name == typed)
    {
        // A command with a similar spelling would do another job.
        error.remove(ContextKind::SuggestedSubcommand);
        error.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![(*tip).into()]));
    }
    error
}

/// Escapes the words that `error` quotes, so that they cannot control the terminal.
pub fn make_visible(mut error: clap::Error) -> clap::Error {
    let escape = |(kind, value): (ContextKind, &ContextValue)| {
        let ContextValue::String(word) = value else { return None };
        Some((kind, Visible(word.as_bytes()).to_string())).filter(|(_, visible)| visible != word)
    };
    for (kind, visible) in Vec::from_iter(error.context().filter_map(escape)) {
        error.insert(kind, ContextValue::String(visible));
        // A tip would quote the word again, as it was typed.
        error.remove(ContextKind::Suggested);
    }
    error
}
