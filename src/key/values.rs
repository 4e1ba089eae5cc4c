//! The fields that a job reads beside the key, for a sum or for aggregates.

use super::filter::notation::{Notation, TermFault};
use super::filter::number::Term;
use super::{HashedKey, compound};
use crate::agg::summary::Reading;
use crate::agg::{Decimal, PackedTerm};
use crate::time::Clock;

/// Where an aggregate's field is found, and what is taken from it.
#[derive(Clone, Copy)]
pub struct ValueSlot {
    pub slot: usize,
    pub reading: Reading,
    pub dash_is_zero: bool,
}

/// The fields of a job's aggregates. The numbers of a record go into its batch. Its texts are put before its key, as
/// fields that are not normalised, since a text may be as long as a key.
#[derive(Clone)]
pub struct ValuePlan {
    pub notation: Notation,
    pub clock: Clock,
    pub numbers: Vec<ValueSlot>,
    pub texts: Vec<ValueSlot>,
}

/// What one record gives beside its key.
#[derive(Default)]
pub struct RecordValues {
    /// The term, if the job has a sum.
    pub term: Decimal,
    pub numbers: Vec<PackedTerm>,
}

impl ValuePlan {
    /// Reads `field`, which is that of `value`. Returns `None` for no value.
    #[inline(always)]
    pub(super) fn number(&self, value: ValueSlot, field: &[u8]) -> Result<Option<Term>, TermFault> {
        if value.reading.takes_numbers() {
            return self.notation.term(field, value.dash_is_zero);
        }
        Ok(self.text(value, field).map(|_| Term { value: Decimal::default(), is_rounded: false }))
    }

    #[inline(always)]
    fn text<'a>(&self, value: ValueSlot, field: &'a [u8]) -> Option<&'a [u8]> {
        Some(self.notation.without_dash(field, value.dash_is_zero))
            .filter(|it| !self.notation.is_null(it))
    }

    /// Replaces `texts` with those at the start of `key`, still escaped, and cuts them off it.
    #[inline(always)]
    pub fn split_texts<'k>(
        &self,
        padded: &'k [u8],
        key: &mut HashedKey,
        texts: &mut Vec<Option<&'k [u8]>>,
    ) {
        texts.clear();
        let (mut start, end) = (key.start as usize, (key.start + key.length) as usize);
        for &value in &self.texts {
            let text_end = compound::field_end(padded, start..end);
            texts.push(self.text(value, &padded[start..text_end]));
            start = end.min(text_end + 1);
        }
        (key.start, key.length) = (start as u32, (end - start) as u32);
    }
}
