//! `--log-format`: format strings as they stand in configurations, and the named formats.

use crate::shell::Shell;

const ALB: &str = r#"h2 2026-03-03T10:00:01.186641Z app/shop/5dc6 192.0.2.1:2817 10.0.0.1:80 0.001 0.048 0.000 502 - 34 366 "GET https://shop.example:443/a?b HTTP/2.0" "curl/8 (x)" ECDHE TLSv1.2 arn:aws:x "Root=1-5" "shop.example" "arn:aws:y" 1 2026-03-03T10:00:01.137000Z "forward" "-" "-" "10.0.0.1:80" "200" "-" "-" TID_1 more"#;
const S3: &str = r#"79a5 figs [03/Mar/2026:10:00:01 +0000] 192.0.2.1 arn:aws:iam::1:user/ada 3E57 REST.GET.OBJECT a%20b "GET /figs/a%20b HTTP/1.1" 200 - 113 900 70 10 "-" "an "odd"-agent" - s9lz= SigV4 ECDHE AuthHeader figs.s3.example TLSv1.2 - -"#;
const HAPROXY: &str = r#"Mar  3 10:00:01 lb haproxy[7]: 2001:db8::1:5333 [03/Mar/2026:10:00:01.143] web~ app/s1 0/0/7/-1/+1487 504 +194 - - sH-- 2/1/0/0/+3 0/0 {a b|c} {} "GET /a HTTP/1.1""#;
const CLOUDFRONT: &str = "2026-03-03\t10:00:01\tLAX1\t392\t192.0.2.1\tGET\td1.example\t/a\t200\t-\tcurl/8\tb=1\t-\tHit\tSOX4==\tshop.example\thttps\t23\t0.001\t-\tTLSv1.2\tECDHE\tHit\tHTTP/2.0\t-\t-\t11040\t0.001\tHit\ttext/html\t78\t-\t-";

/// Asserts the values of `fields` in `line`, with `|` between them.
#[track_caller]
fn assert_reads(format: &str, line: &str, fields: &str, expected: &str) {
    let shell = Shell::new();
    shell.write("format", format);
    shell.write("log", format!("{line}\n"));
    let script = format!(
        r#"linemill select --log-format "$(cat format)" -f '{fields}' log 2> notices | tr '\t' '|'"#
    );
    assert_eq!(
        shell.output(&script).trim_end_matches('\n'),
        expected,
        "{format}: {}",
        shell.output("cat notices")
    );
}

#[test]
fn a_format_is_read_as_it_stands_in_a_configuration() {
    let line =
        r#"192.0.2.1 - Ada King [03/Mar/2026:10:00:01 +0100] "GET /a HTTP/1.1" 200 and more"#;
    for format in [
        r#"$remote_addr - $remote_user [$time_local] "$request" $status"#,
        "log_format main escape=default '$remote_addr - ${remote_user} '\n    '[$time_local] \"$request\" $status';",
        r#"log_format main "$remote_addr - $remote_user [$time_local] \"$request\" $status";"#,
        r#"%h %l %u %t "%r" %>s"#,
        r#""%a %l %u %t \"%r\" %s""#,
        r#"LogFormat "%h - %u [%{%d/%b/%Y:%T}t %{%z}t] \"%m %U%q %H\" %!404>s" mine"#,
    ] {
        assert_reads(
            format,
            line,
            "ip,user,time,method,path,status",
            "192.0.2.1|Ada King|2026-03-03T10:00:01|GET|/a|200",
        );
    }
}

#[test]
fn each_value_ends_where_its_kind_says() {
    for (format, line, fields, expected) in [
        (
            "$upstream_addr $upstream_status $status",
            "a:80, b:80 : c:80 502, 504 : 200 200",
            "upstream_addr,status",
            "a:80, b:80 : c:80|200",
        ),
        (
            "$remote_user [$time_local] $status",
            "a [b] [03/Mar/2026:10:00:01 +0000] 401",
            "user,status",
            "a [b]|401",
        ),
        ("$http_x_forwarded_for $status", "192.0.2.1, 10.0.0.1 200", "ip,status", "192.0.2.1|200"),
        (
            "$remote_addr:$remote_port $host:$server_port",
            "2001:db8::1:4000 a.example:443",
            "ip,remote_port,host",
            "2001:db8::1|4000|a.example",
        ),
        (
            "$request $status $http_user_agent",
            "GET /a b HTTP/1.1 400 curl 8",
            "path,status,agent",
            "/a b|400|curl 8",
        ),
        (
            r"$status\t$http_user_agent\t$uri$is_args$args",
            "200\tcurl 8\t/a?b",
            "agent,path",
            "curl 8|/a?b",
        ),
        (
            r#"{"t":"$msec","u":"$uri","ms":$request_time}"#,
            r#"{"t":"1772546701.5","u":"/\"a","ms":0.250}"#,
            "minute,duration,path",
            r#"2026-03-03T14:05|0.250|/\\"a"#,
        ),
        (r#""$request" "$status""#, r#""\x16\x03" "400""#, "method,status", "|400"),
        (
            "%{sec}t.%{msec_frac}t %T/%D 100%% %{X-Id}i",
            "1772546701.500 1/1500000 100% 7",
            "time,duration,http_x_id",
            "2026-03-03T14:05:01|1.5|7",
        ),
        (
            "%s %>s %{ms}T %b",
            "302 200 250 -",
            "status,original_status,duration,bytes:10",
            "200|302|0.25|0",
        ),
    ] {
        assert_reads(format, line, fields, expected);
    }
}

#[test]
fn the_named_formats_have_the_common_names_and_their_own() {
    let vhost =
        r#"a.example:443 192.0.2.1 - - [03/Mar/2026:10:00:01 +0000] "GET /a HTTP/1.1" 200 5"#;
    let timed_out = &ALB.replace("0.048 0.000", "-1 -1");
    for (format, line, fields, expected) in [
        ("vhost", vhost, "host,ip,status,agent", "a.example|192.0.2.1|200|"),
        (
            "alb",
            ALB,
            "ip,time,host,path,status,bytes,duration",
            "192.0.2.1|2026-03-03T10:00:01|shop.example|https://shop.example:443/a?b|502|366|0.049",
        ),
        (
            "alb",
            ALB,
            "agent,target,actions_executed,conn_trace_id",
            "curl/8 (x)|10.0.0.1:80|forward|TID_1",
        ),
        ("alb", timed_out, "duration,request_processing_time,target_processing_time", "|0.001|"),
        ("alb", &ALB.replace("192.0.2.1", "2001:db8::1"), "ip,client_port", "2001:db8::1|2817"),
        ("alb", &ALB.replace("192.0.2.1", "[2001:db8::1]"), "ip,client_port", "2001:db8::1|2817"),
        ("alb", ALB.split(" arn:").next().unwrap(), "ssl_protocol,trace_id", "TLSv1.2|"),
        (
            "s3",
            S3,
            "bucket,user,key,status,bytes,duration,host",
            "figs|arn:aws:iam::1:user/ada|a%20b|200|113|0.07|figs.s3.example",
        ),
        (
            "s3",
            &S3.replace(r#""GET /figs/a%20b HTTP/1.1""#, "-"),
            "path,agent,tls_version",
            r#"|an "odd"-agent|TLSv1.2"#,
        ),
        (
            "haproxy",
            HAPROXY,
            "ip,time,backend,Tr,duration,termination_state,captures,path",
            "2001:db8::1|2026-03-03T10:00:01|app||1.487|sH--|{a b|c} {}|/a",
        ),
        (
            "haproxy",
            &HAPROXY[31..].replace("{a b|c} {} ", ""),
            "frontend,status,method",
            "web~|504|GET",
        ),
        (
            "cloudfront",
            CLOUDFRONT,
            "time,ip,host,path,duration,x-edge-result-type",
            "2026-03-03T10:00:01|192.0.2.1|shop.example|/a?b=1|0.001|Hit",
        ),
        (
            "w3c",
            "#Fields: time-taken cs(user-agent) c-ip\n1500 \"curl 8\" ::1",
            "duration,agent,ip,cs(User-Agent)",
            "1.5|curl 8|::1|curl 8",
        ),
    ] {
        assert_reads(format, line, fields, expected);
    }
}

#[test]
fn a_quote_that_may_or_may_not_end_a_value_leaves_the_later_fields_unread() {
    let shell = Shell::new();
    shell.write("log", format!("{S3}\n{}\n", S3.replace("\"-agent", "\" agent")));
    shell.assert_notes(
        "linemill count --log-format s3 -f host log",
        "1\tfigs.s3.example\n",
        &["left out 1", "line 2"],
    );
    assert_eq!(shell.output("linemill count --log-format s3 -f status log"), "2\t200\n");
}

#[test]
fn syslog_is_read_in_each_spelling() {
    for (line, expected) in [
        (
            "2026-03-03T10:00:01.5+01:00 web1 sshd[71]: Accepted key: a",
            "web1|sshd|71|Accepted key: a",
        ),
        ("<30>Mar  3 10:00:01 web1 kernel: [1.5] up", "web1|kernel||[1.5] up"),
        ("Mar 13 10:00:01 postfix/smtp[9]: sent", "|postfix/smtp|9|sent"),
        ("Mar 03 10:00:01 ::1 last message repeated", "::1|||last message repeated"),
        (
            "<165>1 2026-03-03T10:00:01Z web1 app - ID47 [a b=\"\\\"] c\"][d] \u{feff}up",
            "web1|app||up",
        ),
        ("<165>1 - - app 7 - -", "|app|7|"),
    ] {
        assert_reads("syslog", line, "host,program,pid,message", expected);
    }
    let script =
        "date -u '+%b %e %T a b: c' | linemill count --log-format syslog -f day; date -u +1%t%F";
    let printed = Shell::new().output(script);
    assert_eq!(printed.lines().next(), printed.lines().nth(1));
}

#[test]
fn a_w3c_log_follows_each_fields_line() {
    let shell = Shell::new();
    let [one, other] =
        ["#Fields: sc-status c-ip\r\n", "#Software: IIS\r\n#Fields: c-ip sc-status\r\n"];
    shell.write(
        "log",
        format!(
            "\u{feff}{one}{}{other}{}",
            "200 ::1\r\n".repeat(30_000),
            "::2 404\r\n".repeat(30_000)
        ),
    );
    shell.assert_prints(&[
        ("linemill count --log-format w3c -f ip,status log log", "60000\t::1\t200\n60000\t::2\t404\n"),
        ("linemill select --log-format w3c --where ip=::2 log | linemill count --log-format w3c -f status", "30000\t404\n"),
        ("linemill dedup --log-format w3c -f ip log --removed rest", &format!("{one}200 ::1\r\n{other}::2 404\r\n")),
        ("linemill count --log-format w3c -f ip rest", "29999\t::1\n29999\t::2\n"),
    ]);
    shell.assert_refuses(
        "tail -n 5 log | linemill count --log-format w3c -f ip log -",
        &["no #Fields: line"],
    );
    shell.assert_refuses(
        "linemill count --log-format w3c -f path log",
        &["no field 'path', only ip status sc-status c-ip"],
    );
    shell.assert_refuses(
        "linemill count --log-format w3c --comment '#' log",
        &["leave out --header and --comment"],
    );
    shell.assert_refuses(
        "seq 3000 | sed 's/^/#Fields: c-ip x/' | linemill count --log-format w3c",
        &["2,000 times"],
    );
}

#[test]
fn a_format_that_would_need_a_guess_is_refused_with_the_place() {
    let shell = Shell::new();
    shell.write("log", "200 curl 8 5\n");
    for (words, phrases) in [
        (
            "'$host $status$body_bytes_sent'",
            ["'$status' from '$body_bytes_sent' at character 14", "guess"],
        ),
        ("'%h %>s%b'", ["'%>s' from '%b' at character 7", "guess"]),
        (
            "'$status $http_user_agent $bytes_sent' -f bytes",
            ["'$http_user_agent' at character 9", "no quotes"],
        ),
        ("'%ci:%cp [%tr]'", ["'%c' at character 1", "haproxy"]),
        ("combined", ["none of vhost alb", "--log reads"]),
        ("'$status $foo' -f fo", ["'fo'", "the fields status foo"]),
        ("syslog -f status", ["'status'", "host program pid message"]),
        ("'[$time_local] $status' -f status", ["line 1", "does not fit the format"]),
    ] {
        shell.assert_refuses(&format!("linemill count log --log-format {words}"), &phrases);
    }
}

#[test]
fn a_log_of_a_named_format_is_refused_with_that_name() {
    let shell = Shell::new();
    for (name, text) in [
        ("alb", ALB),
        ("s3", S3),
        ("haproxy", &format!("Mar  3 10:00:00 lb haproxy[1]: Proxy web started.\n{HAPROXY}")),
        (
            "cloudfront",
            &format!("#Version: 1.0\n#Fields: date time x-edge-location sc-status\n{CLOUDFRONT}"),
        ),
        ("w3c", "#Fields: sc-status\n200"),
        ("syslog", "Mar  3 10:00:00 web1 cron[1]: started"),
    ] {
        shell.write("log", text);
        shell.assert_refuses(
            "linemill count --log -f path log",
            &[&format!("--log-format {name} reads")],
        );
    }
}

#[test]
fn url_on_a_field_that_is_none_names_the_step() {
    let shell = Shell::new();
    shell.write("log", ALB);
    let script = "linemill count --log-format alb -f status,path --url path log";
    shell.assert_notes_unless_strict(script, "1\t502\t/a\n", &["'status'", "path:path"]);
}
