//! The cap holds for the whole process, by the kernel's own figure.
#![cfg(target_os = "linux")]

use crate::shell::Shell;

#[track_caller]
fn assert_under_the_least_cap(shell: &Shell, job: &str) -> String {
    let output = if job.contains("--save") { "" } else { "-o out" };
    let stats = shell.stats(&format!("{job} --memory 16M --threads 64 {output} --stats=json"));
    assert!(stats["peak_memory"].as_u64().unwrap() <= 16 << 20, "{job}: {stats}");
    stats["plan"].as_str().unwrap().into()
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn in_every_use_of_count_and_tallies() {
    let shell = Shell::new();
    shell.output("linemill generate urls 40M --skew 0 -o urls; seq 2000000 > numbers");
    shell.write("wide", (0..9).map(longest_line).collect::<Vec<_>>().concat());
    for job in [
        "count urls numbers wide",
        "count urls numbers wide --by count --format json",
        "count urls numbers --totals",
        "count urls --save a",
        "count numbers wide --save b",
        "count a b a b wide --save c",
        "count a a a a a a a a a a a a a a a a a a a a a a a a numbers --format table",
        "top c urls",
        "info --verify c",
        "lookup c 7",
    ] {
        assert_under_the_least_cap(&shell, &format!("linemill {job}"));
    }
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn in_every_job_that_keeps_the_order() {
    let shell = Shell::new();
    shell.output("linemill generate urls 40M --skew 0 -o urls; seq 2000000 > numbers");
    shell.write("wide", (0..9).map(longest_line).collect::<Vec<_>>().concat());
    for (job, plan) in [
        ("first --position numbers urls", "head"),
        ("first -n 9999999 numbers wide urls numbers", "partitions"),
        ("dedup urls wide numbers --removed removed", "marks"),
        ("dedup --keep last --words <(cat numbers wide numbers)", "marks"),
        ("subtract <(cat urls wide) <(head -74999 numbers)", "table"),
        ("subtract --unique <(cat wide urls) numbers wide", "marks"),
        ("intersect numbers <(cat wide numbers) numbers", "marks"),
    ] {
        assert_eq!(assert_under_the_least_cap(&shell, &format!("linemill {job}")), plan, "{job}");
    }
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn in_every_step_of_a_cluster() {
    let shell = Shell::new();
    shell.output("linemill generate urls 30M --skew 0 -o urls");
    shell.write("wide", (0..9).map(longest_line).collect::<Vec<_>>().concat());
    // This script drops the first frame of `plan` (the stage plan) to make `task`, and copies the next frame to `job`.
    let take_job = r#"length() { echo $((8 + $(od -An -tu4 -j4 -N4 "$1"))); }
        tail -c +$(($(length plan) + 1)) plan > task; head -c "$(length task)" task > job"#;
    for job in ["count", "count --by count", "first -n 9999999"] {
        let step = |step: &str, input: &str, output: &str| {
            let command = format!("linemill internal {} {step} --", env!("CARGO_PKG_VERSION"));
            let options = "urls wide --memory 16M --threads 64 --stats=json";
            let stats = shell.stats(&format!("cat {input} | {command} {job} {options} {output}"));
            assert!(stats["peak_memory"].as_u64().unwrap() <= 16 << 20, "{job} {step}: {stats}");
        };
        step("plan --slots 1 --shards 200", "/dev/null", "> plan");
        shell.output(take_job);
        step("scan 0", "task", "> scanned");
        step("merge 0", "job scanned", "> merged");
        step("answer", "job merged", "-o answer");
        shell.output(&format!("linemill {job} urls wide | cmp - answer"));
    }
}

fn longest_line(number: u8) -> Vec<u8> {
    [vec![number % 7 + 0x80; 2 << 20], vec![b'\n']].concat()
}

#[test]
fn in_every_plan() {
    let shell = Shell::new();
    shell.output(
        "linemill generate urls 40M -o skewed; linemill generate urls 40M --skew 0 -o even",
    );
    for (top, plan) in [
        ("head -30000 skewed | linemill top", "table"),
        ("linemill top -n 3 skewed", "proof"),
        ("cat skewed | linemill top -n 3", "proof"),
        ("linemill top even", "two-pass"),
        ("cat even | linemill top", "two-pass"),
        ("linemill top -n 9999999 even", "partitions"),
    ] {
        assert_eq!(assert_under_the_least_cap(&shell, top), plan, "{top}");
    }
}

#[test]
fn with_the_longest_lines_in_any_format() {
    let shell = Shell::new();
    shell.write("wide", (0..12).map(longest_line).collect::<Vec<_>>().concat());
    for format in ["plain", "table", "json", "csv"] {
        assert_under_the_least_cap(
            &shell,
            &format!("seq 500000 | linemill top wide - --format {format}"),
        );
    }
}

/// A job that touches all of its budget has little more than the same reserve for code under each of these caps.
#[test]
#[ignore = "slow, so .ci/run runs it"]
fn resident_code_grows_with_neither_the_cap_nor_the_phases() {
    let shell = Shell::new();
    shell.output("mkfifo in out; seq 800000 > numbers");
    // A pipe holds little, so the job is still counting at the first figure and still printing at the second.
    let while_counting_and_printing = |cap: &str| -> Vec<u64> {
        let figures = shell.output(&format!(
            "linemill count -e '[0-9]+' --memory {cap} --threads 1 < in > out &
            resident() {{ awk '/^RssFile/ {{ print $2 }}' /proc/$!/status; }}
            exec 3> in 4< out; cat numbers >&3; resident; exec 3>&-
            read -r row <&4; resident; cat <&4 > rows; wait"
        ));
        figures.lines().map(|kib| kib.parse().unwrap()).collect()
    };
    // The figures vary with the addresses at which the code is loaded.
    let mean_kib = |cap| {
        let runs = [(); 3].map(|()| while_counting_and_printing(cap));
        [0, 1].map(|phase| runs.iter().map(|run| run[phase]).sum::<u64>() / runs.len() as u64)
    };
    let figures = ["16M", "64M", "1G"].map(mean_kib);
    for [counting, printing] in figures {
        assert!(counting < figures[0][0] + 600 && printing < counting, "{figures:?}");
    }
}

#[test]
fn with_thousands_of_files() {
    let shell = Shell::new();
    shell.output("mkdir many; seq 900000 | split -a 3 -l 300 - many/");
    assert_under_the_least_cap(&shell, "linemill top --least many/*");
    assert_eq!(shell.output("head -2 out"), "1\t1\n1\t10\n");
    shell.output("mkdir more; seq 700000 | split -a 3 -l 100 - more/");
    assert_under_the_least_cap(&shell, "linemill count more");
}

#[test]
fn with_thousands_of_decoders_one_after_another() {
    let shell = Shell::new();
    let packed = shell.run("seq 9 | gzip").stdout;
    (0..2500).for_each(|name| shell.write(&name.to_string(), &packed));
    assert_under_the_least_cap(&shell, "linemill sort -m --batch-size 3 [0-9]*");
}

#[test]
fn in_every_way_to_sort() {
    let shell = Shell::new();
    shell.output("linemill generate rows 30M -o rows; seq 2000000 > numbers");
    shell.write("wide", (0..9).map(longest_line).collect::<Vec<_>>().concat());
    for (sort, plan) in [
        ("<(head -9999 rows)", "memory"),
        ("rows numbers wide", "partitions"),
        ("-n numbers rows wide", "runs"),
        // The plan depends on whether the short or the long lines first fill an arena.
        ("-t. -k2 -k1,1n rows <(cat wide)", "partitions or runs"),
        // The key doubles these lines, which brings them near the limit of a debug build.
        ("-fu <(cut -b -1400000 wide) rows", "runs"),
        ("-gr wide numbers", "runs"),
        ("-mu wide wide rows wide wide <(cat wide)", "merge"),
        ("-mnu wide wide numbers wide", "merge"),
    ] {
        let chosen = assert_under_the_least_cap(&shell, &format!("linemill sort {sort}"));
        assert!(plan.split(" or ").any(|plan| chosen == plan), "{sort}: {chosen}");
    }
}

#[test]
#[ignore = "slow, so .ci/run runs it"]
fn with_fields_patterns_and_codecs() {
    let shell = Shell::new();
    shell.output(
        "for name in log log.gz log.zst; do linemill generate log 40M --skew 0 -o $name; done",
    );
    shell.output(r#"{ echo a,b; seq 1500000 | sed 's/.*/&,"É""&"/'; } > csv; seq 900000 | sed 's/.*/{"a":"\\u00c9&"}/' > json"#);
    // These keys are near the length limit, which is halved for a job that leaves little of the cap free.
    for (name, length) in [("wide", 1_000_000), ("half", 500_000)] {
        let record = format!("1,\"É\"\"{}\"\n", "x".repeat(length));
        shell.write(name, format!("a,b\n{}", record.repeat(9)));
    }
    for job in [
        "top --log -f path log.gz log.zst log.gz",
        r"count --log -f path,agent -e '(\w+)/?(\w+)' --exclude 'x\d{3}y' --sum bytes log",
        "top --csv -f b -i --per a csv wide",
        "first --json -f a --position json json",
        "dedup --csv -f b,a -i csv half --removed removed.gz",
        "subtract --log -f path log log.gz",
        "dedup --log -f path,ip -i log.zst",
        "sort log.zst log.gz",
        "sort --csv -k b,b -k a:n csv wide",
    ] {
        assert_under_the_least_cap(&shell, &format!("linemill {job}"));
    }
}
