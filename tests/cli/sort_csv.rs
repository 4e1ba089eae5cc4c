//! `sort --csv`

use crate::shell::Shell;

const HEADER: &str = "name,price,n\r\n";
const ROWS: [&str; 4] =
    ["\"b,\"\"x\"\"\",\"10\",1\r\n", "a,9,2\r\n", "\"a\nb\",9.5,3\r\n", "\"a\",100,4\r\n"];

fn with_rows() -> Shell {
    let shell = Shell::new();
    shell.write("rows", format!("\u{feff}{HEADER}{}\r\n", ROWS.concat()));
    shell
}

#[test]
fn columns_go_by_name_or_position_and_compare_without_their_quotes() {
    let shell = with_rows();
    for (flags, order) in [
        ("", &[3, 1, 2, 0][..]),
        ("-r", &[0, 2, 1, 3]),
        ("-k price:n", &[1, 2, 0, 3]),
        ("-k pricenr", &[3, 0, 2, 1]),
        ("-n -k2,2", &[1, 2, 0, 3]),
        ("-k name -k n:r", &[3, 1, 2, 0]),
        ("-k name,price", &[3, 1, 2, 0]),
        ("-s -k name", &[1, 3, 2, 0]),
        ("-u -k name", &[1, 2, 0]),
    ] {
        let expected = order.iter().fold(HEADER.to_owned(), |text, &row| text + ROWS[row]);
        let sort = format!("linemill sort --csv {flags}");
        let script = format!("{sort} rows | tee sorted | {sort} -c; {sort} -m sorted /dev/null");
        assert_eq!(shell.output(&script), expected, "{flags}");
    }
}

#[test]
fn the_delimiter_that_a_message_advises_is_understood() {
    let shell = Shell::new();
    shell.write("tabs", "a\tb\n1\tz\n2\ty\n");
    shell.assert_refuses("linemill sort --csv -k 2 tabs", &[r"-t '\t'"]);
    assert_eq!(shell.output(r"linemill sort -t '\t' --csv -k b tabs"), "a\tb\n2\ty\n1\tz\n");
}

#[test]
fn quoted_newlines_survive_runs_on_disk() {
    let shell = Shell::new();
    shell.output(r#"rows() { echo n,text; seq "$@" | sed 's/.*/&,"one\n&"/'; }; rows 900000 > up; rows 900000 -1 1 > down"#);
    let stats = shell.stats("linemill sort --csv -k n:n down -o out --memory 16M --stats=json");
    assert_eq!((&stats["plan"], shell.output("cmp up out")), (&"runs".into(), String::new()));
}

#[test]
fn a_wrong_column_or_quote_is_refused_before_anything_is_printed() {
    let shell = with_rows();
    shell.write("semicolons", "a;b\n1;2\n");
    shell.write("open", "a,b\n\"1,2\n\"3\",4\n");
    for (flags, phrase) in [
        ("-k cost rows", "only 'name', 'price', 'n'"),
        ("-k 4 rows", "only the columns"),
        ("-k name:x rows", "only the letters"),
        ("-k 1.2 rows", "whole columns"),
        ("--header=0 -k name rows", "write a number"),
        ("-k 1 semicolons", "-t ';'"),
        ("rows open", "headers differ"),
        ("open -o out", "quote"),
    ] {
        shell.assert_refuses(&format!("linemill sort --csv {flags}"), &[phrase]);
    }
    assert_eq!(
        shell.output("linemill sort --csv -t ';' -k b semicolons; linemill sort --csv -k b"),
        "a;b\n1;2\n"
    );
}
