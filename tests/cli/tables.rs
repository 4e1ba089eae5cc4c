//! Tables, lines and JSON that are not quite as their formats say.

use crate::shell::Shell;

#[test]
fn the_names_that_are_asked_for_show_how_a_table_is_written() {
    let shell = Shell::new();
    for (top, rows) in [
        ("city;n\n", ["Rome;2,5\n", "Oslo;1\n"]),
        ("n\tcity\n", ["2\tRome\n", "1\tOslo\n"]),
        ("n|city\r\n", ["2|Rome\r\n", "1|\"Oslo\"\r\n"]),
        ("sep=;\nn;city\n", ["2;Rome\n", "1;Oslo\n"]),
        ("# made today, by hand\nSales,,\n\n,,\nn,CITY ,x\n", ["2,Rome,\n", "1,Oslo,\n"]),
        ("n, name, city\n", ["2, \"a,\nb\", Rome\n", "1, c, Oslo\n"]),
    ] {
        shell.write("table", [top, rows[0], rows[1], rows[0]].concat());
        shell.assert_prints(&[
            ("linemill count --csv -f city table", "1\tOslo\n2\tRome\n"),
            ("cat table | linemill dedup --csv -f city", &[top, rows[0], rows[1]].concat()),
            ("linemill sort --csv -u -k city table", &[top, rows[1], rows[0]].concat()),
        ]);
    }
}

#[test]
fn what_could_be_read_in_two_ways_is_refused() {
    let shell = Shell::new();
    shell.write("commas", "id,n\n1,2\n");
    shell.write("semicolons", "id;n\n1;2\n");
    shell.write("cases", "ID,Id\n1,2\n");
    shell.write("both", "x;id;y|id|z\n");
    assert_eq!(shell.output("linemill count --csv -f id commas semicolons"), "2\t1\n");
    assert_eq!(shell.output("linemill count --csv -f Id cases"), "1\t2\n");
    shell.assert_refuses("linemill dedup --csv -f id commas semicolons", &["delimiters differ"]);
    shell.assert_refuses("linemill count --csv -f id cases", &["two columns"]);
    shell.assert_refuses("linemill count --csv -f id both", &["no column 'id'"]);
}

#[test]
fn a_row_that_may_be_misread_gets_a_notice_from_every_command() {
    let shell = Shell::new();
    for (row, phrase) in [
        ("2,Example, Ltd", "3 cells, not 2"),
        (r#"2,"a \"b\" c""#, "text after a closing quote"),
        ("\u{feff}\"id\",\"name\"", "repeat of the header"),
        ("Grand Total:,", "row of totals"),
        ("# two", "comment"),
    ] {
        shell.write("table", format!("id,name\r\n1,\"a\r\nb\"\r\n{row}\r\n"));
        for command in ["top -f id", "dedup -f id", "sort -k id", "sort -m -k id"] {
            let script = format!("linemill {command} --csv --comment '#' table -o out");
            shell.assert_notes_unless_strict(&script, "", &[phrase, "line 4 of 'table'"]);
        }
    }
    assert_eq!(
        shell.output("linemill count --csv --comment '#' -f id --exclude '^#' table"),
        "1\t1\n"
    );
    shell.write("lines", "name\nfig\nname\n");
    shell.assert_notes_unless_strict(
        "linemill count --header lines",
        "1\tfig\n1\tname\n",
        &["header", "line 3"],
    );
}

#[test]
fn sort_tells_of_cells_that_are_no_decimals() {
    let shell = Shell::new();
    shell.write("table", "n\n$99\n-\n 3 \n5.0e-10\n\"1,200\"\nnull\n");
    for flags in ["-k n:n", "-n", "-m -k n:n"] {
        shell.assert_notes_unless_strict(
            &format!("linemill sort --csv {flags} table -o out"),
            "",
            &["3 values", "line 2", "'$99'"],
        );
    }
}

#[test]
fn quotes_among_tabs_are_data_under_tsv() {
    let shell = Shell::new();
    shell.write("table", "id\ttitle\n3\t\"Open\n1\tA 12\"\n2\t\"x\" \\y\n");
    shell.assert_notes_unless_strict(
        "linemill count --csv -f id table",
        "1\t2\n1\t3\n",
        &["2 rows", "line 2", "--tsv"],
    );
    shell.assert_prints(&[
        (
            "linemill count --tsv -f title table --save t; linemill count t table",
            "2\t\"Open\n2\t\"x\" \\y\n2\tA 12\"\n",
        ),
        ("linemill sort --tsv -k id:n table | cut -f1", "id\n1\n2\n3\n"),
        ("linemill sort --tsv -k title table | cut -f1", "id\n3\n2\n1\n"),
    ]);
    shell.assert_refuses("linemill count --tsv -d , table", &["--csv"]);
}

#[test]
fn lines_that_tabs_would_split_differently_get_a_notice_if_the_first_has_a_tab() {
    let shell = Shell::new();
    shell.write("words", "Yes\tJa\nGood day\tGuten Tag\nNo\t\tNein\nno tab\n");
    shell.assert_notes_unless_strict(
        "linemill count -f 1 words -o out",
        "",
        &["3 lines", "line 2", r"-d '\t'"],
    );
    shell.output("linemill count -f 1 -d blanks words; linemill count words; tac words | linemill count -f 1");
}

#[test]
fn the_byte_order_marks_of_joined_files_are_no_part_of_a_key() {
    let shell = Shell::new();
    shell.write("text", "fig 1\n\u{feff}fig 1\n\u{feff}\n\u{feff}pear 2\n");
    shell.assert_prints(&[
        ("linemill count text", "2\tfig 1\n1\tpear 2\n"),
        ("linemill count -f 1 text", "2\tfig\n1\tpear\n"),
        ("linemill count --words text", "2\t1\n1\t2\n2\tfig\n1\tpear\n"),
        ("linemill dedup --keep last text", "fig 1\n\npear 2\n"),
        ("linemill count --raw --totals text", "records\t4\ndistinct\t4\nonce\t4\n"),
    ]);
}

#[test]
fn a_json_name_may_have_the_dots_of_a_path() {
    let shell = Shell::new();
    let lines = [
        r#"{"a.b.c":1}"#,
        r#"{"a":{"b.c":2}}"#,
        r#"{"a.b":{"c":3}}"#,
        r#"{"a.b.c":0,"a":{"b":{"c":4}}}"#,
    ];
    shell.write("json", lines.join("\n"));
    assert_eq!(shell.output("linemill count --json -f a.b.c json | cut -f2"), "1\n2\n3\n4\n");
    shell.write("joined", "{\"a\":1}\n{\"a\":2}{\"a\":3}\n");
    shell.assert_refuses("linemill count --json -f a joined", &["line 2", "jq -c ."]);
}

#[test]
fn a_blank_row_is_noted_whichever_delimiter_its_table_has() {
    let shell = Shell::new();
    for delimiter in [",", ";", "|"] {
        shell.write("table", "a,b\n1,2\n,\n".replace(',', delimiter));
        let script = "linemill count --csv -f a table";
        shell.assert_notes_unless_strict(script, "1\t\n1\t1\n", &["1 blank row", "line 3"]);
    }
}
