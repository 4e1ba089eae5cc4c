//! What the binary's own code takes of the cap. Its pages count as resident, and the kernel maps many
//! around each one that runs.

use std::fs::read_to_string;
use std::ops::Range;

use crate::context::Context;
use crate::sys::{KIB, MIB, limits};

/// The least overhead, which covers code and libraries. It is a little over the measured figure, which differs
/// from run to run and would move the limits under a low cap. A debug build has more code, both at the start
/// and later.
const LEAST_OVERHEAD: usize = if cfg!(debug_assertions) { 6400 * KIB } else { 5 * MIB };
/// The part of that figure that is heap and stack. A command line of ordinary length takes less.
const USUAL_DATA: usize = 1280 * KIB;
/// The most code that one page fault may map. With the kernel's usual 64 KiB, a job would map more code than is
/// reserved for it.
#[cfg(target_os = "linux")]
const FAULT_WINDOW: usize = 32 * KIB;
/// The cap from which the part that is never leased can hold the whole binary.
const AMPLE_CAP: u64 = 4096 * MIB as u64;
/// The bytes of work from which a phase takes much longer than mapping code again does.
const LONG_PHASE: u64 = 4 * MIB as u64;

/// Returns the bytes of the cap that the command itself takes. Its data is measured, since thousands of arguments
/// take megabytes. Its code is not, since how much of that is mapped at the start varies with the page cache.
pub fn overhead() -> usize {
    LEAST_OVERHEAD + (limits::anonymous_resident().unwrap_or(0) as usize).saturating_sub(USUAL_DATA)
}

/// Unmaps the binary's code now and after each long phase, so that only the code of the current phase is resident. Pages
/// that are used again come back from the page cache.
pub fn limit_resident_code(context: &Context) {
    // Tests run many commands in one process, where unmapping the code would only slow the other commands.
    if context.usable_cap < AMPLE_CAP
        && !cfg!(any(test, fuzzing))
        && let Some(code) = own_code()
    {
        #[cfg(target_os = "linux")]
        bound_faults(code.clone());
        unmap(&code);
        let after_phase = move |work| {
            if work >= LONG_PHASE {
                unmap(&code);
            }
        };
        _ = context.monitor.between_phases.set(Box::new(after_phase));
    }
}

fn unmap(code: &Range<usize>) {
    // SAFETY: these pages are a copy of a file, and are never written.
    unsafe { libc::madvise(code.start as *mut _, code.len(), libc::MADV_DONTNEED) };
}

/// Cuts the mapping of `code` into windows, since a fault maps nothing beyond its own mapping. Otherwise one fault may map
/// a whole folio of the page cache, which is up to 2 MiB in a binary that was just copied.
#[cfg(target_os = "linux")]
fn bound_faults(code: Range<usize>) {
    for start in (code.start.next_multiple_of(FAULT_WINDOW)..code.end).step_by(2 * FAULT_WINDOW) {
        let length = FAULT_WINDOW.min(code.end - start);
        // SAFETY: this advice only sets a flag, in which neighbouring windows then differ.
        unsafe { libc::madvise(start as *mut _, length, libc::MADV_DONTDUMP) };
    }
}

/// Returns the addresses of the binary's code, and of the constants before it. Relocations are only made after it.
fn own_code() -> Option<Range<usize>> {
    let maps = read_to_string("/proc/self/maps").ok()?;
    let of_a_file = |mapping: &str, permissions: &str| {
        let (range, rest) = mapping.split_once(permissions)?;
        let (start, end) = range.split_once('-')?;
        let [start, end] = [start, end].map(|address| usize::from_str_radix(address, 16).ok());
        Some(start?..end?).filter(|_| rest.contains('/'))
    };
    let here = (own_code as *const ()).addr();
    let code = maps
        .lines()
        .find_map(|it| of_a_file(it, " r-xp ").filter(|range| range.contains(&here)))?;
    let head = maps
        .lines()
        .find_map(|it| of_a_file(it, " r--p 00000000 ").filter(|range| range.end == code.start));
    Some(head.map_or(code.start, |head| head.start)..code.end)
}
