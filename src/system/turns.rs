//! Lets threads that work on numbered pieces at once use one output in the order of the numbers.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::monitor::Monitor;
use crate::error::Result;

/// How often a thread that waits looks whether the job has stopped.
const PATIENCE: Duration = Duration::from_millis(20);

pub struct Turns<'a, T> {
    monitor: &'a Monitor,
    /// The number whose turn it is, and the output.
    state: Mutex<(u64, T)>,
    passed: Condvar,
}

/// A turn that is dropped and not passed can be taken again, and no later one comes: so nothing is
/// written after a piece that failed.
pub struct Turn<'a, T> {
    state: MutexGuard<'a, (u64, T)>,
    passed: &'a Condvar,
}

impl<'a, T> Turns<'a, T> {
    pub fn new(monitor: &'a Monitor, output: T) -> Self {
        Self { monitor, state: Mutex::new((0, output)), passed: Condvar::new() }
    }

    /// Waits until all lower numbers have passed their turn.
    pub fn take(&self, number: u64) -> Result<Turn<'_, T>> {
        let mut state = self.state.lock();
        loop {
            self.monitor.proceed()?;
            if state.0 == number {
                return Ok(Turn { state, passed: &self.passed });
            }
            self.passed.wait_for(&mut state, PATIENCE);
        }
    }

    pub fn into_inner(self) -> T {
        self.state.into_inner().1
    }
}

impl<T> Turn<'_, T> {
    pub fn pass(mut self) {
        self.state.0 += 1;
        self.passed.notify_all();
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.state.1
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.state.1
    }
}
