//! Tests of reading tallies, mostly on the golden tally of each format version, both intact and damaged.

use std::io::{Cursor, Write};

use fastrand::Rng;
use tempfile::NamedTempFile;

use super::*;
use crate::job::lookup::OpenTally;
use crate::run::Sequence;
use crate::tally::{PlacedTally, checksum, decode};
use crate::testing::setup::{Arrival, ModelAnswer, Setup, collect, lines, model, model_counts};
use crate::{Count, Error, ErrorKind, Top};

/// A tally of format 1 in blocks of 300 bytes. The file must never be regenerated.
const GOLDEN: &[u8] = include_bytes!("../../../tests/golden/format-1.tally");
const GOLDEN_TEXT: &[u8] = include_bytes!("../../../tests/golden/format-1.txt");

fn golden_key() -> Key {
    Key::record().raw(true)
}

fn resources() -> Resources {
    Resources::new().memory(16 << 20).threads(1)
}

fn file_with(bytes: &[u8]) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    file
}

fn count(input: Input) -> Result<ModelAnswer> {
    collect(Count::new().resources(resources()).run([input])?)
}

/// Asserts that every job that reads all of `bytes` fails with `phrase`, from a file and a pipe, and
/// that no lookup is wrong.
#[track_caller]
fn assert_refused(bytes: &[u8], phrase: &str) {
    let file = file_with(bytes);
    let open = || Tally::open(Input::path(file.path()), resources());
    let top = Top::new(1).resources(resources()).run([Input::reader(Cursor::new(bytes.to_vec()))]);
    let errors = [
        count(Input::path(file.path())).err(),
        top.err(),
        open().and_then(|tally| tally.verify()).err(),
    ];
    for message in errors.map(|error| error.as_ref().map_or("no error".into(), Error::to_string)) {
        assert!(message.contains(phrase), "{message}");
    }
    if let Ok(mut tally) = open() {
        for (expected, key) in model_counts(&[GOLDEN_TEXT.into()], &golden_key()).iter().step_by(5)
        {
            assert!(tally.lookup(key).map_or(true, |count| count == *expected));
        }
    }
}

#[test]
fn the_golden_tally_opens_whole() {
    let (file, texts) = (file_with(GOLDEN), [GOLDEN_TEXT.to_vec()]);
    let expected = model_counts(&texts, &golden_key());
    assert_eq!(count(Input::path(file.path())).unwrap(), expected);
    let mut tally = Tally::open(Input::path(file.path()), resources()).unwrap();
    tally.verify().unwrap();
    assert_eq!((tally.key(), tally.totals().distinct), (&golden_key(), expected.len() as u64));
    for (count, key) in expected {
        assert_eq!(tally.lookup(key).unwrap(), count);
    }

    let copy = NamedTempFile::new().unwrap();
    Count::new().save([Input::path(file.path())], copy.path()).unwrap();
    for bytes in [GOLDEN, &std::fs::read(copy.path()).unwrap()] {
        let decoded = decode(bytes);
        assert_eq!(decoded.entries, Vec::from_iter(model(&texts, &golden_key())));
        assert_eq!(decoded.span, GOLDEN_TEXT.len() as u64);
    }
}

#[test]
fn a_change_to_any_byte_is_called_damage() {
    let mut random = Rng::with_seed(1);
    for offset in 0..GOLDEN.len() {
        let mut bytes = GOLDEN.to_vec();
        bytes[offset] ^= if random.bool() { 1 << random.u8(..8) } else { random.u8(1..) };
        assert_refused(&bytes, "is damaged");
    }
}

#[test]
fn a_cut_at_any_byte_is_called_a_cut() {
    for length in 1..GOLDEN.len() {
        assert_refused(&GOLDEN[..length], "is cut short");
    }
}

#[test]
fn bytes_that_are_added_removed_or_moved_are_called_damage() {
    assert_refused(&[GOLDEN, b"\n"].concat(), "added after its end");
    assert_refused(&GOLDEN.repeat(2), "is damaged");
    let mut random = Rng::with_seed(2);
    for _ in 0..300 {
        let start = random.usize(8..GOLDEN.len() - 200);
        let (mut bytes, range) = (GOLDEN.to_vec(), start..start + random.usize(2..=128));
        match random.u8(..3) {
            0 => drop(bytes.drain(range)),
            1 => drop(bytes.splice(start..start, GOLDEN[range].to_vec())),
            _ => bytes[range].rotate_left(1),
        }
        if bytes != GOLDEN {
            assert_refused(&bytes, "is damaged");
        }
    }
}

#[test]
fn a_file_whose_start_is_overwritten_is_not_counted_as_text() {
    let file = file_with(&[&[0; 512], &GOLDEN[512..]].concat());
    assert_eq!(count(Input::path(file.path())).unwrap_err().kind(), ErrorKind::Corrupt);
}

#[test]
fn the_golden_tally_with_fields_and_sums_opens_whole() {
    let golden = include_bytes!("../../../tests/golden/format-1-sums.tally");
    let text = include_bytes!("../../../tests/golden/format-1-sums.csv");
    let key =
        Key::csv().delimiter(b';').fields("land,item").regex(".+").trim(true).ignore_case(true);
    let key = key
        .url(crate::UrlPart::NoQuery)
        .matching(";")
        .excluding("^x")
        .condition("land!=dk")
        .sum("price");
    let mut tally = Tally::open(Input::reader(&golden[..]), Resources::new()).unwrap();
    assert_eq!(tally.key(), &key);
    let sums = ["NO\tfig", "se\ta;b", "se\tlarge"]
        .map(|key| tally.lookup_sum(key).unwrap().unwrap().to_string());
    assert_eq!(sums, ["1.75", "-2.000000001", "36893488147419103230"]);

    for bytes in [golden.to_vec(), Setup::new(Arrival::Files).tally(&[text.into()], &key)] {
        let decoded = decode(&bytes);
        assert!(decoded.entries.iter().map(|(key, _)| key).eq([
            &b"no\0fig"[..],
            b"se\0a;b",
            b"se\0large"
        ]));
        assert_eq!(
            decoded.sums,
            [1_750_000_000, -2_000_000_001, 2_000_000_000 * i128::from(u64::MAX)]
                .map(|billionths| billionths * 1_000_000_000)
        );
    }
}

#[test]
fn the_golden_tally_with_fine_sums_opens_whole_but_not_as_format_1() {
    let golden = include_bytes!("../../../tests/golden/format-2.tally");
    let text = include_bytes!("../../../tests/golden/format-2.txt");
    let key = Key::record().fields("1").numbers("1.234,5").null("NA").sum("2");
    let mut tally = Tally::open(Input::reader(&golden[..]), Resources::new()).unwrap();
    tally.verify().unwrap();
    assert_eq!(tally.key(), &key);
    let sums = ["coarse", "fine", "negative"]
        .map(|key| tally.lookup_sum(key).unwrap().unwrap().to_string());
    assert_eq!(sums, ["1234.5", "3.7600000000022007", "-0.000000000000000001"]);
    for bytes in [golden.to_vec(), Setup::new(Arrival::Files).tally(&[text.into()], &key)] {
        assert_eq!(
            decode(&bytes).sums,
            [1_234_500_000_000_000_000_000, 3_760_000_000_002_200_700, -1]
        );
    }

    let mut older = golden.to_vec();
    older[12] = 1;
    let checksum = checksum(&older[8..16], 8);
    older[8..12].copy_from_slice(&checksum);
    assert_eq!(count(Input::reader(Cursor::new(older))).unwrap_err().kind(), ErrorKind::Corrupt);
}

/// Returns the golden tally with `new` written at `offset`, and with checksums that match the change.
fn forged(offset: usize, new: &[u8]) -> Vec<u8> {
    let mut bytes = GOLDEN.to_vec();
    bytes[offset..][..new.len()].copy_from_slice(new);
    for (part, place) in decode(GOLDEN).parts {
        let checksum = checksum(&bytes[part.clone()], place);
        bytes[part][..4].copy_from_slice(&checksum);
    }
    bytes
}

#[test]
fn a_later_format_or_an_unknown_option_asks_for_an_upgrade() {
    assert_refused(&forged(12, &[3]), "later version and uses format 3; upgrade");
    assert_refused(&forged(12, &[3])[..16], "later version");
    assert_refused(&forged(28, b"--n\x1bw"), r"later version and uses the option --n\x1bw");
}

#[test]
fn a_forged_tally_is_refused_or_read_as_ascending_keys() {
    let (mut random, mut refused) = (Rng::with_seed(3), 0);
    let mut setup = Setup::new(Arrival::Files);
    setup.tuning.structure_limit = 500;
    for offset in 8..GOLDEN.len() - 8 {
        let new = [vec![random.u8(..)], vec![0], vec![0xff; 4], vec![0xff; 8]];
        let file = file_with(&forged(offset, random.choice(&new).unwrap()));
        let inputs = || [file.path(); 2].map(Input::path);
        let job = Count::new().resources(setup.resources());
        let counts = job.run(inputs()).and_then(collect);
        refused += usize::from(counts.is_err());
        if let Ok(counts) = counts {
            assert!(counts.is_sorted_by(|a, b| a.1 < b.1), "byte {offset}");
            assert_eq!(job.totals(inputs()).unwrap().distinct, counts.len() as u64);
        } else if let Ok(mut tally) = Tally::open(Input::path(file.path()), resources()) {
            // The lookup and the totals need not notice the forgery, but they must not panic.
            let _ = (tally.lookup("key/7"), job.totals(inputs()));
        }
    }
    assert!(refused > GOLDEN.len() / 2);
}

#[test]
fn a_lookup_reads_one_block_and_a_few_if_keys_share_a_long_start() {
    for (stem, most_blocks) in [(0, 2), (200, 12)] {
        let line = |number| format!("{:>stem$}{number:06}\n", "").into_bytes();
        let mut setup = Setup::new(Arrival::Files);
        setup.tuning.tally_block_size = 4096;
        let file =
            file_with(&setup.tally(&[(0..100_000).flat_map(line).collect()], &Key::record()));
        let context = Context::for_tests();
        let mut tally = OpenTally::open(&context, Input::path(file.path())).map(Tally).unwrap();
        assert_eq!(tally.lookup(line(77_777).trim_ascii_end()).unwrap(), 1);
        let mean_block = tally.0.file.length()
            / Sequence::<u64>::shape(&PlacedTally { file: tally.0.file.clone(), base: 0 }).fences;
        assert!(context.monitor.stats().bytes_read <= most_blocks * mean_block);
    }
}

#[test]
fn counts_that_would_overflow_are_refused() {
    let file = file_with(&lines(3, |_| 1));
    let double = || Count::new().save([file.path(); 2].map(Input::path), file.path());
    let doublings = (0..64).take_while(|_| double().is_ok()).count();
    assert_eq!(double().unwrap_err().kind(), ErrorKind::Invalid);
    assert!(doublings > 55);
    assert_eq!(count(Input::path(file.path())).unwrap(), [(3 << doublings, b"key/1".into())]);
}
