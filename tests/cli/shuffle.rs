//! `linemill shuffle`

use crate::shell::Shell;

#[test]
fn records_get_the_same_order_however_they_are_saved() {
    let shell = Shell::new();
    shell.write("csv", "\u{feff}n,note\r\n1,\"a\nb\"\r\n\r\n2,x\r\n3,y\r\n4,z\r\n");
    shell.write("json", "{\"n\":1}\n\n{\"n\":2}\n{\"n\":9}\n{\"n\":3}\n{\"n\":4}");
    shell.assert_prints(&[
        ("seq 4 | linemill shuffle --seed 0", "3\n2\n1\n4\n"),
        ("linemill shuffle --seed 0 --csv csv", "n,note\r\n3,y\r\n2,x\r\n1,\"a\nb\"\r\n4,z\r\n"),
        (
            "linemill shuffle --seed 0 --json --where 'n<5' -n 3 json",
            "{\"n\":3}\n{\"n\":2}\n{\"n\":1}\n",
        ),
        ("seq 0 4 | gzip | linemill shuffle --seed 0 --header -n 1", "0\n3\n"),
        ("linemill shuffle --csv -n 0 csv", "n,note\r\n"),
    ]);
    shell.assert_notes(
        "printf '{}\\ncut\\n' | linemill shuffle --seed 0 --json",
        "cut\n{}\n",
        &["1 record without a key"],
    );
}

#[test]
fn a_seed_that_was_drawn_is_shown_and_gives_the_same_order_again() {
    let shell = Shell::new();
    let seeds = ["one", "two"].map(|name| {
        shell.stats(&format!("seq 99 | linemill shuffle --stats=json > {name}"))["seed"].clone()
    });
    assert_ne!(seeds[0], seeds[1]);
    assert_eq!(
        shell.output(&format!("seq 99 | linemill shuffle --seed {}", seeds[0])),
        shell.output("cat one")
    );
    assert!(shell.output("linemill shuffle --seed 77 --stats 2>&1").contains("seed         77\n"));
}

#[test]
fn options_that_cannot_hold_are_refused() {
    let shell = Shell::new();
    shell.write("csv", "a,b\n1,2\n");
    for (arguments, phrase) in [
        ("--per 1", "say how many with -n"),
        ("-f 1 -n 5", "--per samples each value"),
        ("--csv --per c -n 1", "has no column 'c'"),
        ("--log-format w3c", "#Fields:"),
        ("--seed -1", "--seed"),
    ] {
        shell.assert_refuses(&format!("linemill shuffle csv {arguments}"), &[phrase]);
    }
}
