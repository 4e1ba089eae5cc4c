//! Writes the files of a directory one after another, and puts each in place once it is whole.
//!
//! A file that replaces its input waits in temporary space until the job has succeeded. Some mistakes, such as a filter
//! that keeps nothing, show only at the end.

use std::ops::Range;
use std::path::PathBuf;

use super::plan::DirectoryPlan;
use crate::context::Context;
use crate::error::{Error, Result};
use crate::message::display::quoted;
use crate::store::checked_spill::CheckedSpill;
use crate::store::output_file::OutputFile;
use crate::sys::KIB;
use crate::sys::fs;
use crate::sys::memory::pages::Pages;

const COPY_SIZE: usize = 256 * KIB;

/// A function that runs a step which creates or commits an output, so that no signal leaves its draft behind. The step
/// returns the output if it stays open.
pub type DraftGuard =
    fn(&mut dyn FnMut() -> Result<Option<OutputFile>>) -> Result<Option<OutputFile>>;

pub struct DirectoryFiles {
    context: Context,
    guard: DraftGuard,
    open: Option<OutputFile>,
    /// The directory of the last file, which is synced only once for all its files in a row.
    unsynced: Option<PathBuf>,
    held: CheckedSpill,
    /// The index of each file that is held, with its place in `held`.
    places: Vec<(usize, Range<u64>)>,
}

impl DirectoryFiles {
    pub(super) fn new(context: &Context, guard: DraftGuard) -> Self {
        Self {
            context: context.clone(),
            guard,
            open: None,
            unsynced: None,
            held: CheckedSpill::new(&context.temp),
            places: Vec::new(),
        }
    }

    /// Appends `bytes` to a file, which `ends` with them or goes on in the next call.
    pub(super) fn write(
        &mut self,
        plan: &DirectoryPlan,
        file: usize,
        bytes: &[u8],
        ends: bool,
    ) -> Result<()> {
        if !plan.files[file].replaces_input {
            return self.write_through(plan, file, bytes, ends);
        }
        self.held.append(bytes)?;
        if ends {
            let start = self.places.last().map_or(0, |(_, place)| place.end);
            self.places.push((file, start..self.held.length()));
        }
        Ok(())
    }

    fn write_through(
        &mut self,
        plan: &DirectoryPlan,
        file: usize,
        bytes: &[u8],
        ends: bool,
    ) -> Result<()> {
        let mut output = self.open.take().map_or_else(|| self.create(plan, file), Ok)?;
        output.put(bytes)?;
        if !ends {
            self.open = Some(output);
            return Ok(());
        }
        output.sync()?;
        let (mut output, mut directory) = (Some(output), None);
        (self.guard)(&mut || {
            directory = output.take().map_or(Ok(None), OutputFile::put_in_place)?;
            Ok(None)
        })?;
        self.move_on_to(directory);
        Ok(())
    }

    fn move_on_to(&mut self, directory: Option<PathBuf>) {
        if directory != self.unsynced {
            std::mem::replace(&mut self.unsynced, directory)
                .inspect(|it| fs::try_to_sync_names(it));
        }
    }

    fn create(&self, plan: &DirectoryPlan, file: usize) -> Result<OutputFile> {
        let path = plan.path(file);
        let parent = path.parent().expect("the path is within a directory");
        fs::create_directories(parent).map_err(|cause| {
            Error::io_in_file(
                &format_args!("create the directory {}", quoted(parent)),
                Some(parent),
                cause,
            )
        })?;
        let output = (self.guard)(&mut || OutputFile::create(&path).map(Some))?
            .expect("the step returns it");
        output
            .warning()
            .map_or(Ok(()), |warning| self.context.notifier.give(warning))
            .map(|()| output)
    }

    /// Replaces the inputs with the files that were held, and syncs the last directory.
    pub fn replace_inputs(mut self, plan: &DirectoryPlan) -> Result<()> {
        if !self.places.is_empty() {
            self.context.monitor.begin("replace", Some(self.held.length()));
        }
        let mut buffer = Pages::new(&self.context.budget, COPY_SIZE)?;
        for (file, Range { mut start, end }) in std::mem::take(&mut self.places) {
            loop {
                let piece = &mut buffer[..(end - start).min(COPY_SIZE as u64) as usize];
                self.held.read_at(piece, start)?;
                start += piece.len() as u64;
                self.write_through(plan, file, piece, start == end)?;
                self.context.monitor.advance(piece.len())?;
                if start == end {
                    break;
                }
            }
        }
        self.move_on_to(None);
        Ok(())
    }
}
