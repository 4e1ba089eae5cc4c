//! A job's worker threads. They last for one call, and the calling thread is one of them.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use parking_lot::Mutex;

use super::context::Context;
use crate::error::{ErrorKind, Result};

impl Context {
    /// Runs `work` on each state, each on its own thread. The first failure stops the others.
    ///
    /// If a thread cannot start, the caller does that work after its own. So no work may wait for
    /// another that has not begun.
    pub fn in_parallel<S: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<()> + Sync,
    ) -> Result<()> {
        let run = &|state| {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(state)));
            // After a panic too, or the others could wait for their turn forever.
            if !matches!(outcome, Ok(Ok(()))) {
                self.monitor.abandon();
            }
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        };
        let mut states = states.into_iter();
        let Some(own) = states.next() else {
            return Ok(());
        };
        // A thread that cannot start drops its closure, so the states wait outside.
        let waiting = Vec::from_iter(states.map(|state| Mutex::new(Some(state))));
        let run_waiting = &|slot: &Mutex<Option<S>>| {
            let state = slot.lock().take();
            state.map_or(Ok(()), run)
        };
        let outcomes: Vec<Result<()>> = thread::scope(|scope| {
            let spawn = |slot| {
                let helper = thread::Builder::new().spawn_scoped(scope, move || run_waiting(slot));
                helper.map_err(|_| slot)
            };
            let helpers: Vec<_> = waiting.iter().map(spawn).collect();
            let own = run(own);
            let finished = helpers.into_iter().map(|helper| match helper {
                Ok(helper) => helper.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(slot) => run_waiting(slot),
            });
            finished.chain([own]).collect()
        });
        // Workers that were stopped say "cancelled"; the cause is the one that does not.
        let errors = outcomes.into_iter().filter_map(Result::err);
        errors.min_by_key(|error| error.kind() == ErrorKind::Cancelled).map_or(Ok(()), Err)
    }

    /// Gives each of `tasks` to whichever of `workers` is free.
    pub fn share_out<T, W: Send>(
        &self,
        tasks: impl IntoIterator<Item = T, IntoIter: Send>,
        workers: impl IntoIterator<Item = W>,
        work: impl Fn(&mut W, T) -> Result<()> + Sync,
    ) -> Result<()> {
        let tasks = Mutex::new(tasks.into_iter());
        let take = || tasks.lock().next();
        self.in_parallel(workers, |mut worker| {
            while let Some(task) = take() {
                self.monitor.proceed()?;
                work(&mut worker, task)?;
            }
            Ok(())
        })
    }
}
