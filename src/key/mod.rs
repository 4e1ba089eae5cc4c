//! From blocks of records to batches of hashed keys.

mod hash;
mod options;
mod splitter;
pub mod terminators;

pub use hash::Hasher;
pub use options::Agreement;
pub use splitter::{BATCH_SIZE, Batch, Splitter};

use crate::input::Framing;

/// How a job cuts its input into records and takes a key from each.
///
/// By default a key is a line, read as people save text: a byte order mark is skipped, UTF-16 with
/// a byte order mark is decoded, a carriage return before the newline is no part of the key, and
/// jobs that count skip empty lines. All other bytes are data, valid UTF-8 or not.
///
/// ```
/// use linemill::{Input, Key, Top};
///
/// let mut top = Top::new(1).key(Key::record().raw(true)).run([Input::reader(&b"a\r\n"[..])])?;
/// assert_eq!(top.next().unwrap()?.key().as_bstr(), "a\r");
/// # Ok::<(), linemill::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Key {
    pub(crate) framing: Framing,
}

impl Key {
    /// The whole record.
    pub fn record() -> Self {
        Self { framing: Framing { terminator: b'\n', raw: false, words: false } }
    }

    /// Each run of bytes that are not ASCII whitespace, which is then a record of its own.
    pub fn words() -> Self {
        Self { framing: Framing { words: true, ..Self::record().framing } }
    }

    /// Takes every byte as it is, as `sort | uniq -c` does.
    pub fn raw(mut self, raw: bool) -> Self {
        self.framing.raw = raw;
        self
    }

    /// Ends records at NUL rather than at a newline.
    pub fn zero_terminated(mut self, zero_terminated: bool) -> Self {
        self.framing.terminator = if zero_terminated { 0 } else { b'\n' };
        self
    }
}

impl Default for Key {
    fn default() -> Self {
        Self::record()
    }
}

/// Where a key lies in the text of its batch, and its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HashedKey {
    pub start: u32,
    pub length: u32,
    pub hash: u64,
}

impl HashedKey {
    #[inline(always)]
    pub fn bytes(self, text: &[u8]) -> &[u8] {
        &text[self.start as usize..][..self.length as usize]
    }
}

/// Moves the keys that `keep` accepts to the front, and returns them. `keep` gets a key and those
/// after it, so that it can look ahead.
#[inline(always)]
pub fn retain(
    keys: &mut [HashedKey],
    mut keep: impl FnMut(HashedKey, &[HashedKey]) -> bool,
) -> &mut [HashedKey] {
    let mut kept = 0;
    for start in (0..keys.len()).step_by(u64::BITS as usize) {
        // Verdicts are gathered first, so that no test waits for the one before it.
        let end = keys.len().min(start + u64::BITS as usize);
        let verdict =
            |index: usize| u64::from(keep(keys[index], &keys[index + 1..])) << (index - start);
        let mut verdicts = (start..end).map(verdict).fold(0, |all, one| all | one);
        while verdicts != 0 {
            keys[kept] = keys[start + verdicts.trailing_zeros() as usize];
            kept += 1;
            verdicts &= verdicts - 1;
        }
    }
    &mut keys[..kept]
}
