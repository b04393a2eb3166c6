//! Has glibc give back what building segments took. Other allocators do so unasked.
#![allow(unsafe_code, reason = "the C library's settings have no safe wrapper")]

/// Once a large block has been freed, glibc takes later ones from a heap that their growing leaves full of holes.
pub fn keep_large_blocks_apart() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and changes only where later blocks come from.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        // The many small blocks of a search then stay for the next one.
        libc::mallopt(libc::M_TRIM_THRESHOLD, 8 << 20);
    }
}

pub fn return_free() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    // SAFETY: it takes no pointer, and releases only memory that is not allocated.
    unsafe {
        libc::malloc_trim(0);
    }
}
