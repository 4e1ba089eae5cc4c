//! Flags and filters as a hurried user types them.

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    let line = |(time, request)| format!("192.0.2.1 - - [03/Mar/2026:{time}] {request}\n");
    let requests = [
        ("09:00:00 +0100", r#""GET /a HTTP/1.1" 200 -"#),
        ("14:10:00 +0100", r#""POST /b HTTP/1.1" 503 2000"#),
    ];
    shell.write("log", requests.map(line).concat());
    shell.write("sheet", "k,v,income\na,\"1,200\",>50K\nb,900,<=50K\nc,,salt and k=1\nd,-,null\n");
    shell.write("json", "{\"k\":\"a\",\"v\":1}\n{\"k\":\"b\",\"v\":20}\n");
    shell
}

#[test]
fn a_flag_that_takes_one_value_says_that_the_last_counts() {
    let shell = shell();
    for (words, printed, phrase) in [
        ("count --json -f v -f k json", "1\ta\n1\tb\n", "-f 'v,k'"),
        ("count --json -f k -e b -e '[ab]' json", "1\ta\n1\tb\n", "-e"),
        ("count --json -f k --sum k --sum v json", "1\ta\n20\tb\n", "--sum"),
        ("top --json -f k --per k --per v json", "1\t1\ta\n1\t20\tb\n", "--per"),
        (
            "subtract --json -f k --other-field v --other-field k json json",
            "",
            "--other-field 'v,k'",
        ),
        ("sort --comment a --comment b /dev/null", "", "--comment"),
    ] {
        shell.assert_notes_unless_strict(
            &format!("linemill {words}"),
            printed,
            &["last of 2", phrase],
        );
    }
    assert_eq!(shell.output("linemill count --json -f k -f k json"), "1\ta\n1\tb\n");
}

#[test]
fn a_misspelt_condition_shows_the_right_spelling() {
    let shell = shell();
    for (input, condition, phrase) in [
        ("--log log", "status<>200", "--where 'status!=200'"),
        ("--log log", "status=>500", "--where 'status>=500'"),
        ("--log log", "status=<500", "--where 'status<=500'"),
        ("--log log", "status!==200", "--where 'status!=200'"),
        ("--log log", "status>=500 AND method=GET", "--where 'status>=500' --where 'method=GET'"),
        ("--log log", "status=200||status=503", "status in one,other"),
        ("--log log", "path~a && status=200", "--where 'path~a' --where 'status=200'"),
        ("--log log", "bytes>1M", "plain digits"),
        ("--log log", "status>=5xx", "plain digits"),
        ("--log log", "time>yesterday", "2026-12-25T14:05:01"),
        ("--log log", "hour>14", "2026-12-25T14:05:01"),
        ("--csv sheet", "k=a and v>5", "--where 'k=a' --where 'v>5'"),
        ("--json json", "v>0 or k=b", "would ask for both"),
    ] {
        shell.assert_refuses(&format!("linemill count {input} --where '{condition}'"), &[phrase]);
    }
}

#[test]
fn a_value_that_only_looks_misspelt_is_taken_as_it_is() {
    let shell = shell();
    for (condition, key) in
        [("income=>50K", "a"), ("income=<=50K", "b"), ("income=salt and k=1", "c")]
    {
        let script = format!("linemill count --csv -f k sheet --where '{condition}'");
        assert_eq!(shell.output(&script), format!("1\t{key}\n"));
    }
}

#[test]
fn a_time_may_be_spelt_as_people_and_logs_spell_it() {
    let shell = shell();
    for (condition, paths) in [
        ("time>=2026-03-03 14:10", "/b"),
        ("time>=2026-03-03T13:10:00Z", "/b"),
        ("time<2026-03-03T13:10:00.5Z", "/a/b"),
        ("time<=2026-03-03 03:00:00 -05:00", "/a"),
        ("time=03/Mar/2026:14:10:00 +0100", "/b"),
        ("time>[03/Mar/2026:10]", "/b"),
        ("hour=2026-03-03 08:00Z", "/a"),
        ("day>=2026-03-03 00:00", "/a/b"),
        ("day=03/Mar/2026", "/a/b"),
        ("day>=2026", "/a/b"),
        ("time~T09", "/a"),
        ("bytes<1", "/a"),
        ("bytes=-", "/a"),
    ] {
        let script = format!(
            "linemill count --log -f path log --where '{condition}' | cut -f2 | tr -d '\\n'"
        );
        assert_eq!(shell.output(&script), paths, "{condition}");
    }
}

#[test]
fn a_doubtful_comparison_gets_a_notice() {
    let shell = shell();
    for (words, printed, phrases) in [
        ("--csv -f k sheet --where 'v>100'", "1\tb\n", ["1 value", "line 2", "'1,200'"]),
        ("--json -f k json --where 'v>1k'", "1\tb\n", ["2 numbers as text", "line 1", "v>1k"]),
        ("--json -f v json --where 'k!=\"a\"'", "1\t1\n1\t20\n", ["no record", "k!=", "quotes"]),
        ("--log -f day log --where status=5xx", "", ["all of 2", "'200'", "status=5xx"]),
        ("--json json --where 'v>0' --where 'kk=a'", "", ["all of 2", "no field 'kk'", "kk=a"]),
        ("json --match plum", "", ["all of 2", "--match", "line 1"]),
    ] {
        shell.assert_notes_unless_strict(&format!("linemill count {words}"), printed, &phrases);
    }
    let message = crate::shell::text(shell.run("linemill count --csv -f k --sum v sheet").stderr);
    assert!(message.contains("'1,200'") && !message.contains("--where"), "{message}");
}

#[test]
fn a_filter_that_keeps_nothing_never_empties_an_input() {
    let shell = shell();
    let before = shell.output("cat json; linemill count --json -f k --where 'v>9' json --save t");
    for words in [
        "dedup json -o json",
        "dedup . --include json --removed json json",
        "subtract json json -o json",
        "count json --save json",
    ] {
        let script = format!("linemill {words} --json -f k --where 'w>0'");
        shell.assert_refuses(&script, &["replace the input", "no field 'w'"]);
        assert_eq!(shell.output("cat json"), before);
    }
    let adds_nothing = r#"echo '{"k":"a","v":1}' | linemill count t - --save t; linemill count t"#;
    assert_eq!(shell.output(adds_nothing), "1\tb\n");
}
