//! The flags that choose a syntax, such as `--csv`. They follow from the table of syntaxes.

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, FromArgMatches};

use crate::format::{Syntax, SyntaxRules};

#[derive(Clone, Copy)]
pub struct SyntaxFlag(pub Syntax);

impl Args for SyntaxFlag {
    fn augment_args(command: clap::Command) -> clap::Command {
        let rules = Syntax::NAMED.map(Syntax::rules);
        let flag = |it: &SyntaxRules| {
            Arg::new(it.name)
                .long(it.name)
                .action(ArgAction::SetTrue)
                .help(it.help)
                .help_heading("Keys")
        };
        command.args(rules.map(flag)).group(ArgGroup::new("syntax").args(rules.map(|it| it.name)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SyntaxFlag {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let is_set = |syntax: &Syntax| matches.get_flag(syntax.rules().name);
        Ok(Self(Syntax::NAMED.into_iter().find(is_set).unwrap_or_default()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flag| *self = flag)
    }
}
