//! `linemill select`

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("csv", "id,note,n\r\n1,\"a\nb\",5\r\n2,=1+1\r\n3,,7\r\n");
    shell.write("lines", "a 1 x\n\nb\\ 2\n");
    shell
}

#[test]
fn records_are_printed_as_they_were_read() {
    shell().assert_prints(&[
        (
            "linemill select --csv --where 'n>1' csv csv -n 3",
            "id,note,n\r\n1,\"a\nb\",5\r\n3,,7\r\n1,\"a\nb\",5\r\n",
        ),
        ("linemill select --csv -n 0 csv", "id,note,n\r\n"),
        ("gzip < lines | linemill select --exclude ^a", "\nb\\ 2\n"),
        ("linemill select --match 1 lines -o lines; cat lines", "a 1 x\n"),
    ]);
}

#[test]
fn fields_are_printed_in_each_format() {
    shell().assert_prints(&[
        ("linemill select --csv -f note,n csv", "a\\nb\t5\n=1+1\t\n\t7\n"),
        ("linemill select --csv -f 2 --format csv csv", "note\n\"a\nb\"\n'=1+1\n\"\"\n"),
        (
            "cat csv | linemill select --csv -f -1,2- --where 'id=3' --format json",
            "{\"n\":\"7\",\"note\":\"\",\"n\":\"7\"}\n",
        ),
        (
            "linemill select --csv -f n --where 'id=2' --format json csv 2>/dev/null",
            "{\"n\":null}\n",
        ),
        ("linemill select -f 1 lines", "a\n\nb\\\n"),
        (
            "linemill select -f 1,2- --format json lines -n 1",
            "{\"1\":\"a\",\"2\":\"1\",\"3\":\"x\"}\n",
        ),
        (
            r"linemill select -e '(?<word>\w) (\d)' --format json lines -n 1",
            "{\"word\":\"a\",\"key2\":\"1\"}\n",
        ),
    ]);
}

#[test]
fn a_limit_ends_the_job_without_waiting_for_more_input() {
    let shell = shell();
    let script = "mkfifo pipe; exec 3<> pipe; printf 'a\\nb\\nc\\n' >&3; timeout 20 linemill select -n 2 < pipe";
    assert_eq!(shell.output(script), "a\nb\n");
    shell.write("json", "{\"a\":1}\nbroken\n{\"a\":2}\n".to_owned() + &"broken\n".repeat(99_999));
    shell.assert_notes(
        "linemill select --json -f a -n 2 json",
        "1\n2\n",
        &["left out 1 record", "line 2"],
    );
    assert_eq!(shell.output("linemill select --json -f a -n 1 json --strict"), "1\n");
}

#[test]
fn mistakes_are_named() {
    let shell = shell();
    shell.write("json", "{\"name\":1}\n");
    shell.assert_notes_unless_strict(
        "linemill select --json -f name,nmae json",
        "1\t\n",
        &["no record has", "'nmae'"],
    );
    shell.assert_refuses("linemill select --format json json", &["without -f"]);
    shell.assert_refuses("linemill select -i --match A lines", &["no key", "case folding"]);
    shell.assert_refuses("linemill select -f 2-,1 --format csv lines", &["range last"]);
    shell.assert_refuses("linemill select --where 1=z lines -o lines", &["replace the input"]);
    shell.output("linemill count lines --save tally");
    shell.assert_refuses("linemill select -f 1 tally", &["is a tally"]);
}
