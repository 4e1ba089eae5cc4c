//! Outputs and streams that the system treats in its own ways.
#![cfg(target_os = "linux")]

use std::io::{Read, Write};
use std::process::Command;
use std::time::Duration;

use rustix::fs::{OFlags, XattrFlags, fcntl_setfl, getxattr, setxattr};

use crate::shell::Shell;

#[test]
fn a_file_that_is_replaced_keeps_its_attributes() {
    let shell = Shell::new();
    shell.write("f", "b\na\n");
    let has_attributes = setxattr(shell.path("f"), "user.tag", b"x", XattrFlags::empty()).is_ok();
    assert_eq!(
        shell.output("chmod 640 f; linemill sort f -o f; stat -c %a f; cat f"),
        "640\na\nb\n"
    );
    assert_eq!(getxattr(shell.path("f"), "user.tag", &mut [0u8; 8][..]).is_ok(), has_attributes);
}

#[test]
fn a_path_through_proc_is_replaced_like_any_other() {
    let script = "echo old > x; echo new | linemill dedup -o /proc/self/cwd/x; cat x; ls -A";
    assert_eq!(Shell::new().output(script), "new\nx\n");
}

#[test]
fn a_job_waits_for_streams_that_do_not_block() {
    let ((input, mut feed), (mut drain, output)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    fcntl_setfl(&input, OFlags::NONBLOCK).unwrap();
    fcntl_setfl(&output, OFlags::NONBLOCK).unwrap();
    let mut job = Command::new(env!("CARGO_BIN_EXE_linemill"))
        .arg("sort")
        .stdin(input)
        .stdout(output)
        .spawn()
        .unwrap();
    let (text, mut printed) = ("a line\n".repeat(500_000), String::new());
    // The pauses let the job find its input empty, and then its output full.
    std::thread::sleep(Duration::from_millis(200));
    feed.write_all(text.as_bytes()).unwrap();
    drop(feed);
    std::thread::sleep(Duration::from_millis(500));
    drain.read_to_string(&mut printed).unwrap();
    assert!(job.wait().unwrap().success() && printed == text);
}

#[test]
fn a_lookup_of_many_keys_reads_each_block_once() {
    let shell = Shell::new();
    shell.output("seq 100001 2 300000 | linemill count --save t");
    let stats =
        shell.stats("linemill lookup t $(seq 120000 -1 100001) --stats=json > found || true");
    assert!(
        stats["bytes_read"].as_u64().unwrap() <= shell.path("t").metadata().unwrap().len(),
        "{stats}"
    );
    shell.output(r#"seq 120000 -1 100001 | awk '{ print $1 % 2 "\t" $1 }' | cmp - found"#);
}
