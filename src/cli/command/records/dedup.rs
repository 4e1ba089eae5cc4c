//! `linemill dedup`

use std::ffi::OsStr;

use clap::builder::{PossibleValue, TypedValueParser};
use clap::{Arg, Args};

use super::picking::PickingFlags;
use crate::error::Result;
use crate::{Dedup, Keep};

const EXAMPLES: &str = "\
Examples:
  linemill dedup wordlist.txt -o clean.txt
  tail -f app.log | linemill dedup
  linemill dedup --csv -f email -i contacts.csv -o unique.csv
  linemill dedup --keep last --removed dropped.txt history.txt
  linemill dedup --json -f id --keep max:updated shards/ --output-dir newest/";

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
    /// Which line of each key to print: the first, the last, none of those that repeat, or by a number or time
    /// max:FIELD or min:FIELD
    #[arg(long, value_name = "WHICH", default_value = "first", value_parser = KeepParser, hide_possible_values = true)]
    keep: Box<Dedup>,

    #[command(flatten)]
    pub picking: PickingFlags,
}

/// Reads the value of `--keep` as a job that keeps that record. It lists the fixed values for the completions.
#[derive(Clone)]
struct KeepParser;

impl TypedValueParser for KeepParser {
    type Value = Box<Dedup>;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&Arg>,
        value: &OsStr,
    ) -> Result<Box<Dedup>, clap::Error> {
        let parse = |text: &str| match text.split_once(':').unwrap_or((text, "")) {
            _ if text == "first" => Ok(Dedup::new().keep(Keep::First)),
            _ if text == "last" => Ok(Dedup::new().keep(Keep::Last)),
            _ if text == "none" => Ok(Dedup::new().keep(Keep::None)),
            ("max", field) if !field.is_empty() => Ok(Dedup::new().keep_max(field)),
            ("min", field) if !field.is_empty() => Ok(Dedup::new().keep_min(field)),
            _ => Err("write first, last, none, max:FIELD or min:FIELD"),
        };
        parse.parse_ref(command, arg, value).map(Box::new)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue>>> {
        Some(Box::new(
            ["first", "last", "none", "max:", "min:"].into_iter().map(PossibleValue::new),
        ))
    }
}

impl DedupCommand {
    pub fn run(self) -> Result<()> {
        let keys = &self.picking.inputs.keys;
        let (dedup, flag_notices) = (self.keep.key(keys.key(None)).spec, keys.flag_notices());
        self.picking.run(
            flag_notices,
            |session, inputs| dedup.open(&session.context, inputs.into_inputs(session)?),
            |keys| (keys, &[]),
            |context, keys, outputs| dedup.write(context, keys, outputs),
        )
    }
}
