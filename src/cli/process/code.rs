//! What the binary's own code takes of the cap. Its pages count as resident, and the kernel maps many
//! around each one that runs.

use std::fs::read_to_string;
use std::ops::Range;

use crate::sys::{KIB, MIB, limits};

/// The least overhead, which covers code and libraries. It is a little over the measured figure, which differs
/// from run to run and would move the limits under a low cap. A debug build has more code, both at the start
/// and later.
const LEAST_OVERHEAD: usize = if cfg!(debug_assertions) { 6400 * KIB } else { 5 * MIB };
/// The part of the measured figure that is code for parsing the command line, which is unmapped before a job starts.
const STARTUP_CODE: usize = 512 * KIB;
/// The cap from which the part that is never leased can hold the code that only starts a job.
const AMPLE_CAP: u64 = 512 * MIB as u64;

/// Returns the bytes of the cap that the command itself takes. They are measured, since thousands of arguments
/// take megabytes.
pub fn overhead() -> usize {
    let measured = limits::peak_resident().unwrap_or(0) as usize;
    LEAST_OVERHEAD.max(measured.saturating_sub(STARTUP_CODE))
}

/// Unmaps the binary's code, to free the pages that parsed the command line. Code that runs again comes back
/// from the page cache.
pub fn unmap_startup_code(cap: u64) {
    // Tests run many commands in one process, where unmapping the code would only slow the other commands.
    if cap < AMPLE_CAP
        && !cfg!(any(test, fuzzing))
        && let Some(code) = own_code()
    {
        // SAFETY: these pages are a copy of a file, and are never written.
        unsafe { libc::madvise(code.start as *mut _, code.len(), libc::MADV_DONTNEED) };
    }
}

fn own_code() -> Option<Range<usize>> {
    read_to_string("/proc/self/maps").ok()?.lines().find_map(|mapping| {
        let (range, rest) = mapping.split_once(" r-xp ")?;
        let (start, end) = range.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        let is_of_a_file = rest.contains('/');
        Some(start?..end?).filter(|it| is_of_a_file && it.contains(&(own_code as *const ()).addr()))
    })
}
