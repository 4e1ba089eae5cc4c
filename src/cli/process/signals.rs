//! A signal ends the process at once. Temporary files have no names, so the kernel frees them.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

use crate::store::output_file::OutputFile;

/// A job has at most two outputs.
static DRAFTS: [OnceLock<CString>; 2] = [const { OnceLock::new() }; 2];

/// One of the three below, or the number of a signal that waits for [`deferred`] to end.
static STATE: AtomicI32 = AtomicI32::new(RUNNING);
const RUNNING: c_int = 0;
const DEFERRING: c_int = -1;
const ENDING: c_int = -2;

/// Runs `step` to its end even if a signal comes, since half of it would leave a file behind.
pub fn deferred<T>(step: impl FnOnce() -> T) -> T {
    while STATE.compare_exchange(RUNNING, DEFERRING, SeqCst, SeqCst) == Err(ENDING) {
        std::thread::park();
    }
    let outcome = step();
    match STATE.swap(RUNNING, SeqCst) {
        signal @ 1.. => end(signal),
        _ => return outcome,
    }
    unreachable!("the signal has ended the process")
}

/// Lets `SIGTERM` end a job of the Python package, whatever the program around that has set.
pub fn obey_termination() {
    // SAFETY: the default action runs no code, and the set is initialised before it is used.
    unsafe {
        let mut signals: libc::sigset_t = std::mem::zeroed();
        libc::sigemptyset(&mut signals);
        libc::sigaddset(&mut signals, libc::SIGTERM);
        libc::signal(libc::SIGTERM, libc::SIG_DFL);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &signals, std::ptr::null_mut());
    }
}

/// Where the file system has no unnamed files, the draft of `output` has a name to remove.
pub fn guard(output: &OutputFile) {
    let name = output.draft_name().and_then(|name| CString::new(name.as_os_str().as_bytes()).ok());
    if let Some((name, slot)) = name.zip(DRAFTS.iter().find(|slot| slot.get().is_none())) {
        let _ = slot.set(name);
    }
}

pub fn install() {
    // SAFETY: `end` calls only functions that a handler may, and to ignore a signal runs no code.
    unsafe {
        // Passing `ulimit -f` is then an error with a message rather than a core dump.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        for signal in [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGXCPU] {
            let mut inherited: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut inherited);
            // As `nohup` leaves it.
            if inherited.sa_sigaction != libc::SIG_IGN {
                inherited.sa_sigaction = end as extern "C" fn(c_int) as libc::sighandler_t;
                inherited.sa_flags = libc::SA_RESTART | libc::SA_NODEFER;
                libc::sigaction(signal, &inherited, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn end(signal: c_int) {
    let next = |state| Some(if matches!(state, RUNNING | ENDING) { ENDING } else { signal });
    if !matches!(STATE.fetch_update(SeqCst, SeqCst, next), Ok(RUNNING | ENDING)) {
        return;
    }
    // SAFETY: all of these may be called in a handler, and a name that is set never changes.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        for name in DRAFTS.iter().filter_map(OnceLock::get) {
            libc::unlink(name.as_ptr());
        }
        #[cfg(target_os = "linux")]
        heir::leave_large_files();
        // A shell stops its script only if the signal itself has ended the command.
        libc::raise(signal);
        // The first process of a container survives that.
        libc::_exit(128 + signal);
    }
}

/// The last process that holds an unnamed file must wait while the kernel frees it, for seconds if it is
/// large. So a child holds such files until this process has gone.
#[cfg(target_os = "linux")]
mod heir {
    use std::ffi::c_int;

    use crate::sys::MIB;

    const LARGE: usize = 64 * MIB;
    /// Descriptors are given out from the lowest, so none lies beyond a gap this wide.
    const WIDEST_GAP: c_int = 1024;

    /// Makes only system calls, as a handler must.
    pub fn leave_large_files() {
        let mut lifeline = [0; 2];
        // SAFETY: the pointers are to enough room. The child has a copy of the memory and never returns;
        // `fork` would wait for locks that the signal may have interrupted.
        unsafe {
            if descriptors().any(|(_, is_large)| is_large)
                && libc::pipe(lifeline.as_mut_ptr()) == 0
                && libc::syscall(libc::SYS_clone, libc::SIGCHLD, 0, 0, 0, 0) == 0
            {
                let others = descriptors().filter(|&(it, is_large)| !is_large && it != lifeline[0]);
                others.for_each(|(descriptor, _)| _ = libc::close(descriptor));
                libc::read(lifeline[0], [0u8].as_mut_ptr().cast(), 1);
                libc::_exit(0);
            }
        }
    }

    /// Each that is open, and whether it is a large unnamed file.
    fn descriptors() -> impl Iterator<Item = (c_int, bool)> {
        let inspect = |descriptor| {
            // SAFETY: zeros are a valid status, and `fstat` takes any number.
            let (failure, status) = unsafe {
                let mut status: libc::stat = std::mem::zeroed();
                (libc::fstat(descriptor, &mut status), status)
            };
            (failure == 0)
                .then_some((descriptor, status.st_nlink == 0 && status.st_size > LARGE as _))
        };
        let first_from = move |start: c_int| (start..start + WIDEST_GAP).find_map(inspect);
        std::iter::successors(first_from(0), move |(last, _)| first_from(last + 1))
    }
}
