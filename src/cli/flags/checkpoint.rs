//! The flag of the commands that can be resumed.

use std::fmt::Display;
use std::path::PathBuf;

use clap::Args;

use crate::store::checkpoint::CheckpointRequest;

#[derive(Args)]
pub struct CheckpointFlag {
    /// Keep finished work in DIR, so that after a kill the same command goes on from there
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub checkpoint: Option<PathBuf>,
}

/// What an answer depends on. Checkpoints store these words, so their spelling is fixed.
pub struct Options(Vec<String>);

impl Options {
    pub fn of(command: &str) -> Self {
        Self(vec![command.into()])
    }

    pub fn switch(self, flag: &str, is_set: bool) -> Self {
        self.and(is_set.then(|| flag.into()))
    }

    pub fn values(self, flag: &str, values: impl IntoIterator<Item: Display>) -> Self {
        self.and(values.into_iter().map(|value| format!("{flag}={value}")))
    }

    pub fn and(mut self, more: impl IntoIterator<Item = String>) -> Self {
        self.0.extend(more);
        self
    }
}

impl CheckpointFlag {
    pub fn request(&self, Options(options): Options) -> Option<CheckpointRequest> {
        Some(CheckpointRequest { directory: self.checkpoint.clone()?, options })
    }
}
