//! Merges cursors into one ascending sequence, combining equal keys.
//!
//! A loser tree with offset-value coding. A key is cut into columns of eight bytes, and each key in
//! the tree carries the first column in which it differs from the key that beat it. So nearly every
//! match compares two integers with no branch, and a prefix that is known to be shared, such as the
//! host of a URL, is never compared again.

use std::hint::select_unpredictable;

use super::bytes::common_prefix;
use super::{Cursor, Value};
use crate::error::Result;

const COLUMN: usize = 8;

/// A cursor's key, relative to a base key that is no greater. Of two players with one base, the
/// greater has the lesser key.
///
/// From the high end: the number of the column plus one, its bytes and how many of them are real,
/// both inverted, and the cursor.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Player(u128);

impl Player {
    const CURSOR_BITS: u32 = 24;
    const EXHAUSTED: Self = Self(0);
    /// The column of a key whose value has gone to an equal key.
    const ABSORBED: u32 = u32::MAX;

    #[inline(always)]
    fn new(cursor: usize, key: &[u8], shared: usize) -> Self {
        let start = shared / COLUMN * COLUMN;
        let real = (key.len() - start).min(COLUMN);
        let bytes = match key.len().checked_sub(COLUMN) {
            // The last column is loaded from the end of the key and shifted into place.
            Some(last) => {
                let from = start.min(last);
                let loaded = u64::from_be(bytemuck::pod_read_unaligned(&key[from..from + COLUMN]));
                loaded.unbounded_shl(8 * (start - from) as u32)
            }
            None => (key.iter().zip((0..COLUMN).rev()))
                .fold(0, |bytes, (&byte, place)| bytes | u64::from(byte) << (8 * place)),
        };
        let low = (!real as u32) << Self::CURSOR_BITS | cursor as u32;
        Self(((shared / COLUMN + 1) as u128) << 96 | u128::from(!bytes) << 32 | u128::from(low))
    }

    fn absorbed(cursor: usize) -> Self {
        Self(u128::from(Self::ABSORBED) << 96 | cursor as u128)
    }

    #[inline(always)]
    fn cursor(self) -> usize {
        self.0 as usize & ((1 << Self::CURSOR_BITS) - 1)
    }

    /// How many columns there are up to and with this one; 0 if there is no key.
    #[inline(always)]
    fn columns(self) -> u32 {
        (self.0 >> 96) as u32
    }

    #[inline(always)]
    fn ties_with(self, other: Self) -> bool {
        (self.0 ^ other.0) >> Self::CURSOR_BITS == 0
    }
}

pub struct Merge<V> {
    cursors: Vec<Box<dyn Cursor<V>>>,
    /// For each cursor the value of its key, with those of the equal keys that it has beaten.
    values: Vec<V>,
    /// Node 0 is the winner. Node `n` holds the loser of the match between its children `2n` and
    /// `2n + 1`; cursor `c` is the leaf `cursors.len() + c`.
    nodes: Vec<Player>,
    state: State,
    /// The key before which the merge ends, and its player against the last winner.
    end: Option<(Vec<u8>, Player)>,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unstarted,
    /// The winner has yet to be given out.
    Ready,
    Given,
}

impl<V: Value> Merge<V> {
    pub fn new(cursors: Vec<Box<dyn Cursor<V>>>) -> Self {
        let values = vec![V::zeroed(); cursors.len()];
        let nodes = vec![Player::EXHAUSTED; cursors.len().max(1)];
        Self { cursors, values, nodes, state: State::Unstarted, end: None }
    }

    /// Starts anew, to give the keys from `start` on that are below `end`.
    pub(super) fn narrow(&mut self, start: &[u8], end: Option<&[u8]>) -> Result<()> {
        self.end = end.map(|end| (end.to_vec(), Player::new(0, end, 0)));
        self.start(&|merge, cursor| {
            let Some(value) = merge.cursors[cursor].seek(start)? else {
                return Ok(Player::EXHAUSTED);
            };
            merge.values[cursor] = value;
            Ok(Player::new(cursor, merge.cursors[cursor].key(), 0))
        })
    }

    /// After an error, the merge must not be used again.
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], V)>> {
        match self.state {
            State::Given => self.replace_winner()?,
            State::Ready => {}
            State::Unstarted => self.start(&Self::draw)?,
        }
        if self.nodes[0].columns() == 0 || self.has_reached_end() {
            self.state = State::Ready;
            return Ok(None);
        }
        self.state = State::Given;
        Ok(Some((self.key(), self.values[self.nodes[0].cursor()])))
    }

    /// The key that [`Self::next`] has just given.
    #[inline]
    pub fn key(&self) -> &[u8] {
        self.cursors[self.nodes[0].cursor()].key()
    }

    #[inline(always)]
    fn has_reached_end(&mut self) -> bool {
        let winner = self.nodes[0];
        let Some((end, player)) = &mut self.end else { return false };
        if !winner.ties_with(*player) {
            return winner < *player;
        }
        let key = self.cursors[winner.cursor()].key();
        let is_reached = key >= &end[..];
        if !is_reached {
            *player = Player::new(0, end, common_prefix(key, end));
        }
        is_reached
    }

    #[inline(always)]
    fn replace_winner(&mut self) -> Result<()> {
        loop {
            let cursor = self.nodes[0].cursor();
            let mut player = self.draw(cursor)?;
            let mut node = (self.cursors.len() + cursor) / 2;
            while node > 0 {
                (player, self.nodes[node]) = self.play(player, self.nodes[node]);
                node /= 2;
            }
            self.nodes[0] = player;
            if player.columns() != Player::ABSORBED {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn draw(&mut self, cursor: usize) -> Result<Player> {
        let Some(step) = self.cursors[cursor].advance()? else {
            return Ok(Player::EXHAUSTED);
        };
        self.values[cursor] = step.value;
        Ok(Player::new(cursor, step.key, step.shared))
    }

    #[cold]
    fn start(&mut self, draw: &dyn Fn(&mut Self, usize) -> Result<Player>) -> Result<()> {
        if !self.cursors.is_empty() {
            self.nodes[0] = self.build(1, draw)?;
        }
        self.state = State::Ready;
        Ok(())
    }

    /// Plays out the subtree under `node` and returns its winner.
    fn build(
        &mut self,
        node: usize,
        draw: &dyn Fn(&mut Self, usize) -> Result<Player>,
    ) -> Result<Player> {
        if let Some(cursor) = node.checked_sub(self.cursors.len()) {
            return draw(self, cursor);
        }
        let (left, right) = (self.build(2 * node, draw)?, self.build(2 * node + 1, draw)?);
        let winner;
        (winner, self.nodes[node]) = self.play(left, right);
        Ok(winner)
    }

    /// Returns the winner, and the loser coded against it.
    #[inline(always)]
    fn play(&mut self, a: Player, b: Player) -> (Player, Player) {
        if a.ties_with(b) {
            return self.break_tie(a, b);
        }
        let winner = select_unpredictable(a > b, a, b);
        (winner, Player(a.0 ^ b.0 ^ winner.0))
    }

    #[inline(never)]
    fn break_tie(&mut self, a: Player, b: Player) -> (Player, Player) {
        if matches!(a.columns(), 0 | Player::ABSORBED) {
            return (a, b);
        }
        let (a_key, b_key) = (self.cursors[a.cursor()].key(), self.cursors[b.cursor()].key());
        let known = (a.columns() as usize * COLUMN).min(a_key.len());
        let shared = known + common_prefix(&a_key[known..], &b_key[known..]);
        match a_key.get(shared).cmp(&b_key.get(shared)) {
            std::cmp::Ordering::Less => (a, Player::new(b.cursor(), b_key, shared)),
            std::cmp::Ordering::Greater => (b, Player::new(a.cursor(), a_key, shared)),
            std::cmp::Ordering::Equal => {
                let value = self.values[b.cursor()];
                self.values[a.cursor()].combine(value);
                (a, Player::absorbed(b.cursor()))
            }
        }
    }
}
