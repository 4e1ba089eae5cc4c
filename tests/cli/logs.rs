//! Web logs as servers and log collectors write them, and the URLs in them.

use crate::shell::Shell;

const TAIL: &str = r#"[03/Mar/2026:10:00:01 +0000] "GET /a HTTP/1.1" 200 5"#;

#[test]
fn the_client_and_the_user_are_those_before_the_time() {
    let shell = Shell::new();
    for (head, ip, user) in [
        ("www.example.org:443 192.0.2.1 - -", "192.0.2.1", "-"),
        ("Mar  3 10:00:01 web1 nginx[7]: 192.0.2.1 - ada", "192.0.2.1", "ada"),
        ("<190>1 2026-03-03T10:00:01Z web1 nginx - - - 192.0.2.1 - -", "192.0.2.1", "-"),
        ("web-1  | 192.0.2.1 - Ada King", "192.0.2.1", "Ada King"),
        ("[pod/web-5d8/nginx] 2001:db8::1 - -", "2001:db8::1", "-"),
        ("2026-03-03T10:00:01.1Z stdout F client.example.org - -", "client.example.org", "-"),
        ("x [2026-03-03T10:00:02Z] 192.0.2.1 - -", "192.0.2.1", "-"),
        ("host 192.0.2.1 - 198.51.100.7 - x", "192.0.2.1", "198.51.100.7 - x"),
        ("192.0.2.1 - 198.51.100.7 - x", "192.0.2.1", "198.51.100.7 - x"),
        ("192.0.2.1 ident Ada King", "192.0.2.1", "Ada King"),
        ("192.0.2.1 - a[b] [c", "192.0.2.1", "a[b] [c"),
        ("192.0.2.1, 198.51.100.7, 203.0.113.9 - -", "192.0.2.1", "-"),
        ("192.0.2.1,198.51.100.7 - -", "192.0.2.1", "-"),
        ("192.0.2.1:40001 - -", "192.0.2.1", "-"),
        ("[2001:db8::1]:40001 - -", "2001:db8::1", "-"),
        ("::ffff:192.0.2.1 - -", "::ffff:192.0.2.1", "-"),
        ("logs/access.log:17:192.0.2.1 - -", "192.0.2.1", "-"),
        ("unix: - -", "unix:", "-"),
    ] {
        shell.write("log", format!("{head} {TAIL}\n"));
        shell.assert_prints(&[
            ("linemill count --log -f ip log", &format!("1\t{ip}\n")),
            (
                "linemill count --log -f ip,user,minute,path log",
                &format!("1\t{ip}\t{user}\t2026-03-03T10:00\t/a\n"),
            ),
        ]);
    }
}

#[test]
fn a_line_of_another_log_has_no_client() {
    let shell = Shell::new();
    let others = [
        "Mar  3 00:00:00 web1 newsyslog[71]: logfile turned over",
        r#"2026/03/03 10:00:01 [error] 7#7: *1 open() "/a" failed, client: 192.0.2.9"#,
        r#"[Tue Mar 03 10:00:01.1 2026] [core:error] [client 192.0.2.9:4] "x" not found"#,
        r#"Mar  3 10:00:01 10.0.0.2 haproxy[1]: 192.0.2.9:33317 [03/Mar/2026:10:00:01.655] in s/1 200 "GET / HTTP/1.1""#,
        r#"https 2026-03-03T10:00:01Z app/lb/1 192.0.2.9:2817 10.0.0.1:80 0 200 "GET / HTTP/1.1""#,
        r#"10.0.0.2 proxy[1]: 192.0.2.9 [03/Mar/2026:10:00:01 +0000] "GET / HTTP/1.1" 200"#,
        "app - INFO - started [main]",
    ];
    shell.write("log", format!("192.0.2.1 - - {TAIL}\n{}\n", others.join("\n")));
    shell.assert_notes_unless_strict(
        "linemill count --log -f ip log",
        "1\t192.0.2.1\n",
        &["left out 7", "line 2"],
    );
}

#[test]
fn small_departures_from_the_format_are_read() {
    let shell = Shell::new();
    for tail in [
        r#"[03/Mar/2026:10:00:01 +0000]  "GET /a HTTP/1.1" 200 5"#,
        r#"[2026-03-03T10:00:01+01:00] "GET /a HTTP/1.1" 200 5"#,
        r#"[2026-03-03 10:00:01.250] "GET /a HTTP/1.1" 200 5"#,
    ] {
        shell.write("log", format!("192.0.2.1 - - {tail}\n"));
        let printed = shell.output("linemill count --log -f ip,time,path,bytes log");
        assert_eq!(printed, "1\t192.0.2.1\t2026-03-03T10:00:01\t/a\t5\n");
    }
}

#[test]
fn the_hole_that_a_truncated_file_starts_with_is_passed() {
    let shell = Shell::new();
    shell.output(&format!(
        r#"truncate -s 9M log json; echo '::1 - - {TAIL}' >> log; echo '{{"a":1}}' >> json"#
    ));
    shell.assert_prints(&[
        ("linemill count --log -f ip log --memory 16M", "1\t::1\n"),
        ("cat json | linemill dedup --json -f a --memory 16M", "{\"a\":1}\n"),
        ("linemill first --json -f a --position json", "json\t1\t9437184\t1\n"),
    ]);
}

#[test]
fn a_key_with_times_of_several_zones_gets_a_notice() {
    let shell = Shell::new();
    let line = |zone| format!("::1 - - {}\n", TAIL.replace("+0000", zone));
    shell.write("log", ["+0100", "+0100", "+0200", "+0100", "-0500"].map(line).concat());
    shell.assert_notes_unless_strict(
        "linemill count --log -f hour log",
        "5\t2026-03-03T10\n",
        &["in 2 records", "line 3", "+0200"],
    );
    assert_eq!(shell.output("linemill count --log -f path --where 'day>2025' log"), "5\t/a\n");
}

#[test]
fn a_url_has_a_host_only_where_one_is_written() {
    let shell = Shell::new();
    shell.write("urls", " https://A.example/x \na.example:80/x\nada:secret@a.example/x\nabout:blank\nmailto:ada@a.example\ntel:123\n");
    shell.assert_notes(
        "linemill count --url host urls",
        "3\ta.example\n",
        &["left out 3", "line 4"],
    );
    shell.write("log", format!("::1 - - {}\n", TAIL.replace("/a", "//xmlrpc.php?x")));
    let script =
        "linemill count --log -f path --url path log --save t; linemill lookup t //xmlrpc.php";
    assert_eq!(shell.output(script), "1\t//xmlrpc.php\n");
}
