//! `--tokens`, `--ngram` and `count --position`

use crate::shell::Shell;

#[test]
fn each_kind_cuts_a_text_in_its_own_way() {
    let shell = Shell::new();
    shell.write("line", "\u{feff}Don’t pay $1,000.50--e.g. a_b __ 3rd 月光\r\n");
    shell.write("json", r#"{"t":"one two\r\n\n three\n"}"#);
    let listed =
        |options: &str| shell.output(&format!("linemill select {options} | paste -sd'|' -"));
    for (options, expected) in [
        ("--tokens words line", "Don’t|pay|1,000.50|e.g|a_b|3rd|月|光"),
        ("--tokens words --words -i -n 3 line", "don’t|pay|1,000.50"),
        (
            "--tokens blanks --ngram 6 line",
            "Don’t pay $1,000.50--e.g. a_b __ 3rd|pay $1,000.50--e.g. a_b __ 3rd 月光",
        ),
        ("--tokens chars --ngram 2 -f 1 line", "Do|on|n’|’t"),
        (r"--tokens matches -e '(\d+)[,.]' line", "1|000"),
        (r"--tokens words -e 'pay (\S+)' line", "1,000.50|e.g"),
        ("--tokens lines --json -f t json", "one two| three"),
        ("--tokens lines --trim --ngram 2 --json -f t json", "one two three"),
        (
            "--tokens blanks --url host <<< 'http://A.org/x about:blank https://b.org'",
            "a.org|b.org",
        ),
    ] {
        assert_eq!(listed(options), format!("{expected}\n"), "{options}");
    }
}

#[test]
fn a_position_is_that_of_the_record_plus_the_offset_in_its_line_or_field() {
    let shell = Shell::new();
    shell.write("text", "\u{feff}to be,\r\nor not to be");
    shell.write("json", "{\"t\":\"a\"}\n{\"t\":\"\\u0061 b\"}\n");
    shell.write("one", "b a b\n");
    shell.write("two", "c a\n");
    shell.assert_prints(&[
        ("linemill first -n 2 --position --tokens words text", "text\t2\t8\tor\ntext\t2\t11\tnot\n"),
        ("linemill count --position --json -f t --tokens words json", "2\t0\ta\n1\t12\tb\n"),
        ("linemill count --position --tokens words --strip 'b ' one", "1\t2\ta\n1\t4\tb\n"),
        ("linemill count --words one --save t; gzip < two | linemill count --position --by first t -", "2\t0\tb\n2\t2\ta\n1\t6\tc\n"),
        ("linemill count --words --by first two one", "1\tc\n2\ta\n2\tb\n"),
        ("linemill count --words --position --by count --format csv two one", "count,position,key\n2,2,a\n2,4,b\n1,0,c\n"),
        ("linemill count --position --format json two", "{\"count\":1,\"position\":0,\"key\":[\"c a\"]}\n"),
        ("linemill count --position --format uniq two", "      1 0 c a\n"),
        ("linemill count --position --format table two | cut -c1-23", "count  position   share\n    1         0 100.00%\n"),
        // The normal form is longer than its record, so the last characters share a position.
        ("echo ﷻ | linemill count -f 1:nfkc --tokens chars --save t; linemill info --verify t | tail -1", "verified\tyes\n"),
        ("echo ㍿ | linemill first -n 9 -f 1:nfkc --tokens chars | paste -sd' ' -", "株 会 式 社\n"),
    ]);
}

#[test]
fn a_tally_keeps_its_tokens() {
    let shell = Shell::new();
    shell.write("text", "To be, or not to BE\n");
    shell.output("linemill count --tokens words -i --ngram 2 text --save t");
    shell.assert_prints(&[
        ("linemill info t | grep key", "key\ttokens, with --tokens=words --ngram=2 -i\n"),
        ("linemill top -n 1 t text", "4\tto be\n"),
        ("linemill lookup t 'To Be'", "2\tto be\n"),
        ("printf 'Or not?\\nnot or\\n' | linemill subtract - t", "not or\n"),
        ("linemill count --tokens words text --save u; linemill top -n 1 --tokens words --ngram 1 u", "1\tBE\n"),
    ]);
    shell.assert_refuses("linemill top --tokens words -i --ngram 3 t", &["--ngram=2", "--ngram=3"]);
}

#[test]
fn a_record_goes_if_any_of_its_ngrams_is_in_a_test_set() {
    let shell = Shell::new();
    shell.write(
        "train",
        "id,text\r\n1,\"So: what is\na PLUM?\"\r\n2,A plum is what\r\n3,\r\n4,No\r\n",
    );
    shell.write("test", "q\nWhat is a plum\n");
    shell.write("list", "what is a plum\nToo short\n");
    let job = "--csv -f text --tokens words -i --ngram 4 train";
    let [kept, removed] = [
        "id,text\r\n2,A plum is what\r\n3,\r\n4,No\r\n",
        "id,text\r\n1,\"So: what is\na PLUM?\"\r\n",
    ];
    shell.assert_prints(&[
        (&format!("linemill subtract {job} test --other-field q --removed gone"), kept),
        ("cat gone", removed),
        (&format!("cat test | linemill intersect {job} - --other-field q"), removed),
        (
            &format!(
                "linemill subtract {job} test --other-field q --output-dir out; cat out/train"
            ),
            kept,
        ),
    ]);
    let phrases = ["left out 1 record", "line 2 of 'list'", "fewer than 4 tokens"];
    shell.assert_notes_unless_strict(
        &format!("linemill subtract {job} list --other-lines"),
        kept,
        &phrases,
    );
    shell.assert_notes(
        "echo a b | linemill subtract --tokens words --ngram 2 - <(echo a)",
        "a b\n",
        &["fewer than 2"],
    );
    shell.assert_prints(&[(r"printf 'x 12\ny 3\n' | linemill subtract --tokens matches -e ' (\d+)' - <(echo 12) --other-lines", "y 3\n")]);
}

#[test]
fn doubtful_input_gets_a_notice() {
    let shell = Shell::new();
    shell.write("latin", b"tea\nle caf\xe9s, caf\xe8\n");
    let phrases = ["not UTF-8", "line 2 of 'latin'", r"caf\xe9s", "iconv"];
    shell.assert_notes_unless_strict(
        "linemill count --tokens words latin",
        "2\tcaf\n1\tle\n1\ts\n1\ttea\n",
        &phrases,
    );
    shell.assert_prints(&[(
        "linemill count --tokens chars latin | tail -2 | od -An -tx1 | xargs",
        "31 09 e8 0a 31 09 e9 0a\n",
    )]);
    shell.write("json", "{\"t\":\"a\"}\n");
    shell.assert_notes_unless_strict(
        "linemill count --json --tokens words json",
        "1\ta\n1\tt\n",
        &["whole records", "--fields"],
    );
    shell.assert_notes(
        "echo '{}' | linemill count --json -f t --tokens words --ngram 2 json -",
        "",
        &["1 record without a key"],
    );
}

#[test]
fn options_that_cannot_hold_are_refused() {
    let shell = Shell::new();
    shell.write("text", "a b\n");
    for (arguments, phrase) in [
        ("top --tokens words --ngram 0", "from 1 to 256 tokens"),
        ("top --tokens words --ngram 257", "from 1 to 256 tokens"),
        ("top --ngram 2", "add --tokens words"),
        ("top --words --tokens words --ngram 2", "each word is a record"),
        ("top --tokens matches", "add --regex"),
        ("top --tokens words -f 1,2", "several fields"),
        ("top --tokens words -f 1-", "several fields"),
        ("top --tokens matches -e '(a) (b)'", "each group of the regex"),
        ("top --tokens word", "words, blanks, chars, lines, matches"),
        ("dedup --tokens words", "--tokens gives it many"),
        ("join --tokens words text", "--tokens gives it many"),
        ("subtract --unique --tokens words text", "--tokens gives it many"),
        ("shuffle --tokens words", "no key to name"),
        ("count --position --totals", "--totals"),
    ] {
        shell.assert_refuses(&format!("linemill {arguments} text"), &[phrase]);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_record_of_a_million_tokens_and_a_line_of_any_length_stay_under_the_cap() {
    let shell = Shell::new();
    shell.write("record", "a b c d ".repeat(250_000) + "E\n");
    shell.write("line", "To be, or not to be; ".repeat(500_000) + "that. To be");
    for (job, expected) in [
        ("top -n 1 --tokens words -i --ngram 256 record | cut -c1-10", "249937\ta b\n"),
        ("first --tokens words --ngram 2 record", "d E\n"),
        ("subtract --tokens blanks -i --ngram 3 record <(echo c d e) | wc -c | xargs", "0\n"),
        ("first --words --tokens words -i line", "that\n"),
    ] {
        let script = format!("linemill {}", job.replacen(' ', " --memory 18M --stats=json ", 1));
        let (printed, report) = shell.output_and_notice(&script);
        let stats: serde_json::Value = serde_json::from_str(&report).expect(&report);
        assert_eq!(printed, expected, "{job}");
        assert!(stats["peak_memory"].as_u64().unwrap() <= 18 << 20, "{job}: {stats}");
    }
}
