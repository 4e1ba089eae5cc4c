//! `linemill shuffle`

use clap::Args;

use super::output_dir::{OutputDirFlag, write_directory};
use crate::cli::flags::inputs::InputFlags;
use crate::cli::flags::size::parse_count;
use crate::cli::rows::{record_writer, top_of_records};
use crate::cli::session::CommonFlags;
use crate::context::OutputLayout;
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::job::shuffle::ShuffleSpec;

const EXAMPLES: &str = "\
Examples:
  linemill shuffle --seed 42 train.jsonl -o shuffled.jsonl
  linemill shuffle --seed 42 shards/ --output-dir shuffled/
  linemill shuffle --csv -n 100 --per country sales.csv";

/// Print all records, or a sample, in a random order
///
/// The order depends only on the seed and on the number of records, so two aligned files stay
/// aligned. The records need not fit in memory, and a header stays on top.
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
#[command(mut_arg("files", |files| files.help(
    "Files, directories or pipes; `-` or nothing is standard input"
)))]
#[command(mut_arg("fields", |fields| fields.hide(true)), mut_arg("regex", |regex| regex.hide(true)))]
#[command(mut_arg("tokens", |tokens| tokens.hide(true)), mut_arg("ngram", |ngram| ngram.hide(true)))]
pub struct ShuffleCommand {
    /// Take the order from NUMBER [default: one is drawn, which --stats shows]
    #[arg(long, value_name = "NUMBER", allow_negative_numbers = true)]
    seed: Option<u64>,
    /// Print only the first N records of the order
    #[arg(short = 'n', value_name = "N", value_parser = parse_count, allow_negative_numbers = true)]
    limit: Option<u64>,
    /// With -n, print the first N of each value of FIELD
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    per: Vec<String>,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    output_dir: OutputDirFlag,
    #[command(flatten)]
    pub common: CommonFlags,
}

impl ShuffleCommand {
    pub fn run(self) -> Result<()> {
        let Self { seed, limit, per, inputs, output_dir, mut common } = self;
        let spec =
            ShuffleSpec { key: inputs.keys.key(None), seed, limit, per: per.last().cloned() };
        common.flag_notices = (inputs.keys.flag_notices().one_list("--per", &per))
            .output(common.output.as_deref(), inputs.keys.content());
        output_dir.apply(&mut common, OutputLayout::Mixed);
        common.run(|session| {
            let keys = spec.open(&session.context, inputs.into_inputs(session)?)?;
            let context = &session.context;
            if let Some(directory) = output_dir.plan(context, &keys, &[])? {
                directory.plan.check_inputs_stay()?;
                return write_directory(directory, None, |outputs, _| {
                    spec.write(context, keys, outputs)
                });
            }
            session.close_progress_before_output();
            let mut write = record_writer(&mut session.output, keys.input.framing.terminator);
            write(&top_of_records(&keys.input, &keys.header.bytes, session.is_for_python))?;
            spec.write(context, keys, FilterOutputs::of(&mut write))
        })
    }
}
