//! The targets of the fuzzers in `fuzz/`. Each target takes any bytes, and panics if a parser is at fault.

pub mod golden;

use std::ffi::OsStr;
use std::io::{Cursor, Write};
use std::os::unix::ffi::OsStrExt;
use std::sync::{Arc, LazyLock};

use bstr::ByteSlice;

use crate::api::{Count, Counts, Tally};
use crate::cli::flags::size::{parse_count, parse_memory, parse_size};
use crate::cli::sort::{values, words};
use crate::context::{Context, LEAST_MEMORY, Resources};
use crate::error::Result;
use crate::exec::filter::FilterOutputs;
use crate::exec::parquet::RowCopier;
use crate::format::csv::CsvDialect;
use crate::format::{FORMAT_NAMES, Framing};
use crate::input::Input;
use crate::job::lookup::OpenTally;
use crate::job::select::{SelectSpec, SelectionEncoder};
use crate::key::{Key, Tokens};
use crate::order::{EntryEncoder, OrderSpec, SortKeySpec};
use crate::sys::thread::monitor::Monitor;
use crate::sys::tuning::Tuning;

/// Runs the fuzz target named `target` on `bytes`.
pub fn run(target: &str, bytes: &[u8]) {
    let Some((&choice, rest)) = bytes.split_first() else { return };
    match target {
        "tally" => _ = tally(bytes),
        "checkpoint" => checkpoint(choice, rest),
        "log" => _ = log(choice, rest),
        "sort-keys" => _ = sort_keys(choice, rest),
        "options" => _ = options(choice, rest),
        "container" => _ = container(rest),
        _ => panic!("there is no target {target}"),
    }
}

/// Returns whether checksums are ignored. They are for the `tally` target, which would never get past one.
#[cfg(fuzzing)]
pub fn ignores_checksums() -> bool {
    static IS_TALLY: LazyLock<bool> =
        LazyLock::new(|| std::env::var("TARGET").is_ok_and(|target| target == "tally"));
    *IS_TALLY
}

fn context(block_size: usize) -> Context {
    static SHARED: LazyLock<Context> =
        LazyLock::new(|| Context::new(&Resources::new().memory(LEAST_MEMORY).threads(1)).unwrap());
    let tuning =
        Tuning { block_size, structure_limit: 1 << 16, hash_seed: Some(1), ..SHARED.tuning };
    Context { monitor: Arc::new(Monitor::new(None, None)), tuning, ..SHARED.clone() }
}

fn input(bytes: &[u8]) -> Input {
    Input::reader(Cursor::new(bytes.to_vec()))
}

fn counts(key: Key, bytes: &[u8], block_size: usize) -> Result<Vec<(Vec<u8>, u64)>> {
    let counts =
        Counts::of(Count::new().key(key).spec.list(&context(block_size), [Ok(input(bytes))])?)?;
    counts.map(|entry| entry.map(|entry| (entry.key().to_vec(), entry.count()))).collect()
}

/// Checks that the listing of a tally that passes `verify` is in order, and has as many keys as its totals say.
fn tally(bytes: &[u8]) -> Result<()> {
    let mut tally = OpenTally::open(&context(4096), input(bytes)).map(Tally)?;
    let (verdict, counts) = (tally.verify(), counts(tally.key().clone(), bytes, 4096));
    let _ = ["", "key/5", "\u{ffff}"].map(|key| tally.lookup(key));
    if let (Ok(()), Ok(counts)) = (verdict, counts) {
        assert!(counts.is_sorted_by(|a, b| a.0 < b.0));
        assert_eq!(counts.len() as u64, tally.totals().distinct);
    }
    Ok(())
}

/// Resumes a golden job with `manifest`, given a valid checksum, in place of the job's own manifest.
fn checkpoint(choice: u8, manifest: &[u8]) {
    let sealed = [manifest, &crc32c::crc32c(manifest).to_le_bytes()].concat();
    // Bytes that are not a manifest would only make the job start anew.
    if crate::store::checkpoint::is_a_manifest(&sealed) {
        let (job, directory) =
            (usize::from(choice) % golden::JOBS.len(), tempfile::tempdir().unwrap());
        std::fs::write(golden::unpack(golden::LATEST_FORMAT, job, directory.path()), sealed)
            .unwrap();
        golden::run(job, directory.path(), golden::tuning());
    }
}

/// Checks that the fields of a Parquet file or an archive do not depend on where blocks end, and that a copy of a Parquet
/// file has the same.
fn container(bytes: &[u8]) -> Option<()> {
    let key = Key::json().fields("a,b,c.0,d,e,f");
    let answer = counts(key.clone(), bytes, 4096).ok();
    assert_eq!(answer, counts(key.clone(), bytes, 64).ok());
    let (context, job) = (
        Context { writes_parquet: true, is_command: true, ..context(4096) },
        SelectSpec::default(),
    );
    let keys = job.open(&context, [Ok(input(bytes))]).ok()?;
    let (copier, mut copy) = (RowCopier::of(&keys.input).ok()??, Vec::new());
    let mut rows = copier.no_rows();
    let encode: SelectionEncoder = &|out, row| out.write_all(&[row, b"\n"].concat());
    job.write(&context, keys, FilterOutputs::of(&mut |text| rows.push(text)), encode).ok()?;
    copier.check_schemas().ok()?;
    copier
        .write(None, &rows, &mut |bytes| {
            copy.write_all(bytes).map_err(|it| crate::Error::io("copy", it))
        })
        .ok()?;
    assert_eq!(counts(key, &copy, 4096).ok()?, answer?);
    Some(())
}

/// Checks that the fields of a log do not depend on where blocks end.
fn log(choice: u8, text: &[u8]) -> Result<()> {
    let names = "ip user time day hour minute method path status bytes referer agent";
    let field = |index: u8| names.split(' ').cycle().nth(index.into()).unwrap();
    let fields = [field(choice % 16), field(choice / 16)].join(",");
    // The first line serves as a format string too.
    let format = text.lines().next().unwrap_or_default().to_str_lossy();
    let formats = FORMAT_NAMES.into_iter().chain([&*format]).map(Key::log_format);
    for key in formats.chain([Key::log(), Key::logfmt()]).map(|key| key.fields(&fields)) {
        assert_eq!(counts(key.clone(), text, 4096).ok(), counts(key, text, 64).ok());
    }
    Ok(())
}

/// Encodes the second and third lines of `text` with the sort keys in its first line. Checks that the two entries
/// compare as `-m` compares the lines, and that they decode to those lines.
fn sort_keys(choice: u8, text: &[u8]) -> Option<()> {
    let (mut lines, is_set) = (text.split_str("\n"), |bit: u8| choice >> bit & 1 == 1);
    let csv =
        is_set(0).then_some(Framing { csv: Some(CsvDialect::quoted(b',')), ..Framing::LINES });
    let parse = |key| {
        if is_set(0) { SortKeySpec::parse_for_csv(key, None) } else { SortKeySpec::parse(key) }
    };
    let keys = lines.next()?.to_str().ok()?.split_whitespace().take(4).map(parse);
    let spec = OrderSpec {
        paths: Vec::new(),
        limit: None,
        keys: keys.collect::<Result<_, _>>().ok()?,
        letters: crate::order::Letters::default().with('r', is_set(1)),
        separator: is_set(2).then_some(b','),
        csv,
        is_stable: is_set(3),
        is_unique: is_set(4),
    };
    let order = spec.settle(|| Ok(1)).ok()?;
    let written = |write: &dyn Fn(&mut [u8]) -> usize| {
        let mut room = vec![0; 64 * text.len() + 4096];
        let length = write(&mut room);
        room[..length].to_vec()
    };
    let [a, b] = [(0, lines.next()?), (1, lines.next()?)].map(|(position, line)| {
        let entry = written(&|room| order.encode(line, line.len(), position, room));
        let mut restored = Vec::new();
        order.write_line(&mut restored, &entry).unwrap();
        assert_eq!(restored.as_bstr(), line.as_bstr());
        (entry, written(&|room| order.encode_keys(line, room)), line)
    });
    let tie = if order.compares_lines() { 0.cmp(&0) } else { 0.cmp(&1) };
    assert_eq!(a.0.cmp(&b.0), order.compare([&a.1, a.2], [&b.1, b.2]).then(tie));
    Some(())
}

/// Parses `bytes` as a size, as the command line of `sort`, or as key options, depending on `choice`. Key options are
/// four lines (fields, a condition, a sum and a regex), followed by the text to count. The upper half of the choices adds tokens.
fn options(choice: u8, bytes: &[u8]) -> Option<()> {
    let syntaxes = [Key::record(), Key::record().blanks(), Key::csv(), Key::json(), Key::log()];
    let Some(mut key) = syntaxes.get(usize::from(choice % 7)).cloned() else {
        if choice % 7 == 5 {
            let words = bytes.split_str(" ").map(|word| OsStr::from_bytes(word).to_owned());
            return words::parse(words, Default::default()).ok().map(drop);
        }
        let text = bytes.to_str().ok()?;
        let _ =
            (parse_count(text), parse_memory(text), parse_size(text), values::buffer_size(text));
        return Some(());
    };
    let mut lines = bytes.splitn_str(5, "\n");
    for option in [Key::fields, Key::condition, Key::sum, Key::regex] {
        key = match lines.next()?.to_str().ok()? {
            "" => key,
            value => option(key, value),
        };
    }
    let kinds = [Tokens::Words, Tokens::Blanks, Tokens::Chars, Tokens::Lines, Tokens::Matches];
    if let Some(variant) = choice.checked_sub(128).map(|rest| usize::from(rest / 7)) {
        key = key
            .tokens(kinds[variant % 5])
            .ngram(1 + variant as u64 / 5)
            .ignore_case(variant % 2 == 0);
    }
    let text = lines.next()?;
    assert_eq!(counts(key.clone(), text, 4096).ok(), counts(key, text, 64).ok());
    Some(())
}

#[test]
fn no_changed_byte_in_a_container_makes_its_reader_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["snappy", "deltas", "codecs", "zip", "tar"] {
        let path = format!("{}/tests/fuzz/container/seed-{name}", env!("CARGO_MANIFEST_DIR"));
        let seed = &std::fs::read(path).unwrap()[1..];
        assert_eq!(container(seed).is_some(), seed.starts_with(b"PAR1"), "{name}");
        for _ in 0..300 {
            let mut changed = seed.to_vec();
            changed[random.usize(..seed.len())] = random.u8(..);
            container(&changed);
        }
    }
}

#[test]
fn every_seed_and_find_passes() {
    let (root, mut inputs) = (concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fuzz"), 0);
    for entry in walkdir::WalkDir::new(root).min_depth(2) {
        let path = entry.unwrap().path().to_owned();
        let target = path.parent().and_then(std::path::Path::file_name).unwrap();
        println!("{}", path.display());
        run(target.to_str().unwrap(), &std::fs::read(&path).unwrap());
        inputs += 1;
    }
    assert!(inputs >= 10);
}
