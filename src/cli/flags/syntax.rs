//! The flags that choose a syntax, such as `--csv`. They follow from the table of syntaxes.

use clap::{Arg, ArgAction, ArgGroup, ArgMatches, Args, FromArgMatches};

use crate::format::{Syntax, SyntaxRules};

#[derive(Clone, Default)]
pub struct SyntaxFlag {
    pub syntax: Syntax,
    /// The values of the flag, if it takes one. The last counts.
    pub arguments: Vec<String>,
}

impl Args for SyntaxFlag {
    fn augment_args(command: clap::Command) -> clap::Command {
        let rules = Syntax::NAMED.map(Syntax::rules);
        let flag = |it: &SyntaxRules| {
            let flag = Arg::new(it.name).long(it.name).help(it.help).help_heading("Keys");
            match it.argument {
                Some(name) => {
                    flag.action(ArgAction::Append).value_name(name).allow_hyphen_values(true)
                }
                None => flag.action(ArgAction::SetTrue),
            }
        };
        command.args(rules.map(flag)).group(ArgGroup::new("syntax").args(rules.map(|it| it.name)))
    }

    fn augment_args_for_update(command: clap::Command) -> clap::Command {
        Self::augment_args(command)
    }
}

impl FromArgMatches for SyntaxFlag {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let given = |syntax: Syntax| {
            let SyntaxRules { name, argument, .. } = syntax.rules();
            let arguments = match argument {
                Some(_) => matches.get_many(name)?.cloned().collect(),
                None => matches.get_flag(name).then(Vec::new)?,
            };
            Some(Self { syntax, arguments })
        };
        Ok(Syntax::NAMED.into_iter().find_map(given).unwrap_or_default())
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flag| *self = flag)
    }
}
