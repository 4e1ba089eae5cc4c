use std::io::Write;

use proptest::prelude::*;

use super::*;
use crate::testing::setup::*;

fn check(setup: Setup, texts: &[Vec<u8>], key: &Key, limit: Option<u64>) {
    let (job, terminator) =
        (SelectSpec { key: key.clone().excluding("^b"), limit }, key.framing().terminator);
    let ([printed, _], _) = setup.run(texts, key, |context, inputs| {
        let encode: SelectionEncoder =
            &|out, record| out.write_all(&[record, &[terminator]].concat());
        gather(|outputs| job.write(context, job.open(context, inputs)?, outputs, encode))
    });
    let mut left = limit.unwrap_or(u64::MAX);
    let [expected, _] = model_outputs(&model_records(texts, key), key, |_, line| {
        let is_kept = left > 0 && !line.starts_with(b"b");
        left -= u64::from(is_kept);
        is_kept
    });
    assert!(printed == expected, "{job:?} {setup:?}");
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn awkward_lines_are_selected_as_by_the_model(
        texts in any_texts(),
        key in any_key(),
        setup in any_setup(),
        limit in proptest::option::of(0..50u64),
    ) {
        check(Setup { tallied: 0, ..setup }, &texts, &key, limit);
    }
}

#[test]
fn the_longest_lines_pass_whole_under_the_least_cap() {
    for arrival in [Arrival::Files, Arrival::Pipes] {
        check(Setup::new(arrival), &[with_longest_lines(1)], &Key::record(), None);
    }
}
