//! `top`: the most or least frequent keys.

mod floor;
mod plan;
mod sample;
mod search;
#[cfg(test)]
mod tests;
mod thresholds;
mod weighted;
#[cfg(test)]
mod weighted_tests;
mod weights;

pub use self::floor::Floor;
use self::plan::TopPlan;
pub use self::sample::Sample;
use self::search::TopSearch;
use super::identity::JobIdentity;

use crate::context::Context;
use crate::error::Result;
use crate::exec::scan::KeyScan;
use crate::exec::top_n::{RankQuery, RankedRows};
use crate::input::Input;
use crate::key::{Key, Needs};

/// All that the answer of `top` depends on, apart from its input.
#[derive(Clone, Debug)]
pub struct TopSpec {
    pub limit: u64,
    pub least: bool,
    /// The field for each of whose values the keys are ranked separately (`--per`).
    pub group: Option<String>,
    pub key: Key,
}

impl TopSpec {
    pub fn run(
        &self,
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
    ) -> Result<RankedRows> {
        let mut keys = KeyScan::open(context, inputs, &self.grouped_key(), Needs::RANKED)?;
        keys.prepare(0)?;
        let query = RankQuery { aggregation: keys.plan.shape.aggregation, ..self.query() };
        TopSearch::new(context, keys, query).run(context.tuning.forced_plan.map(TopPlan::named))
    }

    /// Returns the key with the group as its first field.
    pub fn grouped_key(&self) -> Key {
        let mut key = self.key.clone();
        key.group.clone_from(&self.group);
        key
    }

    pub fn query(&self) -> RankQuery {
        RankQuery {
            limit: self.limit,
            least: self.least,
            is_grouped: self.group.is_some(),
            ..RankQuery::ALL
        }
    }

    #[deny(unused_variables)]
    pub fn identity(&self) -> JobIdentity {
        let Self { limit, least, group, key } = self;
        JobIdentity::of("top")
            .values("-n", [limit])
            .switch("--least", *least)
            .values("--per", group)
            .key(key)
    }
}
