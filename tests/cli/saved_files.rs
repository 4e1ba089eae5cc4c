//! A file as people save it gives the same result as the clean file, or a message that names the remedy.

use crate::shell::Shell;

#[test]
fn columns_are_found_in_each_file_and_printed_under_one_header() {
    let shell = Shell::new();
    shell.write("a", "\u{feff}id,city\r\n1,\"Oslo\r\nN\"\r\n\r\n2,Rome");
    shell.write("b", "city,id\nRome,3\n");
    shell.write("c", "\"id\",\"city\"\n4,Rome\n5,Bern\n");
    shell.assert_prints(&[
        ("linemill count --csv -f city a b /dev/null", "1\tOslo\\r\\nN\n2\tRome\n"),
        (
            "linemill dedup --csv -f city a c --removed r; cat r",
            "id,city\r\n1,\"Oslo\r\nN\"\r\n2,Rome\n5,Bern\nid,city\r\n4,Rome\n",
        ),
    ]);
    shell.assert_refuses("linemill dedup --csv -f city a b", &["headers differ"]);
}

#[test]
fn rows_of_empty_cells_are_counted_and_told() {
    let shell = Shell::new();
    shell.write("sheet", "id,city\n1,Oslo\n,\n,\n");
    let (printed, notice) = shell.output_and_notice("linemill count --csv -f city sheet");
    assert!(printed == "2\t\n1\tOslo\n" && notice.contains("line 3 of 'sheet'"), "{notice}");
    assert_eq!(shell.output(r"linemill count --csv -f city sheet --match '\w'"), "1\tOslo\n");
}

#[test]
fn what_is_ambiguous_names_the_option_that_helps() {
    let shell = Shell::new();
    for (text, flags, phrases) in [
        ("id;city\n1;Oslo\n", "--csv -d , -f city", ["no column 'city'", "-d ';'"]),
        ("id;city\n1;Oslo\n", "--csv -f 1", ["one column", "-d ';'"]),
        ("Report,May\nid,city\n1,Oslo\n", "--csv -f city", ["'Report'", "--header=N"]),
        ("Report,\nid,city\n1,Oslo\n", "--csv -f 2", ["title", "--header=N"]),
        ("id,city\n", "--csv -f town", ["no column 'town'", "'id', 'city'"]),
        ("id,id\n1,2\n", "--csv -f id", ["two columns", "position"]),
        ("id,city\r1,Oslo\r", "--csv -f id", ["carriage return", "tr "]),
        ("id,city\n1,\"Oslo\n2,Rome\n", "--csv -f id", ["line 2", "quote"]),
        ("id,city\n1,\"Oslo\n2,\"Rome\"\n", "--csv -f id", ["line 2", "quote"]),
        ("[\n {\"id\": 1}\n]\n", "--json -f id", ["JSON array", "jq -c"]),
        ("[{\"id\":1},{\"id\":2}]", "--json -f id", ["JSON array", "jq -c"]),
        ("a b\tc\n", "-f 2", [r"-d '\t'", "-d blanks"]),
        (
            "hello world\n",
            "--log -f path",
            ["not a line of a common or combined log", "'hello world'"],
        ),
    ] {
        shell.write("file", text);
        shell.assert_refuses(&format!("linemill top {flags} file"), &phrases);
        shell.assert_refuses(&format!("cat file | linemill count {flags}"), &phrases);
    }
}

#[test]
fn endless_nesting_and_an_endless_quote_are_stopped_under_the_least_cap() {
    let shell = Shell::new();
    shell.write("deep", format!("{{\"a\":1}}\n{{\"a\":{}\n", "[".repeat(1 << 20)));
    let (printed, notice) = shell.output_and_notice("linemill top --json -f a deep --memory 16M");
    assert!(printed == "1\t1\n" && notice.contains("line 2 of 'deep': it is nested"), "{notice}");
    let endless =
        r#"{ echo a; echo '"'; yes; } 2> /dev/null | timeout 60 linemill top --csv --memory 16M"#;
    shell.assert_refuses(endless, &["line 2", "quote"]);
}
