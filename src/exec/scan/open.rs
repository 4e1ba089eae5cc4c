//! Opens a job's inputs as a key scan, and checks their headers and tallies.

use std::sync::Arc;

use super::KeyScan;
use super::counted::CountedKeys;
use crate::context::{Context, OutputLayout};
use crate::error::{Error, ErrorKind, Result};
use crate::input::{HeldHeader, Input, InputLayout, InputName, OpenRules, Sources, tally_overflow};
use crate::key::{
    Hasher, Key, KeyPlan, KeyShape, Needs, ResolvedKey, SetKeys, SharedScratch, SkipLog,
    SourceLabel, projection,
};
use crate::message::wording::either;
use crate::notice::Notice;
use crate::sys::memory::budget::Lease;
use crate::tally::{COUNT_LIMIT, PlacedTally};

/// How an operand is keyed. The sets of a job are read one after another, so they share one compiled key.
#[derive(Clone)]
struct CompiledKey {
    resolved: ResolvedKey,
    plan: KeyPlan,
    patterns: Arc<Lease>,
    hasher: Hasher,
}

impl CompiledKey {
    fn new(context: &Context, resolved: ResolvedKey, hasher: Hasher, needs: Needs) -> Result<Self> {
        let plan = KeyPlan::new(context, &resolved.key, needs)?;
        let patterns = Arc::new(context.budget.lease(plan.memory)?);
        let hasher = if plan.rolls_hashes() { hasher.for_ngrams() } else { hasher };
        Ok(Self { resolved, plan, patterns, hasher })
    }

    /// Gives the notices that the options call for, if the caller has chosen them.
    fn announced(self, context: &Context) -> Result<Self> {
        if self.resolved.is_given() {
            self.plan.notices().try_for_each(|notice| context.notifier.give(notice))?;
        }
        Ok(self)
    }
}

impl KeyScan {
    /// Opens `inputs`. If `key.yields` is set, text is keyed with the options of the tallies among the inputs.
    pub fn open(
        context: &Context,
        inputs: impl IntoIterator<Item = Result<Input>>,
        key: &Key,
        needs: Needs,
    ) -> Result<Self> {
        Self::of_sources(context, open_lists(context, [inputs], key, needs)?.remove(0), key, needs)
    }

    /// Fails if `key` suits neither text nor Parquet, with the error for text.
    pub fn check(context: &Context, key: &Key, needs: Needs) -> Result<()> {
        let check = |is_parquet| {
            let resolved = ResolvedKey::new(key, None, needs)?.for_sources(is_parquet)?;
            KeyPlan::new(context, &resolved.key, needs).map(drop)
        };
        check(false).or_else(|error| check(true).map_err(|_| error))
    }

    pub fn of_sources(
        context: &Context,
        sources: Sources,
        key: &Key,
        needs: Needs,
    ) -> Result<Self> {
        let lists = [sources];
        let may_have_a_model =
            key.defers_to_tally && !needs.locates && !needs.keeps_keyless && !needs.selects;
        let tally = if may_have_a_model { Sources::first_tally(&lists)? } else { None };
        let (resolved, [sources]) = (ResolvedKey::new(key, tally.as_deref(), needs)?, lists);
        let resolved = resolved.for_sources(sources.has_parquet())?;
        Self::new(
            context,
            sources,
            CompiledKey::new(context, resolved, Hasher::new(&context.tuning), needs)?
                .announced(context)?,
        )
    }

    /// Opens a scan for each of `operands`. The first has the first of `needs`, and the others the second. All are
    /// hashed alike.
    pub fn open_operands(
        context: &Context,
        operands: impl IntoIterator<Item = impl IntoIterator<Item = Result<Input>>>,
        key: &Key,
        others: &SetKeys,
        needs: [Needs; 2],
    ) -> Result<Vec<Self>> {
        let [needs, other_needs] = needs;
        let mut lists = open_lists(context, operands, key, needs)?;
        if lists.is_empty() {
            return Ok(Vec::new());
        }
        let tally = Sources::first_tally(&lists[1..])?;
        let (resolved, hasher) =
            (ResolvedKey::new(key, tally.as_deref(), needs)?, Hasher::new(&context.tuning));
        let (is_parquet, sources) = (lists[0].has_parquet(), lists.remove(0));
        let compiled =
            CompiledKey::new(context, resolved.clone().for_sources(is_parquet)?, hasher, needs)?;
        let printed = Self::new(context, sources, compiled.announced(context)?)?;
        let (resolved, hasher) =
            (resolved.for_sets(others, printed.plan.shape.is_compound), printed.hasher.clone());
        // The sets share one key for text, and one for Parquet.
        let (mut all, mut keys) = (vec![printed], [None, None]);
        for sources in lists {
            let is_alike = !sources.may_have_text() && !matches!(others, SetKeys::Lines);
            let is_parquet = sources.has_parquet() || (is_parquet && is_alike);
            let compiled = match &mut keys[usize::from(is_parquet)] {
                Some(compiled) => compiled,
                none => none.insert(CompiledKey::new(
                    context,
                    resolved.clone().for_sources(is_parquet)?,
                    hasher.clone(),
                    other_needs,
                )?),
            };
            all.push(Self::new(context, sources, compiled.clone())?);
        }
        all.last().map_or(Ok(()), |set| check_arity(&all[0].plan.shape, &set.plan.shape))?;
        Ok(all)
    }

    /// Opens the part of a cluster's input that one task reads. `key` must not take its options from a tally, since it
    /// was resolved with all the inputs in view.
    pub fn of_part(context: &Context, sources: Sources, key: &Key, needs: Needs) -> Result<Self> {
        let (resolved, hasher) =
            (ResolvedKey::new(key, None, needs)?, Hasher::new(&context.tuning));
        let compiled = CompiledKey::new(context, resolved, hasher, needs)?;
        Ok(Self { is_part: true, ..Self::new(context, sources, compiled)? })
    }

    fn new(context: &Context, sources: Sources, compiled: CompiledKey) -> Result<Self> {
        let (needs, CompiledKey { resolved, plan, patterns, hasher }) =
            (compiled.plan.needs, compiled);
        let has_one_header = (needs.prints && context.output_layout != OutputLayout::PerInput)
            || (needs.selects && plan.has_positions_in_table());
        let mut layout =
            InputLayout::new(context, plan.framing, plan.header_spec(), has_one_header);
        layout.projection = projection(&plan);
        if let Some(source) = sources
            .sources
            .iter()
            .find(|it| it.part().is_some())
            .filter(|_| needs.prints && !context.writes_parquet)
        {
            return Err(refuse_rows(&source.info.name));
        }
        if needs.prints && context.output_layout.is_per_input() {
            layout.keep_headers(sources.sources.len())?;
        }
        let (header, mut input) = HeldHeader::of(context, |hold| {
            sources.into_scan(layout, has_one_header.then_some(hold))
        })?;
        input.keeps_streams = needs.locates;
        let skip_log = || SkipLog::resume(context, input.count() as usize, plan.is_strict());
        let mut keys = Self {
            context: context.clone(),
            skip_log: plan.needs_skip_log().then(skip_log).transpose()?.flatten(),
            is_part: false,
            _patterns: patterns,
            input,
            plan,
            header,
            resolved,
            hasher,
            counted: CountedKeys::default(),
            text_records: 0,
            numbered: 0,
            has_warned_of_returns: false,
            has_fine_terms: false,
        };
        keys.skip_log.iter_mut().for_each(|skip_log| skip_log.ruled_out = keys.input.ruled_out);
        keys.check_columns()?;
        keys.admit_tallies()?;
        Ok(keys)
    }

    /// Makes the scan ready for passes whose job leases `reserved` more bytes while they run.
    pub fn prepare(&mut self, reserved: usize) -> Result<()> {
        self.peek()?;
        self.make_room(reserved)
    }

    /// Waits for the first pipe to show what it holds, before a plan shares out the memory.
    pub fn peek(&mut self) -> Result<()> {
        self.input.peek()?;
        self.admit_tallies()
    }

    /// Makes sure that a pass fits in memory beside `reserved` more bytes. Fails if a decoder does not fit.
    pub fn make_room(&mut self, reserved: usize) -> Result<()> {
        self.input.make_room(|context| SharedScratch::memory(context, &self.plan) + reserved)?;
        self.context.record_limit = self.input.context.record_limit;
        Ok(())
    }

    /// Encodes what a task of a cluster has skipped, for [`SkipLog::append`].
    pub fn skip_state(&self) -> Option<Vec<u8>> {
        self.skip_log.as_ref().map(SkipLog::encode)
    }

    /// Gives a notice if the whole input is one line. The caller must have seen a carriage return in that line.
    pub(super) fn check_line_ends(&mut self) -> Result<()> {
        let KeyPlan { framing, .. } = self.plan;
        let is_one_line = self.numbered == 1 && self.counted.head_records == 0;
        if is_one_line
            && framing.strips_return()
            && framing.csv.is_none()
            && !self.has_warned_of_returns
        {
            self.has_warned_of_returns = true;
            return self.context.notifier.give(Notice::OnlyReturns.about(""));
        }
        Ok(())
    }

    /// Checks the headers and tallies that a pass has found in streams, and at the end of the input gives
    /// the notices.
    pub(super) fn check_what_was_read(&mut self, has_ended: bool) -> Result<()> {
        self.skip_log.iter().for_each(|skip_log| skip_log.save(&self.context));
        if has_ended && self.skip_log.is_some() {
            self.check_columns()?;
        }
        self.admit_tallies()?;
        if has_ended && !self.is_part { self.give_notices() } else { Ok(()) }
    }

    /// Gives the notices about what has been read, unless they have been given. A job that stops early calls this.
    pub fn give_notices(&mut self) -> Result<()> {
        self.input.layout.input_notices.report(&self.context)?;
        let Some(skip_log) = self.skip_log.take() else { return Ok(()) };
        let label = |index| SourceLabel::of(self.input.origin(index));
        skip_log.close(&self.context, &self.plan, !self.counted.tallies.is_empty(), &label)
    }

    /// Checks the headers that are known so far, including those with no record under them.
    fn check_columns(&mut self) -> Result<()> {
        let mut origins = (0..self.input.count() as usize).map(|index| self.input.origin(index));
        origins.try_for_each(|origin| self.plan.bind(origin))
    }

    /// Checks the tallies that are known so far.
    pub fn admit_tallies(&mut self) -> Result<()> {
        (self.counted.tallies, self.counted.tally_records) = (self.input.tallies()?, 0);
        for PlacedTally { file, .. } in &self.counted.tallies {
            if let Some((action, lack)) = match self.plan.needs {
                Needs { prints: true, .. } | Needs { selects: true, .. } => {
                    Some(("print the lines of", "only their counts"))
                }
                Needs { locates: true, .. } => {
                    Some(("give positions in", "no file names or line numbers"))
                }
                _ if self.plan.key.values.is_some() => {
                    Some(("summarize", "no values of single records"))
                }
                _ => None,
            } {
                let message = format!(
                    "cannot {action} {}: it is a tally, which keeps {lack}; name the text that it was made of",
                    file.name()
                );
                return Err(Error::new(ErrorKind::Invalid, message).in_file(file.path()));
            }
            self.resolved.check(file, self.plan.needs)?;
            file.check_fits(&self.context)?;
            self.counted.tally_records += file.summary().records;
            if self.records() >= COUNT_LIMIT {
                return Err(tally_overflow());
            }
        }
        Ok(())
    }
}

/// Opens the lists of inputs of a job whose first list has `key` and `needs`.
fn open_lists(
    context: &Context,
    lists: impl IntoIterator<Item = impl IntoIterator<Item = Result<Input>>>,
    key: &Key,
    needs: Needs,
) -> Result<Vec<Sources>> {
    // A mistake in the options should not have to wait for a slow pipe.
    let check = &|| if key.defers_to_tally { Ok(()) } else { KeyScan::check(context, key, needs) };
    // A Rust caller may write to its pipe only once it has the iterator over the records.
    let may_wait =
        context.is_command || context.output_layout.is_per_input() || !needs.numbers_records();
    let streams_archives = !needs.locates && !needs.joins && !context.output_layout.is_per_input();
    let rules = OpenRules {
        streams_archives,
        before_waiting: may_wait.then_some(check),
        ..OpenRules::default()
    };
    Sources::open_each(context, lists, rules)
}

fn refuse_rows(name: &InputName) -> Error {
    let remedy = either(
        "dedup, intersect, subtract and select write them to --output-dir, or to an -o and a --removed that end in .parquet, and `select -f` prints columns",
        "Dedup, Sets and Select write them with run_into, and Select::rows returns columns",
    );
    let message = format!("cannot print the rows of {name} as text, since it is Parquet; {remedy}");
    Error::new(ErrorKind::Invalid, message).in_file(name.path())
}

fn check_arity(printed: &KeyShape, set: &KeyShape) -> Result<()> {
    let (ours, theirs) = (printed.names.len(), set.names.len());
    let may_match = ours == theirs || printed.has_open_range || set.has_open_range;
    if may_match && printed.is_compound == set.is_compound {
        return Ok(());
    }
    let remedy = either("--other-field as with -f", "Sets::other_fields as with Key::fields");
    let message =
        format!("cannot compare keys with different numbers of fields; name as many with {remedy}");
    Err(Error::new(ErrorKind::Invalid, message))
}
