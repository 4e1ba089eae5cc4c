//! The last step: one more merge gives what the job would have given on one machine.

use std::collections::BTreeSet;

use super::part::open_pieces;
use crate::agg::Bounds;
use crate::error::Result;
use crate::exec::scan::Keys;
use crate::exec::top_n::Ranked;
use crate::group::Groups;
use crate::input::{Locator, Oddities, Piece, Positions, too_much};
use crate::job::cluster::wire::frame;
use crate::job::cluster::wire::shuffle_input::{Inbox, Source};
use crate::job::cluster::{Goal, Question, Step};
use crate::job::count::{Listing, Rows, Totals, write_tally};
use crate::job::first::Singles;
use crate::job::top::Ranking;
use crate::key::{Ledger, Role};
use crate::run::{Measured, Seen, Sorted, Summed, Value};
use crate::tally::COUNT_LIMIT;

pub enum Answer {
    Ranking(Ranking),
    Singles(Box<Singles>),
    Listing(Listing),
    Totals(Totals),
    /// The tally is written.
    Saved,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    /// The frames are those of all merges.
    Whole,
    /// They are those that the scans sent to one shard, whose keys are to be listed.
    Shard,
}

impl Step {
    pub fn answer(
        mut self,
        scope: Scope,
        save: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Result<Answer> {
        match (self.question.goal, self.question.query.has_sums) {
            (Goal::ByKey, true) => self.list(scope, Rows::SumsByKey),
            (Goal::ByKey, false) => self.list(scope, Rows::ByKey),
            (Goal::Tally, true) => self.save::<Summed>(save),
            (Goal::Tally, false) => self.save::<Seen>(save),
            (Goal::Totals, _) => Ok(Answer::Totals(self.gather::<()>(scope)?.1.receipt.totals())),
            (Goal::Top | Goal::ByCount | Goal::First, _) => self.rank(),
        }
    }

    fn gather<V: Value>(&mut self, scope: Scope) -> Result<(Groups<V>, Inbox)> {
        let (groups, inbox) = self.receive(None)?;
        if scope == Scope::Whole {
            self.check_whole(&inbox)?;
        }
        if inbox.records() >= COUNT_LIMIT {
            return Err(too_much());
        }
        self.close_books(&inbox).map(|()| (groups, inbox))
    }

    /// Says once what the tasks have to say, with lines numbered from the start of their files.
    fn close_books(&self, inbox: &Inbox) -> Result<()> {
        let notices = BTreeSet::from_iter(inbox.reports.iter().flat_map(|report| &report.notices));
        let mut notices = self.job.notices.iter().chain(notices);
        notices.try_for_each(|message| self.context.notifier.give(message.clone()))?;
        let file_of = |source: &Source| source.piece.as_ref().map_or(0, |piece| piece.file);
        let mut files = Vec::from_iter(sources(inbox));
        files.dedup_by_key(|source| file_of(source));
        let (mut ledger, oddities) =
            (Ledger::new(&self.context, files.len(), false)?, Oddities::default());
        for report in &inbox.reports {
            let files = Vec::from_iter(report.sources.iter().map(file_of));
            oddities.append(&report.oddities, &files).ok_or_else(frame::damaged)?;
            if let Some(books) = &report.books {
                ledger.append(books, &files).ok_or_else(frame::damaged)?;
            }
        }
        oddities.report(&self.context)?;
        ledger.close(&self.context, &self.recipe, self.job.has_tallies, &|file| {
            files[file].label.clone()
        })
    }

    fn list<V: Measured>(
        &mut self,
        scope: Scope,
        by_key: fn(Sorted<V>, Bounds) -> Rows,
    ) -> Result<Answer> {
        let (groups, inbox) = self.gather(scope)?;
        let rows = by_key(groups.into_listed(&self.context)?, self.question.query.bounds);
        Ok(self.listing(rows, &inbox))
    }

    fn listing(&self, rows: Rows, inbox: &Inbox) -> Answer {
        let (shape, scale) = (self.recipe.shape.clone(), Some(inbox.receipt.scale));
        let (records, threads) = (inbox.records(), self.context.threads);
        Answer::Listing(Listing { rows, shape, records, scale, threads })
    }

    fn save<V: Measured>(
        &mut self,
        output: &mut (dyn FnMut(&[u8]) -> Result<()> + Send),
    ) -> Result<Answer> {
        let (groups, inbox) = self.gather::<V>(Scope::Whole)?;
        let positions = Positions::new(sources(&inbox).map(|source| source.extent));
        let key = &self.question.key;
        write_tally(&self.context, groups, key, &positions, output)?;
        Ok(Answer::Saved)
    }

    fn rank(&mut self) -> Result<Answer> {
        let (groups, inbox) = self.gather::<()>(Scope::Whole)?;
        let (context, shape) = (&self.context, &self.recipe.shape);
        let Question { goal, role, query, .. } = self.question;
        let located = (role == Role::Located).then(|| self.reopen(&inbox)).transpose()?;
        let decoder_memory = located.as_ref().map_or(0, |keys| keys.input.file_decoder_memory());
        let _decoder = context.budget.lease(decoder_memory)?;
        let ranked =
            Ranked { sorted: groups.into_listed(context)?, query, scale: inbox.receipt.scale };
        Ok(match goal {
            Goal::Top => {
                ranked.scale.check_rankable()?;
                Answer::Ranking(Ranking::of(ranked, inbox.records(), shape)?)
            }
            Goal::First => {
                let locator = located.map(|keys| Locator::new(keys.input));
                Answer::Singles(Box::new(Singles::of(ranked, locator, shape)?))
            }
            _ => self.listing(Rows::ByCount(ranked), &inbox),
        })
    }

    /// The whole input, to count its lines up to the answer.
    fn reopen(&self, inbox: &Inbox) -> Result<Keys> {
        let mut files = Vec::from_iter(sources(inbox).filter_map(|source| source.piece.clone()));
        files.dedup_by_key(|piece| piece.file);
        let files = Vec::from_iter(files.into_iter().map(Piece::into_whole_file));
        open_pieces(&self.context, &self.question, &files)
    }
}

/// In input order.
fn sources(inbox: &Inbox) -> impl Iterator<Item = &Source> {
    inbox.reports.iter().flat_map(|report| &report.sources)
}
