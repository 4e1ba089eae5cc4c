//! The memory in which fields are decoded and keys are put together.

use parking_lot::Mutex;

use super::batch_builder::Tray;
use super::extractor::{Extractor, Rooms};
use super::record_scanner::Inspector;
use crate::context::Context;
use crate::error::Result;
use crate::key::plan::Recipe;
use crate::key::skip_log::Ledger;
use crate::key::spec::Syntax;
use crate::message::display::size_and_limit;
use crate::sys::memory::pages::Pages;

/// A field that is decoded, or a key that is rebuilt, may take this part of what a record may.
const PARTS_PER_LONG_KEY: usize = 2;
/// Enough for the time of a log.
const LEAST_ROOM: usize = 32;

pub struct Scratch {
    pages: Pages,
    sizes: Sizes,
}

/// The sizes of the [`Rooms`].
#[derive(Clone, Copy)]
struct Sizes {
    field: usize,
    key: usize,
    haystack: usize,
}

impl Sizes {
    fn new(recipe: &Recipe, each: usize) -> Self {
        let decodes = matches!(recipe.key.syntax, Syntax::Csv | Syntax::Json);
        Self {
            field: if decodes { each } else { LEAST_ROOM },
            key: if Extractor::rebuilds(recipe) { each } else { 0 },
            haystack: if recipe.has_wildcards { each } else { 0 },
        }
    }

    fn total(self) -> usize {
        self.field + self.key + self.haystack
    }
}

impl Scratch {
    fn new(context: &Context, sizes: Sizes) -> Result<Self> {
        Ok(Self { pages: Pages::new(&context.budget, sizes.total())?, sizes })
    }

    #[inline(always)]
    pub fn rooms(&mut self) -> Rooms<'_> {
        // A split that cannot panic costs nothing where its room is not used.
        let (field, rest) = self.pages.split_at_mut_checked(self.sizes.field).unwrap_or_default();
        let (key, haystack) = rest.split_at_mut_checked(self.sizes.key).unwrap_or_default();
        Rooms { field, key, haystack }
    }
}

/// What the pickers of one pass share.
pub struct Workshop<'a> {
    pub context: &'a Context,
    pub(super) recipe: &'a Recipe,
    /// `None` for a sample.
    pub(super) ledger: Option<&'a Ledger>,
    /// A cap could not afford one for each thread. `None` if no thread needs it.
    pub(super) long: Option<Mutex<Scratch>>,
}

impl<'a> Workshop<'a> {
    /// With a picker for each thread.
    pub fn memory(context: &Context, recipe: &Recipe) -> usize {
        let [own, long] = Self::sizes(context, recipe).map(Sizes::total);
        if recipe.is_plain { 0 } else { long + context.threads * (own + Tray::memory(context)) }
    }

    fn sizes(context: &Context, recipe: &Recipe) -> [Sizes; 2] {
        let sizes = [context.tuning.block_size / 4, context.record_limit / PARTS_PER_LONG_KEY];
        sizes.map(|each| Sizes::new(recipe, each))
    }

    pub fn new(
        context: &'a Context,
        recipe: &'a Recipe,
        ledger: Option<&'a Ledger>,
    ) -> Result<Self> {
        let long = || Scratch::new(context, Self::sizes(context, recipe)[1]).map(Mutex::new);
        Ok(Self { context, recipe, ledger, long: (!recipe.is_plain).then(long).transpose()? })
    }

    pub(super) fn inspector(&self) -> Inspector<'a> {
        Inspector::new(self.recipe.framing, &self.recipe.key.heading(), self.ledger)
    }

    /// For one thread.
    pub(super) fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.context, Self::sizes(self.context, self.recipe)[0])
    }
}

/// Why a key that takes `length` bytes fits in no scratch.
pub fn too_long(context: &Context, length: usize) -> String {
    let [size, limit] = size_and_limit(length as u64, context.record_limit / PARTS_PER_LONG_KEY);
    let remedy = context.advise_cap(context.cap_for_record((length * PARTS_PER_LONG_KEY) as u64));
    format!("its key takes {size}, over the limit of {limit}; {remedy}")
}
