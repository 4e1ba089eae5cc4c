//! Lets threads that work on numbered pieces in parallel use a shared value in the order of the numbers.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::monitor::Monitor;
use crate::error::Result;

/// How long a thread spins for its turn before it sleeps. Waking a thread can take as long as a block does.
const SPIN_TIME: Duration = Duration::from_micros(200);
/// How often a sleeping thread checks whether the job has stopped.
const STOP_CHECK_INTERVAL: Duration = Duration::from_millis(20);

/// A function to which threads write an answer, one thread at a time.
pub type Output<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

pub struct Turns<'a, T> {
    monitor: &'a Monitor,
    /// The number whose turn it is. It changes only under the lock.
    due: AtomicU64,
    shared: Mutex<T>,
    passed: Condvar,
}

/// One thread's access to the shared value. If a turn is dropped without being passed, it can be taken again
/// and no later turn comes, so nothing is written after a piece that failed.
pub struct Turn<'a, T> {
    shared: MutexGuard<'a, T>,
    due: &'a AtomicU64,
    passed: &'a Condvar,
}

impl<'a, T> Turns<'a, T> {
    pub fn new(monitor: &'a Monitor, shared: T) -> Self {
        Self { monitor, due: AtomicU64::new(0), shared: Mutex::new(shared), passed: Condvar::new() }
    }

    pub fn is_due(&self, number: u64) -> bool {
        self.due.load(Relaxed) == number
    }

    /// Waits until all lower numbers have passed their turn.
    pub fn take(&self, number: u64) -> Result<Turn<'_, T>> {
        let is_due = || self.is_due(number);
        if !is_due() {
            let start = Instant::now();
            while !is_due() && start.elapsed() < SPIN_TIME {
                std::thread::yield_now();
            }
        }
        let mut shared = self.shared.lock();
        loop {
            self.monitor.proceed()?;
            if is_due() {
                return Ok(Turn { shared, due: &self.due, passed: &self.passed });
            }
            self.passed.wait_for(&mut shared, STOP_CHECK_INTERVAL);
        }
    }

    pub fn into_inner(self) -> T {
        self.shared.into_inner()
    }
}

impl<T> Turn<'_, T> {
    pub fn pass(self) {
        self.due.fetch_add(1, Relaxed);
        self.passed.notify_all();
    }
}

impl<T> Deref for Turn<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.shared
    }
}

impl<T> DerefMut for Turn<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.shared
    }
}
