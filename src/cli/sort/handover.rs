//! Hands a call over to the system's `sort`. Whoever calls plain `sort` under a language's locale expects that
//! language's order, and so do `comm` and `join`. So such a call goes to the system's `sort` where that can
//! take it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use super::flags::SortFlags;
use crate::cli::flags::inputs::{is_stdin, names_in};
use crate::input::is_compressed;
use crate::message::display::Visible;
use crate::sys::fs::{self, File, Identity};

/// The variable that lists the programs that the call has gone to, so that two copies of linemill cannot pass
/// it to and fro.
const TRIED: &str = "LINEMILL_SORTS_TRIED";

/// Returns the setting that asks for a language's order, numbers or months, as in `LANG=en_US.UTF-8`.
pub fn language() -> Option<String> {
    let setting = |name| Some((name, env::var_os(name).filter(|locale| !locale.is_empty())?));
    ["LC_COLLATE", "LC_NUMERIC", "LC_TIME"].into_iter().find_map(|category| {
        let (name, locale) = ["LC_ALL", category, "LANG"].into_iter().find_map(setting)?;
        let is_a_language = !matches!(locale.as_bytes(), b"C" | b"POSIX" | [b'C', b'.', ..]);
        is_a_language.then(|| format!("{name}={}", Visible(locale.as_bytes())))
    })
}

/// Replaces this process with the next `sort` on the `PATH`, which gets `words`. Returns only if none can take the call.
pub fn hand_over(flags: &SortFlags, words: &[OsString]) {
    if flags.has_own_flag || has_compressed_input(flags) {
        return;
    }
    let mut tried = Vec::from_iter(env::var_os(TRIED).iter().flat_map(env::split_paths));
    for program in env::split_paths(&env::var_os("PATH").unwrap_or_default()) {
        // An empty entry stands for the current directory.
        let program = Path::new(".").join(program).join("sort");
        if !tried.contains(&program) && is_another_program(&program) {
            tried.push(program.clone());
            let list =
                env::join_paths(&tried).expect("the entries of a path list have no separator");
            // A file that cannot be run is passed over, as a shell does.
            let _ = Command::new(program).arg0("sort").args(words).env(TRIED, list).exec();
        }
    }
}

fn is_another_program(path: &Path) -> bool {
    let identity =
        |path: &Path| fs::metadata(path).ok().filter(|it| it.is_file()).as_ref().map(Identity::of);
    let own = env::current_exe().ok().as_deref().and_then(identity);
    identity(path).is_some_and(|its| Some(its) != own)
        && fs::canonicalize(path).is_ok_and(|it| !it.ends_with("linemill"))
}

/// Whether any input is compressed. Only regular files are checked, since a look at a pipe would take bytes from it.
fn has_compressed_input(flags: &SortFlags) -> bool {
    let is_regular = |path: &PathBuf| fs::metadata(path).is_ok_and(|it| it.is_file());
    let list = flags.files0_from.clone().filter(|list| !is_stdin(list) && is_regular(list));
    let listed =
        list.and_then(|list| names_in(list).ok()).into_iter().flatten().map_while(Result::ok);
    let implied = (flags.files.is_empty() && flags.files0_from.is_none()).then(|| "-".into());
    flags.files.iter().cloned().chain(implied).chain(listed).any(|path| {
        let file = match is_stdin(&path) {
            true => File::duplicate(io::stdin()).ok(),
            false => is_regular(&path).then(|| File::open(&path).ok()).flatten(),
        };
        let mut head = [0; 10];
        file.is_some_and(|file| file.read_exact_at(&mut head, 0).is_ok() && is_compressed(&head))
    })
}
