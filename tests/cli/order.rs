//! `first`, `dedup`, `intersect` and `subtract`

use crate::shell::{Shell, text};

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn all_agree_with_awk_when_the_keys_do_not_fit() {
    let shell = Shell::new();
    shell.output("linemill generate urls 24M -o a; linemill generate urls 24M --skew 0 -o b");
    let twice = "NR == FNR { n[$0]++; next }";
    for (job, model) in [
        ("dedup a b", "'!n[$0]++' a b".into()),
        ("dedup --keep none a", format!("'{twice} n[$0] == 1' a a")),
        ("dedup --keep last a", format!("'{twice} !--n[$0]' a a")),
        ("first -n 999999 a", format!("'{twice} n[$0] == 1' a a")),
        ("intersect a <(cat b)", format!("'{twice} $0 in n' b a")),
        ("subtract <(cat a) b", format!("'{twice} !($0 in n)' b a")),
        ("subtract --unique a b", "'!n[$0]++ && NR != FNR' b a".into()),
    ] {
        let ours = shell.output(&format!("linemill {job} --memory 16M | cksum"));
        assert_eq!(ours, shell.output(&format!("awk {model} | cksum")), "{job}");
    }
}

#[test]
fn first_gives_positions_in_decoded_text() {
    let shell = Shell::new();
    shell.write("windows", "\u{feff}to be\r\n\r\nor not\r\n");
    shell.write("utf16", b"\xff\xfet\0o\0\n\0\xe9\0 \0b\0e\0");
    assert_eq!(
        shell.output("echo 'or  so' | linemill first --words -n 9 --position windows - utf16"),
        "windows\t3\t12\tnot\n-\t1\t4\tso\nutf16\t2\t3\té\n"
    );
}

#[test]
fn first_exits_1_if_every_line_repeats() {
    for input in [r"a\na\n", r"\n", ""] {
        let output = Shell::new().run(&format!("printf '{input}' | linemill first"));
        assert_eq!((output.status.code(), output.stdout, output.stderr), (Some(1), vec![], vec![]));
    }
}

#[test]
fn a_tally_keys_the_text_beside_it_and_has_no_lines_to_print() {
    let shell = Shell::new();
    shell.output("echo z y x | linemill count --words --save t; echo b z b c > text");
    assert_eq!(shell.output("linemill first -n 9 t text"), "y\nx\nc\n");
    assert_eq!(shell.output("cat t | linemill subtract text -"), "b\nb\nc\n");
    assert_eq!(shell.output("linemill info t | grep key"), "key\twords\n");
    shell.assert_refuses("linemill intersect --raw text t", &["'t' (words)", "with --raw"]);
    shell.assert_refuses("linemill first --position t", &["'t'", "is a tally"]);
    for script in ["linemill dedup text t", "cat t | linemill dedup", "linemill subtract t text"] {
        shell.assert_refuses(script, &["cannot print the lines of", "is a tally"]);
    }
}

#[test]
fn lines_are_printed_as_they_were_read() {
    let shell = Shell::new();
    shell.write("windows", "\u{feff}a\r\n\r\nb\r\na");
    shell.write("utf16", b"\xff\xfeb\0\n\0\n\0\xe9\0");
    assert_eq!(shell.output("linemill dedup windows utf16"), "a\r\n\r\nb\r\né\n");
    assert_eq!(shell.output("linemill intersect windows utf16"), "\r\nb\r\n");
    assert_eq!(shell.output("linemill dedup --raw windows"), "\u{feff}a\r\n\r\nb\r\na\n");
    assert_eq!(shell.output(r"printf 'a\nb\0c\0a\nb' | linemill dedup -z"), "a\nb\0c\0");
}

#[test]
fn an_operand_that_is_one_line_of_bare_returns_gets_a_warning() {
    let output = Shell::new().run(r"echo a | linemill subtract - <(printf 'a\rb\r')");
    assert!(text(output.stderr).contains(r"tr '\r' '\n'"));
}

#[test]
fn a_line_is_printed_before_the_next_is_written() {
    for job in ["dedup", "subtract - <(echo b)", "intersect - <(echo a)"] {
        let script = format!(
            "mkfifo in out; linemill {job} < in > out & exec 3> in 4< out
            echo a >&3; read -t 60 -u 4 line; echo $line; exec 3>&-; wait"
        );
        assert_eq!(Shell::new().output(&script), "a\n", "{job}");
    }
}

#[test]
fn dedup_says_when_it_stops_keeping_up_with_a_pipe() {
    let shell = Shell::new();
    let output = shell.run("seq 600000 | tee file | linemill dedup --memory 16M | tail -1");
    assert_eq!(text(output.stdout), "600000\n");
    assert_eq!(text(output.stderr).matches("when the input ends").count(), 1);
    shell.output("linemill dedup --memory 16M file | cmp - file");
}

#[test]
fn an_output_may_name_an_input() {
    for (job, result) in [
        ("first f -o f", "0\n"),
        ("dedup f -o f", "400001\n"),
        ("dedup --keep none f -o f", "0\n"),
        ("dedup f --removed f -o kept", "400000\n"),
        ("subtract f odd -o f", "400001\n"),
        ("intersect odd f -o f", "200000\n"),
    ] {
        let shell = Shell::new();
        shell.output("{ seq 400000; seq 0 400000; } > f; seq 1 2 400000 > odd");
        let summary = if result == "0\n" { "cat f" } else { "wc -l < f | tr -d ' '" };
        assert_eq!(
            shell.output(&format!("linemill {job} --memory 16M; {summary}")),
            result,
            "{job}"
        );
    }
}

#[test]
fn a_directory_is_one_set_and_leaves_out_both_outputs() {
    let shell = Shell::new();
    shell.output("mkdir d; echo a > d/1; printf 'b\\na\\n' > d/2; printf 'b\\nc\\na\\n' > f");
    assert_eq!(shell.output("linemill intersect f d"), "b\na\n");
    assert_eq!(shell.output("linemill intersect f d/*"), "a\n");
    let dedup = "linemill dedup d -o d/kept --removed d/removed";
    assert_eq!(shell.output(&format!("{dedup}; {dedup}; cat d/kept d/removed")), "a\nb\na\n");
}

#[test]
fn there_may_be_more_operands_than_open_files() {
    let script = "for n in {1..300}; do printf 'a\\n%s\\n' $n > $n; done; ulimit -n 32
        linemill intersect * --memory 16M; linemill subtract * --memory 16M";
    assert_eq!(Shell::new().output(script), "a\n1\n");
}

#[test]
fn mistakes_are_refused_and_nothing_is_lost() {
    let shell = Shell::new();
    shell.output("seq 3 > f; { echo a; head -c 3000000 /dev/zero | tr '\\0' x; } > wide");
    for (script, phrases) in [
        ("linemill subtract f", ["two inputs", "subtract"]),
        ("linemill intersect f absent -o f", ["'absent'", "check the path"]),
        ("seq 3 | linemill subtract - -", ["standard input", "only once"]),
        ("linemill dedup f -o x --removed ./x", ["'./x'", "another file"]),
        ("linemill dedup f --removed f >> f", ["'f'", "another file"]),
        ("linemill dedup f --removed no/x -o f", ["'no/x'", "check the path"]),
        ("linemill dedup f f --removed /dev/full -o f", ["'/dev/full'", "space"]),
        ("linemill dedup f wide -o f --removed r --memory 16M", ["line 2", "--memory 23M"]),
        ("linemill first --words wide --memory 16M", ["a word in line 2", "--memory 23M"]),
        ("gzip < f | head -c 20 | linemill subtract f -", ["gzip", "cut short"]),
        ("yes | linemill dedup -o f --removed >(:)", ["/dev/fd", "Broken pipe"]),
    ] {
        shell.assert_refuses(script, &phrases);
    }
    assert_eq!(shell.output("cat f"), "1\n2\n3\n");
}

#[test]
fn a_closed_pipe_ends_an_endless_job_silently() {
    let script = "seq 1000000000000 | linemill dedup | head -1; echo ${PIPESTATUS[1]}";
    assert_eq!(text(Shell::new().run(script).stdout), "1\n0\n");
}
