//! The keys that bound range partitions, and the search for a key's partition.
//!
//! The search skips the prefix that all splitters share, and compares the next eight bytes as one number in a tree with
//! no branch. Only a key that ties with a splitter on those bytes goes on to the next eight. Evenly spread
//! splitters, such as those of hashes, need no tree: the number's high bits tell the one splitter to compare with.

use std::ops::Range;

use super::entry::word;
use crate::run::bytes::common_prefix;

/// The most bytes of a splitter. A fence can hold that many.
pub const LONGEST_SPLITTER: usize = 112;
const WORD: usize = size_of::<u64>();
/// This many keys descend the tree together, so that their loads overlap.
const ABREAST: usize = 8;
/// Each stage of the search is one loop over this many keys.
const STEP: usize = 8 * ABREAST;
/// With at least half as many cells as this, splitters from a sample of even keys hardly ever share one.
const MOST_CELLS_PER_SPLITTER: usize = 12;

pub struct Splitters {
    /// The splitters in ascending order. Partition `n + 1` holds the keys from splitter `n` on. No splitter ends with a
    /// zero, so a key compares with it as it does when both are padded with zeros.
    keys: Vec<Box<[u8]>>,
    /// The number of leading bytes that all splitters share.
    shared: usize,
    /// The first word of each splitter, with the children of node `n` at `2n` and `2n + 1`.
    tree: Vec<u64>,
    grid: Option<SplitterGrid>,
    /// One level for each word after the shared prefix.
    levels: Vec<SplitterLevel>,
}

struct SplitterLevel {
    words: Vec<u64>,
    /// For each splitter, the first splitter that ties with it on this word and all earlier ones.
    first_ties: Vec<u16>,
}

/// A grid of equal cells over the range of the splitters' first words. Each cell holds at most one splitter.
struct SplitterGrid {
    first: u64,
    /// The base-2 logarithm of the width of a cell.
    shift: u32,
    /// For each cell, the number of splitters in the cells before it.
    earlier: Vec<u16>,
}

impl SplitterGrid {
    /// Returns `None` if two of the ascending `words` would share a cell.
    fn new(words: &[u64]) -> Option<Self> {
        let (first, last) = (*words.first()?, *words.last()?);
        let shift = ((last - first) / (MOST_CELLS_PER_SPLITTER * words.len()) as u64 + 1)
            .next_power_of_two()
            .ilog2();
        let mut earlier = Vec::new();
        for (index, word) in words.iter().enumerate() {
            let cells = ((word - first) >> shift) as usize + 1;
            (cells > earlier.len()).then(|| earlier.resize(cells, index as u16))?;
        }
        Some(Self { first, shift, earlier })
    }

    /// Returns how many of `words`, which the grid was made of, are at most `word`.
    #[inline(always)]
    fn count_up_to(&self, words: &[u64], word: u64) -> usize {
        let cell =
            (word.saturating_sub(self.first) >> self.shift).min(self.earlier.len() as u64 - 1);
        let earlier = usize::from(self.earlier[cell as usize]);
        earlier + usize::from(words[earlier] <= word)
    }
}

impl Splitters {
    /// Picks splitters above `least` for up to `count` partitions. `key` returns each of the `size` keys of a sample by
    /// its rank.
    pub fn of_sample<'k>(
        least: &[u8],
        count: usize,
        size: usize,
        key: impl Fn(usize) -> &'k [u8],
    ) -> Self {
        let mut keys: Vec<Box<[u8]>> = Vec::new();
        for rank in (1..count).map(|number| number * size / count).filter(|&rank| rank > 0) {
            // The shortest key between two nearby ones ties with few others.
            let (below, above) = (key(rank - (size / count / 8).max(1)), key(rank));
            let length = (common_prefix(below, above) + 1).min(above.len()).min(LONGEST_SPLITTER);
            let length =
                above[..length].iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            if above[..length] > *keys.last().map_or(least, |last| last) {
                keys.push(above[..length].into());
            }
        }
        Self::new(keys)
    }

    fn new(keys: Vec<Box<[u8]>>) -> Self {
        let shared =
            keys.first().zip(keys.last()).map_or(0, |(first, last)| common_prefix(first, last));
        let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
        let mut levels: Vec<SplitterLevel> = Vec::new();
        for depth in (shared..longest.max(shared + 1)).step_by(WORD) {
            let words = Vec::from_iter(keys.iter().map(|key| word(key, 0..key.len(), depth)));
            let mut first_ties = Vec::with_capacity(words.len());
            for index in 0..words.len() {
                let tied_so_far = levels.last().map_or(0, |level| level.first_ties[index]);
                let ties = usize::from(tied_so_far) < index && words[index - 1] == words[index];
                first_ties.push(if ties { first_ties[index - 1] } else { index as u16 });
            }
            levels.push(SplitterLevel { words, first_ties });
        }
        let leaves = (keys.len() + 1).next_power_of_two();
        let node = |node: usize| {
            let span = leaves >> node.checked_ilog2()?;
            levels[0].words.get(node * span + span / 2 - leaves - 1).copied()
        };
        let tree = (0..leaves).map(|index| node(index).unwrap_or(u64::MAX)).collect();
        Self { keys, shared, tree, grid: SplitterGrid::new(&levels[0].words), levels }
    }

    pub fn partitions(&self) -> usize {
        self.keys.len() + 1
    }

    pub fn keys(&self) -> &[Box<[u8]>] {
        &self.keys
    }

    /// Sets each of `numbers` to the partition of the key in `text` at the place that `places` gives for it.
    #[inline(always)]
    pub fn route(
        &self,
        text: &[u8],
        places: impl Iterator<Item = Range<usize>> + Clone,
        numbers: &mut [u16],
    ) {
        let (tree, first_words, mut earlier_places, mut places) =
            (&self.tree[..], &self.levels[0].words[..], places.clone(), places);
        let mut words = [0; STEP];
        for numbers in numbers.chunks_mut(STEP) {
            match self.shared {
                0 => words
                    .iter_mut()
                    .zip(&mut earlier_places)
                    .for_each(|(slot, key)| *slot = word(text, key, 0)),
                _ => words
                    .iter_mut()
                    .zip(&mut earlier_places)
                    .for_each(|(slot, key)| *slot = self.word_after_prefix(text, key)),
            }
            let mut leaves = [0; STEP];
            let groups =
                words.as_chunks::<ABREAST>().0.iter().zip(leaves.as_chunks_mut::<ABREAST>().0);
            for (words, leaves) in groups.take(numbers.len().div_ceil(ABREAST)) {
                if let Some(grid) = &self.grid {
                    *leaves = words.map(|word| tree.len() + grid.count_up_to(first_words, word));
                    continue;
                }
                let mut nodes = [1; ABREAST];
                for _ in 0..tree.len().ilog2() {
                    for (node, &word) in nodes.iter_mut().zip(words) {
                        // SAFETY: the tree's size is a power of two, so its nodes at these depths all exist.
                        let is_below = word < unsafe { *tree.get_unchecked(*node) };
                        *node = 2 * *node + 1 - usize::from(is_below);
                    }
                }
                *leaves = nodes;
            }
            for (((number, leaf), word), place) in
                numbers.iter_mut().zip(&leaves).zip(&words).zip(&mut places)
            {
                let below = (leaf - tree.len()).min(first_words.len());
                let ties = first_words.get(below.wrapping_sub(1)) == Some(word);
                *number = if ties { self.break_tie(text, place, below) } else { below } as u16;
            }
        }
    }

    /// Returns the key's word after the shared prefix, or the least or greatest word if the key lacks that prefix.
    #[inline(always)]
    fn word_after_prefix(&self, text: &[u8], key: Range<usize>) -> u64 {
        match common_prefix(&text[key.clone()], &self.keys[0][..self.shared]) < self.shared {
            true if text[key.clone()] < *self.keys[0] => 0,
            true => u64::MAX,
            false => word(text, key, self.shared),
        }
    }

    /// Returns the partition of a key whose first word equals that of the splitter before `end`.
    #[inline(never)]
    fn break_tie(&self, text: &[u8], key: Range<usize>, mut end: usize) -> usize {
        if matches!(self.levels[0].words[end - 1], 0 | u64::MAX) {
            return self.keys.partition_point(|splitter| **splitter <= text[key.clone()]);
        }
        for (pair, depth) in self.levels.windows(2).zip((self.shared + WORD..).step_by(WORD)) {
            let (start, word) =
                (usize::from(pair[0].first_ties[end - 1]), word(text, key.clone(), depth));
            end = start + pair[1].words[start..end].partition_point(|&splitter| splitter <= word);
            if end == start || pair[1].words[end - 1] != word {
                break;
            }
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::select;

    use super::*;
    use crate::testing::setup::seeded;

    fn any_keys() -> impl Strategy<Value = Vec<Vec<u8>>> {
        let piece = select(vec![
            &b"\0"[..],
            b"a",
            b"b",
            b"\xff",
            &[0; 9],
            &[0xff; 9],
            b"shared prefix",
            &[b'x'; 70],
        ]);
        vec(vec(piece, 0..5).prop_map(|pieces| pieces.concat()), 0..200)
    }

    /// Generates keys that are spread like hashes, so that their splitters mostly get a grid.
    fn even_keys() -> impl Strategy<Value = Vec<Vec<u8>>> {
        vec(vec(any::<u8>(), 1..10), 0..900)
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn a_key_goes_after_exactly_the_splitters_that_are_not_above_it(
            sample in prop_oneof![any_keys(), even_keys()],
            others in prop_oneof![any_keys(), even_keys()],
            prefix in select(vec![&b""[..], b"a", b"a\0\0", b"shared prefix"]),
            count in 1..70usize,
        ) {
            let mut sample = Vec::from_iter(sample.iter().map(|key| [prefix, key].concat()));
            sample.sort();
            let splitters = Splitters::of_sample(b"", count, sample.len(), |rank| &sample[rank]);
            let (mut text, mut places) = (Vec::new(), Vec::new());
            for key in sample.iter().chain(&others) {
                places.push(text.len()..text.len() + key.len());
                text.extend(key);
            }
            let mut numbers = vec![0; places.len()];
            splitters.route(&text, places.iter().cloned(), &mut numbers);
            prop_assert!(splitters.partitions() <= count);
            for (place, number) in places.into_iter().zip(numbers) {
                let below = splitters.keys().iter().filter(|splitter| ***splitter <= text[place.clone()]);
                prop_assert_eq!(usize::from(number), below.count());
            }
        }
    }
}
