//! Compiles and applies the conditions of `--where 'FIELD OP VALUE'`.

use std::cmp::Ordering;
use std::fmt::{self, Display};

use super::clause::Clause;
use super::misspelling::{Misspelling, Precondition, Severity};
use super::notation::{Notation, PlainDigits};
use super::number::Number;
use super::time_test::{TimeTest, TimeVerdict};
use super::value_list::ValueList;
use crate::agg::{Decimal, PackedTerm};
use crate::error::{Error, ErrorKind};
use crate::format::pattern::{MatchDetail, Pattern, Patterns};
use crate::format::{Cell, CellEncoding, FieldType, Record};
use crate::input::ValueOrder;
use crate::key::extract::rejection::{FIRST_CONDITION, Rejection};
use crate::key::field::Field;
use crate::key::field::slots::Slots;
use crate::key::field::steps::{StepFault, Steps};
use crate::key::skip_log::findings::Symptom;
use crate::message::display::Excerpt;
use crate::message::wording::{either, naming_flags};
use crate::notice::Notice;
use crate::time::TimePrefix;

#[derive(Clone)]
enum Comparison {
    Bytes,
    /// Orders bytes, and looks out for a field that holds only numbers.
    WatchedBytes,
    Numbers {
        dash_is_zero: bool,
        /// The bound, if it is plain digits.
        plain: Option<Decimal>,
    },
    Search {
        pattern: Pattern,
        wants_match: bool,
    },
    List {
        list: ValueList,
        wants_member: bool,
    },
}

/// A condition that is simple enough to be tested within a loop over many cells.
#[derive(Clone, Copy)]
pub enum QuickTest<'a> {
    Equality {
        value: &'a [u8],
        wants_equal: bool,
    },
    /// Tells whether the condition holds for a number below, at and above the bound.
    Order {
        bound: PackedTerm,
        holds: [bool; 3],
    },
}

#[derive(Clone)]
pub struct Condition {
    text: String,
    /// The index of this condition among the key's conditions.
    index: usize,
    pub slot: usize,
    /// The test that comes first, and leaves to `test` what is no time.
    pub time_test: Option<TimeTest>,
    test: Comparison,
    outcomes: &'static [Ordering],
    value: Box<[u8]>,
    notation: Notation,
    pub misspelling: Option<Misspelling>,
}

/// The buffers for a field that steps change, and for the copy of it that a regex searches.
pub struct TestBuffers<'a> {
    pub field: &'a mut [u8],
    pub haystack: &'a mut [u8],
}

/// What a condition has found in a field.
#[derive(Clone, Copy)]
pub struct TestOutcome {
    pub holds: bool,
    /// Whether the field is just the value of the condition, or matches its regex.
    is_met: bool,
    pub symptom: Option<Symptom>,
}

impl Condition {
    /// Compiles `clause`, whose field has `slot`.
    pub fn new(
        text: &str,
        clause: Clause,
        index: usize,
        slot: usize,
        slots: &mut Slots,
        patterns: &mut Patterns,
    ) -> Result<Self, String> {
        let (Clause { operator, outcomes, value, .. }, kind) = (clause, slots.fields[slot].kind);
        let mut value =
            if clause.is_ordering() { plain_bound(value, &slots.notation)? } else { value.into() };
        let prefix = if let FieldType::Time(length) = kind {
            TimePrefix::parse(&value, length)
        } else {
            None
        };
        let time_test = if outcomes.is_empty() {
            None
        } else {
            TimeTest::new(clause, &slots.fields[slot], &slots.clock)?
        };
        let test = match prefix {
            _ if clause.is_listed() => Comparison::List {
                list: ValueList::parse(&value, kind)?,
                wants_member: !operator.contains('!'),
            },
            _ if outcomes.is_empty() => {
                let pattern = patterns.compile(&[&value], MatchDetail::Presence)?;
                Comparison::Search { pattern, wants_match: operator == "~" }
            }
            Some(prefix) => {
                value = prefix.iso;
                Comparison::Bytes
            }
            None if !clause.is_ordering() => Comparison::Bytes,
            None if Number::parse(value.as_bytes()).is_some() => Comparison::Numbers {
                dash_is_zero: kind == FieldType::Size,
                plain: Number::plain_term(value.as_bytes()),
            },
            None if time_test.as_ref().is_some_and(TimeTest::has_a_time) => Comparison::Bytes,
            None => Comparison::WatchedBytes,
        };
        // A comparison with a number already gives a notice for a field that is not a number.
        let time_test =
            time_test.filter(|it| it.has_a_time() || !matches!(test, Comparison::Numbers { .. }));
        Ok(Self {
            text: text.into(),
            index,
            slot,
            time_test,
            test,
            outcomes,
            value: value.into_bytes().into(),
            notation: slots.notation.clone(),
            misspelling: Misspelling::of(clause, kind, slots),
        })
    }

    /// Returns the number of this test among all that a record must pass.
    pub fn number(&self) -> u32 {
        FIRST_CONDITION + self.index as u32
    }

    pub fn pattern(&mut self) -> Option<&mut Pattern> {
        if let Comparison::Search { pattern, .. } = &mut self.test { Some(pattern) } else { None }
    }

    /// Returns a test that agrees with [`Self::test`] on a cell without steps. An order holds only for short numbers.
    pub fn quick_test(&self) -> Option<QuickTest<'_>> {
        let holds = [Ordering::Less, Ordering::Equal, Ordering::Greater]
            .map(|it| self.outcomes.contains(&it));
        match self.test {
            Comparison::Bytes if holds[0] == holds[2] && self.time_test.is_none() => {
                Some(QuickTest::Equality { value: &self.value, wants_equal: holds[1] })
            }
            Comparison::Numbers { plain: Some(bound), .. } if self.notation.is_plain() => {
                Some(QuickTest::Order { bound: bound.into(), holds })
            }
            _ => None,
        }
    }

    /// Fails unless the condition holds for `record`, and adds what it has seen to `symptoms`.
    #[inline(never)]
    pub fn apply(
        &mut self,
        field: &Field,
        record: Record,
        cells: &[Cell],
        TestBuffers { field: room, haystack }: TestBuffers,
        symptoms: &mut Vec<(Symptom, usize)>,
    ) -> Result<(), Rejection> {
        let (found, number) = (field.find(cells), self.number());
        let test = |cell, field| self.test(found.steps, cell, TestBuffers { field, haystack });
        let outcome = found.with_value(record, room, test).map_err(|fault| match fault {
            StepFault::Unfit(unfit) => Rejection::Untested(self.slot, unfit),
            StepFault::NoRoom(needed) => Rejection::NoRoom(needed),
        })?;
        let TestOutcome { holds, is_met, symptom } =
            outcome.flatten().ok_or(Rejection::Filtered(number))?;
        let mut note = |symptom| symptoms.push((symptom, self.index));
        symptom.into_iter().for_each(&mut note);
        if symptom == Some(Symptom::Text(number)) {
            self.test = Comparison::Bytes;
        }
        if let Some(misspelling) = &self.misspelling {
            let applies = match misspelling.precondition {
                Precondition::None | Precondition::Column { is_there: true, .. } => true,
                Precondition::Column { .. } => false,
                Precondition::Member(slot) => cells[slot].encoding != CellEncoding::Absent,
            };
            match misspelling.severity {
                _ if !applies && !is_met => {}
                Severity::Error if applies => return Err(Rejection::Misspelt(self.index)),
                _ if is_met => note(Symptom::Met(number)),
                Severity::Notice => note(Symptom::Unmet(number)),
                _ => note(Symptom::Misspelt(number)),
            }
        }
        if holds { Ok(()) } else { Err(Rejection::Filtered(number)) }
    }

    /// Tests the value of a cell after `steps`. Returns `None` if those leave no value.
    #[inline(always)]
    pub fn test(
        &self,
        steps: Option<&Steps>,
        cell: &[u8],
        buffers: TestBuffers,
    ) -> Result<Option<TestOutcome>, StepFault> {
        let ordered = |order: Ordering, symptom| {
            Ok(Some(TestOutcome {
                holds: self.outcomes.contains(&order),
                is_met: order.is_eq(),
                symptom,
            }))
        };
        let decided = |holds, is_met, symptom| Ok(Some(TestOutcome { holds, is_met, symptom }));
        if let (Some(time_test), Some(steps)) = (&self.time_test, steps)
            && let Some(order) = time_test.order_bucket(steps, cell, buffers.field)
        {
            return ordered(order, None);
        }
        let Some(field) = steps.map_or(Ok(Some(cell)), |it| it.apply(cell, buffers.field))? else {
            return Ok(None);
        };
        let unless_null = |symptom| (!self.notation.is_null(field)).then_some(symptom);
        match self.time_test.as_ref().map_or(TimeVerdict::Passed, |it| it.judge(field)) {
            TimeVerdict::Ordered(order) => return ordered(order, None),
            TimeVerdict::Mismatched => {
                return ordered(
                    field.cmp(&self.value),
                    unless_null(Symptom::Notice(Notice::NotATime)),
                );
            }
            TimeVerdict::Passed => {}
        }
        match &self.test {
            Comparison::Bytes => ordered(field.cmp(&self.value), None),
            Comparison::WatchedBytes => {
                let symptom = match self.number_in(field, &mut [0; _]) {
                    Some(_) => Some(Symptom::Number(self.number())),
                    None => unless_null(Symptom::Text(self.number())),
                };
                ordered(field.cmp(&self.value), symptom)
            }
            &Comparison::Numbers { dash_is_zero, plain } => {
                let field = self.notation.without_dash(field, dash_is_zero);
                if let Some((bound, met)) =
                    plain.and_then(|it| Some((it, self.notation.plain_term(field)?)))
                {
                    return ordered(met.parts().cmp(&bound.parts()), None);
                }
                match self.number_in(field, &mut [0; _]).zip(Number::parse(&self.value)) {
                    Some((met, bound)) => ordered(met.compare(bound), None),
                    None => decided(false, false, unless_null(Symptom::Notice(Notice::NotANumber))),
                }
            }
            Comparison::Search { pattern, wants_match } => {
                let is_match =
                    pattern.is_match(field, buffers.haystack).map_err(StepFault::NoRoom)?;
                decided(is_match == *wants_match, is_match, None)
            }
            Comparison::List { list, wants_member } => match list.has(field) {
                Some(is_member) => decided(is_member == *wants_member, false, None),
                None => decided(
                    !wants_member,
                    false,
                    unless_null(Symptom::Notice(Notice::NotAnAddress)),
                ),
            },
        }
    }

    /// Returns false only if the condition holds for no value from the first of `bounds` to the second, in their `order`.
    pub fn may_hold(&self, order: ValueOrder, bounds: [&[u8]; 2]) -> bool {
        // Up to its seconds, the text of a time with a year of four digits sorts as the time does.
        const SORTED_TIME: usize = "2026-03-03T14:05:00".len();
        let by_value =
            |bound: &[u8]| Some(Number::parse(bound)?.compare(Number::parse(&self.value)?));
        let has_a_time = self.time_test.as_ref().is_some_and(TimeTest::has_a_time);
        let compare = |bound: &[u8]| {
            let verdict = self.time_test.as_ref().map_or(TimeVerdict::Passed, |it| it.judge(bound));
            match (order, &self.test, verdict) {
                (ValueOrder::Times, _, TimeVerdict::Ordered(order)) => Some(order),
                (ValueOrder::Times, Comparison::Bytes, _)
                    if !has_a_time && self.value.len() <= SORTED_TIME =>
                {
                    bound[0].is_ascii_digit().then(|| bound.cmp(&self.value))
                }
                (ValueOrder::Bytes, Comparison::Bytes | Comparison::WatchedBytes, _)
                    if !has_a_time =>
                {
                    Some(bound.cmp(&self.value))
                }
                (ValueOrder::Numbers, Comparison::Numbers { .. }, TimeVerdict::Passed)
                    if self.notation.is_plain() =>
                {
                    by_value(bound)
                }
                // Equal bytes are equal numbers, but unequal bytes may be equal numbers too.
                (ValueOrder::Numbers, Comparison::Bytes, _)
                    if self.outcomes == [Ordering::Equal] && !has_a_time =>
                {
                    by_value(bound)
                }
                _ => None,
            }
        };
        match bounds.map(compare) {
            [Some(first), Some(last)] if first <= last && self.misspelling.is_none() => {
                self.outcomes.iter().any(|outcome| (first..=last).contains(outcome))
            }
            _ => true,
        }
    }

    fn number_in<'a>(&self, field: &'a [u8], digits: &'a mut PlainDigits) -> Option<Number<'a>> {
        self.notation.unmarked(field, digits).and_then(Number::parse)
    }

    /// Returns the error message for a condition that seems misspelt, or the detail of its notice.
    pub fn misspelling_message(&self) -> String {
        let Some(Misspelling { severity, why, .. }) = &self.misspelling else {
            return String::new();
        };
        match severity {
            Severity::Notice => format!("{self}; {why}"),
            _ => format!("cannot use the condition {}: {why}", Excerpt(self.text.as_bytes())),
        }
    }
}

/// Returns `bound` in plain digits if it is a number with the input's marks, and otherwise as it is.
fn plain_bound(bound: &str, notation: &Notation) -> Result<String, String> {
    let room = &mut [0; _];
    let unmarked = notation.unmarked(bound.as_bytes(), room).unwrap_or_default();
    match (Number::parse(unmarked), Number::parse(bound.as_bytes())) {
        (Some(marked), Some(plain)) if marked.compare(plain).is_ne() => Err(naming_flags(
            "its number reads differently with the marks of --numbers than without; leave out the mark for thousands",
        )),
        (Some(_), _) => Ok(String::from_utf8_lossy(unmarked).into()),
        (None, _) => Ok(bound.into()),
    }
}

pub fn refuse_condition(condition: &Condition) -> Error {
    Error::new(ErrorKind::Invalid, condition.misspelling_message())
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} {}", either("--where", "the condition"), Excerpt(self.text.as_bytes()))
    }
}
