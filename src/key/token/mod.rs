//! Cuts a text into tokens, and says how a job joins them to n-grams.

mod queue;
mod words;

use memchr::memchr_iter;
use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::util::captures::Captures;
use regex_automata::util::iter::Searcher;

pub use self::queue::{MOST_QUEUED, Token, TokenQueue, retain};
pub use self::words::{cut_blanks, cut_words};

/// The most tokens in an n-gram. The messages and the manual state this number.
pub const LONGEST_NGRAM: u64 = 256;

/// The kind of token that [`Key::tokens`](crate::Key::tokens) cuts a key into. No token is empty.
///
/// ```
/// use linemill::{Count, Input, Key, Tokens};
///
/// for (kind, tokens) in [(Tokens::Words, 3), (Tokens::Blanks, 2), (Tokens::Chars, 13)] {
///     let line = Input::reader(&b"Don't stop/go\n"[..]);
///     assert_eq!(Count::new().key(Key::record().tokens(kind)).totals([line])?.records, tokens);
/// }
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Tokens {
    /// A word by the rules of Unicode (UAX #29) that has a letter or a digit. Bytes that are not UTF-8 part words.
    Words,
    /// A run of bytes between ASCII whitespace.
    Blanks,
    /// A Unicode code point, or one byte that is not UTF-8.
    Chars,
    /// A line within a field, without its ending.
    Lines,
    /// Each match of [`Key::regex`](crate::Key::regex), or its one group.
    Matches,
}

pub const TOKEN_NAMES: [(Tokens, &str); 5] = [
    (Tokens::Words, "words"),
    (Tokens::Blanks, "blanks"),
    (Tokens::Chars, "chars"),
    (Tokens::Lines, "lines"),
    (Tokens::Matches, "matches"),
];

/// How the tokens of a record become its keys.
#[derive(Clone, Copy)]
pub struct TokenPlan {
    pub kind: Tokens,
    /// How many tokens make one key.
    pub ngram: usize,
}

impl TokenPlan {
    /// Returns what stands between the tokens of an n-gram.
    pub fn joint(self) -> &'static [u8] {
        if self.kind == Tokens::Chars { b"" } else { b" " }
    }

    /// Whether keys are n-grams whose spaces are all joints, so that their bytes tell their tokens.
    pub fn has_spaced_ngrams(self) -> bool {
        self.ngram > 1 && self.ends_at_whitespace()
    }

    /// Whether all whitespace parts tokens, so that none has any in it.
    pub fn ends_at_whitespace(self) -> bool {
        matches!(self.kind, Tokens::Words | Tokens::Blanks)
    }
}

pub fn cut_chars<E>(text: &[u8], queue: &mut TokenQueue<E>) -> Result<(), E> {
    let mut start = 0;
    for chunk in text.utf8_chunks() {
        let valid = chunk.valid().chars().map(char::len_utf8);
        for length in valid.chain(chunk.invalid().iter().map(|_| 1)) {
            queue.push(start..start + length)?;
            start += length;
        }
    }
    Ok(())
}

pub fn cut_lines<E>(text: &[u8], keeps_returns: bool, queue: &mut TokenQueue<E>) -> Result<(), E> {
    let mut start = 0;
    for end in memchr_iter(b'\n', text).chain([text.len()]) {
        let has_return = !keeps_returns && text[start..end].ends_with(b"\r");
        queue.push(start..end - usize::from(has_return))?;
        start = end + 1;
    }
    Ok(())
}

/// Cuts `haystack` into the matches of `regex`, or into their group if `regex` has one.
pub fn cut_matches<E>(
    haystack: &[u8],
    regex: &Regex,
    captures: &mut Captures,
    queue: &mut TokenQueue<E>,
) -> Result<(), E> {
    let (mut searcher, group) = (Searcher::new(Input::new(haystack)), regex.captures_len() - 1);
    loop {
        let found = searcher.advance(|input| {
            regex.search_captures(input, captures);
            Ok(captures.get_match())
        });
        if found.is_none() {
            return Ok(());
        }
        queue.push(captures.get_group(group).map_or(0..0, |span| span.range()))?;
    }
}
