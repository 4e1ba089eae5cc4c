//! What `top` reads and prints.

use crate::shell::{Shell, text};

#[test]
fn agrees_with_sort_and_uniq() {
    let shell = Shell::new();
    shell.output("linemill generate urls 3M -o urls; printf '\\n\\r\\n\\n' >> urls");
    for (flag, order) in [("", "nr"), ("--least", "n")] {
        assert_eq!(
            shell.output(&format!("linemill top {flag} -n 5000 --raw --format uniq urls")),
            shell.output(&format!("sort urls | uniq -c | sort -s -k1,1{order} | sed -n 1,5000p")),
        );
    }
}

#[test]
fn reads_files_directories_and_pipes_together() {
    let script = "
        mkdir logs; mkfifo fifo
        printf 'a\\nb' > file; echo b > logs/one; echo c > fifo &
        echo b | linemill top file logs fifo - <(echo a)";
    assert_eq!(Shell::new().output(script), "3\tb\n2\ta\n1\tc\n");
}

#[test]
fn reads_a_list_of_names() {
    let script = "echo a > 'x y'; echo a > z; printf 'x y\\0z\\0' | linemill top --files0-from -";
    assert_eq!(Shell::new().output(script), "2\ta\n");
}

#[test]
fn reads_more_files_than_may_be_open() {
    let script = "for n in {1..200}; do echo a > $n; done; ulimit -n 32; linemill top .";
    assert_eq!(Shell::new().output(script), "200\ta\n");
}

#[test]
fn standard_input_is_read_from_where_it_stands() {
    let script = "printf 'name\\na\\n' > file; { read -r header; linemill top; cat; } < file";
    assert_eq!(Shell::new().output(script), "1\ta\n");
}

#[test]
fn text_as_people_save_it_counts_as_clean_text_unless_raw() {
    let shell = Shell::new();
    shell.write("windows", "\u{feff}a\r\n\r\na\r\nb");
    shell.write("utf16", b"\xff\xfea\0\r\0\n\0a\0\r\0\n\0b\0");
    assert_eq!(shell.output("linemill top windows utf16"), "4\ta\n2\tb\n");
    assert_eq!(shell.output("linemill top --raw windows"), "1\t\r\n1\ta\r\n1\tb\n1\t\u{feff}a\r\n");
}

#[test]
fn lines_that_end_in_a_bare_return_get_a_warning() {
    let output = Shell::new().run("printf 'a\\rb\\ra\\r' | linemill top");
    assert_eq!(text(output.stdout), "1\ta\rb\ra\n");
    assert!(text(output.stderr).contains(r"tr '\r' '\n'"));
}

#[test]
fn any_bytes_are_a_line() {
    let shell = Shell::new();
    shell.write("bytes", b"\xfe\0\x1b\n\xfe\0\x1b\n");
    assert_eq!(shell.run("linemill top bytes").stdout, b"2\t\xfe\0\x1b\n");
    assert_eq!(
        shell.output("printf 'a\\nb\\0a\\nb\\0c\\r' | linemill top -z"),
        "2\ta\nb\x001\tc\r\0"
    );
}

#[test]
fn an_empty_answer_prints_nothing_in_any_format() {
    let shell = Shell::new();
    for format in ["plain", "table", "json", "csv", "uniq"] {
        assert_eq!(shell.output(&format!("linemill top --format {format}")), "");
        assert_eq!(shell.output(&format!("linemill top -n 0 --format {format} <(echo a)")), "");
    }
}

#[test]
fn statistics_and_progress_go_to_standard_error() {
    let shell = Shell::new();
    shell.write("input", "a\nb\na\n");
    let stats = shell.stats("linemill top input --memory 32M --stats=json");
    assert_eq!(stats["plan"], "table");
    let figures = ["records", "passes", "bytes_read", "bytes_spilled", "memory_cap"];
    assert_eq!(figures.map(|name| stats[name].as_u64().unwrap()), [3, 1, 6, 0, 32 << 20]);

    let output = shell.run("linemill top --progress always --stats input");
    let report = text(output.stderr);
    assert_eq!(text(output.stdout), "2\ta\n1\tb\n");
    assert!(report.contains("count: 100%") && report.contains("peak memory"), "{report}");
}
