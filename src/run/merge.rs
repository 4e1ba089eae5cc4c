//! Merges sorted cursors into one ascending sequence, combining equal keys.
//!
//! A loser tree with offset-value coding: each key in the tree carries a code for where it first
//! differs from the key that beat it. Most matches compare two codes, and a prefix that is known to
//! be shared, such as the host of a URL, is never compared again.

use super::{Value, common_prefix};
use crate::error::Result;

/// A strictly ascending sequence of keys with values. It starts before its first key.
pub trait Cursor {
    type Value: Value;

    /// Steps to the next key and returns exactly how many leading bytes it shares with the last.
    fn advance(&mut self) -> Result<Option<usize>>;
    fn key(&self) -> &[u8];
    fn value(&self) -> Self::Value;
}

/// How a key relates to a base key that is no greater. Of two keys with one base, the one with the
/// greater code is the lesser.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Code(u64);

impl Code {
    const EXHAUSTED: Self = Self(0);
    const NEXT_BITS: u32 = 9;
    /// In place of the next byte, when the key ends where it stops sharing.
    const ENDED: u64 = 256;

    fn new(key: &[u8], shared: usize) -> Self {
        let next = key.get(shared).map_or(Self::ENDED, |byte| u64::from(!byte));
        Self((shared as u64 + 1) << Self::NEXT_BITS | next)
    }

    fn shared(self) -> usize {
        (self.0 >> Self::NEXT_BITS) as usize - 1
    }

    fn equals_base(self) -> bool {
        self.0 & Self::ENDED != 0
    }
}

#[derive(Clone, Copy, Default)]
struct Player {
    cursor: usize,
    code: Code,
}

pub struct Merge<C> {
    cursors: Vec<C>,
    /// Node 0 is the winner. Node `n` holds the loser of the match between its children `2n` and
    /// `2n + 1`; cursor `c` is the leaf `cursors.len() + c`.
    nodes: Vec<Player>,
    started: bool,
}

impl<C: Cursor> Merge<C> {
    pub fn new(cursors: Vec<C>) -> Result<Self> {
        let nodes = vec![Player::default(); cursors.len().max(1)];
        let mut merge = Self { cursors, nodes, started: false };
        if !merge.cursors.is_empty() {
            merge.nodes[0] = merge.build(1)?;
        }
        Ok(merge)
    }

    pub fn next(&mut self) -> Result<Option<(&[u8], C::Value)>> {
        if std::mem::replace(&mut self.started, true) && self.nodes[0].code != Code::EXHAUSTED {
            self.replace_winner()?;
        }
        if self.nodes[0].code == Code::EXHAUSTED {
            return Ok(None);
        }
        let mut value = self.winner().value();
        while self.winner_has_an_equal() {
            self.replace_winner()?;
            value.combine(self.winner().value());
        }
        Ok(Some((self.winner().key(), value)))
    }

    fn winner(&self) -> &C {
        &self.cursors[self.nodes[0].cursor]
    }

    /// The matches that the winner played, from its leaf up.
    fn winner_path(&self) -> impl Iterator<Item = usize> + use<C> {
        let leaf = self.cursors.len() + self.nodes[0].cursor;
        (1..=leaf.ilog2()).map(move |height| leaf >> height)
    }

    fn winner_has_an_equal(&self) -> bool {
        self.winner_path().any(|node| self.nodes[node].code.equals_base())
    }

    fn replace_winner(&mut self) -> Result<()> {
        let mut player = self.draw(self.nodes[0].cursor)?;
        for node in self.winner_path() {
            (player, self.nodes[node]) = self.play(player, self.nodes[node]);
        }
        self.nodes[0] = player;
        Ok(())
    }

    /// Plays out the subtree under `node` and returns its winner.
    fn build(&mut self, node: usize) -> Result<Player> {
        if let Some(cursor) = node.checked_sub(self.cursors.len()) {
            return self.draw(cursor);
        }
        let (left, right) = (self.build(2 * node)?, self.build(2 * node + 1)?);
        let winner;
        (winner, self.nodes[node]) = self.play(left, right);
        Ok(winner)
    }

    fn draw(&mut self, cursor: usize) -> Result<Player> {
        let source = &mut self.cursors[cursor];
        let code =
            source.advance()?.map_or(Code::EXHAUSTED, |shared| Code::new(source.key(), shared));
        Ok(Player { cursor, code })
    }

    /// Returns the winner, and the loser coded against it.
    #[inline]
    fn play(&self, a: Player, b: Player) -> (Player, Player) {
        if a.code != b.code || a.code == Code::EXHAUSTED {
            return std::hint::select_unpredictable(a.code > b.code, (a, b), (b, a));
        }
        let (a_key, b_key) = (self.cursors[a.cursor].key(), self.cursors[b.cursor].key());
        let known = a.code.shared();
        let shared = known + common_prefix(&a_key[known..], &b_key[known..]);
        if a_key.get(shared) <= b_key.get(shared) {
            (a, Player { code: Code::new(b_key, shared), ..b })
        } else {
            (b, Player { code: Code::new(a_key, shared), ..a })
        }
    }
}
