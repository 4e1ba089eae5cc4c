//! Compressed input and output.

use crate::shell::Shell;

fn with_archives() -> Shell {
    let shell = Shell::new();
    shell.output("linemill generate urls 3M --distinct 9000 -o urls; for e in gz zst; do linemill dedup urls -o once.$e; linemill generate urls 3M --distinct 9000 -o urls.$e; done");
    shell
}

#[test]
fn every_command_knows_them_by_their_content() {
    let shell = with_archives();
    shell.output("cp urls.gz a; cat urls.zst urls.zst > b");
    for job in ["top", "count", "count --by count", "dedup --keep last", "sort", "sort -m"] {
        let run =
            |inputs| shell.output(&format!("set -o pipefail; linemill {job} {inputs} | cksum"));
        assert_eq!(run("a - <(cat b) < a"), run("urls urls <(cat urls urls)"), "{job}");
    }
    assert_eq!(shell.output("linemill subtract urls.zst once.gz; linemill sort urls | linemill dedup -o s.gz; linemill sort -c s.gz"), "");
    assert_eq!(
        shell.output("linemill sort --no-decompress a | cksum"),
        shell.output("sort a | cksum")
    );
}

#[test]
fn output_is_compressed_by_its_name_alike_on_any_threads() {
    let shell = with_archives();
    shell.output(
        "gzip -dc urls.gz | cmp - urls; linemill dedup /dev/null -o empty.gz; gzip -t empty.gz",
    );
    shell.output("for e in gz zst; do linemill dedup -j 1 <(cat urls) -o again.$e; cmp once.$e again.$e; done");
    let text = zstd::decode_all(std::fs::File::open(shell.path("urls.zst")).unwrap()).unwrap();
    assert!(text == std::fs::read(shell.path("urls")).unwrap());
    shell.assert_refuses("linemill count urls --save t.gz", &["compressed already"]);
}

#[test]
fn a_cut_or_damaged_file_prints_no_counts() {
    let shell = with_archives();
    for ending in ["gz", "zst"] {
        let mut bytes = std::fs::read(shell.path(&format!("urls.{ending}"))).unwrap();
        shell.write("cut", &bytes[..bytes.len() - 1]);
        bytes[100_000] ^= 1;
        shell.write("damaged", bytes);
        for job in ["top", "count", "first", "sort", "dedup -o out"] {
            shell.assert_refuses(&format!("linemill {job} urls cut"), &["'cut'", "cut short"]);
            shell.assert_refuses(
                &format!("linemill {job} < damaged"),
                &["standard input", "damaged"],
            );
        }
    }
}

#[test]
fn a_window_that_the_cap_cannot_hold_is_refused_with_a_cap_that_can() {
    let shell = Shell::new();
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.window_log(27).unwrap();
    std::io::Write::write_all(&mut encoder, b"a\n").unwrap();
    shell.write("wide", encoder.finish().unwrap());
    shell.assert_refuses("linemill top wide --memory 64M", &["zstd window", "--memory"]);
    shell.assert_refuses("cat wide | linemill dedup --memory 64M", &["zstd window", "--memory"]);
    let advised = "$(linemill top wide --memory 64M 2>&1 | grep -o -- '--memory [0-9]*.')";
    assert_eq!(shell.output(&format!("linemill top wide {advised}")), "1\ta\n");
}
