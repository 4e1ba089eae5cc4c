//! What a list of aggregates needs: the fields to read, the parts of each group's state, and the streams.

use super::aggregate::{Aggregate, Reading, Statistic, ValueField};
use super::fold::{Fold, FoldKind, NumberFolds, NumberTotals};
use crate::agg::PackedTerm;
use crate::run::bytes::MAX_VARINT;

/// How the figure of one aggregate follows from a group's state and streams.
#[derive(Clone, Copy)]
pub enum Formula {
    Count(Fold),
    Sum(Fold),
    Extreme(Fold),
    Mean { count: Fold, sum: Fold },
    Stdev { count: Fold, sum: Fold, squares: Fold },
    Quantile { count: Fold, stream: usize, level: u64 },
    Distinct { stream: usize },
}

#[derive(Default)]
pub struct SummaryLayout {
    pub aggregates: Vec<Aggregate>,
    pub(super) formulas: Vec<Formula>,
    /// The fields to read. A record's texts are those that are read as text, in order, and its numbers are the others.
    pub fields: Vec<ValueField>,
    folds: Vec<Fold>,
    /// The folds of each of a record's numbers.
    number_folds: Vec<NumberFolds>,
    /// The state of a group before any record is added.
    pub initial: Vec<u64>,
    /// The count of a group's records, if it is kept.
    pub(super) records: Option<Fold>,
    /// The count of the first sorted number, if a state has nothing but counts of records and of sorted numbers.
    pub(super) stream_count: Option<Fold>,
    /// How many texts a record has. They form the first streams.
    pub texts: usize,
    /// How many numbers a record has.
    pub numbers: usize,
    /// The index among a record's numbers of the one that goes to each further stream.
    pub sorted_numbers: Vec<usize>,
}

impl SummaryLayout {
    /// With `counts_records`, each group's records are counted even if no aggregate shows that.
    pub fn new(aggregates: Vec<Aggregate>, counts_records: bool) -> Self {
        let mut layout = Self::default();
        // Fields that are only counted come last, so that they can share a reading as a number.
        for reading in [Reading::Number, Reading::Text, Reading::Presence] {
            let wanted = aggregates.iter().filter(|it| reading_of(it.statistic) == reading);
            for name in wanted.filter_map(|it| it.field.as_ref()) {
                if layout.input(name, reading).is_none() {
                    layout.fields.push(ValueField { name: name.clone(), reading });
                }
            }
        }
        for field in layout.fields.iter_mut().filter(|it| it.reading == Reading::Number) {
            let mut own = aggregates.iter().filter(|it| it.field.as_ref() == Some(&field.name));
            if own
                .all(|it| matches!(it.statistic, Statistic::Min | Statistic::Max) || it.is_count())
            {
                field.reading = Reading::Extreme;
            }
        }
        layout.texts = layout.fields.iter().filter(|it| it.reading == Reading::Text).count();
        layout.numbers = layout.fields.len() - layout.texts;
        layout.number_folds = vec![NumberFolds::default(); layout.numbers];
        if counts_records || aggregates.iter().any(|it| it.field.is_none()) {
            layout.records = Some(layout.new_fold(FoldKind::Count));
        }
        layout.formulas = aggregates.iter().map(|aggregate| layout.formula(aggregate)).collect();
        let counts = layout.sorted_numbers.len() + usize::from(layout.records.is_some());
        if let Some(&first) = layout.sorted_numbers.first().filter(|_| layout.folds.len() == counts)
        {
            layout.stream_count = Some(layout.fold(FoldKind::Count, first));
        }
        Self { aggregates, ..layout }
    }

    /// Returns the index of the field `name` among a record's texts, or among its numbers.
    fn input(&self, name: &str, reading: Reading) -> Option<usize> {
        let is_alike =
            |it: &&ValueField| (it.reading == Reading::Text) == (reading == Reading::Text);
        self.fields.iter().filter(is_alike).position(|it| it.name == name)
    }

    fn formula(&mut self, Aggregate { statistic, field, .. }: &Aggregate) -> Formula {
        let Some(input) = field.as_ref().and_then(|name| self.input(name, reading_of(*statistic)))
        else {
            return Formula::Count(
                self.records.expect("records are counted for such an aggregate"),
            );
        };
        let mut fold = |kind| self.fold(kind, input);
        match *statistic {
            Statistic::Count => Formula::Count(fold(FoldKind::Count)),
            Statistic::Distinct => Formula::Distinct { stream: input },
            Statistic::Sum => Formula::Sum(fold(FoldKind::Sum)),
            Statistic::Min => Formula::Extreme(fold(FoldKind::Min)),
            Statistic::Max => Formula::Extreme(fold(FoldKind::Max)),
            Statistic::Mean => {
                Formula::Mean { count: fold(FoldKind::Count), sum: fold(FoldKind::Sum) }
            }
            Statistic::Stdev => {
                let [count, sum, squares] =
                    [FoldKind::Count, FoldKind::Sum, FoldKind::Squares].map(fold);
                Formula::Stdev { count, sum, squares }
            }
            Statistic::Quantile(level) => {
                let count = fold(FoldKind::Count);
                let index =
                    self.sorted_numbers.iter().position(|&it| it == input).unwrap_or_else(|| {
                        self.sorted_numbers.push(input);
                        self.sorted_numbers.len() - 1
                    });
                Formula::Quantile { count, stream: self.texts + index, level }
            }
        }
    }

    /// Returns a part of the state, which is added unless another aggregate has it already.
    fn fold(&mut self, kind: FoldKind, input: usize) -> Fold {
        let at = self.number_folds[input].part(kind).unwrap_or_else(|| self.new_fold(kind).at);
        *self.number_folds[input].part(kind) = Some(at);
        Fold { kind, at }
    }

    fn new_fold(&mut self, kind: FoldKind) -> Fold {
        let fold = Fold { kind, at: self.initial.len() };
        self.folds.push(fold);
        self.initial.extend(kind.initial());
        fold
    }

    pub fn streams(&self) -> usize {
        self.texts + self.sorted_numbers.len()
    }

    /// Adds a batch of records, whose numbers lie end to end. Each record's state is at one of `starts` in `states`.
    pub fn add(&self, states: &mut [u64], starts: &[usize], numbers: &[PackedTerm]) {
        if let Some(records) = self.records {
            starts.iter().for_each(|start| states[start + records.at] += 1);
        }
        for (input, folds) in self.number_folds.iter().enumerate() {
            let records = starts.iter().zip(numbers.chunks_exact(self.numbers));
            folds.add(states, records.map(|(&start, own)| (start, own[input])));
        }
    }

    /// Whether the count of some records and the totals of their numbers tell all that a summary needs of them.
    pub fn takes_totals(&self) -> bool {
        self.streams() == 0 && self.folds.iter().all(|fold| fold.kind != FoldKind::Squares)
    }

    /// Adds `count` records to `state`, with the `totals` of each number that has a value in any of them.
    pub fn add_totals(&self, state: &mut [u64], count: u64, totals: &[Option<NumberTotals>]) {
        self.records.iter().for_each(|records| state[records.at] += count);
        for (folds, totals) in self.number_folds.iter().zip(totals) {
            totals.iter().for_each(|&totals| folds.add_totals(state, totals));
        }
    }

    /// Whether a record that has all its numbers adds to a state only what its values in the streams show too.
    pub fn only_counts_streams(&self) -> bool {
        self.stream_count.is_some()
    }

    /// Returns the most bytes that [`Self::encode`] writes.
    pub fn encoded_limit(&self) -> usize {
        self.initial.len() * MAX_VARINT
    }

    /// Writes `state` at the start of `out`, and returns those bytes.
    pub fn encode<'o>(&self, state: &[u64], out: &'o mut [u8]) -> &'o [u8] {
        let mut length = 0;
        self.folds.iter().for_each(|fold| fold.encode(state, out, &mut length));
        &out[..length]
    }

    /// Adds an encoded state to `state`, `times` times over. Returns `None` if the bytes are no state.
    pub(super) fn merge(&self, state: &mut [u64], bytes: &[u8], times: u64) -> Option<()> {
        let mut at = 0;
        self.folds.iter().try_for_each(|fold| fold.merge(state, bytes, &mut at, times))
    }
}

fn reading_of(statistic: Statistic) -> Reading {
    match statistic {
        Statistic::Count => Reading::Presence,
        Statistic::Distinct => Reading::Text,
        _ => Reading::Number,
    }
}
