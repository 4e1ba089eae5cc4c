//! `--output-dir`, which gives each input file an output of its own.

use std::path::PathBuf;

use clap::Args;

use crate::cli::process::signals;
use crate::cli::session::{CommonFlags, commit};
use crate::context::{Context, OutputLayout};
use crate::error::Result;
use crate::exec::directory::OutputDirectory;
use crate::exec::filter::FilterOutputs;
use crate::exec::scan::KeyScan;
use crate::store::output_file::OutputFile;

#[derive(Args)]
pub struct OutputDirFlag {
    /// Write one file for each input file into DIR, with its name, header and compression
    #[arg(long, value_name = "DIR", conflicts_with = "output", help_heading = "Output")]
    output_dir: Option<PathBuf>,
}

impl OutputDirFlag {
    /// Makes the job run with `layout`, if the flag is given.
    pub fn apply(&self, common: &mut CommonFlags, layout: OutputLayout) {
        common.output_layout = self.output_dir.as_ref().map_or(OutputLayout::Single, |_| layout);
    }

    /// Plans the outputs of `printed`, if the flag is given. `others` are the job's other inputs.
    pub fn plan(
        &self,
        context: &Context,
        printed: &KeyScan,
        others: &[KeyScan],
    ) -> Result<Option<OutputDirectory>> {
        let Some(root) = &self.output_dir else { return Ok(None) };
        let mut directory = OutputDirectory::new(context, root, printed, others)?;
        directory.guard = |step| {
            signals::deferred(|| step().inspect(|open| open.iter().for_each(signals::guard_next)))
        };
        Ok(Some(directory))
    }
}

/// Runs `job` with `directory` as its output, and `removed` as that of the records that it does not keep.
pub fn write_directory(
    directory: OutputDirectory,
    mut removed: Option<OutputFile>,
    job: impl FnOnce(FilterOutputs, Option<&mut OutputFile>) -> Result<()>,
) -> Result<()> {
    let held = directory.write(|outputs| job(outputs, removed.as_mut()))?;
    // The removed records must be in place before the inputs that they came from are replaced.
    commit(removed.into_iter().collect())?;
    held.replace_inputs()
}
