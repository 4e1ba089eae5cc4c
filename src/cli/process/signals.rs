//! A signal ends the process at once. Temporary files have no names, so the kernel frees them.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI32, AtomicPtr};

use crate::store::output_file::OutputFile;

/// The names of the drafts that a signal handler must remove. A job has at most two outputs, besides the file of an
/// output directory that is being written. No name is ever freed, since a handler may be reading it.
static DRAFTS: [AtomicPtr<c_char>; 3] = [const { AtomicPtr::new(std::ptr::null_mut()) }; 3];

/// [`RUNNING`], [`DEFERRING`], [`ENDING`], or the number of a signal that waits for [`deferred`] to end.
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

/// Lets `SIGTERM` end a job of the Python package, even if the calling program has ignored or blocked that signal.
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

/// Makes a signal remove the draft of `output`. A draft has a name only where the file system has no unnamed files.
pub fn guard(output: &OutputFile) {
    DRAFTS[1..]
        .iter()
        .find(|slot| slot.load(SeqCst).is_null())
        .inspect(|slot| note_draft(slot, output));
}

/// Guards the next file of an output directory, in place of the one before.
pub fn guard_next(output: &OutputFile) {
    note_draft(&DRAFTS[0], output);
}

fn note_draft(slot: &AtomicPtr<c_char>, output: &OutputFile) {
    let name = output.draft_name().and_then(|name| CString::new(name.as_os_str().as_bytes()).ok());
    name.into_iter().for_each(|name| slot.store(name.into_raw(), SeqCst));
}

pub fn install() {
    // SAFETY: `end` calls only functions that a handler may, and to ignore a signal runs no code.
    unsafe {
        // Exceeding `ulimit -f` is then an error with a message rather than a core dump.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        // A panic in a release build ends with `SIGABRT`, and must not leave a draft either.
        let signals = [
            libc::SIGABRT,
            libc::SIGHUP,
            libc::SIGINT,
            libc::SIGQUIT,
            libc::SIGTERM,
            libc::SIGXCPU,
        ];
        for signal in signals {
            let mut inherited: libc::sigaction = std::mem::zeroed();
            libc::sigaction(signal, std::ptr::null(), &mut inherited);
            // A signal that the parent has ignored, as `nohup` does, stays ignored.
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
    // SAFETY: all of these may be called in a handler, and a name that is set stays valid.
    unsafe {
        libc::signal(signal, libc::SIG_DFL);
        for name in DRAFTS.iter().map(|slot| slot.load(SeqCst)).filter(|name| !name.is_null()) {
            libc::unlink(name);
        }

        // A shell stops its script only if the signal itself has ended the command.
        libc::raise(signal);
        // The first process of a container survives the raised signal.
        libc::_exit(128 + signal);
    }
}
