use std::collections::BTreeMap;
use std::io::{self, Write};

use super::format::BLOCK_SIZE;
use super::*;
use crate::context::Context;
use crate::error::{ErrorKind, Result};

type ModelCounts = BTreeMap<Vec<u8>, u64>;

fn add_run(context: &Context, run_set: &mut RunSet<u64>, counts: &ModelCounts) {
    let written = run_set.write_run(context, |writer| {
        counts.iter().try_for_each(|(key, count)| writer.push(key, *count))
    });
    written.unwrap();
}

fn drain(merge: &mut Merge<u64>) -> Result<Vec<(Vec<u8>, u64)>> {
    let mut entries = Vec::new();
    while let Some((key, count)) = merge.next()? {
        entries.push((key.to_vec(), count));
    }
    Ok(entries)
}

/// Returns keys that are prefixes of one another, with stems near the lengths at which the writer changes its encoding.
fn awkward_counts(random: &mut fastrand::Rng) -> ModelCounts {
    let entry = |_| {
        let stem = match random.u8(..24) {
            0 => BLOCK_SIZE - random.usize(..48),
            1 => 2 * BLOCK_SIZE - random.usize(..48),
            2 => 4094 + random.usize(..4),
            3 | 4 => 112 + random.usize(..18),
            5 => 252 + random.usize(..4),
            _ => random.usize(..3) * 7,
        };
        let mut key = vec![b'k'; stem];
        key.extend((0..random.usize(..4)).map(|_| [0, b'k', 255][random.usize(..3)]));
        (key, random.u64(1..1 << 40) >> random.u8(..40))
    };
    (0..40).map(entry).collect()
}

fn awkward_run_sets(
    context: &Context,
    random: &mut fastrand::Rng,
) -> (Vec<RunSet<u64>>, ModelCounts) {
    let mut run_sets: Vec<_> = (0..3).map(|_| RunSet::new(context)).collect();
    let mut model = ModelCounts::new();
    for _ in 0..random.usize(..30) {
        let counts = if random.u8(..8) == 0 { ModelCounts::new() } else { awkward_counts(random) };
        add_run(context, &mut run_sets[random.usize(..3)], &counts);
        for (key, count) in counts {
            *model.entry(key).or_default() += count;
        }
    }
    (run_sets, model)
}

#[test]
fn merging_in_any_number_of_levels_matches_the_model() {
    let context = Context::for_tests();
    for seed in 0..60 {
        let (run_sets, model) = awkward_run_sets(&context, &mut fastrand::Rng::with_seed(seed));
        let least = 2 * run_sets.iter().map(RunSet::reader_memory).max().unwrap();
        let memory = least * [1, 2, 50][seed as usize % 3];
        let _rest = context.budget.lease(context.budget.available() - memory).unwrap();
        let sorted = MergeInputs::new(&context, run_sets, Vec::new(), memory).unwrap();
        assert!(
            drain(&mut sorted.merge().unwrap()).unwrap() == Vec::from_iter(model),
            "seed {seed}"
        );
    }
}

#[test]
fn any_slice_matches_the_model() {
    let context = Context::for_tests();
    for seed in 0..30 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (run_sets, model) = awkward_run_sets(&context, &mut random);
        let mut merge =
            MergeInputs::new(&context, run_sets, Vec::new(), 8 << 20).unwrap().merge().unwrap();
        let ends: Vec<_> = awkward_counts(&mut random).into_keys().collect();
        for _ in 0..20 {
            let mut bounds = [(); 2].map(|()| random.choice(&ends).unwrap().clone());
            bounds.sort();
            let [start, end] = bounds;
            merge.narrow(&start, Some(&end)).unwrap();
            let expected = model.range(start..end).map(|(key, count)| (key.clone(), *count));
            assert!(drain(&mut merge).unwrap().into_iter().eq(expected), "seed {seed}");
        }
    }
}

#[test]
fn slices_are_written_in_order_and_none_after_a_failure() {
    let mut context = Context::for_tests();
    context.tuning.structure_limit = 40_000;
    // The keys are long enough for the index of each run to pass through temporary space.
    let key = |number: u32| format!("{number:07}{:>200}", "").into_bytes();
    let expected: Vec<u8> = (0..36_000).flat_map(key).collect();
    for failing_key in [Vec::new(), key(20_000)] {
        let mut run_set = RunSet::new(&context);
        for run in 0..3 {
            add_run(
                &context,
                &mut run_set,
                &(run..36_000).step_by(3).map(|number| (key(number), 1)).collect(),
            );
        }
        let sorted = MergeInputs::new(&context, vec![run_set], Vec::new(), 8 << 20).unwrap();
        let mut written = Vec::<u8>::new();
        let output = |bytes: &[u8]| {
            written.extend(bytes);
            Ok(())
        };
        let outcome = sorted.write(output, |out, key, _| match key == failing_key {
            true => Err(io::ErrorKind::Other.into()),
            false => out.write_all(key),
        });
        assert!(expected.starts_with(&written));
        assert_eq!(
            (outcome.is_ok(), written == expected),
            (failing_key.is_empty(), failing_key.is_empty())
        );
    }
}

fn small_run_set(context: &Context) -> (RunSet<u64>, Vec<u8>) {
    let mut run_set = RunSet::new(context);
    add_run(context, &mut run_set, &ModelCounts::from([(b"ab".into(), 1), (b"ac".into(), 300)]));
    let mut bytes = vec![0; run_set.bytes() as usize];
    run_set.spill().read_at(&mut bytes, 0).unwrap();
    (run_set, bytes)
}

#[test]
fn every_changed_byte_is_caught() {
    let context = Context::for_tests();
    for (offset, byte) in small_run_set(&context).1.into_iter().enumerate() {
        let run_set = small_run_set(&context).0;
        run_set.spill().write_at(&[byte ^ 0x10], offset as u64).unwrap();
        let merge = run_set.merge(&context, 1 << 20);
        let error = merge.and_then(|mut merge| merge.narrow(b"", None)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Corrupt, "byte {offset}");
    }
}

#[test]
fn the_bytes_are_as_documented() {
    let bytes = small_run_set(&Context::for_tests()).1;
    let (block, fence, footer) = (&bytes[..64], &bytes[64..192], &bytes[192..]);
    assert_eq!(&block[4..19], b"\x12\0\0\xff\0\0\x02ab\x01\x81\xac\x02c\0");
    assert_eq!(&fence[4..16], b"\0\0\0\0\0\0\0\0\x02ab\0");
    assert_eq!(footer[24..], [64u64, 1, 2, 4, 2].map(u64::to_le_bytes).concat());
}
