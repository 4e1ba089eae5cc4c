//! A job's resources, resolved against the machine, and its worker threads.

use std::hash::{BuildHasher, RandomState};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use indicatif::HumanBytes;
use parking_lot::Mutex;

use super::budget::Budget;
use super::checkpoint::{Checkpoint, Opened, SPARE_OVERHEAD};
use super::display::memory_flag;
use super::monitor::Monitor;
use super::resources::Resources;
use super::temp::TempSpace;
use super::{KIB, MIB, limits};
use crate::error::{Error, ErrorKind, Result};

pub const LEAST_MEMORY: u64 = 16 * MIB as u64;
/// A record may take one part in this many of the cap.
pub const RECORDS_PER_CAP: u64 = 8;
/// Keys are located by 32-bit offsets.
pub const LONGEST_RECORD: usize = 2048 * MIB;

/// Not leased: code that is paged in later, the allocator's slack, small collections and the reaper's
/// thread. The kernel maps code around each fault too, so this must grow with the binary.
const JOB_RESERVE: usize = 2304 * KIB;
/// Not leased: a thread's stack, its batches of keys and the buffers of its run writer.
const THREAD_RESERVE: usize = 416 * KIB;
/// Each thread needs this much of the cap, so that most of it is left for keys.
const MEMORY_PER_THREAD: usize = 4 * MIB;
/// In each temporary directory.
pub const MOST_TEMP_FILES: usize = 16;
/// Standard streams, the output and whatever else the process holds.
const RESERVED_DESCRIPTORS: usize = 8;
/// A lock, two manifests and the first run file.
const CHECKPOINT_DESCRIPTORS: usize = 4;
/// Threads wait for each other's last blocks whenever a checkpoint saves, so a thread's memory should
/// hold this many.
const BLOCKS_PER_THREAD: usize = 128;
const SMALLEST_BLOCK: usize = 32 * KIB;

/// Sizes and switches that tests change, to reach every path with a small input.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// Bytes of input that a thread takes at a time; they and a sieve should fit in L2.
    pub block_size: usize,
    /// The most bytes for one table, selection or sieve.
    pub structure_limit: usize,
    /// The bytes of an arena that sorts fastest. A larger one misses the TLB on every key.
    pub best_arena: usize,
    /// Bytes of entries in a block of a tally. More compress better, but a reader holds them twice.
    pub tally_block_size: usize,
    /// The most runs merged at once.
    pub fan_in_limit: usize,
    /// Fixes the hash function, which is otherwise drawn anew for each job.
    pub hash_seed: Option<u64>,
    /// Clears these bits of every hash; all of them give a constant hash.
    pub ignored_hash_bits: u64,
    /// The name of the plan that `top` follows on any input.
    pub forced_plan: Option<&'static str>,
    /// The most bytes of input between two saves of a checkpoint.
    pub round_limit: u64,
    /// How long a checkpoint waits between two syncs.
    pub sync_pause: Duration,
    /// Whether a checkpoint knows an input file by more than its length.
    pub stamps_times: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self {
            block_size: 128 * KIB,
            structure_limit: usize::MAX,
            best_arena: 96 * MIB,
            tally_block_size: 256 * KIB,
            fan_in_limit: usize::MAX,
            hash_seed: None,
            ignored_hash_bits: 0,
            forced_plan: None,
            round_limit: u64::MAX,
            sync_pause: Duration::from_secs(30),
            stamps_times: true,
        }
    }
}

/// One that the author of an input cannot know: the standard library asks the operating system.
pub fn random_seed() -> u64 {
    RandomState::new().hash_one(0)
}

pub type Notify = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub struct Context {
    pub memory_cap: u64,
    /// The cap, or what the machine has if that is less.
    pub usable_cap: u64,
    /// What the command's own memory takes of that.
    pub overhead: usize,
    pub budget: Budget,
    pub threads: usize,
    /// The longest record, without its terminator.
    pub record_limit: usize,
    /// How many input files may stay open for the whole job.
    pub open_file_limit: usize,
    pub temp: Arc<TempSpace>,
    pub checkpoint: Option<Arc<Checkpoint>>,
    pub monitor: Arc<Monitor>,
    pub notify: Notify,
    pub tuning: Tuning,
}

impl Context {
    pub fn new(resources: &Resources) -> Result<Self> {
        let memory_cap = resources.memory.unwrap_or((limits::memory() / 4).max(LEAST_MEMORY));
        let least = resources.least_memory();
        if memory_cap < least {
            let (cap, remedy) = (HumanBytes(memory_cap), memory_flag(least));
            let message = format!("cannot run in {cap} of memory; use {remedy} or more");
            return Err(Error::new(ErrorKind::Invalid, message));
        }
        let cap = usize::try_from(memory_cap).unwrap_or(usize::MAX);
        // A cap above what there is to use would only end in swapping or a kill.
        let cap = cap.min(limits::usable_memory().max(least).try_into().unwrap_or(usize::MAX));
        let notify = resources.notify.clone().unwrap_or_else(|| Arc::new(|_| ()));
        let mut tuning = resources.tuning;
        let open = |request| Opened::new(request, resources.overhead, &tuning, &notify);
        let opened = resources.checkpoint.as_ref().map(open).transpose()?;
        let overhead = opened.as_ref().map_or(resources.overhead, Opened::overhead);
        let usable = cap - overhead - JOB_RESERVE - cap / 256;

        let checkpoints = usize::from(opened.is_some());
        let spare_descriptors = limits::open_files().saturating_sub(
            RESERVED_DESCRIPTORS + resources.temp_dirs.len() + checkpoints * CHECKPOINT_DESCRIPTORS,
        );
        let wanted_threads = match resources.threads {
            0 => thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        // What a checkpoint holds back must not cost a thread.
        let affordable = (usable + checkpoints * SPARE_OVERHEAD) / MEMORY_PER_THREAD;
        // Half of the descriptors stay open; a thread may hold a file and a stream besides.
        let threads = wanted_threads.min(affordable).min(spare_descriptors / 4).max(1);

        if opened.is_some() {
            let fitting = 1 << (usable / threads / BLOCKS_PER_THREAD).max(SMALLEST_BLOCK).ilog2();
            tuning.block_size = tuning.block_size.min(fitting);
        }

        // Of the other half, what the threads leave may go to more temporary files.
        let directories = resources.temp_dirs.len().max(1) + checkpoints;
        let more_files = (spare_descriptors / 2).saturating_sub(2 * threads) / directories;
        let temp_files = (1 + more_files).min(2 * threads).min(MOST_TEMP_FILES);

        let monitor = Arc::new(Monitor::new(resources.progress.clone(), resources.cancel.clone()));
        let start = |it: Opened| it.start(temp_files, &tuning, monitor.clone(), notify.clone());
        let checkpoint = opened.map(start).transpose()?.map(Arc::new);
        tuning.hash_seed = checkpoint.as_ref().map(|it| it.seed).or(tuning.hash_seed);
        Ok(Self {
            memory_cap,
            usable_cap: cap as u64,
            overhead,
            budget: Budget::new(usable - threads * THREAD_RESERVE),
            threads,
            record_limit: (cap / RECORDS_PER_CAP as usize).min(LONGEST_RECORD),
            open_file_limit: spare_descriptors / 2,
            temp: Arc::new(TempSpace::new(
                resources.temp_dirs.clone(),
                temp_files,
                monitor.clone(),
            )),
            checkpoint,
            monitor,
            notify,
            tuning,
        })
    }

    /// Where the runs of a pass go.
    pub fn lasting_space(&self) -> &Arc<TempSpace> {
        self.checkpoint.as_ref().map_or(&self.temp, |checkpoint| &checkpoint.space)
    }

    /// The cap to advise for a record of `length` bytes that is over the limit.
    pub fn cap_for_record(&self, length: u64) -> u64 {
        let needed = length * RECORDS_PER_CAP;
        // Otherwise the limit was lowered to make room.
        if needed > self.usable_cap { needed } else { self.memory_cap.saturating_add(LEAST_MEMORY) }
    }

    /// Runs `work` on each state, each on its own thread. The first failure stops the others.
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
        let outcomes: Vec<Result<()>> = thread::scope(|scope| {
            let spawn = |state| {
                thread::Builder::new().spawn_scoped(scope, move || run(state)).map_err(|cause| {
                    self.monitor.abandon();
                    Error::io_with_remedy("start a thread", cause, "lower --threads")
                })
            };
            let helpers: Vec<_> = states.map(spawn).collect();
            let own = run(own);
            let joined = helpers
                .into_iter()
                .map(|helper| helper?.join().unwrap_or_else(|panic| resume_unwind(panic)));
            joined.chain([own]).collect()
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

    #[cfg(test)]
    pub fn for_tests() -> Self {
        Self::new(&Resources::new().memory(64 << 20).threads(3)).unwrap()
    }
}
