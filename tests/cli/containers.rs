//! Parquet files and archives, as users name and mistake them. The Python tests have the files of other writers.

use crate::shell::Shell;

/// Returns a shell with `t.parquet`, whose columns `k` and `v` have text.
fn with_table() -> Shell {
    let shell = Shell::new();
    shell.write("t.csv", "k,v\na,1\nb,2\na,3\nc\n");
    shell.output("linemill select --csv -f k,v t.csv --format parquet -o t.parquet");
    shell
}

#[test]
fn parquet_is_known_by_its_bytes_wherever_it_comes_from() {
    let shell = with_table();
    shell.output("cp t.parquet t; gzip -k t; tar czf t.tgz t; (echo junk; cat t) > late");
    for script in [
        "linemill count -f k t",
        "linemill count --csv -d ';' -f k t",
        "linemill count -f k < t",
        "cat t | linemill count -f k",
        "cat t.gz | linemill count -f k",
        "linemill count -f k t.tgz",
        "(read junk; linemill count -f k) < late",
        "linemill count -f k t --save t.tally; linemill count t.tally",
    ] {
        assert_eq!(shell.output(script), "2\ta\n1\tb\n1\tc\n", "{script}");
    }
    shell.assert_prints(&[
        ("linemill top -n 1 -f k <(cat t) <(cat t.tgz) t.tally", "6\ta\n"),
        ("linemill first -f k --position t | cut -f1,2,4", "t\t2\tb\n"),
        ("linemill subtract --csv -f k t.csv t", "k,v\n"),
        ("echo a | linemill subtract -f k t - --other-lines -o o.parquet; linemill select -f k,v o.parquet", "b\t2\nc\t\n"),
        ("linemill subtract -f k t t.tally -o o.parquet; linemill summarize -a count o.parquet", "0\n"),
        ("linemill dedup -f k t.parquet -o t.parquet; linemill select -f v t.parquet", "1\n2\n\n"),
    ]);
}

#[test]
fn a_mistake_with_parquet_is_refused_with_its_remedy() {
    let shell = with_table();
    shell.output("mkdir d; cp t.parquet t.csv d; linemill count -f k t.parquet --format parquet -o c.parquet");
    for (script, phrases) in [
        ("count t.parquet", &["-f", "'k', 'v'"][..]),
        ("count -e a t.parquet", &["-f", "'k', 'v'"]),
        ("count -f 1 t.parquet", &["no column '1'", "'k', 'v'"]),
        ("summarize -f k -a sum:w t.parquet", &["no column 'w'"]),
        ("count -f k --where K=a t.parquet", &["no column 'K'"]),
        ("count -f k --match a t.parquet", &["--where"]),
        ("count -f k --words t.parquet", &["--tokens words"]),
        ("count -f k d", &["'d/t.csv'", "--include '*.parquet'"]),
        ("dedup -f k t.parquet", &["--output-dir", ".parquet"]),
        ("dedup -f k t.parquet -o o.csv", &["--output-dir", ".parquet"]),
        ("dedup -f k t.parquet -o o.parquet --removed gone.txt", &["--removed"]),
        ("dedup -f k t.parquet c.parquet -o o.parquet", &["schemas differ", "--output-dir"]),
        ("shuffle t.parquet", &["select -f"]),
        ("join -f k t.parquet t.parquet", &["select -f"]),
        ("sort --csv t.parquet", &["select -f"]),
        ("select -f k t.parquet --output-dir out", &["-o"]),
        ("count -f k <(head -c -1 t.parquet)", &["cut short"]),
    ] {
        shell.assert_refuses(&format!("linemill {script}"), phrases);
    }
    shell.assert_notes_unless_strict("linemill dedup t.csv -o o.parquet", "", &["plain text"]);
    shell.assert_notes_unless_strict(
        "linemill count t.csv -o o.parquet",
        "",
        &["--format parquet"],
    );
    shell.assert_notes("linemill count -f k --where k=z t.parquet", "", &["all of 4 records"]);
}

#[test]
fn members_are_chosen_as_files_under_a_directory_are() {
    let shell = Shell::new();
    shell.output(
        "mkdir -p d/__MACOSX d/.git all; echo a > d/1.log; echo b | gzip > d/2.log.gz; echo c > d/notes.txt
        echo x > d/.hidden; echo x > d/.git/config; echo x > d/__MACOSX/junk
        tar cf a.tar --sort=name -C d .; gzip -k a.tar; tar cf nested.tar a.tar.gz; cp a.tar.gz all; cat a.tar a.tar > twice",
    );
    shell.assert_prints(&[
        ("linemill select a.tar a.tar.gz", "a\nb\nc\na\nb\nc\n"),
        ("linemill select <(cat a.tar) <(cat a.tar.gz) --include '*.log'", "a\na\n"),
        ("linemill select twice --include '*.txt'", "c\nc\n"),
        ("linemill select nested.tar", "a\nb\nc\n"),
        ("linemill select all --include '*.tar.gz'", "a\nb\nc\n"),
        ("linemill select all --include '*.tar.gz' --include 'n*'", "c\n"),
        ("linemill sort -r < a.tar.gz", "c\nb\na\n"),
        (
            "linemill dedup a.tar.gz --output-dir one; ls one; gzip -dc one/2.log.gz",
            "1.log\n2.log.gz\nnotes.txt\nb\n",
        ),
        ("linemill dedup all --output-dir two; cat two/a.tar.gz/1.log", "a\n"),
    ]);
    for archive in ["a.tar", "a.tar.gz"] {
        let script = format!("linemill count {archive} --include '*.csv'");
        shell.assert_notes_unless_strict(&script, "", &["matches no file", archive]);
    }
    shell.output("ln -s 1.log d/link; tar cf l.tar -C d link 1.log; gzip -k l.tar");
    for archive in ["l.tar", "l.tar.gz"] {
        shell.assert_notes_unless_strict(
            &format!("linemill count {archive}"),
            "1\ta\n",
            &["links"],
        );
    }
}

#[test]
fn a_bad_archive_is_refused_and_no_name_leads_out_of_the_directory() {
    let shell = Shell::new();
    shell.output(
        r#"mkdir d; echo a > x; truncate -s 1M holes
        tar cPf up.tar -C d ../x; tar cPf root.tar --transform s,x,/d/x, x; tar cSf sparse.tar holes; tar cf self.tar --transform s/x/self.tar/ x
        tar cf long.tar --transform "s/x/$(printf %05000d 1)/" x; head -c 600 up.tar > cut.tar
        mkdir d/.cache; cp x d/.cache; tar cf dot.tar d; gzip -k dot.tar
        cp up.tar 0; for n in 1 2 3 4; do tar cf $n $((n - 1)); done"#,
    );
    for (name, method) in [("[Content_Types].xml", 0), (".x", 8), ("x", 14)] {
        let mut archive = rawzip::ZipArchiveWriter::new(Vec::new());
        let builder =
            archive.new_file(name).compression_method(rawzip::CompressionMethod::new(method));
        let (mut entry, config) = builder.start().unwrap();
        let mut writer = config.wrap(&mut entry);
        std::io::Write::write_all(&mut writer, b"a\n").unwrap();
        let (_, descriptor) = writer.finish().unwrap();
        entry.finish(descriptor).unwrap();
        let mut bytes = archive.finish().unwrap();
        shell.write(&format!("{method}.zip"), &bytes);
        let directory = bytes.windows(4).position(|it| it == b"PK\x01\x02").unwrap();
        bytes[directory + 8] |= 1;
        shell.write("locked.zip", bytes);
    }
    for (script, phrase) in [
        ("dedup up.tar --output-dir d/out", "leads out"),
        ("dedup self.tar --output-dir .", "would replace the input"),
        ("count sparse.tar", "sparse"),
        ("count long.tar", "over 4 KiB"),
        ("count cut.tar", "cut short"),
        ("count 4", "deep"),
        ("count dot.tar", "dot directory"),
        ("count dot.tar.gz", "dot directory"),
        ("count 8.zip", "dot files"),
        ("count 0.zip", "save the sheet as CSV"),
        ("count 14.zip", "LZMA"),
        ("count locked.zip", "encrypted"),
        ("count <(echo a) <(cat up.tar)", "tar -xO"),
    ] {
        shell.assert_refuses(&format!("linemill {script}"), &[phrase]);
    }
    assert_eq!(shell.output("linemill dedup root.tar --output-dir out; cat out/d/x"), "a\n");
}

#[test]
fn a_bad_option_does_not_wait_for_a_pipe() {
    let shell = Shell::new();
    shell.output("mkfifo never");
    shell.assert_refuses("timeout 20 linemill count -e '(' never", &["regex"]);
}
