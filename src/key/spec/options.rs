//! Converts a [`Key`] to and from the options that a tally stores.

use super::{Filters, Key, ReadOptions};
use crate::error::Result;
use crate::format::{Delimiter, Syntax, SyntaxRules};
use crate::key::field::url::URL_PARTS;
use crate::key::token::TOKEN_NAMES;
use crate::message::display::{Visible, shell_word};
use crate::message::wording::either;
use crate::tally::{SUM_OPTION, TallyFile};

pub(super) const BLANKS: &str = "--delimiter=blanks";

impl Key {
    /// Lists the options in a fixed order. A tally never holds those of a group or a function.
    ///
    /// The key is taken apart without `..`, so that a new field cannot be left out of tallies and checkpoints unnoticed.
    #[deny(unused_variables)]
    pub(crate) fn options(&self) -> Vec<String> {
        let Self {
            syntax,
            syntax_argument,
            strip,
            time_zone,
            is_raw,
            is_zero_terminated,
            delimiter,
            fields,
            function,
            regex,
            tokens,
            ngram,
            trims,
            url,
            folds,
            filters,
            number_sample,
            nulls,
            sum,
            group,
            // The values follow from the aggregates, which a checkpoint records.
            values: _,
            // Only derived keys set `lists_logged_paths`. The other two fields concern only the files at hand.
            lists_logged_paths: _,
            read_options: _,
            defers_to_tally: _,
        } = self;
        let Filters { matching, excluding, conditions } = filters;
        let (rules, usual_delimiter) =
            (syntax.rules(), syntax.rules().usual_dialect().map(|it| it.delimiter));
        let mut options = Vec::new();
        let mut add = |flag: &str, values: &[String]| {
            let mut values = values.to_vec();
            values.sort();
            values.dedup();
            options.extend(values.iter().map(|value| format!("{flag}{value}")));
        };
        let switch = |is_set: bool| Vec::from_iter(is_set.then(String::new));
        add("--raw", &switch(*is_raw));
        add("-z", &switch(*is_zero_terminated));
        let argument = rules.argument.map(|_| format!("={syntax_argument}")).unwrap_or_default();
        add(&format!("--{}{argument}", rules.name), &switch(*syntax != Syntax::Lines));
        add("--strip=", strip.as_slice());
        add("--tz=", time_zone.as_slice());
        match *delimiter {
            Some(Delimiter::Byte(byte)) if Some(byte) == usual_delimiter => {}
            Some(Delimiter::Byte(byte)) => add("--delimiter=", &[spell(byte)]),
            blanks => add(BLANKS, &switch(blanks.is_some())),
        }
        match (group, fields) {
            (Some(group), Some(fields)) if !self.changes_fields() => {
                add("--fields=", &[format!("{},{fields}", group.replace(',', r"\,"))]);
            }
            (group, fields) => {
                add("--per=", group.as_slice());
                add("--fields=", fields.as_slice());
            }
        }
        add("a function", &switch(function.is_some()));
        add("--regex=", regex.as_slice());
        for (kind, name) in TOKEN_NAMES {
            add(&format!("--tokens={name}"), &switch(*tokens == Some(kind)));
        }
        add("--ngram=", ngram.filter(|&length| length != 1).map(|it| it.to_string()).as_slice());
        add("--trim", &switch(*trims));
        for (part, name) in URL_PARTS {
            add(&format!("--url={name}"), &switch(*url == Some(part)));
        }
        add("-i", &switch(*folds));
        add("--match=", matching);
        add("--exclude=", excluding);
        add("--where=", conditions);
        add("--numbers=", number_sample.as_slice());
        add("--null=", nulls);
        add(SUM_OPTION, sum.as_slice());
        options
    }

    /// Lists the options for a checkpoint, which also depends on how the files at hand are read.
    #[deny(unused_variables)]
    pub(crate) fn all_options(&self) -> Vec<String> {
        // The options of `header_spec` cover `header` and `comment`, with the defaults of the syntax filled in.
        let ReadOptions { header: _, comment: _, is_strict } = self.read_options;
        let mut options = self.options();
        options.extend(self.header_spec().options());
        options.extend(is_strict.then(|| "--strict".into()));
        options
    }

    /// Returns the key that `tally` was made with.
    pub(crate) fn of(tally: &TallyFile) -> Result<Self> {
        tally.options.iter().try_fold(Self::record(), |key, option| {
            key.with_option(option).ok_or_else(|| {
                tally.too_new(format_args!("the option {}", Visible(option.as_bytes())))
            })
        })
    }

    pub(super) fn with_option(self, option: &str) -> Option<Self> {
        Some(match option.split_once('=') {
            None if option == "--raw" => self.raw(true),
            None if option == "-z" => self.zero_terminated(true),
            None if option == "--trim" => self.trim(true),
            None if option == "-i" => self.ignore_case(true),
            None => self.in_syntax(option, None)?,
            Some(("--strip", regex)) => self.strip(regex),
            Some(("--tz", zone)) => self.time_zone(zone),
            Some(("--delimiter", "blanks")) => self.blanks(),
            Some(("--delimiter", byte)) => {
                self.delimiter((0..=255).find(|&any| spell(any) == byte)?)
            }
            Some(("--fields", list)) => self.fields(list),
            Some(("--regex", regex)) => self.regex(regex),
            Some(("--tokens", kind)) => {
                self.tokens(TOKEN_NAMES.iter().find(|(_, name)| *name == kind)?.0)
            }
            Some(("--ngram", length)) => self.ngram(length.parse().ok()?),
            Some(("--url", part)) => self.url(URL_PARTS.iter().find(|(_, name)| *name == part)?.0),
            Some(("--match", regex)) => self.matching(regex),
            Some(("--exclude", regex)) => self.excluding(regex),
            Some(("--where", condition)) => self.condition(condition),
            Some(("--numbers", sample)) => self.numbers(sample),
            Some(("--null", text)) => self.null(text),
            Some(("--sum", field)) => self.sum(field),
            Some((flag, argument)) => self.in_syntax(flag, Some(argument))?,
        })
    }

    fn in_syntax(self, flag: &str, argument: Option<&str>) -> Option<Self> {
        let is_named = |it: &&SyntaxRules| {
            Some(it.name) == flag.strip_prefix("--") && it.argument.is_some() == argument.is_some()
        };
        let syntax = Syntax::NAMED.into_iter().find(|it| is_named(&it.rules()))?;
        Some(Self { syntax, syntax_argument: argument.unwrap_or_default().into(), ..self })
    }

    /// Describes the key for a message, with options that can be pasted into a shell.
    pub(crate) fn describe(&self) -> String {
        let records = match self.syntax {
            Syntax::Words => "words",
            _ if self.tokens.is_some() => "tokens",
            _ if self.fields.is_some() => "fields",
            _ if self.regex.is_some() => "matches",
            _ => "whole lines",
        };
        let options =
            Vec::from_iter(self.options().into_iter().filter(|option| option != "--words"));
        if options.is_empty() {
            return records.into();
        }
        // Rust callers see the options without their dashes, so that none reads as advice to type a flag.
        let bare = Vec::from_iter(options.iter().map(|option| option.trim_start_matches('-')));
        let bare = Visible(bare.join(" ").as_bytes()).to_string();
        let flags = Vec::from_iter(options.into_iter().map(quote_value)).join(" ");
        format!("{records}, with {}", either(flags, bare))
    }
}

/// Spells `byte` as `-d` takes it.
fn spell(byte: u8) -> String {
    match byte {
        b'\t' => r"\t".into(),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!(r"\x{byte:02x}"),
    }
}

fn quote_value(option: String) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"=,._-/:".contains(&byte);
    match option.split_once('=') {
        Some((flag, value)) if !value.bytes().all(is_plain) => {
            format!("{flag}={}", shell_word(value))
        }
        _ => option,
    }
}
