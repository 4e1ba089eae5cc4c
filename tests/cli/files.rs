//! Which files are read, what they turn out to hold, and what outputs are called.

use std::io::Write;

use crate::shell::Shell;

#[test]
fn a_format_that_is_no_text_is_named_with_its_converter() {
    let shell = Shell::new();
    shell.write("arrow", b"ARROW1\0\0");
    shell.write("7z", b"7z\xbc\xaf\x27\x1c");
    shell.write("sqlite", b"SQLite format 3\0\x10\0");
    // The file is stored, not deflated, so that it surely has a newline.
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::none());
    packed.write_all(b"ARROW1\0\0\n").unwrap();
    shell.write("arrow.gz", packed.finish().unwrap());
    for (file, phrase) in
        [("arrow", "pyarrow"), ("arrow.gz", "pyarrow"), ("7z", "7z x"), ("sqlite", "sqlite3")]
    {
        shell.assert_refuses(&format!("linemill count {file}"), &[phrase]);
        shell.assert_refuses(&format!("cat {file} | linemill dedup"), &[phrase]);
        shell.assert_notes(&format!("linemill sort {file} > out"), "", &["another format"]);
        shell.output(&format!("linemill count --no-decompress {file} > out"));
    }
    assert_eq!(shell.output("echo PAR1 is text | linemill count"), "1\tPAR1 is text\n");
}

#[test]
fn a_directory_stands_for_the_files_that_are_chosen() {
    let shell = Shell::new();
    shell.output(
        "mkdir -p d/e; echo a > d/e/1.txt; echo b > d/README.md; echo c > t; ln -s ../t d/2.txt",
    );
    shell.assert_notes_unless_strict(
        "linemill count d",
        "1\ta\n1\tb\n",
        &["1 symbolic link", "--follow-links"],
    );
    shell.assert_notes_unless_strict(
        "linemill count d --include '*.log'",
        "",
        &["matches no file"],
    );
    shell.assert_prints(&[
        ("linemill count d --follow-links --include '*.txt'", "1\ta\n1\tc\n"),
        ("linemill count d --include 'e/*' --include 'READ*'", "1\ta\n1\tb\n"),
    ]);
    shell.output("ln -s .. d/e/up");
    shell.assert_refuses("linemill count d --follow-links", &["leads back"]);
}

#[test]
fn thousands_of_compressed_files_fit_under_the_least_cap() {
    let shell = Shell::new();
    shell.output("echo a | gzip > one; mkdir d");
    let packed = std::fs::read(shell.path("one")).unwrap();
    (0..8000).for_each(|number| shell.write(&format!("d/{number}.gz"), &packed));
    assert_eq!(shell.output("linemill count d --memory 16M"), "8000\ta\n");
}

#[test]
fn an_operand_whose_records_all_lack_the_field_is_refused() {
    let shell = Shell::new();
    shell.output(r#"mkdir d; echo '{"a":"x"}' | tee a > d/1; echo '{"b":"x"}' | tee b > d/2"#);
    shell.assert_refuses("linemill subtract --json -f a a a b", &["'b'", "no field 'a'"]);
    shell.assert_notes("linemill subtract --json -f a a d", "", &["1 record without a key"]);
    shell.assert_notes("linemill subtract -e a a a b", "", &["1 record without a key"]);
}

#[test]
fn what_is_removed_is_counted_and_can_be_kept() {
    let shell = Shell::new();
    shell.write("a", "k,v\na,1\nb,2\n,3\nb,4\nc,0\n");
    shell.write("b", "k\nb\n");
    for (command, kept, removed) in [
        ("subtract a b", "a,1\n,3\n", "b,2\nb,4\n"),
        ("intersect a b --unique", "b,2\n", "a,1\n,3\nb,4\n"),
        ("dedup a", "a,1\nb,2\n,3\n", "b,4\n"),
    ] {
        let script = format!(
            "linemill {command} --csv -f k --where 'v>0' -o kept --removed gone --stats=json"
        );
        let stats = shell.stats(&format!("{script} 2>&1 | tail -1 >&2"));
        assert_eq!(shell.output("cat kept gone"), format!("k,v\n{kept}k,v\n{removed}"));
        let counts =
            ["printed", "removed", "filtered"].map(|name| stats[name].as_u64().unwrap() as usize);
        assert_eq!(counts, [kept.lines().count(), removed.lines().count(), 1], "{command}");
    }
}

#[test]
fn a_bgzf_file_without_its_end_block_gets_a_notice() {
    let shell = Shell::new();
    let head = b"\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0";
    let block = [&head[..], b"\x20\0\x01\x02\0\xfd\xffa\n\x07\xa1\xea\xdd\x02\0\0\0"].concat();
    shell.write("cut", &block);
    shell.write("whole", [&block[..], head, b"\x1b\0\x03\0\0\0\0\0\0\0\0\0"].concat());
    shell.assert_notes_unless_strict(
        "linemill count cut whole",
        "2\ta\n",
        &["1 BGZF file", "'cut'"],
    );
}

#[test]
fn an_output_whose_name_promises_another_format_gets_a_notice() {
    let shell = Shell::new();
    shell.write("f", "a\n");
    for (words, phrase) in [
        ("count f -o x.xz", "plain text"),
        ("top f -o x.csv.gz", "--format csv"),
        ("count f -o x.tally", "--save"),
        ("count f --save x.csv", "a tally"),
        ("dedup --csv f --removed x.jsonl -o y", "as they were read"),
        ("sort f -o x.gz", "plain text"),
    ] {
        shell.assert_notes_unless_strict(&format!("linemill {words}"), "", &[phrase]);
    }
    shell.output("linemill count f --format csv -o x.csv.zst; linemill dedup f -o x.csv; linemill count f -o x.tsv");
}

#[test]
fn a_file_that_is_rewritten_during_a_single_pass_is_an_error() {
    let shell = Shell::new();
    shell.output("mkfifo hold; seq 5 > f");
    // The first `seq` overfills the pipe, so the job has opened `f` before the second `seq` rewrites it.
    let script = "(seq 100000; seq 1000 2000 > f) > hold & linemill count hold f -j1";
    shell.assert_refuses(script, &["'f'", "changed"]);
}

#[test]
fn names_and_keys_cannot_forge_a_row() {
    let shell = Shell::new();
    shell.write("a\tb\n9", "x\n");
    shell.write("c\\d", "y\tz\n");
    shell.assert_prints(&[
        ("linemill first -n 2 --position a* c*", "a\\tb\\n9\t1\t0\tx\nc\\d\t1\t0\ty\tz\n"),
        (
            r"linemill count c* --save t; linemill lookup t $'y\tz' $'x\n9\tw' || true",
            "1\ty\tz\n0\tx\\n9\\tw\n",
        ),
    ]);
    for words in
        [r"top $'--x\e[2J'", r"top --format $'\e[2J'", r"$'\e[2J'", r"sort --memory $'\e[2J'"]
    {
        let message = shell.run(&format!("CLICOLOR_FORCE=1 linemill {words}")).stderr;
        assert!(!crate::shell::text(message).contains("\x1b[2J"), "{words}");
    }
}
