//! Regular expressions whose memory is bounded by the cap.

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

use crate::system::context::Context;
use crate::system::{KIB, MIB};

/// What the backtracker may take in one thread, to find capture groups.
const BACKTRACKER: usize = 256 * KIB;

/// Compiles the expressions of one job, and adds up what they take.
pub struct Patterns {
    size_limit: usize,
    cache_size: usize,
    threads: usize,
    pub memory: usize,
}

impl Patterns {
    pub fn new(context: &Context) -> Self {
        let cap = context.usable_cap as usize;
        let (size_limit, cache_size) = ((cap / 32).min(64 * MIB), cap / 128 / context.threads);
        Self {
            size_limit,
            cache_size: cache_size.min(2 * MIB),
            threads: context.threads,
            memory: 0,
        }
    }

    /// One that matches where any of `patterns` does. Each thread should use a clone of its own.
    pub fn compile(&mut self, patterns: &[impl AsRef<str>]) -> Result<Regex, String> {
        let config = Regex::config()
            .utf8_empty(false)
            .nfa_size_limit(Some(self.size_limit))
            .onepass_size_limit(Some(self.size_limit))
            .hybrid_cache_capacity(self.cache_size);
        let mut builder = Regex::builder();
        let built = builder.configure(config).syntax(syntax::Config::new().utf8(false));
        let regex = built.build_many(patterns).map_err(|error| match error.syntax_error() {
            // The lines before it only repeat the pattern.
            Some(error) => {
                let message = error.to_string();
                let cause = message.rsplit("error: ").next().unwrap_or_default();
                format!(r"{cause}; put a \ before a character that is meant as it is")
            }
            None => "it is too large for the memory cap; raise --memory".into(),
        })?;
        let (size, groups) = (regex.memory_usage(), regex.group_info().all_group_len());
        let backtracker = if groups > patterns.len() { BACKTRACKER } else { 0 };
        let per_thread = 2 * self.cache_size + backtracker + size * groups.div_ceil(patterns.len());
        self.memory += size + self.threads * per_thread;
        Ok(regex)
    }
}
