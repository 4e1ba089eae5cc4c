//! The code of `-V`.
//!
//! A name is a sequence of pairs: text without digits, and then a number, which is 0 if there is
//! none. Endings such as `.tar.gz` count only between names that tie without them.

use super::Code;
use super::number::push_digit_count;

/// The kinds of name, in ascending sort order.
enum VersionClass {
    Empty = 1,
    Dot,
    DotDot,
    Hidden,
    Plain,
}

/// The rank of the end of a pair's text. Only a tilde ranks lower; the letters come next, and then all other bytes.
const END_OF_TEXT: u8 = 2;
const RANKS: [u8; 256] = {
    let (mut ranks, mut byte) = ([0; 256], 0);
    let (mut letter, mut other) = (END_OF_TEXT, END_OF_TEXT + 2 * 26);
    while byte < 256 {
        ranks[byte] = match byte as u8 {
            b'~' => END_OF_TEXT - 1,
            b'0'..=b'9' => END_OF_TEXT,
            b'A'..=b'Z' | b'a'..=b'z' => {
                letter += 1;
                letter
            }
            _ => {
                other += 1;
                other
            }
        };
        byte += 1;
    }
    ranks
};

pub fn encode(name: impl DoubleEndedIterator<Item = u8> + Clone, code: &mut Code) {
    let mut start = name.clone();
    code.push(match [(); 3].map(|()| start.next()) {
        [None, ..] => VersionClass::Empty,
        [Some(b'.'), None, _] => VersionClass::Dot,
        [Some(b'.'), Some(b'.'), None] => VersionClass::DotDot,
        [Some(b'.'), ..] => VersionClass::Hidden,
        _ => VersionClass::Plain,
    } as u8);
    let (length, endings) = (name.clone().count(), endings_length(name.clone()));
    push_pairs(name.clone().take(length - endings), code);
    if endings > 0 {
        push_pairs(name, code);
    }
}

/// Returns the total length of the endings of `name`. An ending is a dot, then a letter or tilde, then any letters,
/// tildes or digits. An ending never starts a name.
fn endings_length(name: impl DoubleEndedIterator<Item = u8>) -> usize {
    let (mut length, mut may_follow_a_dot) = (0, false);
    let mut backwards = (1..).zip(name.rev()).peekable();
    while let Some((seen, byte)) = backwards.next() {
        match byte {
            b'.' if may_follow_a_dot && backwards.peek().is_some() => length = seen,
            b'~' | b'0'..=b'9' | b'A'..=b'Z' | b'a'..=b'z' => {}
            _ => break,
        }
        may_follow_a_dot = byte == b'~' || byte.is_ascii_alphabetic();
    }
    length
}

fn push_pairs(name: impl Iterator<Item = u8> + Clone, code: &mut Code) {
    let mut rest = name.peekable();
    loop {
        while let Some(byte) = rest.next_if(|byte| !byte.is_ascii_digit()) {
            code.push(RANKS[usize::from(byte)]);
        }
        code.push(END_OF_TEXT);
        while rest.next_if_eq(&b'0').is_some() {}
        let digits = rest.clone().take_while(u8::is_ascii_digit).count();
        push_digit_count(code, digits);
        rest.by_ref().take(digits).for_each(|digit| code.push(digit));
        if rest.peek().is_none() {
            // A longer name may go on with a tilde, and is then the lesser.
            return code.push(END_OF_TEXT);
        }
    }
}
