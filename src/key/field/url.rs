//! The parts of a URL that `--url` keeps.

use memchr::{memchr, memchr2, memrchr};

use crate::format::without_port;

/// The part of a URL that [`Key::url`](crate::Key::url) keeps.
///
/// ```
/// use linemill::{Input, Key, Top, UrlPart};
///
/// for (part, expected) in [
///     (UrlPart::Host, "example.org"),
///     (UrlPart::Path, "/figs"),
///     (UrlPart::NoQuery, "https://Example.org:8080/figs"),
/// ] {
///     let urls = Input::reader(&b"https://Example.org:8080/figs?page=2\n"[..]);
///     let best = Top::new(1).key(Key::record().url(part)).run([urls])?.next().unwrap()?;
///     assert_eq!(best.key().as_bstr(), expected);
/// }
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum UrlPart {
    /// The host in lower case, without user and port.
    Host,
    /// The text from after the host up to `?` or `#`.
    Path,
    /// Everything before `?` or `#`.
    NoQuery,
}

/// Each part with its name in options and steps.
pub const URL_PARTS: [(UrlPart, &str); 3] =
    [(UrlPart::Host, "host"), (UrlPart::Path, "path"), (UrlPart::NoQuery, "no-query")];

/// What follows these schemes could pass for a port, or for a password and a host.
const HOSTLESS_SCHEMES: [&str; 10] =
    ["callto", "data", "fax", "file", "mailto", "news", "sip", "sms", "tel", "xmpp"];

/// Returns `part` of `url`, or `None` if the host is wanted and there is none. With `is_a_path`, two leading slashes
/// start no host.
pub fn part(url: &[u8], part: UrlPart, is_a_path: bool) -> Option<&[u8]> {
    let url = url[..memchr2(b'?', b'#', url).unwrap_or(url.len())].trim_ascii();
    if part == UrlPart::NoQuery {
        return Some(url);
    }
    let is_of_scheme = |byte: &&u8| byte.is_ascii_alphanumeric() || b"+-.".contains(byte);
    let (scheme, after_scheme) = url.split_at(match url {
        [b'h', b't', b't', b'p', b's', b':', ..] => 5,
        _ => url.iter().take_while(is_of_scheme).count(),
    });
    let marked =
        after_scheme.strip_prefix(b"://").or(url.strip_prefix(b"//").filter(|_| !is_a_path));
    let rest = marked.unwrap_or(url);
    let (authority, path) = rest.split_at(memchr(b'/', rest).unwrap_or(rest.len()));
    if marked.is_none()
        && after_scheme.starts_with(b":")
        && is_opaque(scheme, &authority[scheme.len() + 1..])
    {
        return Some(url).filter(|_| part == UrlPart::Path);
    }
    if part == UrlPart::Path {
        // `example.org/a` starts with a host, and `images/a` or `index.html` does not.
        let looks_like_host = memchr2(b'.', b':', authority).is_some() && authority[0] != b'.';
        let has_host = marked.is_some() || (looks_like_host && !path.is_empty());
        return Some(if has_host { path } else { url });
    }
    let host = &authority[memrchr(b'@', authority).map_or(0, |at| at + 1)..];
    Some(without_port(host)).filter(|host| !host.is_empty())
}

/// Whether `word:rest` is like `about:blank`, and unlike `localhost:8080` or `user:secret@example.org`.
fn is_opaque(word: &[u8], rest: &[u8]) -> bool {
    let may_be_a_scheme =
        word.first().is_some_and(u8::is_ascii_alphabetic) && !word.contains(&b'.');
    let may_have_a_host = rest.iter().all(u8::is_ascii_digit) || rest.contains(&b'@');
    (may_be_a_scheme && !may_have_a_host)
        || HOSTLESS_SCHEMES.iter().any(|scheme| word.eq_ignore_ascii_case(scheme.as_bytes()))
}
