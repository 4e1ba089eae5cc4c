//! The entries that a summary puts into the grouper, which counts how often each occurs. Checkpoints store them.
//!
//! ```text
//! entry = key  0  tag  payload
//! ```
//!
//! The key is compound, so the number of its fields tells where it ends. A key with an open range has no such number, and
//! is escaped once more into one field. After the tag [`STATE`] comes the state of some of the key's records. After each
//! higher tag comes one value of a stream: a text, or the code of a number.

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use memchr::memchr;
use parking_lot::Mutex;

use crate::agg::Decimal;
use crate::agg::summary::number_code;
use crate::context::Context;
use crate::error::{Error, ErrorKind, Result};
use crate::exec::aggregate::GroupInput;
use crate::exec::scan::KeyScan;
use crate::format::PADDING;
use crate::key::compound::{self, SEPARATOR};
use crate::key::{BATCH_SIZE, HashedKey, Hasher, KeyShape, KeyWriter, too_long};
use crate::run::bytes::copy_start;
use crate::sys::KIB;
use crate::sys::memory::pages::Pages;

pub const STATE: u8 = 0;
pub const FIRST_STREAM: u8 = 1;

/// Entries are gathered in a buffer of this many bytes. A longer one goes to disk by itself.
const BATCH_BYTES: usize = 64 * KIB;
/// The bytes between the key and the payload.
const JOINT: usize = 2;

/// How the keys of one job lie in its entries.
#[derive(Clone, Copy)]
pub struct EntryKeys {
    fields: usize,
}

impl EntryKeys {
    pub fn of(shape: &KeyShape) -> Self {
        Self { fields: if shape.has_open_range { 1 } else { shape.names.len().max(1) } }
    }

    /// Returns the length that `entry` shares with all others of its key, if it is long enough to tell.
    #[inline]
    pub fn group_length(self, entry: &[u8]) -> Option<usize> {
        (0..self.fields)
            .try_fold(0, |start, _| Some(start + memchr(SEPARATOR, &entry[start..])? + 1))
    }

    /// Returns the engine's form of the `key` of an entry.
    pub fn unpack(self, key: &[u8]) -> Cow<'_, [u8]> {
        if self.fields == 1 { compound::unescape(key) } else { key.into() }
    }
}

/// What all threads share for the entries that do not fit in a batch.
pub struct LongEntries {
    context: Context,
    /// The space in which a long key with an open range is escaped, or `None` for other keys.
    room: Option<Mutex<Pages>>,
    longest: AtomicUsize,
}

impl LongEntries {
    /// The limit on a key is half of that on a record, and it holds for the escaped key too.
    pub fn memory(keys: &KeyScan) -> usize {
        if keys.plan.shape.has_open_range { keys.context.record_limit / 2 } else { 0 }
    }

    pub fn new(keys: &KeyScan) -> Result<Self> {
        let room = || Pages::new(&keys.context.budget, Self::memory(keys)).map(Mutex::new);
        let room = keys.plan.shape.has_open_range.then(room).transpose()?;
        Ok(Self { context: keys.context.clone(), room, longest: AtomicUsize::new(BATCH_BYTES) })
    }

    /// Whether keys have an open range, and so must be escaped.
    #[inline(always)]
    fn escapes(&self) -> bool {
        self.room.is_some()
    }

    /// Returns an upper bound on the length of the key of any entry so far.
    pub fn longest(&self) -> usize {
        self.longest.load(Relaxed)
    }
}

/// Gathers one thread's entries into batches for the grouper.
pub struct EntryWriter<'a> {
    long: &'a LongEntries,
    hasher: Hasher,
    text: Pages,
    filled: usize,
    entries: Vec<HashedKey>,
}

/// The first `length` bytes of `text`. They are copied faster if `text` goes on.
#[derive(Clone, Copy)]
pub struct Prefix<'a> {
    pub text: &'a [u8],
    pub length: usize,
}

impl<'a> Prefix<'a> {
    #[inline(always)]
    pub fn whole(text: &'a [u8]) -> Self {
        Self { text, length: text.len() }
    }

    #[inline(always)]
    pub fn of(key: &HashedKey, text: &'a [u8]) -> Self {
        Self { text: &text[key.start as usize..], length: key.length as usize }
    }

    #[inline(always)]
    fn bytes(self) -> &'a [u8] {
        &self.text[..self.length]
    }
}

impl<'a> EntryWriter<'a> {
    pub const MEMORY: usize = BATCH_BYTES + PADDING;

    pub fn new(context: &Context, hasher: Hasher, long: &'a LongEntries) -> Result<Self> {
        let text = Pages::new(&context.budget, Self::MEMORY)?;
        Ok(Self { long, hasher, text, filled: 0, entries: Vec::new() })
    }

    #[inline(always)]
    pub fn push(
        &mut self,
        key: Prefix,
        tag: u8,
        payload: Prefix,
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        if !self.make_room(key, payload.length, out)? {
            return self.push_long(key.bytes(), tag, payload.bytes(), out);
        }
        self.write(key, tag, |room| {
            copy_start(room, payload.text, payload.length);
            payload.length
        });
        Ok(())
    }

    /// Adds an entry with the code of `term`. The code is written in place, since a copy would wait for its parts.
    #[inline(always)]
    pub fn push_number(
        &mut self,
        key: Prefix,
        tag: u8,
        term: Decimal,
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        if !self.make_room(key, number_code::ROOM, out)? {
            let code = &mut [0; number_code::ROOM];
            let length = number_code::encode(term, code);
            return self.push_long(key.bytes(), tag, &code[..length], out);
        }
        self.write(key, tag, |room| number_code::encode(term, room));
        Ok(())
    }

    /// Passes on the batch if it is too full for an entry. Returns whether the entry fits in a batch at all.
    #[inline(always)]
    fn make_room(
        &mut self,
        key: Prefix,
        payload: usize,
        out: &mut GroupInput<u64>,
    ) -> Result<bool> {
        let most = (key.length << u32::from(self.long.escapes())) + JOINT + payload;
        if self.filled + most > BATCH_BYTES || self.entries.len() == BATCH_SIZE {
            self.flush(out)?;
        }
        Ok(most <= BATCH_BYTES)
    }

    #[inline(always)]
    fn write(&mut self, key: Prefix, tag: u8, write_payload: impl FnOnce(&mut [u8]) -> usize) {
        let room = &mut self.text[self.filled..];
        let key_length = if self.long.escapes() {
            escape_into(room, key.bytes())
        } else {
            copy_start(room, key.text, key.length);
            key.length
        };
        room[key_length..][..JOINT].copy_from_slice(&[SEPARATOR, tag]);
        let length = key_length + JOINT + write_payload(&mut room[key_length + JOINT..]);
        self.entries.push(HashedKey { start: self.filled as u32, length: length as u32, hash: 0 });
        self.filled += length;
    }

    #[cold]
    fn push_long(
        &self,
        key: &[u8],
        tag: u8,
        payload: &[u8],
        out: &mut GroupInput<u64>,
    ) -> Result<()> {
        let mut room = self.long.room.as_ref().map(Mutex::lock);
        let key = match &mut room {
            None => key,
            Some(room) => {
                let length = escape_into(room, key);
                room.get(..length).ok_or_else(|| {
                    let why = too_long(&self.long.context, length);
                    Error::new(ErrorKind::Memory, format!("cannot summarize a record: {why}"))
                })?
            }
        };
        self.long.longest.fetch_max(key.len(), Relaxed);
        // The last merge joins all shards, so equal entries need not go to the same one.
        out.grouper.add_long(&[key, &[SEPARATOR, tag], payload], 0, 1)
    }

    #[inline(never)]
    pub fn flush(&mut self, out: &mut GroupInput<u64>) -> Result<()> {
        if out.needs_hashes() {
            self.hasher.hash_all(&self.text, &mut self.entries);
        }
        out.add(&self.text, &self.entries, |_, _| 1)?;
        self.entries.clear();
        self.filled = 0;
        Ok(())
    }
}

/// Writes the escaped form of `key` at the start of `room`, and returns its length, even if it does not fit.
fn escape_into(room: &mut [u8], key: &[u8]) -> usize {
    let mut writer = KeyWriter::new(room, true);
    writer.push_text(key);
    writer.length()
}
