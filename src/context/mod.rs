//! A job's resources, resolved against the machine.
//!
//! The budget is the cap, less the process's own memory and fixed reserves for the job and for each
//! thread. There are no more threads than memory and the limit on open files allow.

mod parallel;
mod resources;

use std::sync::Arc;
use std::thread;

pub use self::parallel::first_cause;
pub use self::resources::Resources;
use crate::error::{Error, ErrorKind, Result};
use crate::message::display::{HumanBytes, memory_flag};
use crate::message::wording::Audience;
use crate::notice::Notifier;
use crate::store::checkpoint::{Checkpoint, OpenedCheckpoint, SPARE_OVERHEAD};
use crate::store::temp::{MOST_TEMP_FILES, TempSpace};
use crate::sys::memory::budget::Budget;
use crate::sys::thread::monitor::Monitor;
use crate::sys::tuning::Tuning;
use crate::sys::{KIB, MIB, limits};

pub const LEAST_MEMORY: u64 = 16 * MIB as u64;
/// A record may take one part in this many of the cap.
pub const RECORDS_PER_CAP: u64 = 8;
/// The most bytes in a record under any cap, since keys are located by 32-bit offsets.
pub const LONGEST_RECORD: usize = 2048 * MIB;

/// The memory that a job uses without a lease: code that is paged in later, the allocator's slack, small
/// collections and the reaper's thread. The kernel maps code around each fault too, so this must grow with the
/// binary.
const JOB_RESERVE: usize = 2304 * KIB;
/// The memory that a thread uses without a lease: its stack, its batches of keys and the buffers of its run writer.
const THREAD_RESERVE: usize = 416 * KIB;
/// Each thread needs this much of the cap, so that most of it is left for keys.
const MEMORY_PER_THREAD: usize = 4 * MIB;

/// Under an output directory, each thread needs this much more, for the one that compresses beside it.
const MEMORY_PER_ENCODER: usize = 2 * MIB;
/// The descriptors set aside for the standard streams, the output and whatever else the process holds.
const RESERVED_DESCRIPTORS: usize = 8;
/// The descriptors that a checkpoint needs: a lock, two manifests and the first run file.
const CHECKPOINT_DESCRIPTORS: usize = 4;
/// The descriptors that an output directory needs: a draft, and the file that it replaces or the directory to sync.
const DIRECTORY_DESCRIPTORS: usize = 2;
/// The number of blocks that a thread's memory should hold under a checkpoint. Blocks must be small, since
/// threads wait for each other's last blocks at every save. Under an output directory, small blocks leave a low cap the
/// memory for both a decoder and an encoder.
const BLOCKS_PER_THREAD: usize = 128;
const SMALLEST_BLOCK: usize = 32 * KIB;

/// Where the records that a job prints go.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum OutputLayout {
    #[default]
    Single,
    /// Each input has an output of its own, so their headers may differ.
    PerInput,
    /// Each input has an output of its own, but records of several also meet in one, so their columns must agree.
    Mixed,
}

impl OutputLayout {
    pub fn is_per_input(self) -> bool {
        self != Self::Single
    }
}

/// The memory, threads, temporary space and other resources of one job.
#[derive(Clone)]
pub struct Context {
    pub memory_cap: u64,
    /// The cap, or what the machine has if that is less.
    pub usable_cap: u64,
    /// The bytes of the usable cap that the command's own memory takes.
    pub overhead: usize,
    pub budget: Budget,
    pub threads: usize,
    /// The most bytes that a record may have, without its terminator.
    pub record_limit: usize,
    /// How many input files may stay open for the whole job.
    pub open_file_limit: usize,
    pub temp: Arc<TempSpace>,
    pub checkpoint: Option<Arc<Checkpoint>>,
    pub monitor: Arc<Monitor>,
    pub notifier: Notifier,
    pub output_layout: OutputLayout,
    /// Whether the rows that the job keeps of Parquet files have somewhere to go.
    pub writes_parquet: bool,
    pub is_command: bool,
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
        let notifier = resources.notifier();
        let mut tuning = resources.tuning;
        let open = |request| OpenedCheckpoint::new(request, resources.overhead, &tuning, &notifier);
        let opened = resources.checkpoint.as_ref().map(open).transpose()?;
        let overhead = opened.as_ref().map_or(resources.overhead, OpenedCheckpoint::overhead);
        let usable = cap - overhead - JOB_RESERVE - cap / 256;

        let checkpoints = usize::from(opened.is_some());
        let spare_descriptors = limits::open_files().saturating_sub(
            RESERVED_DESCRIPTORS + resources.temp_dirs.len() + checkpoints * CHECKPOINT_DESCRIPTORS,
        );
        let wanted_threads = match resources.threads {
            0 => thread::available_parallelism().map_or(1, usize::from),
            threads => threads,
        };
        let directories_written = usize::from(resources.output_layout.is_per_input());
        // What a checkpoint holds back must not cost a thread.
        let affordable = (usable + checkpoints * SPARE_OVERHEAD)
            / (MEMORY_PER_THREAD + directories_written * MEMORY_PER_ENCODER);
        // Half of the spare descriptors are for inputs that stay open. Each thread may also hold a file and a stream.
        let threads = wanted_threads.min(affordable).min(spare_descriptors / 4).max(1);

        if opened.is_some() || directories_written > 0 {
            let fitting = 1 << (usable / threads / BLOCKS_PER_THREAD).max(SMALLEST_BLOCK).ilog2();
            tuning.block_size = tuning.block_size.min(fitting);
        }

        // Half of the spare descriptors are for the threads, and what they leave may go to more temporary files.
        let directories = resources.temp_dirs.len().max(1) + checkpoints;
        let more_files = (spare_descriptors / 2).saturating_sub(2 * threads) / directories;
        let temp_files = (1 + more_files).min(2 * threads).min(MOST_TEMP_FILES);

        let monitor = Arc::new(Monitor::new(resources.progress.clone(), resources.cancel.clone()));
        let start =
            |it: OpenedCheckpoint| it.start(temp_files, &tuning, monitor.clone(), notifier.clone());
        let checkpoint = opened.map(start).transpose()?.map(Arc::new);
        tuning.hash_seed = checkpoint.as_ref().map(|it| it.seed).or(tuning.hash_seed);
        Ok(Self {
            memory_cap,
            usable_cap: cap as u64,
            overhead,
            budget: Budget::new(usable - threads * THREAD_RESERVE),
            threads,
            record_limit: (cap / RECORDS_PER_CAP as usize).min(LONGEST_RECORD),
            open_file_limit: (spare_descriptors / 2)
                .saturating_sub(directories_written * DIRECTORY_DESCRIPTORS),
            temp: Arc::new(TempSpace::new(
                resources.temp_dirs.clone(),
                temp_files,
                monitor.clone(),
            )),
            checkpoint,
            monitor,
            notifier,
            output_layout: resources.output_layout,
            writes_parquet: resources.writes_parquet,
            is_command: resources.audience == Audience::Command,
            tuning,
        })
    }

    /// Returns the space for the runs of a pass: the checkpoint's if there is one, or else temporary space.
    pub fn run_space(&self) -> &Arc<TempSpace> {
        self.checkpoint.as_ref().map_or(&self.temp, |checkpoint| &checkpoint.space)
    }

    /// Returns the cap to advise for a record of `length` bytes that is over the limit.
    pub fn cap_for_record(&self, length: u64) -> u64 {
        let needed = length.saturating_mul(RECORDS_PER_CAP);
        let usual_limit = (self.usable_cap / RECORDS_PER_CAP).min(LONGEST_RECORD as u64);
        // A cap that is only a little higher may add a thread, which would lower the record limit.
        let least = self.usable_cap + MEMORY_PER_THREAD as u64;
        // Whatever has lowered the record limit under this cap could halve it once under a higher cap.
        let is_crowded = (self.record_limit as u64) < usual_limit;
        if is_crowded { needed.max(self.usable_cap).saturating_mul(2) } else { needed.max(least) }
    }

    /// Words the remedy for a job that needs a cap of `needed` bytes.
    pub fn advise_cap(&self, needed: u64) -> String {
        self.advise_qualified_cap("", needed)
    }

    /// Words the remedy of [`Self::advise_cap`] with `qualifier`, such as "at least ", before the cap.
    pub fn advise_qualified_cap(&self, qualifier: &str, needed: u64) -> String {
        match qualifier.to_owned() + &memory_flag(needed.max(self.usable_cap + MIB as u64)) {
            // The machine or its limits have lowered the cap, so a higher flag alone would not help.
            flag if self.usable_cap < self.memory_cap => {
                format!("{flag} would hold it, on a machine that has as much")
            }
            flag => format!("use {flag}"),
        }
    }

    #[cfg(test)]
    pub fn for_tests() -> Self {
        Self::new(&Resources::new().memory(64 << 20).threads(3)).unwrap()
    }
}
