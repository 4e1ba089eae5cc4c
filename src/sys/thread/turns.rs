//! Lets threads that work on numbered pieces in parallel use a shared value in the order of the numbers.

use std::ops::{Deref, DerefMut};
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::monitor::{Monitor, STOP_CHECK_INTERVAL};
use crate::error::Result;

/// How long a thread spins for each earlier turn before it sleeps. Waking a thread takes about as long.
const SPIN_TIME: Duration = Duration::from_micros(50);
const LONGEST_SPIN: Duration = Duration::from_micros(200);

static CORES: LazyLock<u64> =
    LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get() as u64));

/// The places where threads sleep. Neighbouring turns have different ones, so a turn that passes wakes only the
/// next thread. All [`Turns`] share them, since a pass may have one for each of ten thousand files.
static WAIT_QUEUES: [WaitQueue; 256] =
    [const { WaitQueue { lock: Mutex::new(()), is_due: Condvar::new() } }; _];

struct WaitQueue {
    lock: Mutex<()>,
    is_due: Condvar,
}

impl WaitQueue {
    /// Returns the queue for turn `number` of the turns that `due` counts.
    fn of(due: &AtomicU64, number: u64) -> &'static Self {
        let address = std::ptr::from_ref(due).addr() / size_of::<AtomicU64>();
        &WAIT_QUEUES[address.wrapping_add(number as usize) % WAIT_QUEUES.len()]
    }
}

/// A function to which threads write an answer, one thread at a time.
pub type Output<'a> = &'a mut (dyn FnMut(&[u8]) -> Result<()> + Send);

pub struct Turns<'a, T> {
    monitor: &'a Monitor,
    /// The number whose turn it is. It changes only under the lock.
    due: AtomicU64,
    shared: Mutex<T>,
}

/// One thread's access to the shared value. If a turn is dropped without being passed, it can be taken again
/// and no later turn comes, so nothing is written after a piece that failed.
pub struct Turn<'a, T> {
    shared: MutexGuard<'a, T>,
    due: &'a AtomicU64,
}

impl<'a, T> Turns<'a, T> {
    pub fn new(monitor: &'a Monitor, shared: T) -> Self {
        Self { monitor, due: AtomicU64::new(0), shared: Mutex::new(shared) }
    }

    pub fn is_due(&self, number: u64) -> bool {
        self.due.load(Relaxed) == number
    }

    /// Waits until all lower numbers have passed their turn.
    pub fn take(&self, number: u64) -> Result<Turn<'_, T>> {
        if !self.is_due(number) {
            self.wait(number)?;
        }
        let shared = self.shared.lock();
        self.monitor.proceed()?;
        Ok(Turn { shared, due: &self.due })
    }

    fn wait(&self, number: u64) -> Result<()> {
        let earlier = number.saturating_sub(self.due.load(Relaxed));
        // With no core left for this thread, its spin would only hold up those that it waits for.
        if earlier < *CORES {
            let end = Instant::now() + LONGEST_SPIN.min(SPIN_TIME * earlier as u32);
            while !self.is_due(number) && Instant::now() < end {
                thread::yield_now();
            }
        }
        let queue = WaitQueue::of(&self.due, number);
        let mut lock = queue.lock.lock();
        while !self.is_due(number) {
            self.monitor.proceed()?;
            queue.is_due.wait_for(&mut lock, STOP_CHECK_INTERVAL);
        }
        Ok(())
    }

    pub fn into_inner(self) -> T {
        self.shared.into_inner()
    }
}

impl<T> Turn<'_, T> {
    pub fn pass(self) {
        let queue = WaitQueue::of(self.due, self.due.fetch_add(1, Relaxed) + 1);
        drop(self.shared);
        // Once the lock is free, the next thread has either seen its turn or begun to sleep.
        drop(queue.lock.lock());
        queue.is_due.notify_all();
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn turns_come_in_order_with_more_threads_than_wait_queues() {
        let (monitor, threads) = (Monitor::new(None, None), WAIT_QUEUES.len() as u64 + 3);
        let turns = &Turns::new(&monitor, Vec::new());
        thread::scope(|scope| {
            for first in (0..threads).rev() {
                scope.spawn(move || {
                    for number in [first, first + threads] {
                        let mut turn = turns.take(number).unwrap();
                        turn.push(number);
                        turn.pass();
                    }
                });
            }
        });
        assert_eq!(*turns.take(2 * threads).unwrap(), Vec::from_iter(0..2 * threads));
        monitor.abandon();
        assert!(turns.take(3 * threads).is_err());
    }
}
