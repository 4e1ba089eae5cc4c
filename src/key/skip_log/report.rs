//! The notices and errors that the skip log gives once all of the input is entered.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::SkipLog;
use super::findings::{BadRecord, Finding, SourceFit, Symptom};
use super::state::SkipState;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::BlockOrigin;
use crate::key::extract::rejection::FIRST_CONDITION;
use crate::key::plan::KeyPlan;
use crate::notice::{Message, Notice};

/// What messages say of a source.
#[derive(Clone, Serialize, Deserialize)]
pub struct SourceLabel {
    name: String,
    /// Only the library reports the path, so a cluster does not send it.
    #[serde(skip)]
    path: Option<PathBuf>,
    /// The advice for when none of its records has the key.
    remedy: Option<String>,
    starts_operand: bool,
}

impl SourceLabel {
    pub fn of(BlockOrigin { name, header, starts_operand, .. }: BlockOrigin) -> Self {
        let remedy = header.columns.as_ref().map(|columns| {
            let advice = columns.delimiter_advice("-d", None).map(|advice| format!("; {advice}"));
            format!("the columns are {columns}{}", advice.unwrap_or_default())
        });
        Self {
            name: name.to_string(),
            path: name.path().map(PathBuf::from),
            remedy,
            starts_operand,
        }
    }
}

type SourceLabels<'a> = &'a dyn Fn(usize) -> SourceLabel;

impl SkipLog {
    /// Gives the notices of a job that takes no keys.
    pub fn report(self, context: &Context, label: SourceLabels) -> Result<()> {
        let report = SkipReport { skip_state: self.into_skip_state(), label };
        report.notices().into_iter().try_for_each(|message| context.notifier.give(message))
    }

    /// Fails if the options fit no record, and otherwise gives the notices. With `has_tallies`, the answer
    /// has keys that came from no text.
    pub fn close(
        self,
        context: &Context,
        plan: &KeyPlan,
        has_tallies: bool,
        label: SourceLabels,
    ) -> Result<()> {
        let ruled_out = self.ruled_out;
        let report = SkipReport { skip_state: self.into_skip_state(), label };
        let keyless = report.total(Symptom::is_keyless);
        let dropped = ruled_out + report.total(|symptom| matches!(symptom, Symptom::Dropped(_)));
        context.monitor.update_stats(|stats| {
            stats.skipped += keyless;
            stats.filtered += dropped;
        });
        report.check_spelling()?;
        report.check_extremes()?;
        report.check_fit(plan)?;
        let mut messages = report.notices();
        let fate = match plan.needs.keeps_keyless {
            true if plan.conditions.is_empty() && !plan.needs.groups_keyless => {
                Notice::PassedThrough
            }
            true => Notice::Keyless,
            false => Notice::LeftOut,
        };
        let first_keyless = report.earliest(Symptom::is_keyless);
        messages.extend(first_keyless.map(|first| fate.times(keyless, report.place(first))));
        // The last test that dropped a record is the one that left none.
        let last_test =
            report.findings(|symptom| matches!(symptom, Symptom::Dropped(_))).next_back();
        if let Some(finding) = last_test.filter(|_| !report.skip_state.has_keys && !has_tallies) {
            messages
                .push(Notice::NothingKept.times(dropped, format!("see {}", report.place(finding))));
        }
        messages.sort();
        messages.into_iter().try_for_each(|message| context.notifier.give(message))
    }
}

struct SkipReport<'a> {
    skip_state: SkipState,
    label: SourceLabels<'a>,
}

impl SkipReport<'_> {
    fn findings(
        &self,
        is_wanted: impl Fn(Symptom) -> bool,
    ) -> impl DoubleEndedIterator<Item = &Finding> {
        self.skip_state
            .findings
            .iter()
            .filter(move |(symptom, _)| is_wanted(**symptom))
            .map(|(_, it)| it)
    }

    fn total(&self, is_wanted: impl Fn(Symptom) -> bool) -> u64 {
        self.findings(is_wanted).fold(0, |total, finding| total.saturating_add(finding.count))
    }

    fn earliest(&self, is_wanted: impl Fn(Symptom) -> bool) -> Option<&Finding> {
        self.findings(is_wanted).min_by_key(|finding| finding.place())
    }

    fn has(&self, symptom: Symptom) -> bool {
        self.skip_state.findings.contains_key(&symptom)
    }

    fn place(&self, Finding { source, first, .. }: &Finding) -> String {
        let (name, line) = self.cite(*source, first.line);
        format!("line {line} of {name}: {}", first.why)
    }

    /// Returns the name of the file or the member that a line of `source` is in, and the line's number there.
    fn cite(&self, source: usize, line: u64) -> (String, u64) {
        let of_member = self.skip_state.members.cite(source, line);
        of_member
            .map_or_else(|| ((self.label)(source).name, line), |(name, own)| (name.into(), own))
    }

    fn check_spelling(&self) -> Result<()> {
        let is_misspelt =
            |symptom| matches!(symptom, Symptom::Misspelt(test) if !self.has(Symptom::Met(test)));
        let misspelt = self.findings(is_misspelt).next();
        misspelt.map_or(Ok(()), |it| Err(Error::new(ErrorKind::Invalid, it.first.why.clone())))
    }

    /// Fails if the field of a `min` or `max` has both numbers and times, which have no order among each other.
    fn check_extremes(&self) -> Result<()> {
        let findings = &self.skip_state.findings;
        let mixed = findings.iter().find_map(|(symptom, number)| match *symptom {
            Symptom::HasNumber(index) => Some([number, findings.get(&Symptom::HasTime(index))?]),
            _ => None,
        });
        let Some([number, time]) = mixed.map(|both| both.map(|it| self.place(it))) else {
            return Ok(());
        };
        let message = format!(
            "cannot compare a number ({number}) with a time ({time}); if the numbers are times too, add the step :1s"
        );
        Err(Error::new(ErrorKind::Invalid, message))
    }

    /// Fails if a source has no sound record, if the input has no key, or if a set lacks the field.
    fn check_fit(&self, plan: &KeyPlan) -> Result<()> {
        let summaries = self.skip_state.summaries.iter().enumerate();
        let unsound =
            summaries.filter_map(|(source, summary)| Some((source, summary.fit.unsound()?)));
        let unsound = self
            .skip_state
            .members
            .first_unsound()
            .into_iter()
            .chain(unsound)
            .min_by_key(|it| it.0);
        // A stray line is not to blame if the conditions have dropped all the others.
        let blames_conditions =
            self.earliest(|it| matches!(it, Symptom::Dropped(FIRST_CONDITION..))).is_some();
        let barren = self
            .earliest(|symptom| {
                symptom.is_keyless() && !(blames_conditions && symptom == Symptom::Unsound)
            })
            .filter(|_| !self.skip_state.has_keys && plan.function.is_none())
            .map(|finding| (finding.source, &finding.first));
        let lacking = || plan.needs.is_set.then(|| self.lacking_operand()).flatten();
        let Some((source, BadRecord { line, why, record })) = unsound.or(barren).or_else(lacking)
        else {
            return Ok(());
        };
        let (SourceLabel { path, remedy, .. }, (name, line)) =
            ((self.label)(source), self.cite(source, *line));
        let remedy = plan.step_advice().filter(|_| why.starts_with("it has no field")).or(remedy);
        let remedy = remedy.as_deref().unwrap_or("check the options against it");
        // A row of Parquet has no text to show.
        let first = if plan.key.is_of_parquet() {
            format!("in row {line}")
        } else {
            format!("line {line} is {record}, and")
        };
        let message = format!("cannot read {name}: no record has the key; {first} {why}; {remedy}");
        Err(Error::new(ErrorKind::Invalid, message).in_file(path.as_deref()).in_line(line))
    }

    /// Finds an operand that has records but none with the fields of the key, and returns its first lacking record.
    fn lacking_operand(&self) -> Option<(usize, &BadRecord)> {
        let summaries = &self.skip_state.summaries;
        let sources = Vec::from_iter(0..summaries.len());
        let mut operands = sources.chunk_by(|_, &next| !(self.label)(next).starts_operand);
        operands.find_map(|operand| {
            let best = *operand.iter().rev().max_by_key(|&&source| summaries[source].fit.rank())?;
            if let SourceFit::Lacking(bad_record) = &summaries[best].fit {
                Some((best, &**bad_record))
            } else {
                None
            }
        })
    }

    /// Returns the notices that need no knowledge of the job.
    fn notices(&self) -> Vec<Message> {
        let message = |(&symptom, finding): (&Symptom, &Finding)| match symptom {
            Symptom::Notice(notice) => Some(notice.times(finding.count, self.place(finding))),
            Symptom::Number(test) if !self.has(Symptom::Text(test)) => {
                Some(Notice::NumbersAsText.times(finding.count, self.place(finding)))
            }
            Symptom::Unmet(test) if !self.has(Symptom::Met(test)) => {
                Some(Notice::UnmetValue.about(&finding.first.why))
            }
            Symptom::LacksField(index) if !self.has(Symptom::HasField(index)) => {
                Some(Notice::UnknownField.about(self.place(finding)))
            }
            _ => None,
        };
        self.skip_state.findings.iter().filter_map(message).chain(self.other_offsets()).collect()
    }

    /// Returns the notice about records whose UTC offset differs from that of the first record.
    fn other_offsets(&self) -> Option<Message> {
        let mut offsets =
            Vec::from_iter(self.findings(|symptom| matches!(symptom, Symptom::Offset(_))));
        offsets.sort_by_key(|finding| finding.place());
        let others = offsets.get(1..)?;
        let count = others.iter().map(|finding| finding.count).fold(0, u64::saturating_add);
        Some(Notice::OffsetsDiffer.times(count, self.place(others.first()?)))
    }
}
