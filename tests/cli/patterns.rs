//! Regular expressions on any bytes, and under the least cap.

use crate::shell::Shell;

#[test]
fn a_wildcard_matches_a_stray_byte_but_never_half_a_character() {
    let shell = Shell::new();
    shell.write("text", b"caf\xe9,x\ncaf\xc3\xa9,\xff\ncafe\xcc\x81,z\n");
    shell.assert_prints(&[
        ("linemill dedup -e '.*' text | cmp - text", ""),
        ("linemill dedup --match '^caf.,.$' text | wc -l", "2\n"),
        ("linemill dedup -d , -f 1 --where '1~^[^é]*$' text | wc -l", "2\n"),
        (r"linemill dedup --match '(?-u:\xe9).' text | wc -l", "1\n"),
        (
            r"head -1 text | linemill count -e '^([^,]+),x' --format json",
            "{\"count\":1,\"key\":[{\"base64\":\"Y2Fm6Q==\"}]}\n",
        ),
    ]);
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_expression_is_compiled_or_refused_under_the_cap() {
    let shell = Shell::new();
    let count = "echo 100005 | linemill count --memory 16M --match";
    let stats = shell.stats(&format!(r#"{count} "$(seq -s'|' 100001 112000)" --stats=json"#));
    assert!(stats["records"] == 1 && stats["peak_memory"].as_u64().unwrap() <= 16 << 20, "{stats}");
    let hosts =
        r#"echo 77.org | linemill count --memory 16M --match "$(seq -f '%g\.org' -s'|' 5000)""#;
    assert_eq!(shell.output(hosts), "1\t77.org\n");
    // Under this limit, to parse the expression would end the process.
    let classes = format!(r#"ulimit -v 120000; {count} "$(printf '\\w%.0s' {{1..40000}})""#);
    shell.assert_refuses(&classes, &["too large", "--memory"]);
}

#[test]
fn many_expressions_and_many_operands_share_their_memory() {
    let shell = Shell::new();
    shell.write("s", "a1\n");
    shell.assert_prints(&[
        ("linemill intersect -e '[0-9]+' $(yes s | head -130) --memory 16M", "a1\n"),
        ("linemill count $(seq -f '--where=1~a[0-9]+|x%g' 30) s --memory 16M", "1\ta1\n"),
    ]);
}
