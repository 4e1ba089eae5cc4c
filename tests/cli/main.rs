//! The command as a user's shell runs it.

mod checkpoint;
mod compressed;
mod count;
mod errors;
mod generate;
mod guide;
mod keys;
mod manual;
mod matrix;
mod memory;
mod order;
mod output;
mod saved_files;
mod shell;
mod signals;
mod sort;
mod sort_csv;
mod sort_flags;
mod tally;
mod top;
