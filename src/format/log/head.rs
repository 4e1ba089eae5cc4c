//! The start of a log line that is not of the usual form: the client, the user and the time.
//!
//! Log collectors put their own words before the address, so the address is found from the bracketed time.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::ops::Range;

use memchr::{memchr, memchr_iter};

use crate::time::is_logged_time;

/// Where the first fields of a line lie.
#[derive(Default)]
pub struct LinePrefix {
    pub ip: Option<Range<usize>>,
    pub user: Option<Range<usize>>,
    /// The text between the brackets of the time.
    pub time: Option<Range<usize>>,
}

impl LinePrefix {
    /// Returns `None` if `line` is no line of a web log.
    #[inline(never)]
    pub fn of(line: &[u8]) -> Option<Self> {
        let first = words(line).next()?;
        let has_no_prefix = line[first.end..].starts_with(b" - ");
        let starts_with_address = || is_address(line, first.clone());
        let Some(Bracket { inside, is_time, has_request }) = Bracket::of(line) else {
            let is_web = (has_no_prefix || line.contains(&b'"')) && starts_with_address();
            return is_web.then(|| Self { ip: Some(client(line, first)), ..Self::default() });
        };
        let before = &line[..inside.start - 2];
        let has_three_words = words(before).nth(2).is_some();
        let word = match has_no_prefix {
            true => Some(first.clone()),
            false => before_ident(before, has_request).or_else(|| {
                let has_own_ident = || third_last(before).filter(|_| is_time && has_request);
                let word = starts_with_address().then(|| first.clone()).or_else(has_own_ident)?;
                // Syslog has the address of a host, and then the name of a program with a colon.
                let rest = &before[word.end..];
                words(rest).next().is_none_or(|next| !rest[next].ends_with(b":")).then_some(word)
            }),
        };
        if !has_three_words && !starts_with_address() {
            return None;
        }
        let user = word.as_ref().and_then(|word| {
            let ident = words(&before[word.end..]).next()?;
            Some(word.end + ident.end + 1..before.len()).filter(|user| user.start <= user.end)
        });
        let ip = word.map(|word| client(line, first_of_list(before, word)));
        Some(Self { ip, user, time: Some(inside) })
    }
}

struct Bracket {
    inside: Range<usize>,
    is_time: bool,
    /// Whether a quote follows the closing bracket.
    has_request: bool,
}

impl Bracket {
    /// Finds the pair of brackets that is likeliest to hold the time of the request.
    fn of(line: &[u8]) -> Option<Self> {
        let (mut best, mut close, mut has_request) = (None::<Self>, 0, false);
        for open in memchr_iter(b'[', line).filter(|&open| open > 0 && line[open - 1] == b' ') {
            if close < open {
                let Some(length) = memchr(b']', &line[open..]) else { break };
                close = open + length;
                has_request = line[close + 1..].trim_ascii_start().starts_with(b"\"");
            }
            let is_time = is_logged_time(&line[open + 1..close]);
            if (is_time, has_request)
                > best.as_ref().map_or((false, false), |it| (it.is_time, it.has_request))
            {
                best = Some(Self { inside: open + 1..close, is_time, has_request });
            }
            if is_time && has_request {
                break;
            }
        }
        best
    }
}

fn words(text: &[u8]) -> impl Iterator<Item = Range<usize>> + Clone {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + text[end..].iter().position(|byte| !matches!(byte, b' ' | b'\t'))?;
        end = text[start..]
            .iter()
            .position(|byte| matches!(byte, b' ' | b'\t'))
            .map_or(text.len(), |at| start + at);
        Some(start..end)
    })
}

/// Finds the word before the dash that nearly every server logs as the ident. An address is preferred to any other such
/// word, since a user's name may have dashes too.
fn before_ident(before: &[u8], may_be_a_name: bool) -> Option<Range<usize>> {
    let mut name = None;
    for word in words(before).filter(|word| before[word.end..].starts_with(b" - ")) {
        if is_address(before, word.clone()) {
            return Some(word);
        } else if before[word.clone()] != *b"-" {
            name = Some(word);
        }
    }
    name.filter(|_| may_be_a_name)
}

/// Finds the client of a line whose ident is not a dash: the third word from the end of `before`.
fn third_last(before: &[u8]) -> Option<Range<usize>> {
    let count = words(before).count();
    let word = words(before).nth(count.checked_sub(3)?)?;
    (count == 3 || is_address(before, word.clone())).then_some(word)
}

/// Finds the first address of the list that ends with `last`. Proxies add theirs after the client's, with commas.
fn first_of_list(before: &[u8], last: Range<usize>) -> Range<usize> {
    let mut first = None;
    for word in words(&before[..last.start]) {
        let is_listed = before[word.clone()] == *b"unknown,"
            || (before[word.end - 1] == b',' && is_address(before, word.clone()));
        first = if is_listed { first.or(Some(word)) } else { None };
    }
    first.unwrap_or(last)
}

fn parses<T: std::str::FromStr>(text: &[u8]) -> bool {
    str::from_utf8(text).is_ok_and(|text| text.parse::<T>().is_ok())
}

fn is_address(line: &[u8], word: Range<usize>) -> bool {
    parses::<IpAddr>(&line[client(line, word)])
}

/// Finds the client in `word`, without the proxies after it, its port, or the name that `grep` puts before it.
#[inline(never)]
pub fn client(line: &[u8], word: Range<usize>) -> Range<usize> {
    let (start, text) = (word.start, &line[word.clone()]);
    if text.iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b':') {
        return word;
    }
    let text = &text[..memchr(b',', text).filter(|&at| at > 0).unwrap_or(text.len())];
    let address_from = |from: usize| match &text[from..] {
        rest if parses::<IpAddr>(rest) => Some(from..text.len()),
        rest if parses::<SocketAddr>(rest) => {
            let (port, brackets) = (memchr::memrchr(b':', text)?, usize::from(rest[0] == b'['));
            Some(from + brackets..port - brackets)
        }
        _ => None,
    };
    // The tail of an IPv6 address that is misspelt must not pass for a whole one.
    let follows_a_name = |&from: &usize| {
        !text[..from].iter().all(|&byte| byte.is_ascii_hexdigit() || byte == b':')
            || parses::<Ipv4Addr>(&text[from..])
    };
    let starts = memchr_iter(b':', text).take(2).map(|colon| colon + 1).filter(follows_a_name);
    let found = [0].into_iter().chain(starts).find_map(address_from).unwrap_or(0..text.len());
    start + found.start..start + found.end
}
