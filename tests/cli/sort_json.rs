//! `linemill sort --json`, `--limit` and directories

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.output("mkdir logs");
    shell.write(
        "logs/1.jsonl",
        "\u{feff}{\"a\":{\"ms\":20},\"s\":\"\\u0062\"}\r\n\r\n{\"a.ms\":1e-05,\"s\":\"a\"}\r\n",
    );
    shell.write(
        "logs/2.jsonl",
        "{\"s\":\"b\",\"a\":{\"ms\":\"-3\"}}\n{\"s\":null,\"a\":{\"ms\":1.5E2}}",
    );
    shell.write("logs/README", "no records\n");
    shell
}

#[test]
fn json_is_sorted_by_the_values_at_paths() {
    let shell = shell();
    for (flags, expected) in [
        ("-k a.ms:n", "-3 1e-05 20 1.5E2"),
        ("-k a.ms -g -r --limit 2", "1.5E2 20"),
        ("-k s:r -k a.ms:n", "-3 20 1e-05 1.5E2"),
        ("-k s -u", "1.5E2 1e-05 20"),
        ("-k s:r -ms --limit 3", "20 -3 1e-05"),
    ] {
        let script = format!(
            "linemill sort --json {flags} logs --include '*.jsonl' | linemill select --json -f a.ms | xargs"
        );
        assert_eq!(shell.output(&script).trim_end(), expected, "{flags}");
    }
    shell.output("linemill sort --json -k s:r -c logs/1.jsonl");
}

#[test]
fn a_key_that_may_be_misread_gets_a_notice() {
    let shell = Shell::new();
    let (ten, nine) = ("{\"n\":10}\n", "{\"n\":9}\n");
    shell.write("in", [nine, ten].concat());
    shell.assert_notes_unless_strict(
        "linemill sort --json -k n in",
        &[ten, nine].concat(),
        &["2 numbers as text", "add :n"],
    );
    shell.assert_notes_unless_strict(
        "linemill sort --json -k m:n --limit 1 in",
        ten,
        &["2 records without a key", "no field 'm'"],
    );
    shell.assert_notes(
        "echo '{\"n\":\"x\"}' | linemill sort --json -k n:n",
        "{\"n\":\"x\"}\n",
        &["read as a number"],
    );
    shell.assert_notes("echo '{\"n\":' | linemill sort --json -k n", "{\"n\":\n", &["not JSON"]);
}

#[test]
fn what_cannot_be_sorted_is_refused() {
    let shell = shell();
    for (script, phrase) in [
        ("printf '[\\n{}\\n]\\n' | linemill sort --json -k a", "JSON Lines"),
        ("linemill sort --json -k a..b logs", "cannot use the key"),
        ("linemill sort logs", "is a directory"),
        ("linemill sort --include '*.jsonl' logs", "add --csv, --tsv or --json"),
        ("linemill sort --json -c logs", "a check takes one file"),
        ("linemill sort -c --limit 1 logs/README", "--limit and a check"),
    ] {
        shell.assert_refuses(script, &[phrase]);
    }
}

#[test]
fn a_limit_counts_the_records_under_the_header() {
    let shell = Shell::new();
    shell.output(r#"mkdir in; printf 'n\n"3\n"\n1\n' > in/a; printf 'n\n1\n4\n' | gzip > in/b"#);
    shell.assert_prints(&[
        ("linemill sort --csv --limit 3 in", "n\n1\n1\n\"3\n\"\n"),
        ("linemill sort --csv --limit 0 in -o in/c; linemill sort --csv -u --limit 9 in -o in/c; cat in/c", "n\n1\n\"3\n\"\n4\n"),
    ]);
}
