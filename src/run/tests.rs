use std::collections::BTreeMap;

use super::format::BLOCK_SIZE;
use super::*;
use crate::error::{ErrorKind, Result};
use crate::system::context::Context;

type Counts = BTreeMap<Vec<u8>, u64>;

fn add_run(context: &Context, pile: &mut Pile<u64>, counts: &Counts) {
    let written = pile.write_run(context, |writer| {
        counts.iter().try_for_each(|(key, count)| writer.push(key, *count))
    });
    written.unwrap();
}

fn merged(context: &Context, piles: Vec<Pile<u64>>, memory: usize) -> Result<Vec<(Vec<u8>, u64)>> {
    let mut merge = Pile::merge(context, piles, memory)?;
    let mut entries = Vec::new();
    while let Some((key, count)) = merge.next()? {
        entries.push((key.to_vec(), count));
    }
    Ok(entries)
}

/// Keys that are prefixes of one another, with stems around the sizes at which the writer turns.
fn awkward_counts(random: &mut fastrand::Rng) -> Counts {
    let entry = |_| {
        let stem = match random.u8(..24) {
            0 => BLOCK_SIZE - random.usize(..48),
            1 => 2 * BLOCK_SIZE - random.usize(..48),
            2 => 4094 + random.usize(..4),
            _ => random.usize(..3) * 7,
        };
        let mut key = vec![b'k'; stem];
        key.extend((0..random.usize(..4)).map(|_| [0, b'k', 255][random.usize(..3)]));
        (key, random.u64(1..1 << 40) >> random.u8(..40))
    };
    (0..40).map(entry).collect()
}

#[test]
fn merging_in_any_number_of_levels_matches_the_model() {
    let context = Context::for_tests();
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut piles: Vec<_> = (0..3).map(|_| Pile::new(&context)).collect();
        let mut model = Counts::new();
        for _ in 0..random.usize(..30) {
            let counts =
                if random.u8(..8) == 0 { Counts::new() } else { awkward_counts(&mut random) };
            add_run(&context, &mut piles[random.usize(..3)], &counts);
            for (key, count) in counts {
                *model.entry(key).or_default() += count;
            }
        }
        let least = 2 * piles.iter().map(Pile::reader_memory).max().unwrap();
        let memory = least * [1, 2, 50][seed as usize % 3];
        let _rest = context.budget.lease(context.budget.available() - memory).unwrap();
        assert!(merged(&context, piles, memory).unwrap() == Vec::from_iter(model), "seed {seed}");
    }
}

#[test]
fn every_changed_byte_is_caught() {
    let context = Context::for_tests();
    let counts = Counts::from([(b"apple".into(), 3), (b"apply".into(), 300)]);
    let mut offset = 0;
    loop {
        let mut pile = Pile::new(&context);
        add_run(&context, &mut pile, &counts);
        if offset == pile.bytes() {
            break;
        }
        let mut byte = [0];
        pile.spill().read_at(&mut byte, offset).unwrap();
        pile.spill().write_at(&[byte[0] ^ 0x10], offset).unwrap();
        let error = merged(&context, vec![pile], 1 << 20).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Corrupt, "byte {offset}");
        offset += 1;
    }
}

#[test]
fn the_bytes_are_as_documented() {
    let context = Context::for_tests();
    let mut pile = Pile::new(&context);
    add_run(&context, &mut pile, &Counts::from([(b"ab".into(), 1), (b"ac".into(), 300)]));
    let mut bytes = vec![0; pile.bytes() as usize];
    pile.spill().read_at(&mut bytes, 0).unwrap();
    let (block, footer) = bytes.split_at(19);
    assert_eq!(&block[4..], b"\x0a\0\0\0\0\0\x02\x01ab\x01\x01\xac\x02c");
    assert_eq!(footer[..24], [19u64, 2, 2].map(u64::to_le_bytes).concat());
    assert_eq!(&footer[24..32], b"\x01\0\0\0LMRN");
}
