//! `top`: the most or least frequent keys.

mod floor;
mod plan;
mod ranking;
mod sample;
mod search;
#[cfg(test)]
mod tests;

pub use ranking::Ranking;

use self::plan::Plan;
use self::search::Search;
use super::keys::{Keys, Role};
use super::selection::Query;
use crate::error::Result;
use crate::input::Input;
use crate::key::Key;
use crate::system::context::Context;
use crate::system::resources::Resources;

/// Finds the most frequent keys, exactly, within a memory cap.
///
/// Keys come by count descending, then by their bytes ascending.
///
/// ```
/// use linemill::{Input, Top};
///
/// let fruit = Input::reader(&b"fig\npear\nfig\napple\n"[..]);
/// let mut lines = Vec::new();
/// for entry in Top::new(2).memory(64 << 20).run([fruit])? {
///     let entry = entry?;
///     lines.push(format!("{} {}", entry.count(), entry.key().as_bstr()));
/// }
/// assert_eq!(lines, ["2 fig", "1 apple"]);
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Top {
    query: Query,
    pub(crate) key: Option<Key>,
    resources: Resources,
    /// Tests force each plan on every input.
    forced_plan: Option<Plan>,
}

impl Top {
    /// A job for the `limit` most frequent keys. They need not fit in memory.
    pub fn new(limit: u64) -> Self {
        let query = Query { limit, ..Query::ALL };
        Self { query, key: None, resources: Resources::default(), forced_plan: None }
    }

    /// Finds the least frequent keys instead. Ties still go by bytes ascending.
    pub fn least(mut self, least: bool) -> Self {
        self.query.least = least;
        self
    }

    /// Sets how keys are taken from the input. By default, as the tallies among it were keyed.
    pub fn key(mut self, key: Key) -> Self {
        self.key = Some(key);
        self
    }

    /// Sets all resources, in place of any set before.
    pub fn resources(mut self, resources: Resources) -> Self {
        self.resources = resources;
        self
    }

    /// Short for [`Resources::memory`].
    pub fn memory(mut self, bytes: u64) -> Self {
        self.resources = self.resources.memory(bytes);
        self
    }

    /// Reads `inputs`, text and tallies, as one sequence of records and ranks their keys.
    pub fn run(&self, inputs: impl IntoIterator<Item = Input>) -> Result<Ranking> {
        self.run_in(&Context::new(&self.resources)?, inputs.into_iter().map(Ok))
    }

    pub(crate) fn run_in(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<Ranking> {
        let keys = Keys::open(context, inputs, self.key.as_ref(), Role::Counted)?;
        Search::new(context, keys, self.query).run(self.forced_plan)
    }
}
