//! The names in one joined record, and the free name for one that is taken.

use std::io;

use hashbrown::HashTable;
use rapidhash::v3::rapidhash_v3;

use crate::error::{Error, ErrorKind};
use crate::message::wording::naming_flags;

/// The heap bytes that a name takes besides its text, while the table doubles.
const MEMORY_PER_NAME: usize = 32;

pub struct NameSet {
    text: Vec<u8>,
    /// The start and the end of each name in `text`.
    table: HashTable<[u32; 2]>,
    memory: usize,
}

impl NameSet {
    /// Makes a set that stays within `memory`, which the caller has leased.
    pub fn new(memory: usize) -> Self {
        Self { text: Vec::new(), table: HashTable::new(), memory }
    }

    pub(super) fn clear(&mut self) {
        self.text.clear();
        self.table.clear();
    }

    /// Adds `name`, and returns whether it was free.
    pub(super) fn take(&mut self, name: &[u8]) -> io::Result<bool> {
        let Self { text, table, memory } = self;
        let (hash, named) =
            (rapidhash_v3(name), |it: &[u32; 2]| &text[it[0] as usize..it[1] as usize]);
        if table.find(hash, |known| named(known) == name).is_some() {
            return Ok(false);
        }
        if 2 * (text.len() + name.len()) + table.len() * MEMORY_PER_NAME > *memory {
            let message =
                "cannot join records with this many names under the memory cap; raise --memory";
            return Err(io::Error::other(Error::new(ErrorKind::Memory, naming_flags(message))));
        }
        let place = [text.len(), text.len() + name.len()].map(|offset| offset as u32);
        table.insert_unique(hash, place, |known| rapidhash_v3(named(known)));
        text.extend_from_slice(name);
        Ok(true)
    }

    /// Returns a mark by which [`Self::suffix`] tells the names that have been taken so far from later ones.
    pub(super) fn mark(&mut self) -> u32 {
        // The byte keeps an empty name before the mark apart from one after it.
        self.text.push(0);
        self.text.len() as u32
    }

    /// If `name` was taken before `mark`, takes it with the first suffix that is free, and returns that suffix.
    pub(super) fn suffix(&mut self, name: &[u8], mark: u32) -> io::Result<String> {
        let is_it = |it: &[u32; 2]| self.text[it[0] as usize..it[1] as usize] == *name;
        if self.table.find(rapidhash_v3(name), is_it).is_none_or(|&[start, _]| start >= mark) {
            return Ok(String::new());
        }
        let mut number = 2;
        loop {
            let suffix = format!("_{number}");
            if self.take(&[name, suffix.as_bytes()].concat())? {
                return Ok(suffix);
            }
            number += 1;
        }
    }
}
