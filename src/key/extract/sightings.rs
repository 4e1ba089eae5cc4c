//! Watches for a field of an aggregate that no record has, which is usually a misspelt name.

use crate::key::skip_log::findings::Symptom;

/// What one block has shown of the aggregates' fields. Only the first record with and without each field is reported.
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

    /// Returns the symptom to report, if a record is the first that has or lacks the field at `index`.
    pub fn note(&mut self, index: usize, is_there: bool) -> Option<Symptom> {
        if std::mem::replace(&mut self.seen[index][usize::from(is_there)], true) {
            return None;
        }
        self.unseen -= usize::from(is_there);
        Some(if is_there {
            Symptom::HasField(index as u32)
        } else {
            Symptom::LacksField(index as u32)
        })
    }
}
