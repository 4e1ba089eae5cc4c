//! Reads a command line as GNU sort does, and spells it out for clap, which knows no `+POS`, `-y` or
//! `POSIXLY_CORRECT`, and would abbreviate our own flags too.

use std::ffi::{OsStr, OsString};
use std::iter::Peekable;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use clap::error::ErrorKind;
use clap::{Arg, Command, CommandFactory, FromArgMatches};

use super::flags::{OWN_FLAGS, SINGLE_FLAGS, SortFlags};
use super::values::complete;
use crate::message::display::Visible;
use crate::order::{KeyPosition, SortKeySpec};

/// What the environment says about old spellings.
#[derive(Clone, Copy, Debug, Default)]
pub struct Dialect {
    /// Whether flags end at the first file.
    pub is_posixly_correct: bool,
    /// Whether `_POSIX2_VERSION` names the edition of POSIX that removed `+POS`.
    pub is_posix_2001: bool,
}

impl Dialect {
    pub fn of_environment() -> Self {
        let edition = std::env::var("_POSIX2_VERSION").ok().and_then(|text| text.parse().ok());
        Self {
            is_posixly_correct: std::env::var_os("POSIXLY_CORRECT").is_some(),
            is_posix_2001: edition.is_some_and(|edition| (200112..200809).contains(&edition)),
        }
    }
}

/// Parses the flags of `sort`. `words` are those after the name of the command.
pub fn parse(
    words: impl Iterator<Item = OsString>,
    dialect: Dialect,
) -> Result<SortFlags, clap::Error> {
    let mut command = SortFlags::command().bin_name("linemill sort").no_binary_name(true);
    let mut reader = WordReader {
        command: &command,
        dialect,
        words: words.peekable(),
        flags: Vec::new(),
        files: Vec::new(),
        has_own_flag: false,
    };
    let (outcome, WordReader { mut flags, files, has_own_flag, .. }) = (reader.read(), reader);
    spell_out_tabs(&mut flags);
    // The flags before a bad one take effect first, so that an earlier `--help` still prints the help.
    let mut matches = command.try_get_matches_from_mut(flags)?;
    outcome.map_err(|message| command.error(ErrorKind::InvalidValue, message))?;
    let mut flags = SortFlags::from_arg_matches_mut(&mut matches)?;
    (flags.files, flags.has_own_flag) = (files, has_own_flag);
    // The keys of a syntax are checked later, since those of CSV may name the columns of a header.
    for key in flags.keys.iter().filter(|_| flags.framing().raw) {
        let refuse = |why| command.error(ErrorKind::InvalidValue, SortKeySpec::refuse(key, why));
        SortKeySpec::parse(key).map_err(refuse)?;
    }
    match flags.clash() {
        Some(flags) => {
            Err(command.error(ErrorKind::ArgumentConflict, format!("cannot use both {flags}")))
        }
        None => Ok(flags),
    }
}

/// Turns `-t '\t'` into a tab under `--csv` or `--tsv`, which GNU lacks. Without those flags it is an error, as
/// in GNU. clap parses each value by itself, so it cannot tell the two cases apart.
fn spell_out_tabs(flags: &mut [OsString]) {
    if flags.iter().any(|flag| flag == "--csv" || flag == "--tsv") {
        let tabs = flags.iter_mut().filter(|flag| *flag == r"--field-separator=\t");
        tabs.for_each(|flag| *flag = "--field-separator=\t".into());
    }
}

struct WordReader<'a, W: Iterator> {
    command: &'a Command,
    dialect: Dialect,
    words: Peekable<W>,
    /// The flags read so far, each spelled as `-x`, `--name` or `--name=value`.
    flags: Vec<OsString>,
    files: Vec<PathBuf>,
    has_own_flag: bool,
}

impl<'a, W: Iterator<Item = OsString>> WordReader<'a, W> {
    fn read(&mut self) -> Result<(), String> {
        while let Some(word) = self.words.next() {
            match word.as_bytes() {
                bytes if self.have_flags_ended(bytes) => self.files.push(word.into()),
                b"--" => self.files.extend(self.words.by_ref().map(PathBuf::from)),
                [b'-', b'-', flag @ ..] => self.read_long(flag)?,
                [b'-', letters @ ..] if !letters.is_empty() => self.read_letters(letters)?,
                [b'+', start @ ..] if self.read_old_key(start)? => {}
                _ => self.files.push(word.into()),
            }
        }
        Ok(())
    }

    fn have_flags_ended(&mut self, word: &[u8]) -> bool {
        if !self.dialect.is_posixly_correct || self.files.is_empty() {
            return false;
        }
        let is_check = |flag: &OsString| {
            flag == "-c" || flag == "-C" || flag.as_bytes().starts_with(b"--check")
        };
        let is_output = word.starts_with(b"-o") && (word.len() > 2 || self.words.peek().is_some());
        !is_output || self.dialect.is_posix_2001 || self.flags.iter().any(is_check)
    }

    fn read_long(&mut self, flag: &[u8]) -> Result<(), String> {
        let mut parts = flag.splitn(2, |&byte| byte == b'=');
        let (name, value) = (String::from_utf8_lossy(parts.next().unwrap_or(flag)), parts.next());
        let names = |arg: &'a Arg| arg.get_long_and_visible_aliases().unwrap_or_default();
        let known = self.command.get_arguments().flat_map(names);
        let known = known.filter(|known| *known == name || !OWN_FLAGS.contains(known));
        let name = complete(&name, known).map_err(|begun| match &begun[..] {
            [] => format!("there is no flag --{}", Visible(name.as_bytes())),
            _ => format!("--{name} could be --{}; write more of it", begun.join(" or --")),
        })?;
        self.has_own_flag |= OWN_FLAGS.contains(&name);
        let arg = self.command.get_arguments().find(|arg| names(arg).contains(&name));
        self.add(arg.expect("the name is that of a flag"), value)
    }

    fn read_letters(&mut self, mut letters: &[u8]) -> Result<(), String> {
        while let [letter, rest @ ..] = letters {
            if *letter == b'y' {
                // Long ago `-y` took a size, which scripts may still pass.
                if rest.is_empty() {
                    self.words.peek().ok_or("-y needs a value")?;
                    self.words.next_if(|word| word.as_bytes().iter().all(u8::is_ascii_digit));
                }
                break;
            }
            let arg = self
                .command
                .get_arguments()
                .find(|arg| arg.get_short() == Some(char::from(*letter)));
            let arg = arg.ok_or_else(|| format!("there is no flag -{}", Visible(&[*letter])))?;
            self.has_own_flag |= *letter == b'j';
            if arg.get_action().takes_values() {
                return self.add(arg, Some(rest).filter(|rest| !rest.is_empty()));
            }
            self.flags.push(format!("-{}", char::from(*letter)).into());
            letters = rest;
        }
        Ok(())
    }

    /// Adds the flag `arg`. A flag that needs a value and has none takes the next word, whatever that looks like.
    fn add(&mut self, arg: &Arg, value: Option<&[u8]>) -> Result<(), String> {
        let name = arg.get_long().expect("a flag with a value has a long name");
        let value = match value {
            Some(value) => OsStr::from_bytes(value).to_owned(),
            None if arg.get_action().takes_values() && !arg.is_require_equals_set() => {
                self.words.next().ok_or_else(|| format!("--{name} needs a value"))?
            }
            None => {
                self.flags.push(format!("--{name}").into());
                return Ok(());
            }
        };
        // An empty directory name is ignored, since `-T "$TMPDIR"` gives one where the variable is not set.
        if name == "temp-dir" && value.is_empty() {
            return Ok(());
        }
        let start = format!("--{name}=");
        let flag = OsString::from_iter([start.as_ref(), value.as_os_str()]);
        let differs =
            |other: &OsString| other.as_bytes().starts_with(start.as_bytes()) && *other != flag;
        if SINGLE_FLAGS.contains(&name) && self.flags.iter().any(differs) {
            return Err(format!("--{name} has two different values; give it one"));
        }
        self.flags.push(flag);
        Ok(())
    }

    /// Reads an old key, `+START [-END]`, whose positions count from zero. Returns false for a word that is a
    /// file's name.
    fn read_old_key(&mut self, start: &[u8]) -> Result<bool, String> {
        let is_end = |word: &OsString| matches!(word.as_bytes(), [b'-', b'0'..=b'9', ..]);
        // A key with both ends shows that the script predates POSIX 2001, so `+POS` is allowed in its later words too.
        if !self.dialect.is_posixly_correct && self.words.peek().is_some_and(is_end) {
            self.dialect.is_posix_2001 = false;
        }
        let start = KeyPosition::parse(&String::from_utf8_lossy(start)).ok();
        let start = start.filter(|_| !self.dialect.is_posix_2001);
        let Some(KeyPosition { field, byte, letters }) = start else { return Ok(false) };
        let [field, byte] = [field, byte.unwrap_or(0)].map(|count| count.saturating_add(1));
        let mut key = format!("--key={field}.{byte}{}", String::from_iter(letters.iter()));
        if let Some(end) = self.words.next_if(is_end) {
            let KeyPosition { field, byte, letters } =
                KeyPosition::parse(&end.to_string_lossy()[1..]).map_err(|remedy| {
                    format!("cannot end a key at '{}': {remedy}", Visible(end.as_bytes()))
                })?;
            let byte = byte.unwrap_or(0);
            let field = field.saturating_add(usize::from(byte > 0)).max(1);
            key += &format!(",{field}.{byte}{}", String::from_iter(letters.iter()));
        }
        self.flags.push(key.into());
        Ok(true)
    }
}
