//! One row of an answer.

use std::fmt;
use std::ops::Deref;

use bstr::BStr;

/// A key and how often it occurred.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    count: u64,
    key: KeyBytes,
}

impl Entry {
    pub(super) fn new((count, key): (u64, &[u8])) -> Self {
        Self { count, key: KeyBytes::new(key) }
    }

    /// How many records had this key.
    pub fn count(&self) -> u64 {
        self.count
    }

    /// The key.
    pub fn key(&self) -> &KeyBytes {
        &self.key
    }
}

/// The bytes of a key, which need not be UTF-8. It dereferences to `[u8]`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KeyBytes(Box<[u8]>);

impl KeyBytes {
    pub(super) fn new(key: &[u8]) -> Self {
        Self(key.into())
    }

    /// The key as a byte string, which can be printed and compared with `str`.
    pub fn as_bstr(&self) -> &BStr {
        BStr::new(&self.0)
    }
}

impl Deref for KeyBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Debug for KeyBytes {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_bstr().fmt(formatter)
    }
}
