//! `-o` and standard output.

use crate::shell::Shell;

#[test]
fn the_output_may_be_an_input_and_keeps_its_mode() {
    let script = "echo a > file; chmod 640 file; linemill top file -o file; cat file; ls -l file";
    let printed = Shell::new().output(script);
    assert!(printed.starts_with("1\ta\n-rw-r-----"), "{printed}");
}

#[test]
fn a_symlink_is_followed() {
    let script = "ln -s target link; echo a | linemill top -o link; test -L link; cat target";
    assert_eq!(Shell::new().output(script), "1\ta\n");
}

#[test]
fn pipes_and_devices_are_written_straight_into() {
    let script = "
        mkfifo fifo; cat fifo & echo a | linemill top -o fifo; wait; test -p fifo
        echo b | linemill top -o /dev/stdout";
    assert_eq!(Shell::new().output(script), "1\ta\n1\tb\n");
}

#[test]
fn a_directory_does_not_include_the_output() {
    let script = "echo a > file; linemill top . > out; linemill top . -o out; cat out";
    assert_eq!(Shell::new().output(script), "1\ta\n");
}

#[test]
fn a_closed_pipe_ends_the_command_silently() {
    let script = "set -o pipefail; seq 100000 | linemill top -n 100000 | head -1";
    assert_eq!(Shell::new().output(script), "1\t1\n");
}
