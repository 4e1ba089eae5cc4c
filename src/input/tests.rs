use std::fs::{self, OpenOptions};
use std::io::{self, Cursor, Read, Write};
use std::path::Path;

use tempfile::tempdir;

use super::scan::pass::BlockSink;
use super::*;
use crate::context::Context;
use crate::error::{ErrorKind, Result};
use crate::format::Framing;
use crate::testing::compress::{CODECS, compress};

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
    let mut seen = vec![Vec::new(); 3];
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
