//! The bytes of a key in a public answer.

use std::cmp::Ordering;
use std::fmt::{self, Debug, Display};
use std::ops::Deref;

use bstr::BStr;

use crate::key::compound;

/// The bytes of a key, which need not be UTF-8. It dereferences to `[u8]`, with a tab between
/// several [fields](Self::fields), and compares field by field.
///
/// ```
/// use linemill::{Input, Top};
///
/// let fruit = Input::reader(&b"pear\nfig\npear\n"[..]);
/// let best = Top::new(1).run([fruit])?.next().unwrap()?;
/// assert_eq!(str::from_utf8(best.key()), Ok("pear"));
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct KeyBytes {
    bytes: Box<[u8]>,
    /// The offsets in `bytes` of the tabs that separate fields.
    separators: Box<[u32]>,
}

impl KeyBytes {
    pub(crate) fn new(key: &[u8], is_compound: bool) -> Self {
        if !is_compound {
            return Self { bytes: key.into(), separators: Box::default() };
        }
        let (mut bytes, mut separators) = (Vec::with_capacity(key.len()), Vec::new());
        for (index, field) in compound::fields(key).enumerate() {
            if index > 0 {
                separators.push(bytes.len() as u32);
                bytes.push(b'\t');
            }
            bytes.extend_from_slice(&field);
        }
        Self { bytes: bytes.into(), separators: separators.into() }
    }

    /// Returns the key as a byte string, which can be printed and compared with `str`. Bytes that are not UTF-8
    /// are displayed as U+FFFD.
    ///
    /// ```
    /// # use linemill::*;
    /// let latin1 = Input::reader(&b"caf\xe9\n"[..]);
    /// let best = Top::new(1).run([latin1])?.next().unwrap()?;
    /// assert_eq!(best.key().as_bstr().to_string(), "caf\u{fffd}");
    /// # Ok::<(), Error>(())
    /// ```
    // The type is opaque, so that no version of `bstr` is part of the interface.
    pub fn as_bstr(&self) -> &(impl Display + Debug + PartialEq<str> + AsRef<[u8]> + ?Sized) {
        BStr::new(&self.bytes)
    }

    /// Returns the fields of the key, of which there is at least one. A field may itself contain tabs.
    ///
    /// ```
    /// # use linemill::*;
    /// let sales = Input::reader(&b"Monday fig 2\n"[..]);
    /// let best = Top::new(1).key(Key::record().fields("2,1")).run([sales])?.next().unwrap()?;
    /// assert!(best.key().fields().eq([&b"fig"[..], b"Monday"]));
    /// # Ok::<(), Error>(())
    /// ```
    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        let ends = self.separators.iter().map(|&end| end as usize).chain([self.bytes.len()]);
        ends.scan(0, |start, end| Some(&self.bytes[std::mem::replace(start, end + 1)..end]))
    }
}

impl Ord for KeyBytes {
    fn cmp(&self, other: &Self) -> Ordering {
        self.fields().cmp(other.fields())
    }
}

impl PartialOrd for KeyBytes {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Deref for KeyBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

/// Lets a key go wherever bytes are asked for, as in [`Counter::push`](crate::Counter::push).
///
/// ```
/// # use linemill::*;
/// let entry = Top::new(1).run([Input::reader(&b"b\na\nb\n"[..])])?.next().unwrap()?;
/// let mut counter = Counter::new(Resources::new())?;
/// counter.push(entry.key())?;
/// assert_eq!(counter.finish()?.next().unwrap()?.key().as_bstr(), "b");
/// # Ok::<(), Error>(())
/// ```
impl AsRef<[u8]> for KeyBytes {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Debug for KeyBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Debug::fmt(self.as_bstr(), formatter)
    }
}
