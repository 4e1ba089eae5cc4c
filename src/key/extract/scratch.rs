//! The memory in which fields are decoded and keys are put together.

use parking_lot::Mutex;

use super::batch_builder::BatchBuilder;
use super::extractor::{Extractor, ScratchBuffers};
use super::record_scanner::RecordScanner;
use crate::context::Context;
use crate::error::Result;
use crate::key::field::Field;
use crate::key::plan::KeyPlan;
use crate::key::skip_log::SkipLog;
use crate::message::display::size_and_limit;
use crate::sys::memory::pages::Pages;

/// A decoded field or a rebuilt key may take at most the record limit divided by this number.
const PARTS_PER_LONG_KEY: usize = 2;
/// The size of the field buffer if no long field is decoded or changed. It is enough for a few times or numbers.
const LEAST_FIELD_BUFFER: usize = 256;

pub struct Scratch {
    pages: Pages,
    sizes: ScratchSizes,
}

/// The sizes of the [`ScratchBuffers`].
#[derive(Clone, Copy)]
struct ScratchSizes {
    field: usize,
    key: usize,
    haystack: usize,
}

impl ScratchSizes {
    fn new(plan: &KeyPlan, each: usize) -> Self {
        let decodes = plan.key.syntax.rules().decodes_fields
            || plan.framing.has_directives
            || plan.fields.iter().any(Field::needs_room);
        Self {
            field: if decodes { each } else { LEAST_FIELD_BUFFER },
            key: if Extractor::rebuilds(plan) { each } else { 0 },
            haystack: if plan.has_wildcards { each } else { 0 },
        }
    }

    fn total(self) -> usize {
        self.field + self.key + self.haystack
    }
}

impl Scratch {
    fn new(context: &Context, sizes: ScratchSizes) -> Result<Self> {
        Ok(Self { pages: Pages::new(&context.budget, sizes.total())?, sizes })
    }

    #[inline(always)]
    pub fn buffers(&mut self) -> ScratchBuffers<'_> {
        // A split that cannot panic costs nothing where its buffer is not used.
        let (field, rest) = self.pages.split_at_mut_checked(self.sizes.field).unwrap_or_default();
        let (key, haystack) = rest.split_at_mut_checked(self.sizes.key).unwrap_or_default();
        ScratchBuffers { field, key, haystack }
    }
}

/// What the field batchers of one pass share.
pub struct SharedScratch<'a> {
    pub context: &'a Context,
    pub(super) plan: &'a KeyPlan,
    /// The skip log, or `None` if nothing is reported, as for a sample.
    pub(super) skip_log: Option<&'a SkipLog>,
    /// The scratch for long keys, or `None` if no thread needs it. The cap could not afford one for each thread.
    pub(super) long: Option<Mutex<Scratch>>,
}

impl<'a> SharedScratch<'a> {
    /// Returns the bytes that the shared scratch and a field batcher for each thread take together.
    pub fn memory(context: &Context, plan: &KeyPlan) -> usize {
        let [own, long] = Self::sizes(context, plan).map(ScratchSizes::total);
        if plan.is_plain {
            0
        } else {
            long + context.threads * (own + BatchBuilder::memory(context, plan))
        }
    }

    fn sizes(context: &Context, plan: &KeyPlan) -> [ScratchSizes; 2] {
        // A thread keeps the long scratch for all the keys of a record, so a whole document should fit in its own.
        let own = context.tuning.block_size / if plan.tokens.is_some() { 1 } else { 4 };
        let sizes = [own, context.record_limit / PARTS_PER_LONG_KEY];
        sizes.map(|each| ScratchSizes::new(plan, each))
    }

    pub fn new(
        context: &'a Context,
        plan: &'a KeyPlan,
        skip_log: Option<&'a SkipLog>,
    ) -> Result<Self> {
        let long = || Scratch::new(context, Self::sizes(context, plan)[1]).map(Mutex::new);
        Ok(Self { context, plan, skip_log, long: (!plan.is_plain).then(long).transpose()? })
    }

    pub(super) fn scanner(&self) -> RecordScanner<'a> {
        RecordScanner::new(self.plan.framing, &self.plan.key.header_spec(), self.skip_log)
    }

    /// Allocates one thread's own scratch.
    pub(super) fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.context, Self::sizes(self.context, self.plan)[0])
    }
}

/// Explains that a key of `length` bytes fits in no scratch, and advises a cap.
pub fn too_long(context: &Context, length: usize) -> String {
    let [size, limit] = size_and_limit(length as u64, context.record_limit / PARTS_PER_LONG_KEY);
    let remedy = context.advise_cap(context.cap_for_record((length * PARTS_PER_LONG_KEY) as u64));
    format!("its key takes {size}, over the limit of {limit}; {remedy}")
}
