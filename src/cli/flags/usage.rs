//! Escapes the words that a usage error quotes, so that they cannot control the terminal.

use clap::error::{ContextKind, ContextValue};

use crate::message::display::Visible;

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
