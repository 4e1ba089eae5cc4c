//! Bad input exits with 2 and one message of cause and remedy, and nothing is lost or left behind.

use crate::shell::Shell;

#[test]
fn a_missing_file_spares_the_old_output() {
    let shell = Shell::new();
    shell.write("old", "kept\n");
    shell.assert_refuses(
        "linemill top old gone -o old",
        &["'gone'", "No such file", "check the path"],
    );
    shell.assert_refuses("linemill top $'\\e[2J' -o new", &[r"'\x1b[2J'"]);
    assert_eq!(shell.output("cat old"), "kept\n");
}

#[test]
fn an_unreadable_file_is_named() {
    let shell = Shell::new();
    // Permissions do not stop root, but nobody can open a socket file.
    let _socket = std::os::unix::net::UnixListener::bind(shell.path("socket")).unwrap();
    shell.assert_refuses("linemill top socket", &["cannot read 'socket'"]);
}

#[test]
fn bad_flags_say_what_to_write() {
    let shell = Shell::new();
    shell.assert_refuses("linemill top --memory 512", &["512M"]);
    shell.assert_refuses("linemill top --memory 1M", &["16M"]);
    shell.assert_refuses("linemill top -n -1", &["0 or more"]);
    shell.assert_refuses("linemill generate urls lots", &["a number and a unit"]);
}

#[test]
fn a_line_too_long_names_a_cap_that_holds_it() {
    let shell = Shell::new();
    shell.write("wide", format!("a\n{}\na\n", "x".repeat(3 << 20)));
    for script in ["linemill top wide", "cat wide 2>&- | linemill top"] {
        shell.assert_refuses(&format!("{script} --memory 16M -o out"), &["line 2", "--memory 24M"]);
        assert_eq!(shell.output(&format!("{script} --memory 24M -n 1")), "2\ta\n");
    }
}

#[test]
fn an_endless_line_is_refused() {
    Shell::new().assert_refuses("linemill top --memory 16M /dev/zero", &["line 1", "at least"]);
}

#[test]
fn an_output_that_cannot_be_written_is_not_left_in_part() {
    let shell = Shell::new();
    shell.output("seq 100000 > numbers; echo kept > old; echo kept > locked; chmod 444 locked");
    let top = "linemill top -n 100000 numbers";
    shell.assert_refuses(&format!("ulimit -f 8; {top} -o new"), &["'new'", "too large", "ulimit"]);
    shell.assert_refuses(&format!("ulimit -f 8; {top} -o old"), &["'old'"]);
    shell.assert_refuses(&format!("{top} -o locked"), &["'locked'", "permissions"]);
    shell.assert_refuses(&format!("{top} -o nowhere/new"), &["'nowhere/new'", "check the path"]);
    if cfg!(target_os = "linux") {
        shell.assert_refuses(&format!("{top} > /dev/full"), &["No space left", "free some space"]);
    }
    assert_eq!(shell.output("cat old locked"), "kept\nkept\n");
}

#[test]
fn a_temporary_directory_that_fails_is_named_and_left_empty() {
    let shell = Shell::new();
    shell.output("seq 1000000 > numbers; mkdir scratch");
    let top = "linemill top --least --memory 16M numbers -o out";
    shell.assert_refuses(&format!("ulimit -f 64; {top} -T scratch"), &["'scratch'", "--temp-dir"]);
    shell.assert_refuses(&format!("TMPDIR=nowhere {top}"), &["'nowhere'", "--temp-dir"]);
}
