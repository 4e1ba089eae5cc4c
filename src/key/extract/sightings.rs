//! Watches for what no record has, such as the field of an aggregate, which usually means a misspelt name.

use crate::key::skip_log::findings::Symptom;

/// What one block has shown of some fields. Only the first record with and without each is reported.
pub struct Sightings {
    /// For each field, whether a record has lacked it, and whether one has had it.
    seen: Vec<[bool; 2]>,
    /// How many fields no record has had yet.
    unseen: usize,
}

impl Sightings {
    pub fn new(fields: usize) -> Self {
        Self { seen: vec![[false; 2]; fields], unseen: fields }
    }

    pub fn clear(&mut self) {
        self.seen.fill([false; 2]);
        self.unseen = self.seen.len();
    }

    /// Whether every field has been seen, so that later records need not be watched.
    #[inline(always)]
    pub fn are_complete(&self) -> bool {
        self.unseen == 0
    }

    /// Returns the symptom to report, if a record is the first that lacks or has the field at `index`. `symptoms` are
    /// those for the two cases.
    #[inline(always)]
    pub fn note(
        &mut self,
        index: usize,
        is_there: bool,
        symptoms: [fn(u32) -> Symptom; 2],
    ) -> Option<Symptom> {
        if std::mem::replace(&mut self.seen[index][usize::from(is_there)], true) {
            return None;
        }
        self.unseen -= usize::from(is_there);
        Some(symptoms[usize::from(is_there)](index as u32))
    }
}
