//! `sort`: how its command line is read.

use crate::shell::{Shell, text};

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("f", "a 2\nb 10\n");
    shell
}

#[test]
fn every_spelling_of_gnu_works() {
    let shell = shell();
    for words in [
        "-k2nr f",
        "f -rnk 2",
        "--k 2 --rev --so=n f",
        "+1nr f",
        "+1 -2 -nr -- f",
        "-y 100 -y0 -r -y f",
        "-r --p=1 --bu 1 --ba=2 --te . --co gzip --st -T '' f",
        "-r -t ' ' -t ' ' -S 50% -S 1 --memory 1G --temp-dir . --threads 2 --progress never f",
        "-r --files0-from <(printf 'f\\0')",
        "-r - < f",
    ] {
        assert_eq!(shell.output(&format!("linemill sort {words}")), "b 10\na 2\n", "{words}");
    }
    assert_eq!(shell.output("cp f ./-r; POSIXLY_CORRECT=1 linemill sort -u f -r"), "a 2\nb 10\n");
    assert_eq!(shell.output("cp f ./+1; _POSIX2_VERSION=200112 linemill sort +1"), "a 2\nb 10\n");
}

#[test]
fn the_largest_buffer_size_is_the_cap() {
    let shell = shell();
    for (flags, cap) in
        [("-S 65536", 64), ("-S 1G -S 32M", 1024), ("-S 1b", 16), ("-S 1G --memory 32M", 32)]
    {
        let stats = shell.stats(&format!("linemill sort f {flags} --stats=json"));
        assert_eq!(stats["memory_cap"].as_u64(), Some(cap << 20), "{flags}");
    }
}

#[test]
fn a_link_named_sort_sorts_and_says_that_it_ignores_the_locale() {
    let shell = shell();
    shell.output("ln -s $(type -P linemill) sort");
    assert_eq!(shell.output("./sort -k2 f; LC_ALL=C.UTF-8 ./sort -c f"), "b 10\na 2\n");
    assert!(shell.output("./sort --version").starts_with("sort (linemill) "));
    let output = shell.run("LC_ALL= LANG=en_US.UTF-8 ./sort f");
    assert!(output.status.success() && text(output.stderr).contains("not by LANG=en_US.UTF-8"));
    shell.output("LC_ALL= LANG=en_US.UTF-8 linemill sort f");
}

#[test]
fn bad_flags_name_their_cause() {
    let shell = shell();
    for (words, phrase) in [
        ("-k0 f", "count from 1"),
        ("-k1.0 f", "count from 1"),
        ("-k2x f", "letters bdfghiMnRrV"),
        ("-k2, f", "FIELD[.BYTE]"),
        ("+1 -2x f", "'-2x'"),
        ("f -k", "needs a value"),
        ("-nM f", "both -n and -M"),
        ("-t ab f", "one byte"),
        ("-t a -t b f", "two different values"),
        ("-o x -o y f", "two different values"),
        ("-x f", "no flag -x"),
        ("--mem 1G f", "no flag --mem"),
        ("--r f", "--random-sort or --reverse"),
        ("--sort=size f", "human-numeric"),
        ("--check=loud f", "diagnose-first"),
        ("-cC f", "-c and -C"),
        ("-c f -o x", "-o and a check"),
        ("-c f f", "one input"),
        ("--debug -o x f", "--debug and -o"),
        ("-S 1.5G f", "whole number"),
        ("--parallel 0 f", "1 or more"),
        ("--batch-size 1 f", "from 2"),
        ("--comment '' f", "what comments start with"),
        ("-R --random-source /dev/null f", "16 random bytes"),
        ("--files0-from f f", "--files0-from and file names"),
        ("--files0-from /dev/null", "names no file"),
        ("--files0-from <(printf -- '-\\0')", "./-"),
        ("f missing -o x", "'missing'"),
        ("f .", "name a file"),
    ] {
        shell.assert_refuses(&format!("linemill sort {words}"), &[phrase]);
    }
}
