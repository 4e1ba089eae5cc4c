//! A signal ends the process at once. Temporary files have no names, so the kernel frees them.

use std::ffi::{CString, c_int};
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;

use crate::system::output_file::OutputFile;

/// A job has at most two outputs.
static DRAFTS: [OnceLock<CString>; 2] = [const { OnceLock::new() }; 2];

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
                inherited.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER;
                libc::sigaction(signal, &inherited, std::ptr::null_mut());
            }
        }
    }
}

extern "C" fn end(signal: c_int) {
    // SAFETY: these three may be called in a handler, and a name that is set never changes.
    unsafe {
        for name in DRAFTS.iter().filter_map(OnceLock::get) {
            libc::unlink(name.as_ptr());
        }
        // A shell stops its script only if the signal itself has ended the command.
        libc::raise(signal);
        // The first process of a container survives that.
        libc::_exit(128 + signal);
    }
}
