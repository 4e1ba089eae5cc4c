//! What a job keeps on disk: temporary space, spills, checkpoints and output files.

pub mod checked_spill;
pub mod checkpoint;
pub mod compressor;
pub mod output_file;
pub mod spill;
pub mod temp;
