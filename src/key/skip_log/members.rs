//! What the skip log knows of the members of the archives that are each one source.
//!
//! The lines of such a source are numbered through all its members, so that findings keep their order. They are turned
//! into a member's own only when they are cited.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::findings::{BadRecord, SourceFit};
use crate::input::StreamedMember;

/// A checkpoint stores these fields in this order.
#[derive(Default, Serialize, Deserialize)]
pub struct MemberLog {
    /// The latest member of each source, and how well its records fit.
    latest: BTreeMap<usize, (MemberLabel, SourceFit)>,
    /// The members that a message may cite, by their source and their first line in that.
    cited: BTreeMap<(usize, u64), MemberLabel>,
    /// The first record of the first member in which none is sound, with its source.
    unsound: Option<(usize, BadRecord)>,
}

#[derive(Clone, Serialize, Deserialize)]
struct MemberLabel {
    name: String,
    /// The number in the source of the member's first line after its header, and that line's own number.
    first_line: u64,
    own_line: u64,
}

impl MemberLog {
    pub fn is_empty(&self) -> bool {
        self.latest.is_empty()
    }

    /// Notes that `member` of `source` starts with the line of this number.
    pub fn begin(&mut self, source: usize, member: &StreamedMember, first_line: u64) {
        let label = MemberLabel {
            name: member.info.name.to_string(),
            first_line,
            own_line: member.info.header().lines + 1,
        };
        if let Some((_, SourceFit::Unsound(record))) = self.latest.get(&source)
            && self.unsound.as_ref().is_none_or(|(earliest, _)| source < *earliest)
        {
            self.unsound = Some((source, (**record).clone()));
            self.keep_label(source);
        }
        self.latest.insert(source, (label, SourceFit::NoRecords));
    }

    /// Takes in the fit of more records of the latest member of `source`.
    pub fn improve(&mut self, source: usize, fit: &SourceFit) {
        let Some((_, own)) = self.latest.get_mut(&source) else { return };
        own.improve(fit.clone());
    }

    /// Keeps the label of the latest member of `source`, since a message may cite one of its lines.
    pub fn keep_label(&mut self, source: usize) {
        if let Some((label, _)) = self.latest.get(&source) {
            self.cited.entry((source, label.first_line)).or_insert_with(|| label.clone());
        }
    }

    /// Returns the name of the member that a line of `source` is in, and the line's number there.
    pub fn cite(&self, source: usize, line: u64) -> Option<(&str, u64)> {
        let latest =
            self.latest.get(&source).map(|(label, _)| label).filter(|it| it.first_line <= line);
        let label = latest.or_else(|| {
            self.cited.range((source, 0)..=(source, line)).next_back().map(|it| it.1)
        })?;
        Some((&label.name, line - label.first_line + label.own_line))
    }

    /// Returns the first record of the first member in which none is sound, once all members have ended.
    pub fn first_unsound(&self) -> Option<(usize, &BadRecord)> {
        let latest =
            self.latest.iter().filter_map(|(&source, (_, fit))| Some((source, fit.unsound()?)));
        self.unsound
            .iter()
            .map(|(source, record)| (*source, record))
            .chain(latest)
            .min_by_key(|it| it.0)
    }

    pub fn records_mut(&mut self) -> impl Iterator<Item = &mut BadRecord> {
        let latest = self.latest.values_mut().filter_map(|(_, fit)| fit.record_mut());
        self.unsound.iter_mut().map(|(_, record)| record).chain(latest)
    }
}
