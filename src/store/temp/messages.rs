//! What users are told when temporary space fails, or is about to.

use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::Ordering::Relaxed;

use super::extent::Failure;
use super::{TempDirectory, TempSpace};
use crate::error::{Error, ErrorKind};
use crate::message::display::{HumanBytes, quoted};
use crate::message::wording::naming_flags;
use crate::notice::{Message, Notice};
use crate::sys::fs;

impl TempSpace {
    /// Returns the free bytes of all the directories together, or `None` if that is unknown for any of them.
    pub fn free_space(&self) -> Option<u64> {
        let directories = self.directories.lock();
        let systems = directories.iter().map(|directory| fs::free_space(&directory.path));
        Some(systems.collect::<Option<BTreeMap<_, _>>>()?.values().sum())
    }

    /// Notes that the job will write `bytes` or more, and returns a warning if they cannot fit.
    pub fn expect(&self, bytes: u64) -> Option<Message> {
        self.forecast.store(bytes, Relaxed);
        // The forecast comes from a sample, so the warning is given only if the space falls short by a margin.
        let free = self.free_space().filter(|&free| free < bytes / 4 * 3)?;
        let (needed, free, place) = (HumanBytes(bytes), HumanBytes(free), self.name(..));
        let remedy = naming_flags(self.how_to_make_room());
        let detail = format!("{needed} or more in {place}, and {free} is free; {remedy}");
        Some(Notice::TooLittleRoom.about(detail))
    }

    /// Marks the space as damaged, and returns the error for bytes that differ from what was written.
    pub fn damaged(&self) -> Error {
        self.is_damaged.store(true, Relaxed);
        let remedy = match self.is_kept {
            true => "it has been emptied, so check the disk and run the command again",
            false => "check the disk, or choose another with --temp-dir",
        };
        let message =
            format!("a file in {} came back damaged; {}", self.name(..), naming_flags(remedy));
        Error::new(ErrorKind::Corrupt, message)
    }

    pub(super) fn explain(&self, verb: &str, Failure { directory, cause }: Failure) -> Error {
        if cause.kind() == io::ErrorKind::UnexpectedEof {
            return self.damaged();
        }
        let action = format!("{verb} {}", self.name(directory..=directory));
        match self.is_kept {
            true => Error::io(action, cause),
            false => Error::io_with_remedy(action, cause, "choose another with --temp-dir"),
        }
    }

    pub(super) fn out_of_room(&self, cause: io::Error) -> Error {
        let held: u64 = self.directories.lock().iter().map(TempDirectory::bytes_on_disk).sum();
        let expected = self.forecast.load(Relaxed).max(held + self.monitor.spills_to_come());
        let (written, needed) = (HumanBytes(held), HumanBytes(expected));
        let need = match expected > held {
            true => format!("{written} written, about {needed} needed"),
            false => format!("more than {written} needed"),
        };
        let action = format_args!("write to {} ({need})", self.name(..));
        Error::io_with_remedy(action, cause, self.how_to_make_room())
    }

    fn how_to_make_room(&self) -> &'static str {
        match self.is_kept {
            true => "make room there, and the same command goes on from what is saved",
            false => "make room, or add another with --temp-dir",
        }
    }

    fn name(
        &self,
        which: impl std::slice::SliceIndex<[TempDirectory], Output = [TempDirectory]>,
    ) -> String {
        let paths =
            Vec::from_iter(self.directories.lock()[which].iter().map(|it| quoted(&it.path)));
        let kind = match (self.is_kept, paths.len()) {
            (true, _) => "checkpoint",
            (false, 1) => "temporary directory",
            (false, _) => "temporary directories",
        };
        format!("the {kind} {}", paths.join(", "))
    }
}
