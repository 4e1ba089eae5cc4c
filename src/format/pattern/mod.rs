//! Regular expressions whose memory is bounded by the cap, and whose wildcards match any byte.

pub mod groups;

use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_automata::{Anchored, Input};
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Capture, Class, Hir, HirKind, Repetition};

use crate::context::Context;
use crate::message::wording::naming_flags;
use crate::run::bytes::common_prefix;
use crate::sys::memory::budget::Budget;
use crate::sys::{KIB, MIB};

/// The bytes that the backtracker may take in one thread, to find capture groups.
const BACKTRACKER: usize = 256 * KIB;
/// The number of expressions that get a cache of full size. Any more must share the same memory.
const FULL_CACHES: usize = 4;
/// The byte that replaces each invalid byte in a haystack. UTF-8 never uses it.
const STAND_IN: u8 = 0xff;
const OPERATORS: [char; 9] = ['.', '+', '*', '?', '(', '[', '{', '^', '$'];
const TOO_LARGE: &str = "it is too large for the memory cap; raise --memory";

/// A compiled regular expression. Each thread should use a clone of its own.
#[derive(Clone)]
pub struct Pattern {
    pub regex: Regex,
    /// Whether the expression has a class such as `.` or `[^,]`, which matches [`STAND_IN`] too.
    has_wildcards: bool,
    /// Whether the texts that come next may need stand-ins.
    checks_text: bool,
}

impl Pattern {
    /// Says whether the texts that come next are known to be ASCII.
    pub fn expect_ascii(&mut self, is_ascii: bool) {
        self.checks_text = self.has_wildcards && !is_ascii;
    }

    /// Returns the bytes to search in place of `text`, with the same offsets. Fails with the size that `room` needs, if
    /// it is too small.
    #[inline(always)]
    pub fn haystack<'a>(&self, text: &'a [u8], room: &'a mut [u8]) -> Result<&'a [u8], usize> {
        if self.checks_text { with_stand_ins(text, room) } else { Ok(text) }
    }

    #[inline(always)]
    pub fn is_match(&self, text: &[u8], room: &mut [u8]) -> Result<bool, usize> {
        Ok(self.regex.is_match(self.haystack(text, room)?))
    }

    /// Returns the length of the match that starts where `haystack` does.
    #[inline(always)]
    pub fn prefix_length(&self, haystack: &[u8]) -> Option<usize> {
        let end = self.regex.search_half(&Input::new(haystack).anchored(Anchored::Yes))?;
        Some(end.offset())
    }
}

/// Returns `text`, or a copy with [`STAND_IN`] for each byte that is not UTF-8. A class that matched stray bytes as
/// they are would also match the halves of a valid character.
#[inline(never)]
fn with_stand_ins<'a>(text: &'a [u8], room: &'a mut [u8]) -> Result<&'a [u8], usize> {
    if simdutf8::basic::from_utf8(text).is_ok() {
        return Ok(text);
    }
    let (copy, mut end) = (room.get_mut(..text.len()).ok_or(text.len())?, 0);
    copy.copy_from_slice(text);
    for chunk in text.utf8_chunks() {
        let start = end + chunk.valid().len();
        end = start + chunk.invalid().len();
        copy[start..end].fill(STAND_IN);
    }
    Ok(copy)
}

/// What a job wants to know of a match.
#[derive(Clone, Copy, PartialEq)]
pub enum MatchDetail {
    Presence,
    Groups,
}

/// Compiles the expressions of one job, and adds up the memory that they take.
pub struct Patterns {
    size_limit: usize,
    cache_size: usize,
    threads: usize,
    budget: Budget,
    pub memory: usize,
    pub has_wildcards: bool,
}

impl Patterns {
    /// Sizes the limits and caches for `count` expressions.
    pub fn new(context: &Context, count: usize) -> Self {
        let cap = context.usable_cap as usize;
        let cache_size = cap / 128 / context.threads * FULL_CACHES / count.max(FULL_CACHES);
        Self {
            size_limit: (cap / 32).min(64 * MIB),
            cache_size: cache_size.min(2 * MIB),
            threads: context.threads,
            budget: context.budget.clone(),
            memory: 0,
            has_wildcards: false,
        }
    }

    /// Compiles one expression that matches where any of `patterns` does.
    pub fn compile(
        &mut self,
        patterns: &[impl AsRef<str>],
        wanted: MatchDetail,
    ) -> Result<Pattern, String> {
        let sources =
            Vec::from_iter(patterns.iter().map(|pattern| RegexSource::of(pattern.as_ref())));
        let peak: usize = sources.iter().map(RegexSource::peak_memory).sum();
        let _compiling =
            self.budget.lease_for_heap(peak + self.memory).map_err(|_| naming_flags(TOO_LARGE))?;
        let mut trees: Vec<Hir> =
            sources.into_iter().map(RegexSource::parse).collect::<Result<_, _>>()?;
        // An expression that names bytes must see them as they are.
        let has_wildcards =
            trees.iter().all(|tree| tree.properties().is_utf8()) && trees.iter().any(has_wildcard);
        if has_wildcards {
            trees = trees.into_iter().map(widen).collect();
        }
        let has_groups = wanted == MatchDetail::Groups
            && trees.iter().any(|it| it.properties().explicit_captures_len() > 0);
        let config = Regex::config()
            .utf8_empty(false)
            .which_captures(if has_groups { WhichCaptures::All } else { WhichCaptures::Implicit })
            .backtrack(has_groups)
            .nfa_size_limit(Some(self.size_limit))
            .onepass_size_limit(Some(self.size_limit))
            .hybrid_cache_capacity(self.cache_size);
        let regex = Regex::builder()
            .configure(config)
            .build_many_from_hir(&trees)
            .map_err(|_| naming_flags(TOO_LARGE))?;
        let (size, groups) = (regex.memory_usage(), regex.group_info().all_group_len());
        let backtracker = if has_groups { BACKTRACKER } else { 0 };
        let per_thread = 2 * self.cache_size + backtracker + size * groups.div_ceil(patterns.len());
        self.memory += size + self.threads * per_thread;
        self.has_wildcards |= has_wildcards;
        Ok(Pattern { regex, has_wildcards, checks_text: has_wildcards })
    }
}

/// An expression that is not yet parsed. Parsing is the step that takes the most memory.
enum RegexSource<'a> {
    /// A list of plain words needs no parser. Such lists are the longest expressions that people write.
    Words(Vec<String>),
    Other(&'a str),
}

impl<'a> RegexSource<'a> {
    fn of(text: &'a str) -> Self {
        words(text).map_or(Self::Other(text), Self::Words)
    }

    /// Estimates the peak memory of compiling, besides an automaton within its limit. The figures are measured.
    fn peak_memory(&self) -> usize {
        match self {
            Self::Words(words) => {
                let mut sorted = Vec::from_iter(words.iter().map(String::as_bytes));
                sorted.sort_unstable();
                let shared = |pair: &[&[u8]]| common_prefix(pair[0], pair[1]);
                let trie_nodes = words.iter().map(|word| word.len()).sum::<usize>()
                    - sorted.windows(2).map(shared).sum::<usize>();
                260 * words.len() + 100 * trie_nodes
            }
            Self::Other(text) => {
                let pairs = |is_wanted: fn(&&[u8]) -> bool| {
                    text.as_bytes().windows(2).filter(is_wanted).count()
                };
                let operators = text.matches(OPERATORS).count();
                let large_classes =
                    pairs(|pair| matches!(pair, [b'\\', b'w' | b'W' | b'p' | b'P']));
                // Folding the case of a wide class lists every letter in it.
                let folds = text.split("(?").skip(1).any(|flags| {
                    flags.chars().take_while(char::is_ascii_alphabetic).any(|flag| flag == 'i')
                });
                let wide_classes = pairs(|pair| {
                    matches!(
                        pair,
                        [b'\\', b'w' | b'W' | b'p' | b'P' | b'S' | b'D'] | [b'-', b'\\' | 0xe0..]
                    )
                });
                let folded = if folds
                    && (text.contains('[') || text.contains(r"\p") || text.contains(r"\P"))
                {
                    wide_classes
                } else {
                    0
                };
                let small_classes =
                    pairs(|pair| matches!(pair, [b'\\', b'd' | b'D' | b's' | b'S']));
                // Each letter that is folded becomes a class.
                let per_byte = if folds { 450 } else { 150 };
                per_byte * text.len()
                    + 400 * operators
                    + KIB * small_classes
                    + 8 * KIB * large_classes
                    + 48 * KIB * folded
            }
        }
    }

    fn parse(self) -> Result<Hir, String> {
        let text = match self {
            Self::Words(words) => {
                return Ok(Hir::alternation(
                    words.iter().map(|it| Hir::literal(it.as_bytes())).collect(),
                ));
            }
            Self::Other(text) => text,
        };
        ParserBuilder::new().utf8(false).build().parse(text).map_err(|error| {
            // The lines before the cause only repeat the pattern.
            let message = error.to_string();
            let cause = message.rsplit("error: ").next().unwrap_or_default();
            format!(r"{cause}; put a \ before a character that is meant as it is")
        })
    }
}

/// Returns the words of `text`, if it is only a list of words with `|` between them.
fn words(text: &str) -> Option<Vec<String>> {
    let (mut words, mut word, mut letters) = (Vec::new(), String::new(), text.chars());
    while let Some(letter) = letters.next() {
        match letter {
            '|' => words.push(std::mem::take(&mut word)),
            '\\' => {
                word.push(letters.next().filter(|&it| regex_syntax::is_escapeable_character(it))?)
            }
            _ if OPERATORS.contains(&letter) || "]})".contains(letter) => return None,
            _ => word.push(letter),
        }
    }
    words.push(word);
    Some(words)
}

/// Whether `tree` has a wildcard: a class that is made by leaving characters out, and so has even unassigned ones.
fn has_wildcard(tree: &Hir) -> bool {
    let HirKind::Class(Class::Unicode(class)) = tree.kind() else {
        return tree.kind().subs().iter().any(has_wildcard);
    };
    let has = |letter| class.iter().any(|range| (range.start()..=range.end()).contains(&letter));
    has(char::REPLACEMENT_CHARACTER) && has(char::MAX)
}

/// Makes each wildcard match [`STAND_IN`] too.
fn widen(tree: Hir) -> Hir {
    if !has_wildcard(&tree) {
        return tree;
    }
    match tree.into_kind() {
        HirKind::Class(class) => {
            Hir::alternation(vec![Hir::class(class), Hir::literal([STAND_IN])])
        }
        HirKind::Repetition(it) => Hir::repetition(Repetition { sub: widen(*it.sub).into(), ..it }),
        HirKind::Capture(it) => Hir::capture(Capture { sub: widen(*it.sub).into(), ..it }),
        HirKind::Concat(parts) => Hir::concat(parts.into_iter().map(widen).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.into_iter().map(widen).collect()),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Look(_) => {
            unreachable!("these have no class")
        }
    }
}
