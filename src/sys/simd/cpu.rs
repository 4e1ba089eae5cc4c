//! Processor features.

/// The bytes in a cache line. On some processors the kernel copies four times slower unless a byte has the same
/// place within a cache line in the file as in the buffer.
pub const CACHE_LINE: usize = 64;

/// One thread's value in a list, padded so that it shares no cache line with its neighbours.
#[derive(Clone)]
#[repr(align(128))]
pub struct CachePadded<T>(pub T);

/// Starts loading the cache line of `items[index]`. An index out of range is harmless.
#[inline(always)]
pub fn prefetch<T>(items: &[T], index: usize) {
    let address = items.as_ptr().wrapping_add(index);
    #[cfg(vectors = "x86_64")]
    // SAFETY: a prefetch never faults and changes nothing that the program can see.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    #[cfg(vectors = "aarch64")]
    // SAFETY: a prefetch never faults and changes nothing that the program can see.
    unsafe {
        std::arch::asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, readonly, preserves_flags));
    }
    let _ = address;
}

/// The number of items in a full group of [`in_groups`].
pub const GROUP: usize = 4;

/// Gives `work` copies of `items`, a few at a time, for a loop that stores to addresses which depend on the items.
///
/// Many virtual machines and containers let no load pass an earlier store whose address is unknown, as a defence against
/// Spectre. A loop that loads a group before its stores then waits once for the group, and not once for each item.
#[inline(always)]
pub fn in_groups<T: Copy>(items: &[T], mut work: impl FnMut(&[T])) {
    let (groups, rest) = items.as_chunks::<GROUP>();
    for &group in groups {
        work(&group);
    }
    rest.iter().for_each(|&item| work(&[item]));
}

/// Whether the kernels marked `avx2,bmi1,bmi2,popcnt` may run here.
#[cfg(vectors = "x86_64")]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2")
        && is_x86_feature_detected!("bmi1")
        && is_x86_feature_detected!("bmi2")
        && is_x86_feature_detected!("popcnt")
}

/// Runs `work`, which must be marked `inline(always)`, as code for AVX2 if the processor has it.
#[inline(always)]
pub fn with_avx2<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(vectors = "x86_64")]
    if has_avx2() {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the features.
        return unsafe { run(work) };
    }
    work()
}

/// Whether the kernels marked `avx512` may run here. Asking for VBMI2 leaves out the early processors that lower
/// their clock for such code.
#[cfg(vectors = "x86_64")]
pub fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512vbmi2")
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512bw")
        && is_x86_feature_detected!("avx512dq")
        && has_avx2()
}
