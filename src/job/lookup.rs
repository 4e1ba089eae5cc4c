//! `info` and `lookup`: the totals of one tally, and the amounts of single keys in it.

use std::sync::Arc;

use super::count::Totals;
use crate::agg::{Amount, WidestState};
use crate::context::Context;
use crate::error::Result;
use crate::input::{Input, Sources};
use crate::key::{Key, KeyPlan, KeyShape, Needs, key_of_line, listed_key};
use crate::run::{Cursor, Sequence};
use crate::tally::{PlacedTally, TallyFile};

/// A tally that is open for lookups.
pub struct OpenTally {
    context: Context,
    pub file: Arc<TallyFile>,
    pub key: Key,
    pub shape: KeyShape,
    /// The key plan that turns the text of a lookup into a key.
    plan: KeyPlan,
    /// The cursor that lookups share, which the first lookup opens.
    search: Option<LookupCursor>,
}

/// Where the last lookup has left off.
struct LookupCursor {
    /// A cursor at the first key that is not below `target`.
    cursor: Box<dyn Cursor<WidestState>>,
    target: Vec<u8>,
    /// The value at the cursor, or `None` if every key of the tally is below `target`.
    value: Option<WidestState>,
}

impl OpenTally {
    pub fn open(context: &Context, input: Input) -> Result<Self> {
        let file = Sources::only_tally(context, input)?;
        let key = Key::of(&file)?;
        let shape = KeyPlan::new(context, &key, Needs::COUNTED)?.shape;
        let plan = KeyPlan::new(context, &listed_key(&key, shape.is_compound), Needs::COUNTED)?;
        Ok(Self { context: context.clone(), file, key, shape, plan, search: None })
    }

    pub fn totals(&self) -> Totals {
        let summary = self.file.summary();
        Totals { records: summary.records, distinct: summary.distinct, once: summary.once }
    }

    /// Returns the key that each of `texts` stands for, with its amount if the tally has the key.
    pub fn find_all<'a>(
        &mut self,
        texts: impl IntoIterator<Item = &'a [u8]>,
    ) -> Result<Vec<(Vec<u8>, Option<Amount>)>> {
        let (mut found, mut wanted) = (Vec::new(), Vec::new());
        for (index, text) in texts.into_iter().enumerate() {
            let key = key_of_line(&self.plan, text);
            wanted.extend(key.is_some().then_some(index));
            found.push((key.unwrap_or_else(|| text.into()), None));
        }
        // The keys are looked up in ascending order, so that each block is decoded once.
        wanted.sort_by_key(|&index| &found[index].0);
        for index in wanted {
            found[index].1 = self.find(&found[index].0)?;
        }
        Ok(found)
    }

    fn find(&mut self, key: &[u8]) -> Result<Option<Amount>> {
        // A failure leaves the cursor at an unknown place, so the cursor is put back only on success.
        let search = match self.search.take() {
            Some(last)
                if *last.target <= *key && (last.value.is_none() || key <= last.cursor.key()) =>
            {
                last
            }
            last => {
                let open = || PlacedTally { file: self.file.clone(), base: 0 }.open(&self.context);
                let mut cursor = last.map_or_else(open, |last| Ok(last.cursor))?;
                LookupCursor { value: cursor.seek(key)?, cursor, target: key.into() }
            }
        };
        let LookupCursor { cursor, value, .. } = self.search.insert(search);
        let amount = |value| self.shape.aggregation.amount_of(value);
        Ok(value.filter(|_| cursor.key() == key).map(amount))
    }

    pub fn verify(&self) -> Result<()> {
        self.context.monitor.begin("verify", Some(self.file.length()));
        self.file.verify(&self.context)
    }
}
