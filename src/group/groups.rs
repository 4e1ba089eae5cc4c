//! What a grouper has gathered: every distinct key with its combined value, in shards.

use super::arena::{Arena, Entry};
use crate::error::Result;
use crate::run::{Pile, Value};
use crate::system::context::Context;

pub enum Groups<V> {
    InMemory(Vec<Arena<V>>),
    OnDisk(Vec<Pile<V>>),
}

impl<V: Value> Groups<V> {
    pub(super) fn new(context: &Context, mut shards: Vec<(Arena<V>, Pile<V>)>) -> Result<Self> {
        if shards.iter().all(|(_, pile)| pile.is_empty()) {
            shards.iter_mut().for_each(|(arena, _)| arena.settle());
            return Ok(Self::InMemory(shards.into_iter().map(|(arena, _)| arena).collect()));
        }
        // The merge will want the memory of the tables.
        let workers = vec![(); context.threads];
        context.share_out(&mut shards, workers, |(), (arena, pile)| arena.spill(context, pile))?;
        Ok(Self::OnDisk(shards.into_iter().map(|(_, pile)| pile).collect()))
    }

    /// The bytes of runs that [`Self::visit`] reads at least; `None` if it reads none.
    pub fn bytes_on_disk(&self) -> Option<u64> {
        match self {
            Self::InMemory(_) => None,
            Self::OnDisk(piles) => Some(piles.iter().map(Pile::bytes).sum()),
        }
    }

    /// What [`Self::visit`] needs from the budget. It runs faster with more.
    pub fn least_memory(&self) -> usize {
        match self {
            Self::InMemory(_) => 0,
            Self::OnDisk(piles) => 2 * piles.iter().map(Pile::reader_memory).max().unwrap_or(0),
        }
    }

    /// Gives each key to one of `workers`, once, in no particular order.
    pub fn visit<W: Send>(
        self,
        context: &Context,
        workers: &mut [W],
        visit: impl Fn(&mut W, &[u8], V) -> Result<()> + Sync,
    ) -> Result<()> {
        let least_memory = self.least_memory();
        match self {
            Self::InMemory(arenas) => context.share_out(arenas, workers, |worker, arena| {
                Entry::all(arena.entries())
                    .try_for_each(|entry| visit(worker, entry.key, entry.value))
            }),
            Self::OnDisk(piles) => {
                let memory = context.budget.available();
                let merges = (memory / least_memory).clamp(1, workers.len());
                context.share_out(piles, &mut workers[..merges], |worker, pile| {
                    let mut merge = Pile::merge(context, vec![pile], memory / merges)?;
                    while let Some((key, value)) = merge.next()? {
                        visit(worker, key, value)?;
                    }
                    Ok(())
                })
            }
        }
    }
}
