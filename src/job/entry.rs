//! One row of an answer.

use super::key_bytes::KeyBytes;
use super::row::Row;
use crate::run::{Amount, Sum};

/// A key and how often it occurred, or what its records add up to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    amount: Amount,
    group: Option<KeyBytes>,
    key: KeyBytes,
}

impl Entry {
    pub(super) fn new(Row { amount, group, key }: Row, is_compound: bool) -> Self {
        let group = group.map(|group| KeyBytes::new(group, true));
        Self { amount, group, key: KeyBytes::new(key, is_compound) }
    }

    /// How many records had this key. In a job with a [sum](Self::sum), the whole part of that, as
    /// far as it fits.
    pub fn count(&self) -> u64 {
        self.amount.whole()
    }

    /// The exact sum, if [`Key::sum`](crate::Key::sum) asked for one.
    pub fn sum(&self) -> Option<Sum> {
        self.amount.sum()
    }

    /// Its group, if [`Top::per`](crate::Top::per) asked for groups.
    pub fn group(&self) -> Option<&KeyBytes> {
        self.group.as_ref()
    }

    /// The key.
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }
}
