//! Runs random commands through this `sort` and through GNU's, in memory and spilling.
//!
//! `GNU_SORT` names the program, which must be of coreutils 9.11. `SORT_CASES` is how many cases to
//! run, and `SORT_SEED` is the seed of the first case.

mod flags;
mod text;

use std::ffi::OsString;
use std::fs;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;
use std::process::{Command, Stdio};

use bstr::{BString, ByteSlice};
use fastrand::Rng;

use self::flags::Flags;
use crate::cli::sort::words::{Dialect, parse};
use crate::context::Resources;
use crate::store::output_file::OutputFile;
use crate::sys::tuning::Tuning;

#[derive(Debug, PartialEq)]
struct SortOutcome {
    status: i32,
    /// The standard output, and then the content of each of the case's files.
    texts: Vec<BString>,
    disorder: BString,
}

#[derive(Debug)]
struct Case {
    words: Vec<OsString>,
    /// The path of each file, and its content before the command runs.
    files: Vec<(String, BString)>,
    dialect: Dialect,
    flags: Flags,
    threads: usize,
    tuning: Tuning,
}

impl Case {
    fn new(seed: u64, directory: &Path, gnu: &str) -> Self {
        let random = &mut Rng::with_seed(seed);
        let (flags, dialect) = (Flags::new(random), flags::dialect(random));
        let path = |name: &str| directory.join(name).to_str().unwrap().to_owned();
        let count = if flags.is_check && random.u8(..20) > 0 { 1 } else { random.usize(1..6) };
        let mut files: Vec<_> = text::texts(random, count, &flags)
            .enumerate()
            .map(|(number, text)| (path(&number.to_string()), BString::from(text)))
            .collect();
        if flags.needs_order && random.bool() {
            for (name, text) in &mut files {
                fs::write(&name, &text).unwrap();
                let order = flags.order.iter().flatten().cloned().map(OsString::from_vec);
                *text = gnu_command(gnu, Dialect::default())
                    .args(order)
                    .arg(name)
                    .output()
                    .unwrap()
                    .stdout
                    .into();
            }
        }
        let mut operands: Vec<Vec<u8>> = files.iter().map(|file| file.0.clone().into()).collect();
        if random.u8(..20) == 0 {
            files.push((path("list"), operands.join(&0).into()));
            operands = vec![format!("--files0-from={}", path("list")).into()];
        }
        let mut groups = [flags.order.clone(), flags.others.clone()].concat();
        if random.u8(..30) == 0 {
            files.push((path("out"), "old".into()));
            groups.push(vec![b"-o".into(), path(pick(random, &["out", "0"])).into()]);
        }
        groups.insert(
            if random.u8(..5) == 0 { random.usize(..=groups.len()) } else { groups.len() },
            operands,
        );
        let spilling = Tuning {
            block_size: pick(random, &[7, 64, 500]),
            structure_limit: pick(random, &[128, 256, 1024, 4096]),
            // A small arena leaves enough memory to keep the runs there.
            best_arena: pick(random, &[4096, usize::MAX, usize::MAX, usize::MAX]),
            fan_in_limit: pick(random, &[2, 3, usize::MAX]),
            ..Tuning::default()
        };
        let words = groups.into_iter().flatten().map(OsString::from_vec).collect();
        let tuning = pick(random, &[Tuning::default(), spilling]);
        Self { words, files, dialect, flags, threads: random.usize(1..4), tuning }
    }

    /// Resets the files and calls `run`, which returns the exit status, standard output and standard error.
    fn observe(&self, run: impl FnOnce() -> (i32, Vec<u8>, Vec<u8>)) -> SortOutcome {
        self.files.iter().for_each(|(name, text)| fs::write(name, text).unwrap());
        let (status, output, errors) = run();
        let texts =
            [output].into_iter().chain(self.files.iter().map(|file| fs::read(&file.0).unwrap()));
        let settle = |text: Vec<u8>| {
            let mut lines: Vec<_> = text.split_inclusive(|byte| b"\n\0".contains(byte)).collect();
            // The two programs draw different random orders, but must agree on which lines are equal.
            if self.flags.is_random {
                lines.sort();
            }
            lines.concat().into()
        };
        let disorder =
            errors.split_once_str("sort: ").filter(|_| status == 1).unwrap_or_default().1;
        SortOutcome { status, texts: texts.map(settle).collect(), disorder: disorder.into() }
    }

    /// Runs linemill's `sort`. Returns its exit status, standard output and standard error, and whether it spilled.
    fn run_ours(&self) -> ((i32, Vec<u8>, Vec<u8>), bool) {
        let Ok(flags) = parse(self.words.iter().cloned(), self.dialect) else {
            return ((2, Vec::new(), Vec::new()), false);
        };
        let [output, mut errors] = [(); 2].map(|()| tempfile::tempfile().unwrap());
        let [output_name, errors_name] =
            [&output, &errors].map(|file| format!("/dev/fd/{}", file.as_raw_fd()));
        let ((task, common, adjust), mut has_spilled) = (flags.into_parts().unwrap(), false);
        let adjust = |resources: &mut Resources| {
            (resources.tuning, resources.threads, resources.notify) =
                (self.tuning, self.threads, None);
            adjust(resources);
        };
        let open =
            |_: &_, path: Option<&Path>| OutputFile::create(path.unwrap_or(output_name.as_ref()));
        let outcome = common.run_with(adjust, open, |session| {
            let outcome = task.run(session, &mut errors);
            has_spilled = session.context.monitor.bytes_spilled() > 0;
            outcome
        });
        let status = outcome.map_or(2, |is_sorted| (!is_sorted).into());
        ((status, fs::read(&output_name).unwrap(), fs::read(errors_name).unwrap()), has_spilled)
    }
}

fn pick<T: Copy>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())]
}

fn gnu_command(gnu: &str, dialect: Dialect) -> Command {
    let mut command = Command::new(gnu);
    command.stdin(Stdio::null()).env_clear().env("LC_ALL", "C");
    command.envs(dialect.is_posixly_correct.then_some(("POSIXLY_CORRECT", "1")));
    command.envs(dialect.is_posix_2001.then_some(("_POSIX2_VERSION", "200112")));
    command
}

#[test]
#[ignore = "needs GNU sort 9.11 in GNU_SORT"]
fn sort_agrees_with_gnu() {
    let gnu = std::env::var("GNU_SORT").expect("GNU_SORT names GNU sort");
    let version = Command::new(&gnu).arg("--version").output().unwrap().stdout;
    assert!(version.starts_with(b"sort (GNU coreutils) 9.11\n"), "{}", version.as_bstr());
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let (first, cases) = (setting("SORT_SEED", 0), setting("SORT_CASES", 3000));

    let (directory, mut by_status, mut spills) = (tempfile::tempdir().unwrap(), [0; 3], 0);
    for seed in first..first + cases {
        let case = Case::new(seed, directory.path(), &gnu);
        let mut theirs = case.observe(|| {
            let output = gnu_command(&gnu, case.dialect).args(&case.words).output().unwrap();
            (output.status.code().unwrap(), output.stdout, output.stderr)
        });
        // GNU may have emptied its output before it fails, where ours must leave every file as it was.
        if theirs.status == 2 {
            theirs.texts = case.observe(|| (2, Vec::new(), Vec::new())).texts;
        }
        let ours = case.observe(|| {
            let (outcome, has_spilled) = case.run_ours();
            spills += u64::from(has_spilled);
            outcome
        });
        assert_eq!(ours, theirs, "seed {seed}: {case:?}");
        by_status[ours.status as usize] += 1;
    }
    println!("{cases} cases agree: {by_status:?} exit with 0, 1 and 2, and {spills} spill");
    assert!(cases < 1000 || (by_status[0] > cases / 2 && spills > cases / 10));
}
