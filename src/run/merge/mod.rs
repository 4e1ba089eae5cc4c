//! Merges cursors into one ascending sequence, combining equal keys.
//!
//! The merge is a loser tree with offset-value coding. A key is cut into columns of eight bytes, and each key in
//! the tree carries the first column in which it differs from the key that beat it. So nearly every
//! match compares two integers with no branch, and a prefix that is known to be shared, such as the
//! host of a URL, is never compared again.

pub mod inputs;
pub mod slices;

use super::bytes::{COLUMN, column, common_prefix, common_prefix_from};
use super::value::Value;
use super::{Cursor, CursorEntry, Freeing};
use crate::error::Result;

/// A function that returns how many bytes a key shares with the others of its group, a multiple of the column size. It
/// may return `None` if it is given too short a prefix of a key.
pub type GroupLength<'a> = &'a (dyn Fn(&[u8]) -> Option<usize> + Sync);

/// A cursor's key, coded relative to a base key that is no greater. Of two players with the same base, the
/// greater player has the lesser key.
///
/// The fields from the high end are the column's number plus one, the column's bytes (inverted), how many of those
/// bytes are not padding (inverted), and the cursor's index.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
struct Player(u128);

impl Player {
    const CURSOR_BITS: u32 = 24;
    const EXHAUSTED: Self = Self(0);
    /// The column count that marks a key whose value was combined into an equal key. The highest bit stays clear.
    const ABSORBED: u32 = u32::MAX / 2;

    #[inline(always)]
    fn new(cursor: usize, key: &[u8], shared: usize) -> Self {
        Self::with_column(cursor, key.len(), shared, column(key, shared))
    }

    #[inline(always)]
    fn with_column(cursor: usize, length: usize, shared: usize, bytes: u64) -> Self {
        let real = (length - shared / COLUMN * COLUMN).min(COLUMN);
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

    fn with_cursor(self, cursor: usize) -> Self {
        Self(self.0 ^ (self.cursor() ^ cursor) as u128)
    }

    /// Returns the number of columns up to and including the coded column, or 0 if the cursor is exhausted.
    #[inline(always)]
    fn columns(self) -> u32 {
        (self.0 >> 96) as u32
    }

    #[inline(always)]
    fn ties_with(self, other: Self) -> bool {
        (self.0 ^ other.0) >> Self::CURSOR_BITS == 0
    }

    /// Returns the greater player and then the lesser. It masks by the sign of the difference, since the compiler turns
    /// a choice between such wide numbers into a branch, which would be mispredicted half the time.
    #[inline(always)]
    fn sort(self, other: Self) -> (Self, Self) {
        let is_less = (self.0.wrapping_sub(other.0) as i128 >> 127) as u128;
        let exchange = (self.0 ^ other.0) & is_less;
        (Self(self.0 ^ exchange), Self(other.0 ^ exchange))
    }
}

/// A merge of cursors that returns each distinct key once, in ascending order, with its combined value.
pub struct Merge<V> {
    cursors: Vec<Box<dyn Cursor<V>>>,
    /// The value of each cursor's key, combined with the values of the equal keys that it has beaten.
    values: Vec<V>,
    /// Node 0 is the winner. Node `n` holds the loser of the match between its children `2n` and
    /// `2n + 1`; cursor `c` is the leaf `nodes.len() + c`. All leaves have one depth, so that the
    /// loop from a leaf to the root ends predictably.
    nodes: Vec<Player>,
    state: MergeState,
    /// The exclusive end of the merge, and that key's player coded against the last winner.
    end: Option<(Vec<u8>, Player)>,
}

#[derive(Clone, Copy, PartialEq)]
enum MergeState {
    Unstarted,
    /// The winner has not been returned yet.
    Ready,
    Given,
}

impl<V: Value> Merge<V> {
    pub fn new(cursors: Vec<Box<dyn Cursor<V>>>) -> Self {
        let values = vec![V::zeroed(); cursors.len()];
        let nodes = vec![Player::EXHAUSTED; cursors.len().next_power_of_two()];
        Self { cursors, values, nodes, state: MergeState::Unstarted, end: None }
    }

    /// Creates a merge that frees its runs as it reads them, so that its output needs little more disk than they did.
    pub(super) fn last(cursors: Vec<Box<dyn Cursor<V>>>) -> Self {
        let mut merge = Self::new(cursors);
        merge.free_behind(Freeing::FromNowOn);
        merge
    }

    pub(super) fn free_behind(&mut self, freeing: Freeing) {
        self.cursors.iter_mut().for_each(|cursor| cursor.free_behind(freeing));
    }

    /// Restarts the merge on the keys that are at least `start` and below `end`.
    pub(super) fn narrow(&mut self, start: &[u8], end: Option<&[u8]>) -> Result<()> {
        let going_on = self
            .cursors
            .iter_mut()
            .map(|cursor| cursor.stop_before(end))
            .filter(|stops| !stops)
            .count();
        self.end = end.filter(|_| going_on > 0).map(|end| (end.to_vec(), Player::new(0, end, 0)));
        self.start(&|merge, cursor| {
            let Some(value) = merge.cursors[cursor].seek(start)? else {
                return Ok(Player::EXHAUSTED);
            };
            merge.values[cursor] = value;
            Ok(Player::new(cursor, merge.cursors[cursor].key(), 0))
        })
    }

    /// Returns the next key with its combined value. After an error, the merge must not be used again.
    #[inline]
    pub fn next(&mut self) -> Result<Option<(&[u8], V)>> {
        self.next_group(None)
    }

    /// Advances like [`Self::next`], but returns only the first key of each group.
    #[inline(always)]
    pub fn next_group(&mut self, group_length: Option<GroupLength>) -> Result<Option<(&[u8], V)>> {
        if self.cursors.len() == 1
            && self.state == MergeState::Given
            && self.end.is_none()
            && group_length.is_none()
        {
            return self.cursors[0].advance_alone();
        }
        while self.step()? {
            let winner = self.nodes[0];
            let is_new = |length: usize| length / COLUMN >= winner.columns() as usize;
            if group_length.is_none_or(|length| length(self.key()).is_none_or(is_new)) {
                return Ok(Some((self.key(), self.values[winner.cursor()])));
            }
        }
        Ok(None)
    }

    /// Finds the next winner, and returns whether there is one.
    #[inline]
    fn step(&mut self) -> Result<bool> {
        match self.state {
            MergeState::Given => self.replace_winner()?,
            MergeState::Ready => {}
            MergeState::Unstarted => self.start(&Self::draw)?,
        }
        let has_ended = self.nodes[0].columns() == 0 || self.has_reached_end();
        self.state = if has_ended { MergeState::Ready } else { MergeState::Given };
        Ok(!has_ended)
    }

    /// Returns the key that [`Self::next`] has just returned.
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
            let (nodes, mut node) = (&mut self.nodes[..], cursor);
            node += nodes.len();
            while node > 1 {
                node /= 2;
                (player, nodes[node]) = play(player, nodes[node], &self.cursors, &mut self.values);
            }
            nodes[0] = player;
            if player.columns() != Player::ABSORBED {
                return Ok(());
            }
        }
    }

    #[inline(always)]
    fn draw(&mut self, cursor: usize) -> Result<Player> {
        let Some(CursorEntry { key, shared, column, value }) = self.cursors[cursor].advance()?
        else {
            return Ok(Player::EXHAUSTED);
        };
        self.values[cursor] = value;
        Ok(Player::with_column(cursor, key.len(), shared, column))
    }

    #[cold]
    fn start(&mut self, draw: &dyn Fn(&mut Self, usize) -> Result<Player>) -> Result<()> {
        self.nodes[0] = self.build(1, draw)?;
        self.state = MergeState::Ready;
        Ok(())
    }

    /// Plays out the subtree under `node` and returns its winner.
    fn build(
        &mut self,
        node: usize,
        draw: &dyn Fn(&mut Self, usize) -> Result<Player>,
    ) -> Result<Player> {
        if let Some(cursor) = node.checked_sub(self.nodes.len()) {
            return if cursor < self.cursors.len() {
                draw(self, cursor)
            } else {
                Ok(Player::EXHAUSTED)
            };
        }
        let (left, right) = (self.build(2 * node, draw)?, self.build(2 * node + 1, draw)?);
        let winner;
        (winner, self.nodes[node]) = play(left, right, &self.cursors, &mut self.values);
        Ok(winner)
    }
}

/// Returns the winner, and the loser coded against the winner.
#[inline(always)]
fn play<V: Value>(
    a: Player,
    b: Player,
    cursors: &[Box<dyn Cursor<V>>],
    values: &mut [V],
) -> (Player, Player) {
    if a.ties_with(b) { break_tie(a, b, cursors, values) } else { a.sort(b) }
}

#[cold]
fn break_tie<V: Value>(
    a: Player,
    b: Player,
    cursors: &[Box<dyn Cursor<V>>],
    values: &mut [V],
) -> (Player, Player) {
    if matches!(a.columns(), 0 | Player::ABSORBED) {
        return (a, b);
    }
    let (a_key, b_key) = (cursors[a.cursor()].key(), cursors[b.cursor()].key());
    let known = (a.columns() as usize * COLUMN).min(a_key.len());
    let shared = common_prefix_from(a_key, b_key, known);
    if shared == a_key.len().max(b_key.len()) {
        let value = values[b.cursor()];
        values[a.cursor()].combine(value);
        return (a, Player::absorbed(b.cursor()));
    }
    let (a_anew, b_anew) =
        (Player::new(a.cursor(), a_key, shared), Player::new(b.cursor(), b_key, shared));
    let (winner, loser) = a_anew.sort(b_anew);
    (a.with_cursor(winner.cursor()), loser)
}
