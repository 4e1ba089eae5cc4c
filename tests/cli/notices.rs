//! A notice is the same whatever the resources.

use crate::shell::Shell;

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn counts_and_places_depend_on_neither_memory_nor_threads() {
    let shell = Shell::new();
    let row = |number: u32| match number % 100_000 {
        70_001 => format!("{number},1,stray\n"),
        80_001 => format!("{number},\"1\n000\"\n"),
        90_001 => "id,n\n".into(),
        _ => format!("{number},{}\n", number % 7),
    };
    shell.write("table", ["id,n\n".into(), String::from_iter((0..900_000).map(row))].concat());
    for command in
        ["top -f id --where 'n<9'", "dedup --keep last -f id --where 'n<9'", "sort -k n:n"]
    {
        let notices = [
            "table -j1",
            "table -j9 --memory 16M",
            "table --checkpoint kept --memory 16M",
            "< table",
        ]
        .map(|rest| {
            let rest = if command.starts_with("dedup") {
                rest.replace("--checkpoint kept", "")
            } else {
                rest.into()
            };
            let notice =
                shell.output_and_notice(&format!("linemill {command} --csv -o out {rest}")).1;
            notice.replace("standard input", "'table'")
        });
        assert!(notices.iter().all(|notice| *notice == notices[0]), "{notices:#?}");
        assert!(
            notices[0]
                .contains("9 rows with more cells than the header; the first is at line 70003"),
            "{notices:#?}"
        );
        assert!(
            notices[0].contains("cannot be read as a number; the first is at line 80003"),
            "{notices:#?}"
        );
    }
}

#[test]
fn strict_alone_leaves_other_notices_as_they_are() {
    let shell = Shell::new();
    shell.write("table", "a,b\n1,2,3\n");
    shell.assert_notes("linemill count --csv -f a --strict table", "1\t1\n", &["more cells"]);
    shell.assert_refuses(
        "linemill count --csv -f a --strict=all table -o out",
        &["--strict=all", "line 2"],
    );
}

#[test]
fn the_cap_that_a_message_advises_is_enough() {
    let shell = Shell::new();
    shell.write("line", format!("a\t{}\n", "X".repeat(2 << 20)));
    shell.write("key", format!("a\t{}\n", "X".repeat(3 << 19)));
    shell.output("linemill count line --save tally; gzip -k line");
    for job in [
        "count line",
        "dedup line.gz -o out.zst",
        "count -i key",
        "count -f 2,2,2 key",
        "sort -k2 -k2f -k2r key",
        "top tally",
    ] {
        let message = crate::shell::text(shell.run(&format!("linemill {job} --memory 16M")).stderr);
        let (_, cap) = message.trim_end().rsplit_once("use --memory ").expect(&message);
        shell.output(&format!("linemill {job} --memory {cap} > out"));
    }
}
