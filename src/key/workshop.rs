//! The memory in which fields are decoded and keys are put together.

use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::builder::Syntax;
use super::extractor::{Extractor, Rooms};
use super::ledger::Ledger;
use super::recipe::Recipe;
use super::tray::Tray;
use crate::error::Result;
use crate::system::context::Context;
use crate::system::display::memory_flag;
use crate::system::pages::Pages;

/// A field that is decoded, or a key that is rebuilt, may take this part of what a record may.
const PARTS_PER_LONG_KEY: usize = 2;
/// Enough for the time of a log.
const LEAST_ROOM: usize = 32;

pub struct Scratch {
    pages: Pages,
    field_size: usize,
}

impl Scratch {
    fn sizes(recipe: &Recipe, each: usize) -> (usize, usize) {
        let decodes = matches!(recipe.key.syntax, Syntax::Csv | Syntax::Json);
        (
            if decodes { each } else { LEAST_ROOM },
            if Extractor::rebuilds(recipe) { each } else { 0 },
        )
    }

    fn new(context: &Context, (field_size, key_size): (usize, usize)) -> Result<Self> {
        Ok(Self { pages: Pages::new(&context.budget, field_size + key_size)?, field_size })
    }

    #[inline(always)]
    pub fn rooms(&mut self) -> Rooms<'_> {
        let (field, key) = self.pages.split_at_mut(self.field_size);
        Rooms { field, key }
    }
}

/// What the pickers of one pass share.
pub struct Workshop<'a> {
    pub(super) context: &'a Context,
    pub(super) recipe: &'a Recipe,
    /// `None` for a sample.
    pub(super) ledger: Option<&'a Ledger>,
    /// A cap could not afford one for each thread. `None` if no thread needs it.
    pub(super) long: Option<Mutex<Scratch>>,
}

impl<'a> Workshop<'a> {
    /// With a picker for each thread.
    pub fn memory(context: &Context, recipe: &Recipe) -> usize {
        let [(own_field, own_key), (long_field, long_key)] = Self::sizes(context, recipe);
        let picker = own_field + own_key + Tray::memory(context);
        if recipe.is_plain { 0 } else { long_field + long_key + context.threads * picker }
    }

    fn sizes(context: &Context, recipe: &Recipe) -> [(usize, usize); 2] {
        let sizes = [context.tuning.block_size / 4, context.record_limit / PARTS_PER_LONG_KEY];
        sizes.map(|each| Scratch::sizes(recipe, each))
    }

    pub fn new(
        context: &'a Context,
        recipe: &'a Recipe,
        ledger: Option<&'a Ledger>,
    ) -> Result<Self> {
        let long = || Scratch::new(context, Self::sizes(context, recipe)[1]).map(Mutex::new);
        Ok(Self { context, recipe, ledger, long: (!recipe.is_plain).then(long).transpose()? })
    }

    /// For one thread.
    pub(super) fn scratch(&self) -> Result<Scratch> {
        Scratch::new(self.context, Self::sizes(self.context, self.recipe)[0])
    }
}

/// Why a key that takes `length` bytes fits in no scratch.
pub fn too_long(context: &Context, length: usize) -> String {
    let limit = HumanBytes((context.record_limit / PARTS_PER_LONG_KEY) as u64);
    let remedy = memory_flag(context.cap_for_record((length * PARTS_PER_LONG_KEY) as u64));
    format!("its key takes {}, over the limit of {limit}; use {remedy}", HumanBytes(length as u64))
}
