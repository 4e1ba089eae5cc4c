//! `sort`: its orders, inputs, outputs and resources.

use crate::shell::{Shell, text};

#[test]
fn each_ordering_restores_its_order() {
    let shell = Shell::new();
    for (flags, ascending) in [
        ("", "|A|B|a|é"),
        ("-r", "b|ab|a|"),
        ("-f", "a|B|z|_"),
        ("-d", "a|-b|c"),
        ("-i", "a|\x01b|\tc"),
        ("-b", " a|b|  c"),
        ("-n", "-10|-9.5|-.1|+7|x|.05|1e9|2|99999999999999999998|99999999999999999999"),
        ("-h", "-1G|-2K|-3|0G|900|1k|2000K|1M|1Q"),
        ("-g", "x|-nan|nan|-inf|-1e3|0|1e-300|+2|0x10|1e300|inf"),
        ("-M", "x|jan| FEB|marzipan|Dec"),
        ("-V", "|.|..|.z|1.9|1.10~rc1|1.10|1.10.tar.gz|1.10a|1.10-1|a2|a10"),
        ("-t. -k2 -k1,1n", "2. Apple|10. Apple|1. Pear"),
        ("-k2.2b,2.3b -k1,1r", "b  zab|a yab|c xb"),
        ("+1n -2", "z 9|a 10"),
    ] {
        let lines = Vec::from_iter(ascending.split('|').map(|line| format!("{line}\n")));
        shell.write("sorted", lines.concat());
        let script = format!("linemill sort -c {flags} sorted; tac sorted | linemill sort {flags}");
        assert_eq!(shell.output(&script), lines.concat(), "{flags}");
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn floats_have_the_precision_of_a_long_double() {
    let script =
        "printf '%s\\n' 1e401 1e400 18446744073709551615 18446744073709551614 | linemill sort -gs";
    let sorted = "18446744073709551614\n18446744073709551615\n1e400\n1e401\n";
    assert_eq!(Shell::new().output(script), sorted);
}

#[test]
fn a_random_order_groups_keys_and_follows_its_source() {
    let shell = Shell::new();
    shell.output("seq 200 > a; seq 7 200 > b; seq 200 > once; cat once once > twice");
    let draw = |flags: &str| shell.output(&format!("linemill sort -R {flags} twice"));
    assert_eq!(draw("--random-source a"), draw("--random-source a -S 1 --parallel 1"));
    assert!(draw("--random-source a") != draw("--random-source b") && draw("") != draw(""));
    assert_eq!(
        shell.output("linemill sort -R twice | uniq | linemill sort -n"),
        shell.output("cat once")
    );
}

#[test]
fn debug_underlines_keys_and_warns() {
    let output = Shell::new().run("printf 'x\\t12kg y\\nz\\n' | linemill sort --debug -f -k2n");
    assert_eq!(text(output.stdout), "z\n ^ no match for key\n_\nx>12kg y\n  __\n________\n");
    let warnings = text(output.stderr);
    assert!(warnings.contains("key 1 is a number") && warnings.contains("-f does nothing"));
}

#[test]
fn a_check_names_the_first_disorder_and_reads_no_further() {
    let shell = Shell::new();
    for (script, message) in [
        ("(echo a; echo z; yes) | linemill sort -c", "sort: -:3: disorder: y\n"),
        ("yes | linemill sort -cu --header=5", "sort: -:7: disorder: y\n"),
        ("seq 10 > f; linemill sort --check --header f", "sort: f:10: disorder: 10\n"),
        ("seq 10 | linemill sort -C", ""),
    ] {
        let output = shell.run(script);
        assert_eq!((output.status.code(), &*text(output.stderr)), (Some(1), message));
    }
}

#[test]
fn headers_and_comments_stay_on_top_once() {
    let shell = Shell::new();
    shell.write("empty", "");
    shell.write("one", "\u{feff}# made today\r\n#\r\nname\r\nb\r\n#late\r\n");
    shell.write("two", "name\r\na\r\n");
    let sorted = "\u{feff}# made today\r\n#\r\nname\r\n#late\r\na\r\nb\r\n";
    for inputs in ["empty one two", "<(cat empty) <(cat one) <(cat two)", "- two < one"] {
        let script = format!("linemill sort --comment '#' --header {inputs}");
        shell.assert_notes(&script, sorted, &["1 comment", "line 5"]);
    }
    assert_eq!(shell.output("printf '#c\\nb\\na' | linemill sort --comment '#'"), "#c\na\nb\n");
    assert_eq!(shell.output("printf 'b\\na' | linemill sort --header=9"), "b\na\n");
    assert_eq!(
        shell.output("printf '%09000d\\nb\\na\\n' 7 | linemill sort --header | cut -c 1,9000"),
        "07\na\nb\n"
    );
}

#[test]
fn any_bytes_are_lines_even_a_tally_or_utf16() {
    let shell = Shell::new();
    shell.output("seq 99 | linemill count --save tally; printf '\\377\\376b\\0\\n\\0a\\0' > wide");
    for inputs in ["tally wide", "<(cat tally) <(cat wide)"] {
        shell.output(&format!("cmp <(linemill sort {inputs}) <(sort tally wide)"));
    }
}

#[test]
fn the_output_replaces_an_input_only_when_whole() {
    let shell = Shell::new();
    assert_eq!(shell.output("seq 3 > f; linemill sort -r f -o f; cat f"), "3\n2\n1\n");
    assert_eq!(shell.output("linemill sort -mr f f -o f; cat f"), "3\n3\n2\n2\n1\n1\n");
    assert_eq!(shell.output("echo a | linemill sort -o -; cat ./-"), "a\n");
    shell.output("seq 400000 > large; cp large copy");
    shell.assert_refuses("ulimit -f 100; linemill sort large -o large", &["'large'", "ulimit -f"]);
    shell.output("cmp large copy");
    assert!(text(shell.run("linemill sort f -o f.gz").stderr).contains("plain text"));
}

#[test]
fn a_closed_pipe_ends_it_by_its_signal() {
    let script = "seq 500000 | linemill sort | head -1; echo ${PIPESTATUS[1]}";
    assert_eq!(Shell::new().output(script), "1\n141\n");
}

#[test]
fn thousands_of_inputs_merge_with_few_descriptors() {
    let shell = Shell::new();
    shell.output("mkdir parts; seq 30000 > all; split -a 4 -l 10 all parts/");
    for flags in ["-mn", "-mn -S 1", "-n -S 1"] {
        shell.output(&format!(
            "ulimit -n 20; linemill sort {flags} $(ls -r parts/*) > out; cmp out all"
        ));
    }
}

#[test]
fn rows_sort_by_text_and_number_through_many_levels() {
    let shell = Shell::new();
    shell.output("mkdir a b; linemill generate rows 30M --distinct 5000 -o rows");
    let stats = shell.stats(
        "linemill sort -t. -k2 -k1,1n -S 1 --batch-size 2 -T a -T b rows -o out --stats=json",
    );
    assert_eq!(
        (stats["plan"].as_str(), stats["memory_cap"].as_u64()),
        (Some("partitions"), Some(16 << 20))
    );
    shell.output("sort -t. -k2 -k1,1n rows | cmp - out");
    assert_eq!(shell.output("cut -d. -f2 out | uniq | wc -l; ls -A a b"), "5000\na:\n\nb:\n");
}

#[test]
fn a_line_too_long_for_the_cap_is_refused() {
    let shell = Shell::new();
    shell.output("printf 'h\\na\\n%03000000d\\n' 1 > long; printf '%01500000d\\n' 1 > medium");
    for flags in ["", "-m", "-c"] {
        for input in ["long", "<(cat long)"] {
            let script = format!("linemill sort --header -S 16M {flags} {input} > /dev/null");
            shell.assert_refuses(&script, &["line 3", "--memory 23M"]);
        }
        let script = format!("linemill sort -k1f -k1f {flags} medium --memory");
        shell.assert_refuses(&format!("{script} 16M"), &["with its keys", "use --memory"]);
        // The advice depends on how much memory the build's code takes.
        let advice = shell.output(&format!("{script} 16M 2>&1 | sed 's/.* //'"));
        assert!(["19M", "20M", "21M"].contains(&advice.trim_end()), "{advice}");
        shell.output(&format!("{script} {} > /dev/null", advice.trim_end()));
    }
}
