//! The flags that say what to read.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use clap::Args;

use super::keys::KeyFlags;
use crate::Input;
use crate::cli::session::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::input::{FileChoice, OutputIdentities};
use crate::job::identity::JobIdentity;
use crate::message::display::quoted;
use crate::sys::fs::File;

/// The most bytes of a name in a list. No system takes a longer path, so a longer name means that the file is no list.
const LONGEST_NAME: u64 = 4096;

#[derive(Args)]
pub struct InputFlags {
    /// Files, tallies, directories or pipes; `-` or nothing is standard input
    #[arg(value_name = "FILE")]
    files: Vec<PathBuf>,

    /// Read the names of the inputs from LIST, each ended by NUL; `-` is standard input
    #[arg(long, value_name = "LIST", conflicts_with = "files", help_heading = "Input")]
    files0_from: Option<PathBuf>,

    #[command(flatten)]
    directories: DirectoryFlags,
    /// Read compressed files, archives and tallies as text, whatever their first bytes
    #[arg(long, help_heading = "Input")]
    no_decompress: bool,

    #[command(flatten)]
    pub keys: KeyFlags,
}

/// The flags that choose among the files under a directory.
#[derive(Args)]
pub struct DirectoryFlags {
    /// In a directory or an archive, read only the files that match GLOB or another --include
    #[arg(long, value_name = "GLOB", help_heading = "Input")]
    include: Vec<String>,

    /// Under a directory, read what symbolic links point to
    #[arg(long, help_heading = "Input")]
    follow_links: bool,
}

impl DirectoryFlags {
    pub fn choice(&self) -> FileChoice {
        FileChoice { globs: self.include.clone(), follows_links: self.follow_links }
    }
}

impl InputFlags {
    /// Completes the identity of a job with the flags that are no part of its spec.
    #[deny(unused_variables)]
    pub fn identity(&self, of_spec: JobIdentity) -> JobIdentity {
        // A checkpoint identifies each file that it has read, so the flags that only choose files are left out.
        let Self { files: _, files0_from: _, directories: _, no_decompress, keys } = self;
        of_spec
            .switch("--no-decompress", *no_decompress)
            .switch("--strict=all", keys.flag_notices().is_strict)
    }

    /// Whether standard input is read only because no input is named.
    pub fn names_nothing(&self) -> bool {
        self.files.is_empty() && self.files0_from.is_none()
    }

    pub fn decompresses(&self) -> bool {
        !self.no_decompress
    }

    /// Returns the inputs. The session's outputs are left out of the files under a directory.
    pub fn into_inputs(
        self,
        session: &Session,
    ) -> Result<impl Iterator<Item = Result<Input>> + use<>> {
        self.without(session.output_identities())
    }

    /// Returns a function that makes the input at a path, leaving `outputs` out of the files under a directory.
    pub fn input_maker(&self, outputs: OutputIdentities) -> impl Fn(PathBuf) -> Input + use<> {
        let (decompresses, choice) = (self.decompresses(), self.directories.choice());
        move |path| {
            input_at(path).decompress(decompresses).choosing(choice.clone()).without(outputs)
        }
    }

    /// Returns the inputs, leaving `outputs` out of the files under a directory.
    pub fn without(
        self,
        outputs: OutputIdentities,
    ) -> Result<impl Iterator<Item = Result<Input>> + use<>> {
        let input = self.input_maker(outputs);
        let paths: Box<dyn Iterator<Item = Result<PathBuf>>> = match self.files0_from {
            Some(list) => Box::new(names_in(list)?),
            None if self.files.is_empty() => Box::new(std::iter::once(Ok("-".into()))),
            None => Box::new(self.files.into_iter().map(Ok)),
        };
        Ok(paths.map(move |path| path.map(&input)))
    }
}

pub fn input_at(path: PathBuf) -> Input {
    if is_stdin(&path) { Input::stdin() } else { Input::path(path) }
}

pub fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

/// Reads the names in `list` one at a time, so that a list too long for the cap is refused before it is held.
pub fn names_in(list: PathBuf) -> Result<impl Iterator<Item = Result<PathBuf>>> {
    let action = format!("read the list {}", quoted(&list));
    let file = if is_stdin(&list) { File::duplicate(io::stdin()) } else { File::open(&list) };
    let mut reader = BufReader::new(file.map_err(|cause| Error::io(&action, cause))?);
    Ok(std::iter::from_fn(move || {
        let mut name = Vec::new();
        let length = match reader.by_ref().take(LONGEST_NAME + 1).read_until(0, &mut name) {
            Ok(0) => return None,
            Ok(length) => length - usize::from(name.pop_if(|last| *last == 0).is_some()),
            Err(cause) => return Some(Err(Error::io(&action, cause))),
        };
        if !(1..=LONGEST_NAME).contains(&(length as u64)) {
            let message = format!(
                "cannot {action}: a name is empty or too long; end each with one NUL, as `find -print0` does"
            );
            return Some(Err(Error::new(ErrorKind::Invalid, message)));
        }
        Some(Ok(OsString::from_vec(name).into()))
    }))
}
