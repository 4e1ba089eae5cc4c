//! A shell in an empty directory, with `linemill` on its path.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Shell(TempDir);

impl Shell {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), content).unwrap();
    }

    pub fn run(&self, script: &str) -> Output {
        self.bash(script).output().unwrap()
    }

    /// Starts one command with `exec`, so that the child is the command and not the shell. Its output goes to pipes.
    pub fn start(&self, command: &str) -> Child {
        let mut bash = self.bash(&format!("exec {command}"));
        bash.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn bash(&self, script: &str) -> Command {
        let commands = Path::new(env!("CARGO_BIN_EXE_linemill")).parent().unwrap();
        let path = format!("{}:{}", commands.display(), std::env::var("PATH").unwrap());
        let mut bash = Command::new("bash");
        bash.args(["-ec", script]).current_dir(&self.0).stdin(Stdio::null());
        bash.env("PATH", path).env("LC_ALL", "C");
        bash
    }

    /// Returns the standard output of a script, which must succeed with nothing on standard error.
    #[track_caller]
    pub fn output(&self, script: &str) -> String {
        let Output { status, stdout, stderr } = self.run(script);
        assert_eq!((status.code(), &*text(stderr)), (Some(0), ""), "{script}");
        text(stdout)
    }

    /// Asserts what each script prints.
    #[track_caller]
    pub fn assert_prints(&self, cases: &[(&str, &str)]) {
        for (script, expected) in cases {
            assert_eq!(self.output(script), *expected, "{script}");
        }
    }

    /// Returns the standard output and the standard error of a script, which must succeed.
    #[track_caller]
    pub fn output_and_notice(&self, script: &str) -> (String, String) {
        let Output { status, stdout, stderr } = self.run(script);
        let notice = text(stderr);
        assert_eq!(status.code(), Some(0), "{script}: {notice}");
        (text(stdout), notice)
    }

    /// Asserts what a script prints, and that it gives one notice, which has all of `phrases`.
    #[track_caller]
    pub fn assert_notes(&self, script: &str, expected: &str, phrases: &[&str]) {
        let (printed, notice) = self.output_and_notice(script);
        assert_eq!((&*printed, notice.lines().count()), (expected, 1), "{script}: {notice}");
        assert!(phrases.iter().all(|phrase| notice.contains(phrase)), "{script}: {notice}");
    }

    /// Calls [`Self::assert_notes`], and asserts that the script fails when `--strict=all` is appended to it.
    #[track_caller]
    pub fn assert_notes_unless_strict(&self, script: &str, expected: &str, phrases: &[&str]) {
        self.assert_notes(script, expected, phrases);
        let status = self.run(&format!("{script} --strict=all")).status;
        assert_eq!(status.code(), Some(2), "{script}");
    }

    /// Returns the statistics that a script with `--stats=json` writes to standard error.
    #[track_caller]
    pub fn stats(&self, script: &str) -> Value {
        let report = text(self.run(script).stderr);
        let report = report.strip_suffix("linemill ended with 0\n").unwrap_or(&report);
        serde_json::from_str(report).unwrap_or_else(|_| panic!("{script}: {report}"))
    }

    /// Asserts that a script prints no result, leaves no file, and exits 2 with all of `phrases`.
    #[track_caller]
    pub fn assert_refuses(&self, script: &str, phrases: &[&str]) {
        let files = self.output("ls -AR");
        let Output { status, stdout, stderr } = self.run(script);
        let message = text(stderr);
        assert_eq!((status.code(), &*text(stdout)), (Some(2), ""), "{script}: {message}");
        assert!(phrases.iter().all(|phrase| message.contains(phrase)), "{script}: {message}");
        assert!(message.matches("linemill: ").count() <= 1, "{script}: {message}");
        assert_eq!(self.output("ls -AR"), files, "{script}");
    }
}

pub fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}
