//! Keeps the C library's heap from holding on to memory that has been returned to the budget.

use std::alloc::{GlobalAlloc, Layout, System};

/// The alignment that plain `malloc` gives.
const USUAL_ALIGNMENT: usize = 2 * size_of::<usize>();

/// The system's allocator, except that it does its own aligning.
///
/// glibc cannot fit an aligned block into the hole that an equal one has left, so the decoders of
/// thousands of gzip files would each leave a hole.
pub struct Heap;

/// Returns `layout` with padding, so that the block can move up to its alignment and store the distance before it.
fn padded(layout: Layout) -> Option<Layout> {
    Layout::from_size_align(layout.size() + layout.align(), USUAL_ALIGNMENT).ok()
}

// SAFETY: every block comes from `System`, and goes back with the address and layout that it had.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.align() <= USUAL_ALIGNMENT {
            // SAFETY: the caller's guarantees are those that `System` needs.
            return unsafe { System.alloc(layout) };
        }
        // SAFETY: the size is not zero.
        let start =
            padded(layout).map_or(std::ptr::null_mut(), |padded| unsafe { System.alloc(padded) });
        if start.is_null() {
            return start;
        }
        let distance = layout.align() - start.addr() % layout.align();
        // SAFETY: the distance is from two words up to the padding, and a multiple of two words.
        unsafe {
            let block = start.add(distance);
            block.cast::<usize>().sub(1).write(distance);
            block
        }
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: this undoes what `alloc` did for the same layout.
        unsafe {
            match padded(layout).filter(|_| layout.align() > USUAL_ALIGNMENT) {
                Some(padded) => {
                    System.dealloc(block.sub(block.cast::<usize>().sub(1).read()), padded)
                }
                None => System.dealloc(block, layout),
            }
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's guarantees are those that `System` needs, and the block has the size that is zeroed.
        unsafe {
            if layout.align() <= USUAL_ALIGNMENT {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's guarantees are those that `System` needs, and both blocks hold the bytes that move.
        unsafe {
            if layout.align() <= USUAL_ALIGNMENT {
                return System.realloc(block, layout, size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }
}

pub fn configure() {
    #[cfg(target_env = "gnu")]
    // SAFETY: `mallopt` only changes the allocator's settings.
    unsafe {
        // By default, glibc would keep the window of a decoder that has finished.
        libc::mallopt(libc::M_MMAP_THRESHOLD, 512 << 10);
        // By default, glibc would take 64 MiB of address space for each thread.
        if crate::sys::limits::address_space().is_some() {
            libc::mallopt(libc::M_ARENA_MAX, 1);
        }
    }
}

#[test]
fn a_block_of_any_alignment_starts_zeroed_and_keeps_its_bytes_when_it_grows() {
    for align in (0..13).map(|bits| 1 << bits) {
        let [small, large] = [100, 9000].map(|size| Layout::from_size_align(size, align).unwrap());
        // SAFETY: each block is used within its size, and freed with its layout.
        unsafe {
            let block = Heap.alloc_zeroed(small);
            assert_eq!(*block.cast::<[u8; 100]>(), [0; 100]);
            block.write_bytes(7, small.size());
            let grown = Heap.realloc(block, small, large.size());
            grown.add(large.size() - 1).write(1);
            assert_eq!(*grown.cast::<[u8; 100]>(), [7; 100]);
            assert_eq!([block, grown].map(|each| each.addr() % align), [0, 0]);
            Heap.dealloc(grown, large);
        }
    }
}
