//! What the skip log knows, in the form that checkpoints store and tasks send.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::findings::{BadRecord, Finding, SourceFit, Symptom};
use super::members::MemberLog;
use crate::message::wording::Audience;
use crate::notice::Notice;
use crate::tally::COUNT_LIMIT;

/// The first byte of an encoded skip state: the checkpoint format that it was written in.
const FORMAT: u8 = 2;

/// What is known of one source.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct SourceSummary {
    pub bytes: u64,
    pub lines: u64,
    /// Whether the first record has a tab. This is `None` until there is a record.
    pub starts_with_tab: Option<bool>,
    pub fit: SourceFit,
}

/// All that the skip log has entered. A checkpoint stores these fields in this order.
#[derive(Default, Serialize, Deserialize)]
pub struct SkipState {
    pub summaries: Vec<SourceSummary>,
    pub has_keys: bool,
    pub findings: BTreeMap<Symptom, Finding>,
    /// The log of members is stored after the other fields, and left out if it is empty.
    #[serde(skip)]
    pub members: MemberLog,
}

impl SkipState {
    pub fn new(sources: usize) -> Self {
        Self { summaries: vec![SourceSummary::default(); sources], ..Self::default() }
    }

    /// Keeps only the wording for `audience` in each explanation.
    pub fn word_for(&mut self, audience: Audience) {
        let fits = self.summaries.iter_mut().filter_map(|summary| summary.fit.record_mut());
        let fits = fits.chain(self.members.records_mut());
        for record in self.findings.values_mut().map(|finding| &mut finding.first).chain(fits) {
            record.why = audience.word(&record.why);
        }
    }

    pub fn encode(&self) -> Vec<u8> {
        let bytes = postcard::to_extend(self, vec![FORMAT]);
        let add_members = |bytes| {
            if self.members.is_empty() {
                Ok(bytes)
            } else {
                postcard::to_extend(&self.members, bytes)
            }
        };
        bytes.and_then(add_members).expect("a vector takes every write")
    }

    /// Returns `None` unless `bytes` are a valid skip state for this many sources.
    pub fn decode(bytes: &[u8], sources: usize) -> Option<Self> {
        let skip_state: Self = match bytes.split_first()? {
            (1, body) => postcard::from_bytes::<Format1>(body).ok()?.into(),
            (&FORMAT, body) => match postcard::take_from_bytes(body).ok()? {
                (skip_state, []) => skip_state,
                (skip_state, rest) => {
                    Self { members: postcard::from_bytes(rest).ok()?, ..skip_state }
                }
            },
            _ => return None,
        };
        let is_sound = skip_state.summaries.len() == sources
            && skip_state.summaries.iter().all(|summary| summary.lines < COUNT_LIMIT)
            && skip_state.members.first_unsound().is_none_or(|(source, _)| source < sources)
            && skip_state.findings.values().all(|it| it.source < sources && it.count < COUNT_LIMIT);
        is_sound.then_some(skip_state)
    }

    /// Merges `finding` into the finding for `symptom`. The findings of one source must come in order.
    pub fn add(&mut self, symptom: Symptom, finding: Finding) {
        if self.findings.get(&symptom).is_none_or(|kept| finding.source < kept.source) {
            self.members.keep_label(finding.source);
        }
        let kept = self.findings.entry(symptom).or_insert(Finding { count: 0, ..finding.clone() });
        let count = kept.count + finding.count;
        if finding.source < kept.source {
            *kept = finding;
        }
        kept.count = count;
    }

    /// Adds the skip state of the text that comes next. `sources` maps the source numbers of `later` to this state's.
    pub fn append(&mut self, later: Self, sources: &[usize]) -> Option<()> {
        let lines_of = |&source: &usize| Some(self.summaries.get(source)?.lines);
        let earlier_lines: Vec<u64> = sources.iter().map(lines_of).collect::<Option<_>>()?;
        for (symptom, mut finding) in later.findings {
            finding.first.line += earlier_lines[finding.source];
            self.add(symptom, Finding { source: sources[finding.source], ..finding });
        }
        for (index, mut more) in later.summaries.into_iter().enumerate() {
            if let Some(bad_record) = more.fit.record_mut() {
                bad_record.line += earlier_lines[index];
            }
            let summary = &mut self.summaries[sources[index]];
            summary.lines += more.lines;
            summary.fit.improve(more.fit);
        }
        self.has_keys |= later.has_keys;
        Some(())
    }
}

/// The skip state of checkpoint format 1. Each bad record comes with the number of its source.
#[derive(Deserialize)]
struct Format1 {
    summaries: Vec<SummaryOfFormat1>,
    has_keys: bool,
    _has_filtered: bool,
    keyless: u64,
    first_keyless: Option<(usize, BadRecord)>,
    untested: Option<(usize, BadRecord)>,
    empty_row: Option<(usize, BadRecord)>,
}

#[derive(Deserialize)]
struct SummaryOfFormat1 {
    bytes: u64,
    lines: u64,
    has_records: bool,
    has_parsed: bool,
    unsound: Option<Box<BadRecord>>,
}

impl From<Format1> for SkipState {
    /// Format 1 kept only the first blank row and the first untested record, so each counts as one.
    fn from(old: Format1) -> Self {
        let summary = |old: SummaryOfFormat1| SourceSummary {
            bytes: old.bytes,
            lines: old.lines,
            starts_with_tab: old.has_records.then_some(false),
            fit: match old.unsound {
                Some(bad_record) => SourceFit::Unsound(bad_record),
                None if old.has_parsed => SourceFit::Sound,
                None => SourceFit::NoRecords,
            },
        };
        let bad_records = [
            (Symptom::Empty, old.keyless, old.first_keyless),
            (Symptom::Dropped(0), 1, old.untested),
            (Symptom::Notice(Notice::BlankRow), 1, old.empty_row),
        ];
        let findings = bad_records.into_iter().filter_map(|(symptom, count, bad_record)| {
            bad_record.map(|(source, first)| (symptom, Finding { count, source, first }))
        });
        let summaries = old.summaries.into_iter().map(summary).collect();
        Self {
            summaries,
            has_keys: old.has_keys,
            findings: findings.collect(),
            members: MemberLog::default(),
        }
    }
}
