//! Gathers the notices of inputs that threads meet in any order, and again in each pass.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;
use crate::notice::Notice;

#[derive(Default)]
pub struct Oddities(Mutex<BTreeMap<Notice, Oddity>>);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Oddity {
    /// The inputs that have it as a whole.
    inputs: BTreeSet<usize>,
    /// How many records have it.
    records: u64,
    /// The earliest input that has it, with the place there. It is `None` once that has been told.
    first: Option<(usize, String)>,
}

impl Oddity {
    fn keep_earliest(&mut self, input: usize, place: impl FnOnce() -> String) {
        if self.first.as_ref().is_none_or(|(earliest, _)| input < *earliest) {
            self.first = Some((input, place()));
        }
    }
}

impl Oddities {
    /// Notes a fact about a whole input, which counts once however often it is noted.
    pub fn note_input(&self, notice: Notice, input: usize, place: impl FnOnce() -> String) {
        let all = &mut *self.0.lock();
        let oddity = all.entry(notice).or_default();
        if oddity.inputs.insert(input) {
            oddity.keep_earliest(input, place);
        }
    }

    /// Notes a fact about a record of an input that is read once and in order.
    pub fn note_record(&self, notice: Notice, input: usize, place: impl FnOnce() -> String) {
        let all = &mut *self.0.lock();
        let oddity = all.entry(notice).or_default();
        oddity.records += 1;
        oddity.keep_earliest(input, place);
    }

    /// What one task of a cluster has to tell.
    pub fn list(&self) -> BTreeMap<Notice, Oddity> {
        self.0.lock().clone()
    }

    /// Adds the list of the task that comes next, whose inputs have these numbers in the job.
    pub fn append(&self, list: &BTreeMap<Notice, Oddity>, numbers: &[usize]) -> Option<()> {
        for (notice, Oddity { inputs, first, .. }) in list {
            for input in inputs {
                self.note_input(*notice, *numbers.get(*input)?, || {
                    first.clone().unwrap_or_default().1
                });
            }
        }
        Some(())
    }

    /// Gives each notice that has not been given, once all inputs have been read.
    pub fn report(&self, context: &Context) -> Result<()> {
        for (notice, Oddity { inputs, records, first }) in &mut *self.0.lock() {
            if let Some((_, place)) = first.take() {
                context.notifier.give(notice.times(inputs.len() as u64 + *records, place))?;
            }
        }
        Ok(())
    }
}
