//! `summarize`, and the numbers that it shares with `--sum` and `--where`.

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write(
        "t.csv",
        "\u{feff}path,ms,user\r\n/b,\"10\",ada\r\n/a,-4,bo\r\n/b,5.50,ada\r\n=c,,\r\n/b,1e3,-\r\n",
    );
    shell
}

#[test]
fn each_format_has_the_figures_and_then_the_key() {
    shell().assert_prints(&[
        ("linemill summarize --csv -f path -a count,median:ms -a distinct:user t.csv", "1\t-4\t1\t/a\n3\t10\t1\t/b\n1\t\t0\t=c\n"),
        ("linemill summarize --csv -f path -a sum:ms,max:ms t.csv --format csv", "sum:ms,max:ms,path\n-4,-4,/a\n1015.5,1000,/b\n0,,'=c\n"),
        ("linemill summarize --csv -f path -a min:ms -n 9 t.csv --format json", "{\"min:ms\":5.5,\"key\":[\"/b\"]}\n{\"min:ms\":-4,\"key\":[\"/a\"]}\n{\"min:ms\":null,\"key\":[\"=c\"]}\n"),
        ("linemill summarize --csv -f path -a sum:ms,count t.csv --format table", " sum:ms  count  path\n   -4        1  /a\n1,015.5      3  /b\n    0        1  =c\n"),
        ("linemill summarize --csv -f path -a mean:ms -n 1 --least --min-count 2 t.csv", "338.5\t/b\n"),
        ("printf 'a 1\\0' | linemill summarize -z -f 1 -a sum:2", "1\ta\0"),
    ]);
}

#[test]
fn the_whole_input_has_one_row_even_if_it_is_empty() {
    shell().assert_prints(&[
        (
            "linemill summarize --csv -a count,count:ms,p50:ms t.csv --format json",
            "{\"count\":5,\"count:ms\":4,\"p50:ms\":7.75}\n",
        ),
        ("linemill summarize -a count,sum:1,mean:1,distinct:1 /dev/null", "0\t0\t\t0\n"),
        ("linemill summarize -a mean:1 --format csv /dev/null", "mean:1\n\"\"\n"),
        ("linemill summarize -f 1 -a count --format csv /dev/null", ""),
    ]);
}

#[test]
fn the_normalisers_change_the_key_and_not_the_values() {
    Shell::new().assert_prints(&[
        (
            "printf 'K x\\nk X\\n' | linemill summarize -i -f 1 -a distinct:2,distinct:1",
            "2\t2\tk\n",
        ),
        ("printf 'id=7 1\\nid=7 3\\n' | linemill summarize -e 'id=(\\d+)' -a mean:2", "2\t7\n"),
    ]);
}

#[test]
fn each_syntax_has_its_own_ways_to_give_no_value() {
    let shell = Shell::new();
    shell.write("json", "{\"v\":null}\n{}\n{\"v\":\"2\"}\n{\"v\":\"\\u0032\"}\n{\"v\":5.0}\n");
    let line =
        |bytes| format!("::1 - - [02/Mar/2026:09:15:01 +0000] \"GET / HTTP/1.1\" 200 {bytes}\n");
    shell.write("log", ["-", "0", "9"].map(line).concat());
    shell.assert_prints(&[
        ("linemill summarize --json -a count,count:v,distinct:v,mean:v json", "5\t3\t2\t3\n"),
        (
            "linemill summarize --log -a count:bytes,distinct:bytes,mean:bytes,count:user log",
            "3\t2\t3\t0\n",
        ),
        ("linemill summarize --log -a mean:bytes --null - log", "4.5\n"),
    ]);
}

#[test]
fn mistakes_are_refused_with_their_remedy() {
    let shell = shell();
    shell.output("linemill count t.csv --save tally");
    for (flags, phrases) in [
        ("--csv t.csv", &["--aggregates"][..]),
        ("--csv -a avg:ms t.csv", &["'avg:ms'", "mean:FIELD", "p95:FIELD"]),
        ("--csv -a sum:ms,user t.csv", &["'user'", "distinct:FIELD"]),
        ("--csv -a count, t.csv", &["aggregate ''"]),
        ("--csv -a median t.csv", &["write median:FIELD"]),
        ("--csv -a p999:ms t.csv", &["p99.9"]),
        ("--csv -a sum:sm t.csv", &["'sm'", "'ms'"]),
        (
            "--csv -a sum:user t.csv",
            &["line 2 of 't.csv'", "'ada' in its field 'user'", "--numbers", "--null"],
        ),
        ("--csv -a count --least t.csv", &["add -n N"]),
        ("--csv -a count --url host t.csv", &["no key", "--fields"]),
        ("--csv -a count --numbers de t.csv", &["'1.234,5'"]),
        ("--csv -a count --format uniq t.csv", &["uniq"]),
        ("-a count tally", &["it is a tally"]),
        ("-a max:1 <(echo 1; echo inf)", &["line 2", "'inf'", "--null"]),
        ("-a max:1 <(echo ms; echo 1)", &["line 1", "--header"]),
        ("-a max:1 <(echo -1e20)", &["overflows"]),
        ("-a max:1 --numbers 1.234,5 <(echo 1.5)", &["'1.5'", "not a number"]),
        ("-a count --numbers 1.234,5 --where '1>1.000' /dev/null", &["reads differently"]),
    ] {
        shell.assert_refuses(&format!("linemill summarize {flags}"), phrases);
    }
}

#[test]
fn an_unknown_field_a_rounded_value_and_a_fraction_for_a_percentile_get_a_notice() {
    let shell = Shell::new();
    shell.write("json", "{\"a\":1}\n".repeat(100_000) + "{\"late\":2.5e-18}\n{\"late\":1e-30}\n");
    shell.assert_notes_unless_strict(
        "linemill summarize --json -a sum:a,mean:b json",
        "100000\t\n",
        &["line 1 of 'json'", "no field 'b'"],
    );
    let rounded = ["rounded 2 numbers", "line 100001", "'2.5e-18'"];
    shell.assert_notes_unless_strict(
        "linemill summarize --json -a max:late json",
        "0.000000000000000002\n",
        &rounded,
    );
    shell.assert_notes_unless_strict(
        "echo a 1e-19 | linemill top -f 1 --sum 2",
        "0\ta\n",
        &["rounded 1 number"],
    );
    shell.assert_notes_unless_strict(
        "seq 0 100 | linemill summarize -a p0.5:1,p0.95:1",
        "0.5\t0.95\n",
        &["'p0.95:1'", "p95"],
    );
}

#[test]
fn marks_and_nulls_hold_for_sums_conditions_and_tallies() {
    let shell = Shell::new();
    shell.write("de", "a;1.234,50\na;NA\nb;0,5\nb;-999\n");
    let flags = "-d ';' -f 1 --numbers 1.234,5 --null NA --null -999";
    shell.assert_prints(&[
        (&format!("linemill summarize {flags} -a min:2,count:2 de"), "1234.5\t1\ta\n0.5\t1\tb\n"),
        (&format!("linemill dedup {flags} --where '2<0,75' de"), "b;0,5\n"),
        (&format!("linemill dedup {flags} --where '2>0.75' de"), "a;1.234,50\n"),
        (
            &format!("linemill count {flags} --sum 2 de --save t; linemill top t de"),
            "2469\ta\n1\tb\n",
        ),
    ]);
}

#[test]
fn a_tally_has_the_first_format_unless_a_sum_needs_the_second() {
    let shell = Shell::new();
    shell.output("echo a 2.2e-12 > up; echo a -2.2e-12 > down; cat up down > both");
    let format = |inputs| {
        shell.output(&format!(
            "linemill count -f 1 --sum 2 {inputs} --save out; linemill info out | head -1"
        ))
    };
    assert_eq!(["both", "up"].map(format), ["format\t1\n", "format\t2\n"]);
    assert_eq!(shell.output("mv out fine; linemill lookup fine a"), "0.0000000000022\ta\n");
    assert_eq!(["fine", "fine down"].map(format), ["format\t2\n", "format\t1\n"]);
}
