//! The values of GNU's flags, in GNU's spelling.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;

use crate::order::take_number;
use crate::sys::limits;

#[derive(Clone, Copy, PartialEq)]
pub enum Check {
    Aloud,
    Quietly,
}

/// Returns the choice that `word` names or abbreviates. If there is no single one, the error lists all that
/// start with `word`.
pub fn complete<'a>(
    word: &str,
    choices: impl Iterator<Item = &'a str>,
) -> Result<&'a str, Vec<&'a str>> {
    let begun: Vec<_> = choices.filter(|choice| choice.starts_with(word)).collect();
    match begun[..] {
        [only] => Ok(only),
        _ => begun.iter().copied().find(|&choice| choice == word).ok_or(begun),
    }
}

fn choose<T: Copy>(word: &str, choices: &[(&str, T)]) -> Result<T, String> {
    let names = || choices.iter().map(|choice| choice.0);
    let name = complete(word, names()).ok();
    let chosen = choices.iter().find(|choice| Some(choice.0) == name);
    chosen
        .map(|choice| choice.1)
        .ok_or_else(|| format!("write one of {}", Vec::from_iter(names()).join(", ")))
}

pub fn check(word: &str) -> Result<Check, String> {
    choose(
        word,
        &[("diagnose-first", Check::Aloud), ("quiet", Check::Quietly), ("silent", Check::Quietly)],
    )
}

/// Returns the ordering letter for a value of `--sort`.
pub fn rule(word: &str) -> Result<char, String> {
    let rules = [
        ("general-numeric", 'g'),
        ("human-numeric", 'h'),
        ("month", 'M'),
        ("numeric", 'n'),
        ("random", 'R'),
        ("version", 'V'),
    ];
    choose(word, &rules)
}

pub fn separator(text: OsString) -> Result<u8, &'static str> {
    match text.as_bytes() {
        &[byte] => Ok(byte),
        br"\0" => Ok(0),
        _ => Err(r"a separator is one byte, or \0 for NUL; in bash a tab is $'\t'"),
    }
}

pub fn buffer_size(text: &str) -> Result<u64, &'static str> {
    const FORM: &str = "write a whole number of KiB, or one with b, K, M, G, T or %, as in 512M";
    let (number, unit) = match take_number(text) {
        Some((number, unit)) => (number, unit),
        None if !matches!(text, "" | "b" | "%") => (1, text),
        None => return Err(FORM),
    };
    let bytes = match unit {
        "b" => number,
        "%" => number.saturating_mul(limits::memory().into()) / 100,
        _ => {
            let powers = ["Kk", "Mm", "Gg", "Tt", "P", "E", "Z", "Y", "R", "Q"];
            let power = powers.iter().position(|letters| unit.len() < 2 && letters.contains(unit));
            number.saturating_mul(1024 << (10 * power.ok_or(FORM)?))
        }
    };
    bytes.try_into().map_err(|_| "it is too large; use less than 16E")
}

fn whole_number(text: &str) -> Option<usize> {
    let (number, _) = take_number(text).filter(|(_, rest)| rest.is_empty())?;
    Some(number.try_into().unwrap_or(usize::MAX))
}

pub fn threads(text: &str) -> Result<usize, &'static str> {
    whole_number(text).filter(|&threads| threads > 0).ok_or("write a whole number, 1 or more")
}

pub fn batch_size(text: &str) -> Result<usize, String> {
    // Standard input, output and error are open too.
    let most = limits::open_files().saturating_sub(3);
    let size = whole_number(text).filter(|size| (2..=most).contains(size));
    size.ok_or_else(|| format!("write a number from 2 to {most}, which follows from ulimit -n"))
}
