//! `linemill dedup`

use clap::{Args, ValueEnum};

use super::picking::PickingFlags;
use crate::error::Result;
use crate::{Dedup, Keep};

const EXAMPLES: &str = "\
Examples:
  linemill dedup wordlist.txt -o clean.txt
  tail -f app.log | linemill dedup
  linemill dedup --csv -f email -i contacts.csv -o unique.csv
  linemill dedup --keep last --removed dropped.txt history.txt";

/// Print each line once, or one for each key, in input order
///
/// Lines are compared byte by byte, and need not fit in memory. While they fit, each new one is
/// printed as soon as it is read.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "Files, directories or pipes; `-` or nothing is standard input"
)))]
pub struct DedupCommand {
    /// Which of several lines with one key to print
    #[arg(long, value_name = "WHICH", default_value = "first")]
    keep: Which,

    #[command(flatten)]
    pub picking: PickingFlags,
}

#[derive(Clone, Copy, ValueEnum)]
enum Which {
    /// The first
    First,
    /// The last, in its own place
    Last,
    /// None, so that only lines that never repeat are printed
    None,
}

impl DedupCommand {
    pub fn run(self) -> Result<()> {
        let keep = match self.keep {
            Which::First => Keep::First,
            Which::Last => Keep::Last,
            Which::None => Keep::None,
        };
        let keys = &self.picking.inputs.keys;
        let (dedup, flag_notices) =
            (Dedup::new().keep(keep).key(keys.key(None)).spec, keys.flag_notices());
        self.picking.run(
            flag_notices,
            |context, inputs| dedup.open(context, inputs),
            |keys| keys,
            |context, keys, outputs| dedup.write(context, keys, outputs),
        )
    }
}
