//! The help of `-h`, which fits on a screen of 80 by 24: a command's own flags, and the shared ones that most jobs need.
//!
//! It is cut from the full help, so that each flag is described in one place.

use clap::builder::StyledStr;
use clap::{Arg, Command};

/// The shared flags that the short help shows, by the names of their fields.
const MOST_USED: [&str; 4] = ["fields", "conditions", "output", "memory"];
const MOST_EXAMPLES: usize = 2;
const SCREEN_WIDTH: usize = 80;

/// Returns `program` with the short help in place of the full one, for itself and for each command.
pub fn shorten(program: Command) -> Command {
    program
        .disable_help_subcommand(true)
        .help_template("{about}\n\n{usage-heading} {usage}\n\n{subcommands}{after-help}")
        .after_help(
            "Run `linemill COMMAND -h` for a summary, or `linemill COMMAND --help` for all.",
        )
        .mut_subcommands(shorten_command)
}

fn shorten_command(command: Command) -> Command {
    let full = command.get_after_help().map(StyledStr::to_string).unwrap_or_default();
    let examples = full.lines().skip_while(|line| *line != "Examples:");
    let examples = examples.filter(|line| line.len() <= SCREEN_WIDTH).take(1 + MOST_EXAMPLES);
    let examples = Vec::from_iter(examples).join("\n");
    let reads_fields = command.get_arguments().any(|argument| argument.get_id() == "fields");
    let others = if reads_fields { "all flags, such as --csv, --json and --log" } else { "more" };
    let ending =
        format!("{examples}\n\n`linemill {} --help` explains {others}.", command.get_name());
    command.mut_args(shorten_argument).after_help(ending)
}

fn shorten_argument(argument: Arg) -> Arg {
    let is_own = argument.get_help_heading().is_none() && argument.get_id() != "files";
    if !is_own && !MOST_USED.contains(&argument.get_id().as_str()) {
        return argument.hide_short_help(true);
    }
    // The words before a semicolon say what a flag does, and the rest is detail.
    let full = argument.get_help().map(StyledStr::to_string).unwrap_or_default();
    let gist = full.split("; ").next().unwrap_or_default().to_owned();
    // A line has no room for both the choices and the default.
    let has_choices =
        argument.get_action().takes_values() && !argument.get_possible_values().is_empty();
    argument.help(gist).help_heading(None).visible_alias(None).hide_default_value(has_choices)
}
