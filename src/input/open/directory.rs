//! Chooses the files under a directory, and gathers the notices about what it passes over.

use std::collections::HashSet;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use walkdir::{DirEntry, WalkDir};

use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::input::archive::member::MemberChoice;
use crate::input::name::InputName;
use crate::message::display::{Excerpt, quoted};
use crate::message::wording::naming_flags;
use crate::notice::Notice;
use crate::store::checkpoint;
use crate::sys::fs::{self, Identity};

/// Which files a directory stands for.
#[derive(Clone, Default, PartialEq)]
pub struct FileChoice {
    pub globs: Vec<String>,
    pub follows_links: bool,
}

#[derive(Default)]
pub struct DirectoryLister {
    pub choice: FileChoice,
    parsed: Vec<Glob>,
    globs: GlobSet,
    has_listed: bool,
    links: PathCount,
    reached_twice: PathCount,
    /// The first directory in which no file matches the globs.
    first_without_match: Option<String>,
    /// The first file that was named by itself although no glob matches it.
    unmatched: Option<String>,
}

/// A number of paths, and the first of those paths in the order of the inputs.
#[derive(Default)]
struct PathCount(u64, Option<PathBuf>);

impl DirectoryLister {
    /// Applies `choice` to the inputs that follow.
    pub fn choose(&mut self, choice: FileChoice) -> Result<()> {
        if choice != self.choice {
            let refuse = |error: globset::Error| {
                let glob = Excerpt(error.glob().unwrap_or_default().as_bytes());
                Error::new(
                    ErrorKind::Invalid,
                    format!("cannot use the pattern {glob}: {}", error.kind()),
                )
            };
            let mut globs = GlobSet::builder();
            self.parsed.clear();
            for glob in &choice.globs {
                // A pattern may match at any depth.
                let glob = format!("**/{}", glob.trim_start_matches("./"));
                let glob =
                    GlobBuilder::new(&glob).literal_separator(true).build().map_err(refuse)?;
                globs.add(glob.clone());
                self.parsed.push(glob);
            }
            (self.globs, self.choice) = (globs.build().map_err(refuse)?, choice);
        }
        Ok(())
    }

    /// Returns the choice among the members of the archive `name`. If it was found by a pattern, then that pattern was
    /// meant for the archive, and only the others are for its members.
    pub fn member_choice(&self, name: &InputName, is_found: bool) -> MemberChoice {
        let own = self.used_by(name, is_found);
        let mut globs = GlobSet::builder();
        for (_, glob) in self.parsed.iter().enumerate().filter(|(index, _)| !own.contains(index)) {
            globs.add(glob.clone());
        }
        MemberChoice::new(globs.build().expect("a larger set of them was built"))
    }

    /// Returns the indices of the patterns that have chosen `name`, or an archive that it lies in.
    fn used_by(&self, name: &InputName, is_found: bool) -> Vec<usize> {
        match name {
            InputName::Member(names) => {
                [self.globs.matches(&names.1), self.used_by(&names.0, is_found)].concat()
            }
            InputName::Path(path) if is_found => self.globs.matches(path),
            _ => Vec::new(),
        }
    }

    /// Notes an archive, and whether the choice has left any of its members.
    pub fn note_archive(&mut self, name: &InputName, has_members: bool) {
        self.has_listed = true;
        if !has_members {
            self.first_without_match.get_or_insert_with(|| name.to_string());
        }
    }

    fn includes(&self, path: &Path) -> bool {
        self.choice.globs.is_empty() || self.globs.is_match(path)
    }

    /// Notes a file that is named by itself, and so is read whatever the globs say.
    pub fn note_file(&mut self, path: &Path) {
        if self.unmatched.is_none() && !self.includes(path) {
            self.unmatched = Some(quoted(path));
        }
    }

    /// Returns the chosen files under `directory` in byte order. `charge` is called with each path before it is kept.
    pub fn list(
        &mut self,
        directory: &Path,
        mut charge: impl FnMut(&Path) -> Result<()>,
    ) -> Result<Vec<PathBuf>> {
        let is_visible = |path: &Path| {
            let name = path.file_name().unwrap_or_default().as_bytes();
            !name.starts_with(b".") && !name.starts_with(checkpoint::PREFIX.as_bytes())
        };
        let includes = |path: &Path| self.includes(path.strip_prefix(directory).unwrap_or(path));
        let (mut paths, mut links) = (Vec::new(), PathCount::default());
        let walk = WalkDir::new(directory).follow_links(self.choice.follows_links).max_open(4);
        let is_wanted = |entry: &DirEntry| entry.depth() == 0 || is_visible(entry.path());
        for entry in walk.into_iter().filter_entry(is_wanted) {
            match entry {
                Ok(entry) if entry.file_type().is_file() && includes(entry.path()) => {
                    charge(entry.path())?;
                    paths.push(entry.path().to_owned());
                }
                Ok(entry) if entry.depth() > 0 && entry.file_type().is_symlink() => {
                    let path = entry.into_path();
                    if includes(&path) || path.is_dir() {
                        let first = links.1.into_iter().chain([path]);
                        links = PathCount(
                            links.0 + 1,
                            first.min_by(|a, b| a.as_os_str().cmp(b.as_os_str())),
                        );
                    }
                }
                Ok(_) => {}
                Err(error) => {
                    let path = error.path().unwrap_or(directory);
                    // A link that leads nowhere matters only if it would have been read.
                    let is_unwanted = !is_visible(path) || (!path.exists() && !includes(path));
                    if !(error.depth() > 0 && path.is_symlink() && is_unwanted) {
                        return Err(explain(InputName::Path(path.to_owned()), error));
                    }
                }
            }
        }
        paths.sort_unstable_by(|a, b| a.as_os_str().cmp(b.as_os_str()));
        self.links = PathCount(self.links.0 + links.0, self.links.1.take().or(links.1));
        if self.choice.follows_links {
            self.note_reached_twice(&paths);
        }
        if paths.is_empty() && !self.choice.globs.is_empty() {
            self.first_without_match.get_or_insert_with(|| quoted(directory));
        }
        self.has_listed = true;
        Ok(paths)
    }

    fn note_reached_twice(&mut self, paths: &[PathBuf]) {
        let mut seen = HashSet::new();
        for path in paths {
            if fs::metadata(path).is_ok_and(|metadata| !seen.insert(Identity::of(&metadata))) {
                self.reached_twice.0 += 1;
                self.reached_twice.1.get_or_insert_with(|| path.clone());
            }
        }
    }

    /// Gives the notices, once all inputs are listed.
    pub fn report(self, context: &Context) -> Result<()> {
        let message =
            |notice: Notice, PathCount(count, first)| Some(notice.times(count, quoted(&first?)));
        let messages = [
            message(Notice::Links, self.links),
            message(Notice::ReachedTwice, self.reached_twice),
            self.first_without_match.map(|directory| Notice::NothingIncluded.about(directory)),
            self.unmatched
                .filter(|_| !self.has_listed)
                .map(|file| Notice::IncludeUnused.about(file)),
        ];
        messages.into_iter().flatten().try_for_each(|message| context.notifier.give(message))
    }
}

fn explain(name: InputName, error: walkdir::Error) -> Error {
    match error.loop_ancestor().map(quoted) {
        Some(ancestor) => {
            let remedy = naming_flags("remove that link, or leave out --follow-links");
            name.refuse(ErrorKind::Invalid, format_args!("it leads back to {ancestor}; {remedy}"))
        }
        None => name.unreadable(error.into_io_error().unwrap_or(io::ErrorKind::Other.into())),
    }
}
