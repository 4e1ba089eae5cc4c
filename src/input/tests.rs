use std::fs::{self, OpenOptions};
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use tempfile::tempdir;

use super::scan::pass::BlockSink;
use super::*;
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::format::Framing;
use crate::testing::compress::{CODECS, compress, compress_in_blocks, compress_in_members};

fn context_with_blocks_of(block_size: usize) -> Context {
    let mut context = Context::for_tests();
    context.tuning.block_size = block_size;
    context
}

fn open(context: &Context, inputs: impl IntoIterator<Item = Input>) -> Result<BlockScan> {
    let layout = InputLayout::new(context, Framing::LINES, HeaderSpec::default(), false);
    Sources::open(context, inputs.into_iter().map(Ok))?.into_scan(layout, None)
}

/// Returns the lines of one pass. They are sorted, since threads take blocks in any order.
fn read(scan: &mut BlockScan, reading: ReadMode) -> Result<Vec<String>> {
    let mut seen = vec![Vec::new(); scan.context.threads];
    let sinks = seen.iter_mut().map(|seen| -> BlockSink {
        Box::new(|block, _| {
            seen.extend(block.text());
            Ok(block.text().iter().map(|&byte| u64::from(byte)).sum())
        })
    });
    scan.read(reading, BlockOrder::Any, sinks.collect())?;
    Ok(sorted_lines(&String::from_utf8(seen.concat()).unwrap()))
}

fn sorted_lines(text: &str) -> Vec<String> {
    let mut lines: Vec<_> = text.split_terminator('\n').map(String::from).collect();
    lines.sort();
    lines
}

/// A reader that acts like a slow writer's pipe: each read gives one byte, and a signal comes between any two.
struct Trickle(Cursor<Vec<u8>>, bool);

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.1 = !self.1;
        if self.1 {
            Err(io::ErrorKind::Interrupted.into())
        } else {
            (&mut self.0).take(1).read(buffer)
        }
    }
}

fn as_file_and_as_pipe(directory: &Path, bytes: &[u8]) -> [Input; 2] {
    let path = directory.join("input");
    fs::write(&path, bytes).unwrap();
    [Input::path(path), Input::reader(Trickle(Cursor::new(bytes.to_vec()), false))]
}

#[test]
fn every_pass_sees_every_line_once_whatever_the_block_size_and_encoding() {
    let directory = tempdir().unwrap();
    let text = format!("é\n\n\nab\r\n{}\n𝄞\nlast", "long".repeat(40));
    let marked = format!("\u{feff}{text}");
    let utf16 = |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect();
    let forms: [Vec<u8>; 5] = [
        text.clone().into(),
        format!("{text}\n").into(),
        marked.clone().into(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for block_size in (1..20).chain(165..190) {
        let context = context_with_blocks_of(block_size);
        for input in forms.iter().flat_map(|form| as_file_and_as_pipe(directory.path(), form)) {
            let mut scan = open(&context, [input]).unwrap();
            for reading in [ReadMode::Repeatable, ReadMode::Repeatable, ReadMode::LAST] {
                assert_eq!(read(&mut scan, reading).unwrap(), sorted_lines(&text));
            }
        }
    }
}

#[test]
fn a_pass_that_stops_leaves_exactly_the_rest() {
    let (directory, context) = (tempdir().unwrap(), context_with_blocks_of(16));
    let text: String = (0..300).map(|line| format!("{line}\n")).collect();
    for input in as_file_and_as_pipe(directory.path(), text.as_bytes()) {
        let mut scan = open(&context, [input]).unwrap();
        let stepped = std::sync::atomic::AtomicUsize::new(0);
        let enough = || stepped.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 20;
        let head = read(&mut scan, ReadMode::ConsumingUntil(&enough)).unwrap();
        scan.copy_ahead(100).unwrap();
        let rest = read(&mut scan, ReadMode::Repeatable).unwrap();
        assert!(!head.is_empty() && !rest.is_empty());
        assert_eq!(read(&mut scan, ReadMode::LAST).unwrap(), rest);
        assert_eq!(sorted_lines(&[head, rest].concat().join("\n")), sorted_lines(&text));
    }
}

#[test]
fn a_growing_log_is_read_to_its_first_length_even_once_renamed() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("log");
    fs::write(&path, "whole\nhal").unwrap();
    let mut scan = open(&Context::for_tests(), [Input::path(&path)]).unwrap();
    OpenOptions::new().append(true).open(&path).unwrap().write_all(b"f\nlater\n").unwrap();
    assert_eq!(read(&mut scan, ReadMode::Repeatable).unwrap(), ["whole"]);
    fs::rename(&path, path.with_extension("1")).unwrap();
    fs::write(&path, "another\n").unwrap();
    assert_eq!(read(&mut scan, ReadMode::LAST).unwrap(), ["whole"]);
}

#[test]
fn a_file_that_changes_between_passes_is_an_error() {
    let directory = tempdir().unwrap();
    let path = directory.path().join("log");
    for changed in ["one\ntoo\n", "one\n"] {
        fs::write(&path, "one\ntwo\n").unwrap();
        let mut scan = open(&Context::for_tests(), [Input::path(&path)]).unwrap();
        read(&mut scan, ReadMode::Repeatable).unwrap();
        fs::write(&path, changed).unwrap();
        assert_eq!(read(&mut scan, ReadMode::LAST).unwrap_err().kind(), ErrorKind::Changed);
    }
}

#[test]
fn a_directory_stands_for_its_visible_files_however_few_may_stay_open() {
    let directory = tempdir().unwrap();
    for name in ["a", "deep/er/b", "deep/c", ".hidden", ".git/d"] {
        let path = directory.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, name).unwrap();
    }
    std::os::unix::fs::symlink("a", directory.path().join("link")).unwrap();
    let context = Context { open_file_limit: 1, ..Context::for_tests() };
    let mut scan = open(&context, [Input::path(directory.path())]).unwrap();
    assert_eq!(read(&mut scan, ReadMode::LAST).unwrap(), ["a", "deep/c", "deep/er/b"]);
}

#[test]
fn a_line_one_byte_over_the_limit_is_refused_by_its_number() {
    let directory = tempdir().unwrap();
    for block_size in [1, 7, 99, 100] {
        for (length, ending) in [(100, "\nc\n"), (100, ""), (101, "\nc\n"), (101, ""), (900, "\n")]
        {
            let text = format!("a\n\nb\n{}{ending}", "x".repeat(length));
            for input in as_file_and_as_pipe(directory.path(), text.as_bytes()) {
                let context = Context { record_limit: 100, ..context_with_blocks_of(block_size) };
                let lines = read(&mut open(&context, [input]).unwrap(), ReadMode::LAST);
                if length == 100 {
                    assert_eq!(lines.unwrap(), sorted_lines(&text));
                } else {
                    let message = lines.unwrap_err().to_string();
                    assert!(message.contains(&format!("line 4 is {length} B long")), "{message}");
                }
            }
        }
    }
}

#[test]
fn every_pass_decodes_all_members_of_every_codec() {
    let directory = tempdir().unwrap();
    let text: String = (0..400).map(|line| format!("line {}\n", line * line % 97)).collect();
    for codec in CODECS {
        // Members may end anywhere, and be empty.
        let members =
            [&text[..1001], "", &text[1001..]].map(|part| compress(codec, part.as_bytes()));
        for input in as_file_and_as_pipe(directory.path(), &members.concat()) {
            let mut scan = open(&context_with_blocks_of(100), [input]).unwrap();
            for reading in [ReadMode::Repeatable, ReadMode::Repeatable, ReadMode::LAST] {
                assert_eq!(read(&mut scan, reading).unwrap(), sorted_lines(&text), "{codec}");
            }
        }
    }
}

#[test]
fn compressed_input_that_is_cut_or_damaged_is_an_error() {
    let (directory, context) = (tempdir().unwrap(), Context::for_tests());
    let text: String = (0..60).map(|line| format!("line {}\n", line * line % 97)).collect();
    for codec in CODECS {
        let sound = compress(codec, text.as_bytes());
        let outcomes = |bytes: &[u8]| {
            let lines = |input| read(&mut open(&Context::for_tests(), [input])?, ReadMode::LAST);
            as_file_and_as_pipe(directory.path(), bytes).map(lines)
        };
        // An input of fewer than 10 bytes may not be recognised as compressed.
        for at in 10..sound.len() {
            let mut damaged = sound.clone();
            damaged[at] ^= 0x10;
            assert!(outcomes(&sound[..at]).iter().all(Result::is_err), "{codec} cut at {at}");
            for lines in outcomes(&damaged).into_iter().flatten() {
                assert_eq!(lines, sorted_lines(&text), "{codec} damaged at {at}");
            }
        }
        let [as_it_is, _] = as_file_and_as_pipe(directory.path(), &sound);
        assert_eq!(
            open(&context, [as_it_is.decompress(false)]).unwrap().exact_length(),
            Some(sound.len() as u64)
        );
    }
}

/// Makes a pass in input order, and returns its text.
fn read_in_order(scan: &mut BlockScan, reading: ReadMode) -> Result<Vec<u8>> {
    let blocks = parking_lot::Mutex::new(std::collections::BTreeMap::new());
    let sink = |block: crate::format::Block, place: &BlockPlace| -> Result<u64> {
        blocks.lock().insert(place.number, block.text().to_vec());
        Ok(block.text().iter().map(|&byte| u64::from(byte)).sum())
    };
    let sinks = scan.context.per_thread(|| Ok(Box::new(sink) as BlockSink))?;
    scan.read(reading, BlockOrder::Input, sinks)?;
    Ok(blocks.into_inner().into_values().flatten().collect())
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn passes_that_read_ahead_see_the_same_text_on_any_number_of_threads() {
    let (directory, mut random) = (tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let line =
        |number| "x".repeat(if number % 700 == 0 { 9000 } else { random.usize(..30) }) + "\n";
    let text = String::from_iter((1..3000).map(line)).into_bytes();
    let members = CODECS.map(|codec| compress_in_members(codec, &text, 1500));
    let blocks = ["gzip", "xz", "bzip2"].map(|codec| compress_in_blocks(codec, &text, 1500));
    let forms = Vec::from_iter(members.into_iter().chain(blocks).chain([text.clone()]));
    let paths =
        Vec::from_iter((0..forms.len()).map(|form| directory.path().join(form.to_string())));
    paths.iter().zip(&forms).for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    for (threads, block_size) in [(2, 64), (3, 1000), (16, 300)] {
        let mut context =
            Context::new(&crate::Resources::new().memory(256 << 20).threads(threads)).unwrap();
        let tuning = &mut context.tuning;
        (tuning.block_size, tuning.segment_size) = (block_size, 1000);
        (tuning.direct_read_size, tuning.trusts_cache) = (16 << 10, false);
        let budget = context.budget.available();
        for paths in paths.chunks(1).chain([&[&paths[..], &paths].concat()[..]]) {
            let (mut scan, whole) =
                (open(&context, paths.iter().map(Input::path)).unwrap(), text.repeat(paths.len()));
            scan.make_room(|_| 0).unwrap();
            assert!(scan.read_ahead.memory(&context) > 0, "{paths:?}");
            // A pass must need no more than it has said.
            let others =
                context.budget.lease(context.budget.available() - scan.pass_memory()).unwrap();
            scan.expect_another_pass();
            assert!(read_in_order(&mut scan, ReadMode::Repeatable).unwrap() == whole);
            let lines = sorted_lines(str::from_utf8(&whole).unwrap());
            assert!(read(&mut scan, ReadMode::Repeatable).unwrap() == lines);

            let asked = std::sync::atomic::AtomicUsize::new(0);
            let is_due = || asked.fetch_add(1, std::sync::atomic::Ordering::Relaxed) % 64 >= 40;
            let (mut rounds, mut rest) = (Vec::new(), Vec::new());
            scan.begin_rounds();
            while rounds.len() < whole.len() {
                rounds.extend(read_in_order(&mut scan, ReadMode::Round(&is_due)).unwrap());
            }
            assert!(rounds == whole, "{paths:?}");
            drop((scan, others));
            let mut scan = open(&context, paths.iter().map(Input::path)).unwrap();
            scan.make_room(|_| 0).unwrap();
            for reading in [ReadMode::ConsumingUntil(&is_due), ReadMode::LAST] {
                rest.extend(read_in_order(&mut scan, reading).unwrap());
            }
            assert!(rest == whole, "{paths:?}");
        }
        assert_eq!(context.budget.available(), budget);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_that_is_not_cached_stays_out_of_the_cache() {
    use crate::sys::fs::File;
    let (directory, mut context) = (tempdir().unwrap(), context_with_blocks_of(4096));
    context.tuning.direct_read_size = 32 << 10;
    let (path, text) =
        (directory.path().join("cold"), crate::testing::setup::lines(300_000, |it| it as u64));
    fs::write(&path, &text).unwrap();
    let mut scan = open(&context, [Input::path(&path)]).unwrap();
    scan.make_room(|_| 0).unwrap();
    assert_eq!(scan.read_ahead.memory(&context), 0);

    let file = File::open(&path).unwrap();
    file.sync().unwrap();
    file.open_direct().inspect(|direct| direct.evict(0..text.len() as u64));
    // Some file systems keep all their files in memory, or cannot be read directly.
    if file.is_cached(text.len() as u64 / 2) {
        return;
    }
    scan.make_room(|_| 0).unwrap();
    assert!(read_in_order(&mut scan, ReadMode::LAST).unwrap() == text);
    let cached = (0..20).rev().filter(|place| file.is_cached(place * 150_000)).count();
    assert!(cached < 10, "{cached} of 20 places are cached");
}
