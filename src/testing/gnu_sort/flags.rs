//! Generates random flags for `sort`, in every spelling, and now and then an invalid flag.

use fastrand::Rng;

use super::pick;
use crate::cli::sort::words::Dialect;

/// Arguments that must stay adjacent, such as a flag and its value.
type Group = Vec<Vec<u8>>;

const LONG_NAMES: [(char, &str); 17] = [
    ('b', "ignore-leading-blanks"),
    ('c', "check"),
    ('d', "dictionary-order"),
    ('f', "ignore-case"),
    ('g', "general-numeric-sort"),
    ('h', "human-numeric-sort"),
    ('i', "ignore-nonprinting"),
    ('k', "key"),
    ('m', "merge"),
    ('M', "month-sort"),
    ('n', "numeric-sort"),
    ('r', "reverse"),
    ('s', "stable"),
    ('t', "field-separator"),
    ('u', "unique"),
    ('V', "version-sort"),
    ('z', "zero-terminated"),
];

const ODD_FLAGS: &str = "-S1 -S0 -S2M -S1b -S1B -S5% -SK -S% -S1.5G -S1Z -S1P -S1p -S+1 -S-1 --buf=1G
    --parallel=1 --p=3 --parallel=0 --parallel=x --batch-size=2 --ba=1 --batch-size=99999999999
    --compress-program=gzip -y0 -yabc -T/tmp --temp=/tmp --sort=n --sort=version --so=g --sort=mo
    --sort=h -k0 -k1.0 -k1,0 -k1. -k1, -k1x -k1,1,1 -k1n.1 -k-1 -k+1,+2 -k99999999999999999999
    -k1,2.99999999999999999999 -t, -tab --field-separator= --stable=1 --s --i --re --d -x -1 --- -- +
    +1x +1. -n -g -M -d -ru --random-source=/dev/zero --key=2,1 missing /";

#[derive(Debug)]
pub struct Flags {
    /// The flags that define the order of lines.
    pub order: Vec<Group>,
    pub others: Vec<Group>,
    pub separator: Option<u8>,
    pub terminator: u8,
    pub is_random: bool,
    pub is_check: bool,
    /// Whether the inputs ought to be sorted.
    pub needs_order: bool,
}

impl Flags {
    pub fn new(random: &mut Rng) -> Self {
        let mode =
            pick(random, &["", "", "", "", "", "m", "m", "c", "C", "debug", "debug", "m debug"]);
        let (is_check, needs_order) = (matches!(mode, "c" | "C"), !matches!(mode, "" | "debug"));
        let is_random = !needs_order && random.u8(..15) == 0;
        let separator = random.bool().then(|| pick(random, b",,..:: \t\0\xffa-0"));

        let mut order: Vec<Group> =
            (0..pick(random, &[0, 0, 1, 1, 1, 2, 2, 3])).map(|_| key(random, is_random)).collect();
        let mut switches = letters(random, is_random);
        for (letter, odds) in [('s', 4), ('u', 4), ('z', 10)] {
            switches.extend((random.u8(..odds) == 0).then_some(letter));
        }
        if random.bool() && !switches.is_empty() {
            order.push(vec![format!("-{switches}").into()]);
        } else {
            order.extend(switches.chars().map(|letter| spell(random, letter, None)));
        }
        if let Some(byte) = separator {
            order.push(spell(
                random,
                't',
                Some(if byte == 0 { br"\0".into() } else { vec![byte] }),
            ));
        }
        random.shuffle(&mut order);

        let mut others = Vec::new();
        for flag in mode.split_whitespace() {
            others.push(match flag {
                "debug" => vec![b"--debug".into()],
                "C" => vec![pick(random, &["-C", "--check=quiet", "--ch=s"]).into()],
                letter => spell(random, letter.parse().unwrap(), None),
            });
        }
        if random.u8(..6) == 0 {
            others.push(vec![pick(random, &Vec::from_iter(ODD_FLAGS.split_whitespace())).into()]);
        }
        let terminator = if switches.contains('z') { 0 } else { b'\n' };
        Self { order, others, separator, terminator, is_random, is_check, needs_order }
    }
}

pub fn dialect(random: &mut Rng) -> Dialect {
    Dialect { is_posixly_correct: random.u8(..25) == 0, is_posix_2001: random.u8(..25) == 0 }
}

fn letters(random: &mut Rng, is_random: bool) -> String {
    let rules: &[_] = match is_random {
        true => &["R", "R", "RV", "Rd", "Ri", ""],
        false => &["", "", "", "", "n", "n", "g", "h", "M", "V", "V", "d", "i", "di", "Vd", "Vi"],
    };
    let rule = pick(random, rules);
    rule.chars().chain("bfr".chars().filter(|_| random.u8(..5) == 0)).collect()
}

fn key(random: &mut Rng, is_random: bool) -> Group {
    let is_old = random.u8(..8) == 0;
    let own = if random.u8(..3) == 0 { String::new() } else { letters(random, is_random) };
    let (start_letters, end_letters) = own.split_at(random.usize(..=own.len()));
    let mut position = |least_field: u8, least_byte: u8, letters: &str| {
        let field = least_field + pick(random, &[0, 0, 0, 1, 1, 2, 4]);
        let byte = (random.u8(..3) == 0).then(|| least_byte + pick(random, &[0, 1, 2, 3, 9]));
        let byte = byte.map_or(String::new(), |byte| format!(".{byte}"));
        (field, format!("{field}{byte}{letters}"))
    };
    let (field, start) = position(u8::from(!is_old), u8::from(!is_old), start_letters);
    let ends = [position(field, 0, end_letters), position(u8::from(!is_old), 0, end_letters)];
    let end = (random.u8(..4) > 0).then(|| &ends[usize::from(random.u8(..8) == 0)].1);
    match end {
        Some(end) if is_old => vec![format!("+{start}").into(), format!("-{end}").into()],
        None if is_old => vec![format!("+{start}").into()],
        Some(end) => spell(random, 'k', Some(format!("{start},{end}").into())),
        None => spell(random, 'k', Some(start.into())),
    }
}

fn spell(random: &mut Rng, letter: char, value: Option<Vec<u8>>) -> Group {
    let long = LONG_NAMES.iter().find(|name| name.0 == letter).filter(|_| random.u8(..4) == 0);
    let (flag, joint) = match long {
        // A shorter abbreviation could mean `--version`.
        Some(('V', _)) => ("--version-".into(), "="),
        Some((_, name)) => {
            (format!("--{}", &name[..random.usize(name.len() / 2..=name.len())]), "=")
        }
        None => (format!("-{letter}"), ""),
    };
    match value {
        None => vec![flag.into()],
        Some(value) if random.bool() => vec![flag.into(), value],
        Some(value) => vec![[flag.as_bytes(), joint.as_bytes(), &value].concat()],
    }
}
