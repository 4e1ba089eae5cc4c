//! `--output-dir` and `--against`

use std::io::Read;

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.output(
        r"mkdir -p in/x; printf '# one\nk,v\na,1\nb,2\n' | gzip > in/1.gz; : > in/2
        printf 'v;k\r\n3;b\r\n4;c\r\n' > in/x/3; printf 'k\na\n' > in/x/4; printf 'b\n' > list",
    );
    shell
}

const SHOW: &str = "gzip -dc out/1.gz; tail -n 9 out/2 out/x/3 out/x/4 | grep .";

#[test]
fn each_output_has_the_name_header_and_compression_of_its_input() {
    let shell = shell();
    for (job, [first, third, fourth]) in [
        ("dedup -f k in", ["a,1\nb,2\n", "4;c\r\n", ""]),
        ("dedup -f k --keep last in", ["", "3;b\r\n4;c\r\n", "a\n"]),
        ("select --where k=a in", ["a,1\n", "", "a\n"]),
        ("subtract -f k --other-lines in list", ["a,1\n", "4;c\r\n", "a\n"]),
        ("intersect -f k --other-lines in/ --against list", ["b,2\n", "3;b\r\n", ""]),
    ] {
        let expected = format!(
            "# one\nk,v\n{first}==> out/2 <==\n==> out/x/3 <==\nv;k\r\n{third}==> out/x/4 <==\nk\n{fourth}"
        );
        let job = format!("linemill {job} --csv --comment '#'");
        shell.assert_prints(&[
            (&format!("rm -rf out; {job} --output-dir out; {SHOW}"), &expected),
            (
                &format!(
                    "rm -r out; cp -r in out; {} --output-dir out; {SHOW}",
                    job.replace(" in ", " out ").replace(" in/", " out/")
                ),
                &expected,
            ),
        ]);
    }
    shell.assert_prints(&[
        (
            "linemill select --csv -f k --format csv in/x/* --output-dir flat; cat flat/3 flat/4",
            "k\nb\nc\nk\na\n",
        ),
        ("linemill subtract in/x/4 list in/x/4 --against list", "k\na\nk\na\n"),
    ]);
}

#[test]
fn a_shuffled_file_has_as_many_records_as_its_input() {
    let shell = Shell::new();
    shell.output(r#"mkdir in; printf 'n\n"1\n"\n2\n3\n' | gzip > in/a; echo n > in/b; printf 'n\n4\n' > in/c"#);
    shell.assert_prints(&[(
        "linemill shuffle --csv --seed 0 in --output-dir out; gzip -dc < out/a; cat out/b out/c",
        "n\n3\n2\n\"1\n\"\nn\nn\n4\n",
    )]);
}

#[test]
fn every_codec_gives_the_same_bytes_at_any_cap_and_thread_count() {
    let shell = Shell::new();
    let text = String::from_iter((0..150_000).map(|number| format!("{number:07}\n")));
    let pack = |name, mut encoder: Box<dyn Read + '_>| {
        let mut packed = Vec::new();
        encoder.read_to_end(&mut packed).unwrap();
        shell.write(name, packed);
    };
    shell.output("mkdir in");
    pack("in/gzip", Box::new(flate2::read::GzEncoder::new(text.as_bytes(), Default::default())));
    pack("in/zstd", Box::new(zstd::stream::read::Encoder::new(text.as_bytes(), 1).unwrap()));
    pack("in/xz", Box::new(liblzma::read::XzEncoder::new(text.as_bytes(), 0)));
    pack("in/bzip2", Box::new(bzip2::read::BzEncoder::new(text.as_bytes(), Default::default())));
    // This text ends exactly where a member does.
    pack(
        "in/even",
        Box::new(flate2::read::GzEncoder::new(&text.as_bytes()[..1 << 19], Default::default())),
    );
    shell.output("linemill select in --output-dir one -j 1 --memory 20M; linemill select in --output-dir many -j 5 --memory 1G; diff -r one many");
    for name in ["gzip", "zstd", "xz", "bzip2", "even"] {
        shell.output(&format!("cmp -n 2 in/{name} one/{name}; cmp <(linemill select in/{name}) <(linemill select one/{name})"));
    }
    shell.assert_prints(&[("linemill dedup in --output-dir none; gzip -dc < none/gzip; linemill select none/xz none/zstd", "")]);
}

#[test]
fn ten_thousand_files_take_few_descriptors() {
    let shell = Shell::new();
    shell.output("mkdir in");
    (0..10_000)
        .for_each(|file| shell.write(&format!("in/{file:04}"), format!("k\n{}\n", file / 2)));
    let job = "(ulimit -n 20; linemill dedup --csv in --output-dir in --removed removed --memory 20M -j 4)";
    let script = format!("{job}; ls -A in | wc -l; cat in/9998 in/9999; wc -l < removed");
    assert_eq!(shell.output(&script).replace(' ', ""), "10000\nk\n4999\nk\n5001\n");
}

#[test]
fn outputs_that_clash_and_options_that_cannot_hold_are_refused() {
    let shell = shell();
    shell.output(
        "mkdir other linked; cp list other/4; cp list other/x; cp list linked/3; ln -s 3 linked/4",
    );
    for (job, phrase) in [
        ("dedup in/x/4 other/4 --output-dir out", "both need the name '4'"),
        ("dedup in other --output-dir out", "both need the name 'x'"),
        ("dedup in/x --output-dir linked", "are one file"),
        ("dedup other/x --output-dir in", "is a directory"),
        ("dedup in --output-dir list", "list"),
        ("dedup --output-dir out", "standard input"),
        ("dedup <(echo a) --output-dir out", "no regular file"),
        ("dedup in/x --output-dir other --removed other/3", "written twice"),
        ("dedup in --output-dir out -o one", "cannot be used with"),
        ("subtract in/x other/4 --output-dir other", "would replace the input 'other/4'"),
        ("subtract --against list in", "name A before it"),
        ("shuffle in --output-dir in/../in", "is an input"),
        ("shuffle --csv in/x --output-dir out", "headers differ"),
        ("shuffle -n 1 in --output-dir out", "leave out -n"),
        ("select -n 1 in --output-dir out", "leave out -n"),
    ] {
        shell.assert_refuses(&format!("linemill {job}"), &[phrase]);
    }
}

#[test]
fn a_mistake_that_shows_at_the_end_replaces_no_input() {
    let shell = shell();
    shell.output("cp -r in before");
    shell.assert_refuses(
        "linemill select --match nothing in --output-dir in",
        &["with an empty answer"],
    );
    shell.assert_refuses(
        "linemill intersect -f 9 --other-field 1 in list --output-dir in",
        &["no record has the key"],
    );
    shell.output("diff -r in before");
}
