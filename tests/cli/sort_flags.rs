//! `sort`: how its command line is read.

use crate::shell::Shell;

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
fn a_link_named_sort_sorts() {
    let shell = shell();
    shell.output("ln -s $(type -P linemill) sort");
    assert_eq!(shell.output("./sort -k2 f; LC_ALL=C.UTF-8 ./sort -c f"), "b 10\na 2\n");
    assert!(shell.output("./sort --version").starts_with("sort (linemill) "));
    shell.output("LC_ALL= LANG=en_US.UTF-8 linemill sort f");
}

#[test]
fn under_a_language_the_call_goes_to_the_next_sort_if_that_can_take_it() {
    let shell = shell();
    shell.write("other", "#!/bin/sh\necho other \"$@\"\n");
    shell.output(
        "mkdir link copy next; ln -s $(type -P linemill) link/sort; cp link/sort copy/sort
        mv other next/sort; chmod +x next/sort; gzip -k f",
    );
    let call = |locale: &str, path: &str, words: &str| {
        format!("LC_ALL= LANG=C {locale} PATH={path} sort {words}")
    };
    for locale in ["LANG=en_US.UTF-8", "LC_NUMERIC=de_DE", "LC_TIME=fr_FR", "LC_COLLATE=sv_SE"] {
        assert_eq!(shell.output(&call(locale, "link:copy:next", "-rT . f")), "other -rT . f\n");
    }
    assert_eq!(shell.output(&call("LC_CTYPE=de_DE", "link:next", "f")), "a 2\nb 10\n");
    for (path, words) in [
        ("link:copy", "f"),
        ("link:next", "--memory 20M f"),
        ("link:next", "-j1 f"),
        ("link:next", "f.gz"),
        ("link:next", "< f.gz"),
    ] {
        shell.assert_notes(&call("LANG=en_US", path, words), "a 2\nb 10\n", &["not by LANG=en_US"]);
    }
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
