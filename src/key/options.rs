//! A [`Key`] as the options that a tally stores, and the rule that all inputs are keyed alike.

use super::Key;
use crate::error::{Error, ErrorKind, Result};
use crate::input::Framing;
use crate::system::display::Visible;
use crate::tally::TallyFile;

const RAW: &str = "--raw";
const ZERO_TERMINATED: &str = "-z";
const WORDS: &str = "--words";

impl Key {
    /// Equal keys give equal options.
    pub(crate) fn options(&self) -> Vec<String> {
        let Framing { terminator, raw, words } = self.framing;
        let flags = [(raw, RAW), (terminator == 0, ZERO_TERMINATED), (words, WORDS)];
        flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag.to_string()).collect()
    }

    pub(crate) fn of(tally: &TallyFile) -> Result<Self> {
        tally.options.iter().try_fold(Self::record(), |key, option| match option.as_str() {
            RAW => Ok(key.raw(true)),
            ZERO_TERMINATED => Ok(key.zero_terminated(true)),
            WORDS => Ok(Self { framing: Framing { words: true, ..key.framing } }),
            _ => Err(tally.too_new(format_args!("the option {}", Visible(option.as_bytes())))),
        })
    }

    pub(crate) fn describe(&self) -> String {
        let records = if self.framing.words { "words" } else { "whole lines" };
        let others: Vec<_> = self.options().into_iter().filter(|option| option != WORDS).collect();
        match others.join(" ").as_str() {
            "" => records.into(),
            options => format!("{records}, with {options}"),
        }
    }

    /// The key of a record that is `text`.
    pub(crate) fn normalise<'t>(&self, text: &'t [u8]) -> &'t [u8] {
        text.strip_suffix(b"\r").filter(|_| self.framing.strips_return()).unwrap_or(text)
    }
}

/// The key of a job, and what decided it.
#[derive(Clone)]
pub struct Agreement {
    pub key: Key,
    /// The name of the tally that the key was taken from.
    model: Option<String>,
}

impl Agreement {
    /// The key that the caller gave, or else that of `tally`.
    pub fn new(given: Option<&Key>, tally: Option<&TallyFile>) -> Result<Self> {
        Ok(match (given, tally) {
            (None, Some(tally)) => Self { key: Key::of(tally)?, model: Some(tally.name().into()) },
            (given, _) => Self { key: given.cloned().unwrap_or_default(), model: None },
        })
    }

    pub fn check(&self, tally: &TallyFile) -> Result<()> {
        let key = Key::of(tally)?;
        if key == self.key {
            return Ok(());
        }
        let (name, its, ours) = (tally.name(), key.describe(), self.key.describe());
        let message = match &self.model {
            Some(model) => format!(
                "cannot combine {model} ({ours}) and {name} ({its}): they are keyed in different ways; \
                count the text of one again with the options of the other"
            ),
            None => format!(
                "cannot use the tally {name} ({its}): this job is keyed in a different way ({ours}); \
                give the options that the tally was made with"
            ),
        };
        Err(Error::new(ErrorKind::Invalid, message))
    }
}
