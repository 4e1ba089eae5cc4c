//! The keys of one task's part of an input that several machines share.

use std::ops::Range;

use super::Keys;
use super::open::Keying;
use crate::error::Result;
use crate::input::{Input, Piece, Sources};
use crate::key::{Agreement, Hasher, Key, Ledger, Role};
use crate::system::context::Context;

impl Keys {
    /// `key` must not yield: it was settled with all the inputs in view.
    pub fn open_pieces(
        context: &Context,
        (pieces, decompresses): (&[Piece], bool),
        key: &Key,
        role: Role,
    ) -> Result<Self> {
        let sources = Sources::of_pieces(context, pieces, decompresses)?;
        let mut keys = Self::part(context, sources, key, role)?;
        keys.input.narrow(pieces)?;
        keys.admit_tallies()?;
        keys.make_room(0).map(|()| keys)
    }

    /// Its records get the provisional positions of `room`.
    pub fn open_stream(
        context: &Context,
        (stream, room): (Input, Range<u64>),
        key: &Key,
        role: Role,
    ) -> Result<Self> {
        let mut keys = Self::part(context, Sources::open(context, [Ok(stream)])?, key, role)?;
        keys.input.place(room);
        keys.peek()?;
        keys.make_room(0).map(|()| keys)
    }

    fn part(context: &Context, sources: Sources, key: &Key, role: Role) -> Result<Self> {
        let (agreement, hasher) = (Agreement::new(key, None, role)?, Hasher::new(&context.tuning));
        let keying = Keying::new(context, agreement, hasher, role)?;
        Ok(Self { is_part: true, ..Self::new(context, sources, keying)? })
    }

    /// After its one pass, for [`Ledger::append`].
    pub fn books(&self) -> Option<Vec<u8>> {
        self.ledger.as_ref().map(Ledger::encode)
    }
}
