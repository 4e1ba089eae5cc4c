//! The aggregates of one group, gathered in bounded memory from its states and then from its sorted streams.

use std::ops::Range;
use std::sync::Arc;

use super::aggregate::WHOLE_LEVEL;
use super::layout::{Formula, SummaryLayout};
use super::{figure, number_code};
use crate::agg::Decimal;

pub struct GroupSummary {
    layout: Arc<SummaryLayout>,
    /// The most records of one group that are in the streams but in no state.
    most_uncounted: u64,
    state: Vec<u64>,
    streams: Vec<StreamProgress>,
}

#[derive(Clone, Default)]
struct StreamProgress {
    distinct: u64,
    /// The number of values so far, repeats included, which is the rank of the next.
    seen: u64,
    /// The next ranks at which a quantile may lie.
    wanted: Range<u64>,
    /// The values that a quantile may need, ascending, each after the rank that follows its last.
    candidates: Vec<(u64, Decimal)>,
}

impl GroupSummary {
    /// Returns the bytes that a summary takes for each record that may be uncounted. A list may be half empty.
    pub fn memory_per_uncounted(layout: &SummaryLayout) -> usize {
        let is_quantile = |formula: &&Formula| matches!(formula, Formula::Quantile { .. });
        2 * size_of::<(u64, Decimal)>() * layout.formulas.iter().filter(is_quantile).count()
    }

    pub fn new(layout: &Arc<SummaryLayout>, most_uncounted: u64) -> Self {
        Self {
            most_uncounted,
            state: layout.initial.clone(),
            streams: vec![StreamProgress::default(); layout.streams()],
            layout: layout.clone(),
        }
    }

    #[inline(always)]
    pub fn clear(&mut self) {
        self.state
            .iter_mut()
            .zip(&self.layout.initial)
            .for_each(|(word, &initial)| *word = initial);
        for stream in &mut self.streams {
            (stream.distinct, stream.seen, stream.wanted) = (0, 0, 0..0);
            stream.candidates.clear();
        }
    }

    /// Adds an encoded state that occurred `times` times. Returns `None` if the bytes are no state.
    pub fn add_state(&mut self, bytes: &[u8], times: u64) -> Option<()> {
        self.layout.merge(&mut self.state, bytes, times)
    }

    /// Adds the next value of `stream`, which occurred `times` times. All states must come first, since their counts
    /// tell which ranks the quantiles may need. Returns `None` if the value cannot be one of this stream.
    #[inline(always)]
    pub fn add_value(&mut self, stream: usize, value: &[u8], times: u64) -> Option<()> {
        let progress = self.streams.get_mut(stream)?;
        (progress.distinct, progress.seen) =
            (progress.distinct + 1, progress.seen.checked_add(times)?);
        if progress.seen > progress.wanted.start && stream >= self.layout.texts {
            progress.candidates.push((progress.seen, number_code::decode(value)?));
            if progress.seen >= progress.wanted.end {
                self.find_wanted(stream);
            }
        }
        Some(())
    }

    /// Finds the next ranks of `stream` at which a quantile lies, for any number of uncounted records.
    fn find_wanted(&mut self, stream: usize) {
        let ranks = |formula: &Formula| match *formula {
            Formula::Quantile { count, stream: own, level } if own == stream => {
                let least = count.count(&self.state);
                Some(position(least, level).0..position(least + self.most_uncounted, level).0 + 2)
            }
            _ => None,
        };
        let progress = &mut self.streams[stream];
        let ahead =
            self.layout.formulas.iter().filter_map(ranks).filter(|it| it.end > progress.seen);
        progress.wanted = ahead.min_by_key(|ranks| ranks.start).unwrap_or(u64::MAX..u64::MAX);
    }

    /// Completes the counts once the group has ended. Returns `None` if the streams disagree with them.
    #[inline(always)]
    pub fn finish(&mut self) -> Option<()> {
        if let Some(count) = self.layout.stream_count {
            let seen = self.streams[self.layout.texts].seen;
            let uncounted = seen
                .checked_sub(count.count(&self.state))
                .filter(|&it| it <= self.most_uncounted)?;
            self.state.iter_mut().for_each(|count| *count += uncounted);
        }
        Some(())
    }

    /// Returns the number of records, if the layout counts them.
    pub fn records(&self) -> Option<u64> {
        self.layout.records.map(|records| records.count(&self.state))
    }

    /// Appends a number by which groups rank as by their first figure, or nothing if that has too few values.
    pub fn write_rank(&self, out: &mut String) {
        match self.layout.formulas[0] {
            Formula::Extreme(fold) => {
                fold.extreme(&self.state).into_iter().for_each(|it| figure::write_exact(out, it))
            }
            _ => self.write_figure(out, 0),
        }
    }

    /// Appends the figures of the aggregates, with tabs between them.
    pub fn write_figures(&self, out: &mut String) {
        for index in 0..self.layout.formulas.len() {
            out.extend((index > 0).then_some('\t'));
            self.write_figure(out, index);
        }
    }

    /// Appends the figure of the aggregate at `index`, or nothing if that has too few values.
    fn write_figure(&self, out: &mut String, index: usize) {
        let state = &self.state;
        match self.layout.formulas[index] {
            Formula::Count(count) => out.push_str(itoa::Buffer::new().format(count.count(state))),
            Formula::Distinct { stream } => {
                out.push_str(itoa::Buffer::new().format(self.streams[stream].distinct));
            }
            Formula::Sum(sum) => figure::write_exact(out, sum.decimal(state)),
            Formula::Extreme(extreme) => {
                extreme
                    .extreme(state)
                    .into_iter()
                    .for_each(|value| figure::write_extreme(out, value));
            }
            Formula::Mean { count, sum } if count.count(state) > 0 => {
                figure::write_mean(out, sum.decimal(state), count.count(state));
            }
            Formula::Stdev { count, sum, squares } if count.count(state) > 1 => {
                figure::write_stdev(
                    out,
                    sum.decimal(state),
                    squares.squares(state),
                    count.count(state),
                );
            }
            Formula::Quantile { stream, level, .. } => {
                let StreamProgress { seen, candidates, .. } = &self.streams[stream];
                let at = |rank| candidates.get(candidates.partition_point(|&(end, _)| end <= rank));
                let (rank, way) = position(*seen, level);
                if let Some(&(_, low)) = at(rank) {
                    figure::write_between(out, low, at(rank + 1).map_or(low, |high| high.1), way);
                }
            }
            Formula::Mean { .. } | Formula::Stdev { .. } => {}
        }
    }
}

/// Returns the rank, from 0, of the value at or below a quantile of `count` values, and the level of the way from there
/// to the next value.
fn position(count: u64, level: u64) -> (u64, u64) {
    let last = count.saturating_sub(1);
    match last.checked_mul(level) {
        // Nearly every group is so small that it needs no slow division of 128 bits.
        Some(product) => (product / WHOLE_LEVEL, product % WHOLE_LEVEL),
        None => {
            let (product, whole) = (u128::from(last) * u128::from(level), u128::from(WHOLE_LEVEL));
            ((product / whole) as u64, (product % whole) as u64)
        }
    }
}
