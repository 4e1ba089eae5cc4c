//! `linemill generate`

use clap::Args;

use crate::cli::flags::size::parse_size;
use crate::cli::session::CommonFlags;
use crate::error::Result;
use crate::job::generate::{Generator, Workload};

const EXAMPLES: &str = "\
Examples:
  linemill generate urls 10G -o urls.txt
  linemill generate words 1G | linemill first --words
  linemill generate rows 1G | linemill sort -t. -k2 -k1,1n
  linemill generate log 1G | linemill top --log -f ip
  linemill generate urls 1G --distinct 100000 --skew 0 | linemill top";

/// Write test data; the same flags always give the same bytes
#[derive(Args)]
#[command(after_help = EXAMPLES, args_override_self = true)]
pub struct GenerateCommand {
    /// What to write
    kind: Workload,

    /// How much, as in 500M or 10G; the last line is finished
    #[arg(value_parser = parse_size)]
    size: u64,

    /// Another seed gives other lines
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// Draw from N different URLs, words or phrases; the default is about as many as are written
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    distinct: Option<u64>,

    /// How much more frequent the popular ones are; 0 is even, and web traffic is near 0.8
    #[arg(long, value_name = "S", default_value_t = 0.8, value_parser = parse_skew, allow_negative_numbers = true)]
    skew: f64,

    #[command(flatten)]
    common: CommonFlags,
}

fn parse_skew(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|skew| (0.0..=10.0).contains(skew))
        .ok_or("write a number from 0 to 10")
}

impl GenerateCommand {
    pub fn run(self) -> Result<()> {
        let Self { kind, size, seed, distinct, skew, common } = self;
        common.run(|session| {
            session.close_progress_before_output();
            let generator = Generator { kind, size, seed, distinct, skew };
            generator.generate(&session.context, |lines| session.output.put(lines))
        })
    }
}
