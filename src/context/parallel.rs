//! A job's worker threads. They last for one call, and the calling thread is one of them.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

use parking_lot::Mutex;

use super::Context;
use crate::error::{ErrorKind, Result};

impl Context {
    /// Makes one value for each thread of the job.
    pub fn per_thread<T>(&self, make: impl FnMut() -> Result<T>) -> Result<Vec<T>> {
        std::iter::repeat_with(make).take(self.threads).collect()
    }

    /// Runs `work` on each state, each on its own thread. The first failure stops the others.
    ///
    /// If a thread cannot start, the caller does that work after its own. So no call of `work` may wait for
    /// another call that has not begun.
    pub fn in_parallel<S: Send>(
        &self,
        states: impl IntoIterator<Item = S>,
        work: impl Fn(S) -> Result<()> + Sync,
    ) -> Result<()> {
        let states = Vec::from_iter(states.into_iter().map(|state| Mutex::new(Some(state))));
        self.run_threads(states.len(), &|thread| {
            let state = states[thread].lock().take();
            state.map_or(Ok(()), &work)
        })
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

    /// Calls `work` with each number below `count`. This function is not generic, so the code that
    /// starts threads is in the binary only once.
    fn run_threads(&self, count: usize, work: &(dyn Fn(usize) -> Result<()> + Sync)) -> Result<()> {
        if count == 0 {
            return Ok(());
        }
        let run = &|number| {
            let outcome = catch_unwind(AssertUnwindSafe(|| work(number)));
            // A panic stops the other threads too, or they could wait for their turn forever.
            if !matches!(outcome, Ok(Ok(()))) {
                self.monitor.abandon();
            }
            outcome.unwrap_or_else(|panic| resume_unwind(panic))
        };
        let outcomes: Vec<Result<()>> = thread::scope(|scope| {
            let spawn = |number| {
                thread::Builder::new().spawn_scoped(scope, move || run(number)).map_err(|_| number)
            };
            let helpers: Vec<_> = (1..count).map(spawn).collect();
            let own = run(0);
            let finished = helpers.into_iter().map(|helper| match helper {
                Ok(helper) => helper.join().unwrap_or_else(|panic| resume_unwind(panic)),
                Err(number) => run(number),
            });
            finished.chain([own]).collect()
        });
        first_cause(outcomes)
    }
}

/// Combines the outcomes of threads that worked together. When one fails, the others are stopped and say "cancelled", so
/// the first error of another kind is the cause.
pub fn first_cause(outcomes: impl IntoIterator<Item = Result<()>>) -> Result<()> {
    let errors = outcomes.into_iter().filter_map(Result::err);
    errors.min_by_key(|error| error.kind() == ErrorKind::Cancelled).map_or(Ok(()), Err)
}
