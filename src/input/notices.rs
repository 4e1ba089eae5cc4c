//! Gathers the notices about inputs, which threads meet in any order and meet again in each pass.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::error::Result;
use crate::notice::Notice;

#[derive(Default)]
pub struct InputNotices(Mutex<BTreeMap<Notice, InputNotice>>);

/// The occurrences of one kind of notice among the inputs.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct InputNotice {
    /// The inputs to which the notice applies as a whole.
    inputs: BTreeSet<usize>,
    /// The number of records to which the notice applies.
    records: u64,
    /// The earliest input with the notice, and the place in that input. It is `None` once the notice has been given.
    first: Option<(usize, String)>,
}

impl InputNotice {
    fn keep_earliest(&mut self, input: usize, place: impl FnOnce() -> String) {
        if self.first.as_ref().is_none_or(|(earliest, _)| input < *earliest) {
            self.first = Some((input, place()));
        }
    }
}

impl InputNotices {
    /// Notes a fact about a whole input, which counts once however often it is noted.
    pub fn note_input(&self, notice: Notice, input: usize, place: impl FnOnce() -> String) {
        let all = &mut *self.0.lock();
        let entry = all.entry(notice).or_default();
        if entry.inputs.insert(input) {
            entry.keep_earliest(input, place);
        }
    }

    /// Notes a fact about a record of an input that is read once and in order.
    pub fn note_record(&self, notice: Notice, input: usize, place: impl FnOnce() -> String) {
        let all = &mut *self.0.lock();
        let entry = all.entry(notice).or_default();
        entry.records += 1;
        entry.keep_earliest(input, place);
    }

    /// Returns the notices so far, for a cluster task to send on.
    pub fn list(&self) -> BTreeMap<Notice, InputNotice> {
        self.0.lock().clone()
    }

    /// Adds the notices of the next cluster task. `numbers` maps the task's input numbers to the job's.
    pub fn append(&self, list: &BTreeMap<Notice, InputNotice>, numbers: &[usize]) -> Option<()> {
        for (notice, InputNotice { inputs, first, .. }) in list {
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
        for (notice, InputNotice { inputs, records, first }) in &mut *self.0.lock() {
            if let Some((_, place)) = first.take() {
                context.notifier.give(notice.times(inputs.len() as u64 + *records, place))?;
            }
        }
        Ok(())
    }
}
