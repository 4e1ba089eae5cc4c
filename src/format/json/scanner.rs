//! Finds values by their paths in a line of JSON, in one scan that builds nothing.
//!
//! The whole line must be sound. To suit many writers, `NaN` and `Infinity` are values and a
//! string may hold any bytes. Of two members with one name, the last counts.

use std::ops::Range;

use crate::format::block::Record;
use crate::format::cell::{Cell, CellEncoding};
use crate::format::list::position;
use crate::sys::simd::chunk::find;

const DEEPEST_VALUE: usize = 1024;
const UNSOUND: &str = "it is not JSON";
const TOO_DEEP: &str = "it is nested more than 1024 deep";
const WORDS: [&[u8]; 6] = [b"true", b"false", b"null", b"NaN", b"Infinity", b"-Infinity"];

type Scanned<T = ()> = Result<T, &'static str>;

/// A node in the tree of wanted paths. It stands for a value that some path leads to or through.
#[derive(Clone, Default)]
pub struct Paths {
    name: Vec<u8>,
    /// The name as an index into an array, if it is a number.
    index: Option<usize>,
    /// The slots of the paths that end here.
    slots: Vec<usize>,
    /// The slots of the paths that go on to a child.
    inner_slots: Vec<usize>,
    children: Vec<Self>,
}

impl Paths {
    pub fn add(&mut self, names: Vec<Vec<u8>>, slot: usize) {
        let end = names.into_iter().fold(self, |node, name| {
            node.inner_slots.push(slot);
            let known = node.children.iter().position(|child| child.name == name);
            let place = known.unwrap_or_else(|| {
                let index = str::from_utf8(&name).ok().and_then(position);
                node.children.push(Self { name, index, ..Self::default() });
                node.children.len() - 1
            });
            &mut node.children[place]
        });
        end.slots.push(slot);
    }

    pub fn parse(&self, record: Record, cells: &mut [Cell]) -> Scanned {
        let mut scanner = Scanner { record, at: 0 };
        scanner.follow(self, cells)?;
        if scanner.next().is_none() { Ok(()) } else { Err(UNSOUND) }
    }

    /// Whether any path has a name that could be an index into an array.
    pub fn has_index(&self) -> bool {
        self.children.iter().any(|child| child.index.is_some() || child.has_index())
    }

    pub fn starts_with_index(&self) -> bool {
        self.children.iter().any(|child| child.index.is_some())
    }
}

/// Whether `record` is two or more whole objects or arrays.
#[cold]
pub fn is_several_values(record: Record) -> bool {
    let (mut scanner, mut count) = (Scanner { record, at: 0 }, 0);
    while let Some(first) = scanner.peek() {
        if !matches!(first, b'{' | b'[') || scanner.skip_nested().is_err() {
            return false;
        }
        count += 1;
    }
    count > 1
}

/// A member of an object: the text between the quotes of its name, and the offset at which its value ends.
pub struct Member {
    pub name: Cell,
    pub end: usize,
}

/// Returns the members of a sound record, unless it is no object.
pub fn members(record: Record<'_>) -> Option<impl Iterator<Item = Member>> {
    let mut scanner = Scanner { record, at: 0 };
    let mut goes_on = (scanner.peek() == Some(b'{')).then(|| scanner.open(true))?;
    Some(std::iter::from_fn(move || {
        let (place, encoding) = goes_on.then(|| scanner.name())?.ok()?;
        scanner.skip().ok()?;
        let member = Member { name: Cell::new(place, encoding), end: scanner.at };
        goes_on = scanner.separator(true).ok()?;
        Some(member)
    }))
}

pub(super) struct Scanner<'a> {
    pub record: Record<'a>,
    pub at: usize,
}

impl Scanner<'_> {
    /// Skips whitespace, and returns the next byte without consuming it.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            let byte = *self.record.bytes().get(self.at)?;
            if byte > b' ' || !matches!(byte, b' ' | b'\t' | b'\r' | b'\n') {
                return Some(byte);
            }
            self.at += 1;
        }
    }

    #[inline(always)]
    fn next(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.at += 1)
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8) -> Scanned {
        if self.next() == Some(byte) { Ok(()) } else { Err(UNSOUND) }
    }

    /// Consumes the value that starts at the very next byte, unless it is unsound or an object. An array must be allowed,
    /// and at most `longest_array` bytes long.
    #[inline(always)]
    pub fn leaf(&mut self, allows_array: bool, longest_array: usize) -> Option<Cell> {
        let (start, first) = (self.at, *self.record.bytes().get(self.at)?);
        match first {
            b'"' => return self.string().ok().map(|(place, encoding)| Cell::new(place, encoding)),
            b'[' if allows_array => {
                // The copy lets this scanner stay in registers.
                let mut inner = Scanner { record: self.record, at: start };
                self.at = inner
                    .skip_nested()
                    .ok()
                    .map(|()| inner.at)
                    .filter(|end| end - start <= longest_array)?;
            }
            _ => self.skip_scalar(Some(first)).ok()?,
        }
        Some(Cell::new(
            start..self.at,
            if first == b'n' { CellEncoding::Null } else { CellEncoding::Plain },
        ))
    }

    /// Consumes the value of `node`, and notes where it and the values of its children lie.
    fn follow(&mut self, node: &Paths, cells: &mut [Cell]) -> Scanned {
        node.inner_slots.iter().for_each(|&slot| cells[slot] = Cell::ABSENT);
        let (first, start) = (self.peek(), self.at);
        let cell = match first {
            Some(b'"') => self.string().map(|(place, encoding)| Cell::new(place, encoding))?,
            Some(open @ (b'{' | b'[')) if !node.children.is_empty() => {
                self.follow_children(node, open == b'{', cells)?;
                Cell::new(start..self.at, CellEncoding::Plain)
            }
            _ => {
                self.skip()?;
                Cell::new(
                    start..self.at,
                    if first == Some(b'n') { CellEncoding::Null } else { CellEncoding::Plain },
                )
            }
        };
        node.slots.iter().for_each(|&slot| cells[slot] = cell);
        Ok(())
    }

    #[inline(always)]
    fn follow_children(&mut self, node: &Paths, is_object: bool, cells: &mut [Cell]) -> Scanned {
        let (mut goes_on, mut index) = (self.open(is_object), 0);
        while goes_on {
            let mut children = node.children.iter();
            let child = if is_object {
                let (place, encoding) = self.name()?;
                let name = &self.record.padded[place];
                children.find(|child| match encoding {
                    CellEncoding::Plain => child.name == name,
                    _ => spells(name, &child.name),
                })
            } else {
                children.find(|child| child.index == Some(index))
            };
            match child {
                Some(child) => self.follow(child, cells)?,
                None => self.skip()?,
            }
            (goes_on, index) = (self.separator(is_object)?, index + 1);
        }
        Ok(())
    }

    /// Consumes an opening bracket, and the closing one if it comes next. Returns whether anything is inside.
    #[inline(always)]
    fn open(&mut self, is_object: bool) -> bool {
        self.at += 1;
        let is_empty = self.peek() == Some(closing(is_object));
        self.at += usize::from(is_empty);
        !is_empty
    }

    /// Consumes a comma or a closing bracket. Returns whether another member follows.
    #[inline(always)]
    fn separator(&mut self, is_object: bool) -> Scanned<bool> {
        match self.next() {
            Some(b',') => Ok(true),
            byte if byte == Some(closing(is_object)) => Ok(false),
            _ => Err(UNSOUND),
        }
    }

    #[inline(always)]
    fn name(&mut self) -> Scanned<(Range<usize>, CellEncoding)> {
        let name = self.string()?;
        self.expect(b':').map(|()| name)
    }

    #[inline(always)]
    fn skip(&mut self) -> Scanned {
        match self.peek() {
            Some(b'{' | b'[') => self.skip_nested(),
            first => self.skip_scalar(first),
        }
    }

    /// Skips an object or array. It keeps a bit for each level instead of recursing, so no line can exhaust the stack.
    fn skip_nested(&mut self) -> Scanned {
        let (mut objects, mut depth) = ([0u64; DEEPEST_VALUE / 64], 0);
        let is_object =
            |objects: &[u64], level: usize| objects[level / 64] >> (level % 64) & 1 == 1;
        loop {
            let mut goes_on = false;
            match self.peek() {
                Some(open @ (b'{' | b'[')) => {
                    let word = objects.get_mut(depth / 64).ok_or(TOO_DEEP)?;
                    *word = *word & !(1 << (depth % 64)) | u64::from(open == b'{') << (depth % 64);
                    goes_on = self.open(open == b'{');
                    depth += usize::from(goes_on);
                }
                first => self.skip_scalar(first)?,
            }
            while !goes_on {
                let Some(level) = depth.checked_sub(1) else { return Ok(()) };
                goes_on = self.separator(is_object(&objects, level))?;
                depth -= usize::from(!goes_on);
            }
            if is_object(&objects, depth - 1) {
                self.name()?;
            }
        }
    }

    #[inline(always)]
    fn skip_scalar(&mut self, first: Option<u8>) -> Scanned {
        if first == Some(b'"') {
            return self.string().map(drop);
        }
        let rest = &self.record.bytes()[self.at..];
        let word = || WORDS.iter().find(|word| rest.starts_with(word)).map(|word| word.len());
        self.at += number_length(rest).or_else(word).ok_or(UNSOUND)?;
        Ok(())
    }

    /// Consumes a string, and returns the range between its quotes and whether it has escapes.
    #[inline(always)]
    fn string(&mut self) -> Scanned<(Range<usize>, CellEncoding)> {
        self.expect(b'"')?;
        let (Record { padded, length }, start, mut encoding) =
            (self.record, self.at, CellEncoding::Plain);
        loop {
            let stop =
                find(padded, self.at..length, |chunk| chunk.equal_to(b'"') | chunk.equal_to(b'\\'));
            let stop = stop.ok_or(UNSOUND)?;
            if padded[stop] == b'"' {
                self.at = stop + 1;
                return Ok((start..stop, encoding));
            }
            (self.at, encoding) =
                (stop + escape(&padded[stop..length]).ok_or(UNSOUND)?.1, CellEncoding::Escaped);
        }
    }
}

#[inline(always)]
fn closing(is_object: bool) -> u8 {
    if is_object { b'}' } else { b']' }
}

#[inline(always)]
fn number_length(text: &[u8]) -> Option<usize> {
    let after_digits = |from: usize| {
        let count = text[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        (count > 0).then_some(from + count)
    };
    let start = usize::from(text.first() == Some(&b'-'));
    let mut end = if text.get(start) == Some(&b'0') { start + 1 } else { after_digits(start)? };
    if text.get(end) == Some(&b'.') {
        end = after_digits(end + 1)?;
    }
    if matches!(text.get(end), Some(b'e' | b'E')) {
        end = after_digits(end + 1 + usize::from(matches!(text.get(end + 1), Some(b'+' | b'-'))))?;
    }
    Some(end)
}

/// Decodes the escape at the start of `text`, and returns its UTF-16 unit and its length.
fn escape(text: &[u8]) -> Option<(u32, usize)> {
    let byte = match text.strip_prefix(b"\\")?.first()? {
        b'u' => return Some((hexadecimal(text.get(2..6)?)?, 6)),
        &byte @ (b'"' | b'\\' | b'/') => byte,
        b'b' => 8,
        b'f' => 12,
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        _ => return None,
    };
    Some((byte.into(), 2))
}

fn hexadecimal(digits: &[u8]) -> Option<u32> {
    digits.iter().try_fold(0, |high, &digit| Some(16 * high + char::from(digit).to_digit(16)?))
}

/// Gives `push` the decoded bytes of a string that was scanned. Half a surrogate pair takes three bytes like the code
/// points around it, so that different strings stay different.
///
/// The strings of logfmt are not checked first. In them `\xNN` is a byte, and an unknown escape stays as it is.
pub fn unescape(mut text: &[u8], mut push: impl FnMut(&[u8])) {
    while let Some(at) = memchr::memchr(b'\\', text) {
        push(&text[..at]);
        let Some((mut code, length)) = escape(&text[at..]) else {
            let byte =
                text[at + 1..].strip_prefix(b"x").and_then(|rest| hexadecimal(rest.get(..2)?));
            push(&[byte.map_or(b'\\', |byte| byte as u8)]);
            text = &text[at + if byte.is_some() { 4 } else { 1 }..];
            continue;
        };
        text = &text[at + length..];
        if let (0xd800..0xdc00, Some((low @ 0xdc00..0xe000, length))) = (code, escape(text)) {
            (code, text) = (0x10000 + ((code - 0xd800) << 10 | (low - 0xdc00)), &text[length..]);
        }
        match char::from_u32(code) {
            Some(character) => push(character.encode_utf8(&mut [0; 4]).as_bytes()),
            None => push(&[0xed, 0x80 | (code >> 6 & 0x3f) as u8, 0x80 | (code & 0x3f) as u8]),
        }
    }
    push(text);
}

#[cold]
fn spells(escaped: &[u8], name: &[u8]) -> bool {
    let mut rest = Some(name);
    unescape(escaped, |piece| rest = rest.and_then(|rest| rest.strip_prefix(piece)));
    rest.is_some_and(<[u8]>::is_empty)
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::super::names;
    use super::*;

    #[test]
    fn lines_are_sound_and_hold_what_serde_json_finds_however_they_are_damaged() {
        let sound = br#"{"a": {"b":[-0.5e+1, "x\u00e9\n\ud834\udd1e\\"]}, "c":[true,{},null], "\u0061b":"\"", "c":[[10]]}"#;
        let (mut random, mut paths) = (fastrand::Rng::with_seed(11), Paths::default());
        let wanted = ["a.b.0", "a.b.1", "ab", "c.0", "c.2", "a"];
        wanted.iter().enumerate().for_each(|(slot, path)| paths.add(names(path).unwrap(), slot));
        for _ in 0..100_000 {
            let mut line = sound.to_vec();
            for _ in 0..random.u8(..3) {
                let (at, byte) = (random.usize(..line.len()), random.choice(*b"{}[]\",:\\ 0.-acn"));
                line.splice(at..at + random.usize(..2), byte.filter(|_| random.bool()));
            }
            let (record, mut cells) =
                (Record { padded: &line, length: line.len() }, [Cell::ABSENT; 6]);
            let (ours, theirs) =
                (paths.parse(record, &mut cells), serde_json::from_slice::<Value>(&line));
            // Our scanner accepts half a surrogate pair, which `serde_json` refuses.
            let is_lenient = |error: serde_json::Error| {
                ["surrogate", "end of hex"].iter().any(|word| error.to_string().contains(word))
            };
            let value = match theirs {
                Ok(value) => value,
                Err(error) => {
                    assert!(ours.is_err() || is_lenient(error), "{}", line.escape_ascii());
                    continue;
                }
            };
            assert_eq!(ours, Ok(()), "{}", line.escape_ascii());
            for (path, cell) in wanted.iter().zip(cells) {
                let room = &mut [0; 200];
                let found = cell.value(record, room).unwrap();
                match value.pointer(&format!("/{}", path.replace('.', "/"))) {
                    None | Some(Value::Null) => assert_eq!(found, None),
                    Some(Value::String(text)) => assert_eq!(found, Some(text.as_bytes())),
                    Some(other) => {
                        assert_eq!(&serde_json::from_slice::<Value>(found.unwrap()).unwrap(), other)
                    }
                }
            }
        }
    }
}
