//! Applies the conditions to the records of a grid, and watches the offsets of their times.
//!
//! A sifter only counts records towards findings that the block has already. The first record to show a symptom takes
//! the long way, which words it.

use super::derived::STEPS_ROOM;
use super::field_grid::FieldGrid;
use crate::format::{Block, FieldPlace, MOST_LINES};
use crate::key::extract::offsets::OffsetWatch;
use crate::key::extract::record_scanner::RecordScanner;
use crate::key::filter::condition::{Condition, QuickTest, TestBuffers};
use crate::key::filter::number::Number;
use crate::key::plan::KeyPlan;
use crate::key::skip_log::findings::Symptom;
use crate::run::bytes::same_start;

/// Stands for a record that no test has dropped. The numbers of conditions are greater.
const KEPT: u8 = 0;

/// Judges the records of a grid by the conditions, one column at a time.
pub struct Sifter {
    /// How many of the grid's records are judged. The next needs the long way.
    judged: usize,
    /// The rows of the judged records that are kept.
    kept: Vec<u8>,
    /// For each judged record, the number of the test that has dropped it.
    fates: [u8; MOST_LINES],
    /// The offset of all the watched times, if they have one.
    offset: Option<i8>,
    room: Vec<u8>,
}

impl Sifter {
    /// Whether each condition has a number that fits in a byte, and nothing to note about every record.
    pub fn suits(plan: &KeyPlan) -> bool {
        plan.conditions
            .iter()
            .all(|it| it.misspelling.is_none() && u8::try_from(it.number()).is_ok())
    }

    pub fn of(plan: &KeyPlan) -> Option<Self> {
        (!plan.conditions.is_empty() || plan.offset_watch.is_some()).then(|| Self {
            judged: 0,
            kept: Vec::new(),
            fates: [KEPT; _],
            offset: None,
            room: vec![0; STEPS_ROOM],
        })
    }

    /// Leaves in `grid` the records that pass. [`Self::finish`] must follow.
    #[inline(never)]
    pub fn sift(
        &mut self,
        plan: &mut KeyPlan,
        scanner: &RecordScanner,
        block: Block,
        grid: &mut FieldGrid,
    ) {
        self.judged = grid.spans.len();
        self.kept.clear();
        self.kept.extend(0..self.judged as u8);
        self.fates.fill(KEPT);
        let (text, is_known) = (block.padded, scanner.is_known(block));
        let mut room = std::mem::take(&mut self.room);
        for condition in &plan.conditions {
            let may_drop = is_known || scanner.has_noted(Symptom::Dropped(condition.number()));
            let (column, steps) =
                (grid.column(condition.slot), plan.fields[condition.slot].steps());
            let mut any = |place: FieldPlace| {
                let buffers = TestBuffers { field: &mut room, haystack: &mut [] };
                let outcome = condition.test(steps, place.bytes(text), buffers).ok()??;
                (outcome.symptom.is_none() || is_known).then_some(outcome.holds)
            };
            match condition.quick_test().filter(|_| steps.is_none()) {
                Some(QuickTest::Equality { value, wants_equal }) => {
                    // A short value is compared as one word, so that no branch depends on where the first difference lies.
                    let mut word = [0; size_of::<u128>()];
                    word.iter_mut().zip(value).for_each(|(to, &byte)| *to = byte);
                    let padded = if value.len() <= word.len() { &word } else { value };
                    self.apply(condition, column, may_drop, |place| {
                        let is_equal = (place.length as usize == value.len())
                            && same_start(place.padded(text), padded, value.len());
                        Some(is_equal == wants_equal)
                    });
                }
                Some(QuickTest::Order { bound, holds }) => {
                    self.apply(condition, column, may_drop, |place| {
                        match Number::short_term(place.padded(text), place.length as usize) {
                            Some(number) => Some(holds[(number.cmp(&bound) as i8 + 1) as usize]),
                            None => any(place),
                        }
                    })
                }
                None => {
                    // Many records in a row have the same time.
                    let mut latest: Option<(FieldPlace, bool)> = None;
                    self.apply(condition, column, may_drop, |place| {
                        if latest.is_none_or(|(earlier, _)| !place.repeats(earlier, text)) {
                            latest = Some((place, any(place)?));
                        }
                        latest.map(|(_, holds)| holds)
                    });
                }
            }
        }
        (self.room, self.offset) = (room, None);
        if let Some(watch) = plan.offset_watch.as_mut().filter(|_| !is_known) {
            self.watch(watch, scanner, grid.column(watch.slot), text);
        }
        grid.keep(&self.kept);
    }

    /// Drops the kept records for which `holds` is false, and stops at one for which it cannot tell.
    #[inline(always)]
    fn apply(
        &mut self,
        condition: &Condition,
        column: &[FieldPlace],
        may_drop: bool,
        mut holds: impl FnMut(FieldPlace) -> Option<bool>,
    ) {
        let (number, rows, mut count) = (condition.number() as u8, &mut self.kept[..], 0);
        for index in 0..rows.len() {
            let row = usize::from(rows[index]);
            let Some(holds) = holds(column[row]).filter(|&holds| holds | may_drop) else {
                self.judged = row;
                break;
            };
            // No branch depends on the verdict, which may be unpredictable.
            (rows[count], self.fates[row]) = (row as u8, u8::from(!holds) * number);
            count += usize::from(holds);
        }
        self.kept.truncate(count);
    }

    /// Stops at the first watched time whose offset is not that of those before, or has not been noted.
    fn watch(
        &mut self,
        watch: &mut OffsetWatch,
        scanner: &RecordScanner,
        column: &[FieldPlace],
        text: &[u8],
    ) {
        let (own, mut times) = (watch.test.map_or(KEPT, |test| test as u8), *watch);
        let is_watched = |&row: &usize| (self.fates[row] == KEPT) | (self.fates[row] == own);
        let Some(first) = (0..self.judged).find(is_watched) else { return };
        let offset = times.quarter_hours(column[first].bytes(text));
        let stop = match offset.is_none_or(|it| scanner.has_noted(Symptom::Offset(it))) {
            true => (first..self.judged).find(|row| {
                // Nearly all times end alike, so that is tested first.
                !times.is_like_latest(column[*row].bytes(text))
                    && is_watched(row)
                    && times.quarter_hours(column[*row].bytes(text)) != offset
            }),
            false => Some(first),
        };
        (self.judged, self.offset, *watch) = (stop.unwrap_or(self.judged), offset, times);
        self.kept.truncate(self.kept.partition_point(|&row| usize::from(row) < self.judged));
    }

    /// Counts what the records have shown, once the first `added` of the kept ones have got their keys. Returns how many
    /// of the grid's records are then done.
    pub fn finish(&self, plan: &KeyPlan, scanner: &mut RecordScanner, added: usize) -> usize {
        let done = self.kept.get(added).map_or(self.judged, |&row| row.into());
        let dropped_by =
            |test: u32| self.fates[..done].iter().filter(|&&fate| fate == test as u8).count();
        for test in plan.conditions.iter().map(Condition::number) {
            scanner.note_more(Symptom::Dropped(test), dropped_by(test));
        }
        if let Some((offset, watch)) = self.offset.zip(plan.offset_watch) {
            scanner.note_more(Symptom::Offset(offset), added + watch.test.map_or(0, dropped_by));
        }
        done
    }
}
