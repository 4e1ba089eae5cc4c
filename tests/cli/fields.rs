//! Steps on single fields, lists and networks in conditions, and the syntaxes `--logfmt`, `--pattern` and `--strip`.

use crate::shell::Shell;

#[test]
fn each_step_gives_what_the_manual_says() {
    let shell = Shell::new();
    for (steps, value, expected) in [
        ("host", "https://Ada@Example.org:8080/a?b", "example.org"),
        ("path", "https://example.org/a?b", "/a"),
        ("no-query:fold", "/Straße?b", "/strasse"),
        ("trim:length", " né ", "2"),
        ("nfc:length", "e\u{301}", "1"),
        ("nfkc", "ﬁ²", "fi2"),
        ("squeeze", "\u{a0} a \t\u{2003}b  ", "a b"),
        ("100", "499", "400"),
        ("100", "-0.5", "-100"),
        ("0.25", "1.3e0", "1.25"),
        ("length:10", "abcdefghijkl", "10"),
        ("90s", "2026-03-03 14:05:59,5", "2026-03-03T14:04:30"),
        ("1d", "1772546700123", "2026-03-03T00:00:00"),
        ("/20", "192.0.31.7:443", "192.0.16.0/20"),
        ("/24", "::ffff:192.0.2.1", "192.0.2.0/24"),
        ("/48", "[2001:DB8:1:2::1]:443", "2001:db8:1::/48"),
        ("/64", "fe80::1%eth0", "fe80::/64"),
    ] {
        shell.write("json", serde_json::json!({"v": value}).to_string());
        assert_eq!(
            shell.output(&format!("linemill count --json -f v:{steps} json")),
            format!("1\t{expected}\n")
        );
    }
    shell.assert_prints(&[
        (r"printf 'a\xff \xfe e\xcc\x81' | linemill select -d , -f 1:nfc:squeeze:length", "6\n"),
        (
            "echo 1,30 | linemill summarize --numbers 1.234,5 -f 1:0.125 -a sum:1:0.125",
            "1.25\t1.25\n",
        ),
    ]);
}

#[test]
fn a_column_or_member_with_the_whole_name_wins() {
    let shell = Shell::new();
    shell.write("plain.csv", "a;b\nX;1\n");
    shell.write("colon.csv", "a,a:fold\nX,Y\n");
    shell.write("json", "{\"a\":\"X\"}\n".repeat(20) + "{\"a\":\"X\",\"a:fold\":\"Y\"}\n");
    shell.assert_prints(&[
        ("linemill count --csv -f a:fold plain.csv colon.csv", "1\tY\n1\tx\n"),
        ("linemill count --csv -f a:fold:fold,1:fold colon.csv", "1\ty\tx\n"),
        ("linemill count --json -f a:fold json", "1\tY\n20\tx\n"),
        ("echo 'a:trim=B a=c' | linemill count --logfmt -f a:trim:fold", "1\tb\n"),
    ]);
}

#[test]
fn steps_work_wherever_a_field_is_named() {
    let shell = Shell::new();
    shell.write("a", "Fig 17 x\nfig 25 y\nPear 31 X\n");
    shell.write("b", "- FIG\n");
    shell.assert_prints(&[
        (
            "linemill top -f 1:fold --per 3:fold --sum 2:10 a",
            "30\tx\tpear\n10\tx\tfig\n20\ty\tfig\n",
        ),
        ("linemill summarize -a distinct:1:fold,max:1:length,p50:2:10 a", "2\t4\t20\n"),
        ("linemill first -f 1:fold a", "pear\n"),
        ("linemill subtract -f 1:fold --other-field 2:fold a b", "Pear 31 X\n"),
        ("echo ' FIG' | linemill subtract -f 1:trim:fold --other-lines a -", "Pear 31 X\n"),
        (r"printf '20\tY\n' | linemill intersect -f 2:10,3:fold --other-lines a -", "fig 25 y\n"),
        ("linemill count -f 1:nfkc:fold a --save u; linemill lookup u ﬁG", "2\tfig\n"),
        ("linemill select --where '1:length>3' a", "Pear 31 X\n"),
        ("linemill count -f 2:20 a --save t; linemill count t a", "2\t0\n4\t20\n"),
    ]);
}

#[test]
fn a_value_that_a_step_cannot_take_leaves_its_record_without_a_key() {
    let shell = Shell::new();
    for (step, good, bad, phrase) in [
        ("5m", "2026-03-03T14:05:00", "14:05", "not a time"),
        ("10", "10", "1k", "not a number"),
        ("/0", "0.0.0.0/0", "example.org", "not an IP address"),
        ("host", "a", "mailto:ada@a", "no host"),
        ("nfc", "a", &"\u{301}".repeat(1001), "combining marks"),
    ] {
        shell.write("in", format!("{}\n{bad}\n", good.trim_end_matches("/0")));
        let script = format!("linemill count -f 1:{step} in");
        shell.assert_notes_unless_strict(
            &script,
            &format!("1\t{good}\n"),
            &["left out 1", "line 2", phrase],
        );
    }
    shell.assert_refuses("echo 192.0.2.1 | linemill count -f 1:/48", &["only 32 bits"]);
    shell.assert_notes(
        "printf '7\\nx\\n' | linemill dedup --where 1:5=5",
        "7\n",
        &["found 1 record without a key"],
    );
    assert_eq!(shell.output("printf '7\\n-\\n' | linemill summarize -a count,sum:1:5"), "2\t5\n");
}

#[test]
fn a_misspelt_step_lists_the_steps() {
    let shell = Shell::new();
    shell.write("csv", "ts,b\n1772546700,1\n");
    shell.write("json", "{\"ts\":1772546700}\n");
    for words in [
        "--csv -f ts:5min csv",
        "--json -f ts:5min json",
        "--log -f time:5min json",
        "-f 1:5min json",
    ] {
        shell.assert_refuses(
            &format!("linemill count {words}"),
            &["'5min' is no step", "such as 5m"],
        );
    }
    let help = shell.output("linemill help fields");
    assert!(
        ["--logfmt", "elb_status_code", "nfkc", "/24"].iter().all(|word| help.contains(word)),
        "{help}"
    );
}

#[test]
fn a_list_has_values_and_networks() {
    let shell = Shell::new();
    shell.write("csv", "ip,made in,t\n10.1.2.3,Oslo,\"a,b\"\n::1,Rome,made in Oslo\n192.0.2.9:80,Oslo,/x?y=1\n-,Bern,\n");
    for (condition, ips) in [
        ("ip in 10.0.0.0/8, 192.0.2.9", "10.1.2.3 192.0.2.9:80 "),
        ("ip !in 10.1.2.200/24,::/64", "192.0.2.9:80 - "),
        ("ip IN -,::1", "::1 - "),
        (r"t in a\,b,c", "10.1.2.3 "),
        ("t=made in Oslo", "::1 "),
        ("2 in Rome,Bern", "::1 - "),
    ] {
        assert_eq!(
            shell.output(&format!(
                "linemill select --csv -f ip --where '{condition}' csv | tr '\\n' ' '"
            )),
            ips,
            "{condition}"
        );
    }
    shell.write("log", "::1 - - [03/Mar/2026:10:00:01 +0000] \"GET /x?y=1 HTTP/1.1\" 200 5\n");
    assert_eq!(
        shell.output("linemill select --log -f status --where 'path in /x?y=1,/z' log"),
        "200\n"
    );
    for (condition, phrase) in [
        ("status in (200,404)", "no brackets"),
        ("method in \"GET\",\"PUT\"", "or quotes"),
        ("status in 200 404", "not a number"),
        ("status not in 200", "write !in"),
        ("ip in 10.0.0.0/33", "not a network"),
        ("ip in 10.1.2/24", "not a network"),
        ("method in GET,PUT and status=200", "joins two tests"),
    ] {
        shell
            .assert_refuses(&format!("linemill select --log --where '{condition}' log"), &[phrase]);
    }
    shell.assert_notes_unless_strict(
        "linemill select --log -f ip --where 'ip!=::/64' log",
        "::1\n",
        &["'ip !in ::/64'"],
    );
    shell.assert_notes_unless_strict(
        "linemill select --log -f ip --where 'path !in 10.0.0.0/8' log",
        "::1\n",
        &["IP address", "'/x?y=1'"],
    );
}

#[test]
fn logfmt_is_read_as_loggers_write_it() {
    let shell = Shell::new();
    for (line, value) in [
        (r#"a=1 key="x \"y\" \u00e9\x41\d" b=2"#, r#""x \"y\" éA\\d""#),
        ("key= b=2", r#""""#),
        ("key=1\tmonkey=2 url=/a?key=3 key=b=c", r#""b=c""#),
        (r#"INFO "said key=1" 5" key=2 msg="key=3""#, r#""2""#),
        ("key a=1", "null"),
    ] {
        shell.write("log", format!("{line}\r\nkey=z\n"));
        let printed = shell.output("linemill select --logfmt -f key --format json log");
        assert_eq!(printed, format!("{{\"key\":{value}}}\n{{\"key\":\"z\"}}\n"), "{line}");
    }
    shell.write("log", "k=1\npanic: no pair\nk=\"open\n");
    shell.assert_notes_unless_strict(
        "linemill count --logfmt -f k log",
        "1\t1\n",
        &["left out 2", "no pair"],
    );
}

#[test]
fn a_pattern_names_its_fields_and_a_prefix_is_stripped() {
    let shell = Shell::new();
    shell.write("log", b"w1 | got 5 \xff\nw2 | got 5 \xff\nw1 | \nw1 | lost 7\n");
    shell.assert_prints(&[
        (r"linemill count --strip '\w+ \| ' -f 1,2 log", "2\tgot\t5\n1\tlost\t7\n"),
        (r"linemill dedup --strip '\w+ \| ' --match w1 -f 1 --exclude ' $' log | cut -c1-8", "w1 | got\nw1 | los\n"),
        (r"linemill count --strip '\w+ \| ' log --totals", "records\t3\ndistinct\t2\nonce\t1\n"),
        (r"linemill count --strip '.*?\| ' --pattern '^(?<verb>\w+) (?<n>\d)(?<rest> .)?$' -f verb --sum n log", "10\tgot\n7\tlost\n"),
        (r"linemill count --strip '\w+ \| ' -f 2- log --save t; linemill top -n 1 t log | cut -f1,2", "4\t5\n"),
    ]);
    shell.assert_notes_unless_strict(
        "linemill count --strip web -f 1 log",
        "3\tw1\n1\tw2\n",
        &["--strip finds nothing"],
    );
    shell.assert_refuses(r"linemill count --pattern '(\d)' log", &["no named group"]);
    shell.assert_refuses(
        r"linemill count --pattern '(?<n>\d)(?<m>x)?' -f k log",
        &["the fields n m"],
    );
    shell.assert_refuses("linemill count --pattern '(?<n>nowhere)' -f n log", &["finds no match"]);
    shell.assert_refuses("linemill count --csv --strip x log", &["--strip cannot go with"]);
}
