//! The flag of the commands that can be resumed.

use std::path::PathBuf;

use clap::Args;

use crate::job::identity::JobIdentity;
use crate::store::checkpoint::CheckpointRequest;

#[derive(Args)]
pub struct CheckpointFlag {
    /// Keep finished work in DIR, so that after a kill the same command goes on from there
    #[arg(long, value_name = "DIR", help_heading = "Resources")]
    pub checkpoint: Option<PathBuf>,
}

impl CheckpointFlag {
    pub fn request(&self, identity: JobIdentity) -> Option<CheckpointRequest> {
        Some(CheckpointRequest {
            directory: self.checkpoint.clone()?,
            options: identity.into_words(),
        })
    }
}
