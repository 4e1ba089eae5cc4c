//! Gathers the judged records of a block, and writes them when the blocks before it are written.

use super::tokens::TokenVerdicts;
use crate::context::Context;
use crate::error::Result;
use crate::format::Framing;
use crate::key::{BatchRecords, HashedKey, KeyPlan, RecordSpan};
use crate::run::bytes::{COPY_SLACK, copy_start};
use crate::sys::memory::pages::Pages;
use crate::sys::thread::stats::FilterCounts;
use crate::sys::thread::turns::{Output, Turns};

/// The outputs of a filter. Each gets records with their terminators, but a long record and its terminator come in
/// separate calls.
#[derive(Default)]
pub struct FilterOutputs<'a> {
    pub kept: Option<Output<'a>>,
    pub removed: Option<Output<'a>>,
    /// A callback that gets the index of the source of the next kept records, if each source has an output of its own.
    pub on_source: Option<&'a (dyn Fn(usize) -> Result<()> + Sync)>,
}

impl<'a> FilterOutputs<'a> {
    /// Makes the outputs of a job that only writes the records that it keeps.
    pub fn of(kept: Output<'a>) -> Self {
        Self { kept: Some(kept), ..Self::default() }
    }
}

/// The state that the printers of all threads share and change in turn.
pub(super) struct PrintState<'a, 'o> {
    outputs: &'a mut FilterOutputs<'o>,
    /// The number of records that are judged and need no further pass.
    pub records: u64,
    pub picked: FilterCounts,
    /// Whether a record was left to the next pass, so that all later ones must be.
    pub has_stopped: bool,
}

impl<'a, 'o> PrintState<'a, 'o> {
    pub fn new(outputs: &'a mut FilterOutputs<'o>) -> Self {
        Self { outputs, records: 0, picked: FilterCounts::default(), has_stopped: false }
    }

    fn output(&mut self, verdict: bool) -> &mut Option<Output<'o>> {
        if verdict { &mut self.outputs.kept } else { &mut self.outputs.removed }
    }

    fn write(&mut self, source: usize, verdict: bool, bytes: &[u8]) -> Result<()> {
        if self.has_stopped || bytes.is_empty() {
            return Ok(());
        }
        self.outputs.on_source.map_or(Ok(()), |on_source| on_source(source))?;
        self.output(verdict).as_mut().map_or(Ok(()), |output| output(bytes))
    }
}

/// A buffer for the records of a block that have the same verdict.
struct OutputBuffer {
    verdict: bool,
    buffer: Pages,
    filled: usize,
}

#[repr(align(128))]
pub(super) struct RecordPrinter<'t, 'a, 'o> {
    turns: &'t Turns<'t, PrintState<'a, 'o>>,
    framing: Framing,
    /// The verdict on a record without a key.
    keeps_keyless: bool,
    /// `None` if a record has one key at most.
    tokens: Option<TokenVerdicts>,
    /// The records that are not yet written, in one buffer for each output.
    pending: Vec<OutputBuffer>,
    block: u64,
    source: usize,
    records: u64,
    picked: FilterCounts,
}

impl<'t, 'a, 'o> RecordPrinter<'t, 'a, 'o> {
    pub fn memory(context: &Context) -> usize {
        2 * Self::pending_size(context)
    }

    /// Returns the size of a buffer that holds a block and the end of its last record, unless that record is long.
    fn pending_size(context: &Context) -> usize {
        context.tuning.block_size / 8 * 9 + 2 * COPY_SLACK
    }

    /// Makes one thread's printer. It must be called before the first turn is passed.
    pub fn new(
        context: &Context,
        plan: &KeyPlan,
        turns: &'t Turns<'t, PrintState<'a, 'o>>,
    ) -> Result<Self> {
        let mut pending = Vec::new();
        for verdict in [true, false] {
            if turns.take(0)?.output(verdict).is_some() {
                let buffer = Pages::new(&context.budget, Self::pending_size(context))?;
                pending.push(OutputBuffer { verdict, buffer, filled: 0 });
            }
        }
        Ok(Self {
            turns,
            framing: plan.framing,
            keeps_keyless: plan.needs.keeps_keyless,
            tokens: plan.tokens.map(|_| TokenVerdicts::default()),
            pending,
            block: 0,
            source: 0,
            records: 0,
            picked: FilterCounts::default(),
        })
    }

    pub fn begin(&mut self, block: u64, source: usize) {
        (self.block, self.source) = (block, source);
        (self.records, self.picked) = (0, FilterCounts::default());
        self.tokens.iter_mut().for_each(TokenVerdicts::clear);
    }

    /// Adds the records of `keys`, and the records without a key that start before the offset `undecided`.
    pub fn add(
        &mut self,
        records: BatchRecords,
        keys: &[HashedKey],
        mut verdicts: &[bool],
        undecided: Option<usize>,
    ) -> Result<()> {
        self.records += keys.len() as u64;
        let Some(spans) = records.spans else {
            return self
                .buffer_by_verdict(records.block, keys, verdicts, |key| (key.start, key.length));
        };
        let (mut spans, place) =
            (&spans[..keys.len()], |span: RecordSpan| (span.start(), span.length()));
        if let Some(tokens) = &mut self.tokens {
            tokens.add(spans, verdicts, self.keeps_keyless);
            // The next pass gives out all the keys of an undecided record again.
            self.records -= undecided.map_or(0, |start| tokens.take_keys_of(start));
            spans = &[];
        }
        let is_due =
            |span: &&RecordSpan| undecided.is_none_or(|start| (span.start() as usize) < start);
        for keyless in records.keyless.iter().take_while(is_due) {
            let earlier = spans.partition_point(|span| span.start() < keyless.start());
            self.buffer_by_verdict(records.block, &spans[..earlier], verdicts, place)?;
            if self.framing.is_directive(&records.block[keyless.range()]) {
                // A directive is no record, and both outputs need it.
                let picked = self.picked;
                self.buffer_by_verdict(records.block, &[*keyless; 2], &[true, false], place)?;
                self.picked = picked;
            } else {
                let is_swayed = self.tokens.as_mut().is_some_and(|it| it.is_swayed(*keyless));
                self.buffer_by_verdict(
                    records.block,
                    &[*keyless],
                    &[self.keeps_keyless ^ is_swayed],
                    place,
                )?;
            }
            (spans, verdicts) = (&spans[earlier..], &verdicts[earlier..]);
        }
        self.buffer_by_verdict(records.block, spans, verdicts, place)
    }

    /// Copies each record to the buffer for its verdict. `place` gives the start and the length of a record in `text`.
    fn buffer_by_verdict<R: Copy>(
        &mut self,
        text: &[u8],
        records: &[R],
        verdicts: &[bool],
        place: impl Fn(R) -> (u32, u32),
    ) -> Result<()> {
        let (terminator, strips_return) = (self.framing.terminator, self.framing.strips_return());
        // Sums of few enough verdicts fit in bytes, which vector code adds fastest.
        let kept = |some: &[bool]| {
            u64::from(some.iter().map(|&it| u8::from(it)).fold(0, u8::wrapping_add))
        };
        let printed = verdicts[..records.len()].chunks(192).map(kept).sum();
        self.picked += FilterCounts { printed, removed: records.len() as u64 - printed };
        for pending in &mut self.pending {
            let (buffer, mut filled) = (&mut *pending.buffer, pending.filled);
            for (chunk, verdicts) in records.chunks(u64::BITS as usize).zip(verdicts.chunks(64)) {
                // The verdicts are packed into bits, so that no branch depends on a single verdict.
                let is_ours = |&verdict: &bool| u64::from(verdict == pending.verdict);
                let mut ours = (verdicts[..chunk.len()].iter().rev())
                    .fold(0, |later, verdict| later << 1 | is_ours(verdict));
                while ours != 0 {
                    let (start, length) = place(chunk[ours.trailing_zeros() as usize]);
                    ours &= ours - 1;
                    let (record, length) = (&text[start as usize..], length as usize);
                    let length = length + usize::from(strips_return & (record[length] == b'\r'));
                    if filled + length >= buffer.len() {
                        let mut turn = self.turns.take(self.block)?;
                        turn.write(
                            self.source,
                            pending.verdict,
                            &buffer[..std::mem::take(&mut filled)],
                        )?;
                        turn.write(self.source, pending.verdict, &record[..length])?;
                    } else {
                        copy_start(&mut buffer[filled..], record, length);
                        filled += length;
                    }
                    buffer[filled] = terminator;
                    filled += 1;
                }
            }
            pending.filled = filled;
        }
        Ok(())
    }

    /// Writes the buffered records and passes the turn. If any records are left to the next pass, `give_back` gets the
    /// offset in the block at which they start.
    pub fn finish(
        &mut self,
        undecided: Option<usize>,
        give_back: impl FnOnce(usize) -> Result<()>,
    ) -> Result<()> {
        let mut turn = self.turns.take(self.block)?;
        for pending in &mut self.pending {
            turn.write(
                self.source,
                pending.verdict,
                &pending.buffer[..std::mem::take(&mut pending.filled)],
            )?;
        }
        if turn.has_stopped {
            give_back(0)?;
        } else {
            turn.records += self.records;
            turn.picked += self.picked;
            turn.has_stopped = undecided.map(give_back).transpose()?.is_some();
        }
        turn.pass();
        Ok(())
    }
}
