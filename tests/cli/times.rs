//! Times in buckets, conditions and extremes, and the clock that they are on.

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    let times = [
        "\"2026-10-25T02:30:00+02:00\"",
        "\"2026-10-25 01:10:00,5 Z\"",
        "1792893600000",
        "\"25/Oct/2026:04:00:00 +0100\"",
    ];
    shell.write(
        "json",
        String::from_iter(
            times.iter().zip(1..).map(|(time, n)| format!("{{\"ts\":{time},\"n\":{n}}}\n")),
        ),
    );
    let line = |time| format!("::1 - - [25/Oct/2026:{time}] \"GET / HTTP/1.1\" 200 5\n");
    shell.write("log", ["02:30:00 +0200", "02:10:00 +0100"].map(line).concat());
    shell
}

#[test]
fn buckets_are_on_the_clock_of_the_zone_or_of_the_record() {
    let shell = shell();
    shell.assert_prints(&[
        (
            "linemill count --json -f ts:2h --tz UTC json",
            "2\t2026-10-25T00:00:00\n2\t2026-10-25T02:00:00\n",
        ),
        (
            "linemill count --json -f ts:1d --tz -03:00 json",
            "3\t2026-10-24T00:00:00\n1\t2026-10-25T00:00:00\n",
        ),
        (
            "linemill count --log -f hour --tz Europe/Berlin log",
            "1\t2026-10-25T02+01:00\n1\t2026-10-25T02+02:00\n",
        ),
        (
            "linemill count --log -f day --tz America/Denver log --save t; linemill count t log",
            "4\t2026-10-24\n",
        ),
    ]);
    shell.assert_notes_unless_strict(
        "linemill count --json -f ts:1d json",
        "4\t2026-10-25T00:00:00\n",
        &["in 3 records", "line 2", "--tz"],
    );
    shell.assert_refuses(
        "linemill count --json -f ts:1h --tz Europe/Berlim json",
        &["'Europe/Berlim'", "unknown"],
    );
}

#[test]
fn conditions_compare_instants() {
    let shell = shell();
    for (words, numbers) in [
        ("--where 'ts>2026-10-25T01:10:00Z'", "234"),
        ("--where 'ts<=2026-10-25 03:00+01:00'", "123"),
        ("--where 'ts>=2026-10-25 03:00' --tz Europe/Berlin", "34"),
        ("--where 'ts<2026-10-25' --tz America/Nuuk", "12"),
        ("--where 'ts:1h<=2026-10-25T01:00Z'", "12"),
        ("--where 'ts:1h=2026-10-25 01:00Z'", "2"),
        ("--where 'ts:1d!=2026-10-24' --tz -03:00", "4"),
        ("--where 'ts<1792891000' --where 'n!=3'", "12"),
    ] {
        assert_eq!(
            shell.output(&format!("linemill select --json -f n {words} json | tr -d '\\n'")),
            numbers,
            "{words}"
        );
    }
    shell.assert_prints(&[
        ("linemill select --log -f time --where 'time>1792890000' log", "2026-10-25T02:10:00\n"),
        // Numbers stay numbers, though as times the second would be the earlier.
        (
            "printf '900000000\\n200000000000\\n' | linemill select --where '1>1000000000'",
            "200000000000\n",
        ),
        ("printf '2026-02\\n2026-04\\n' | linemill select --where '1>2026-03-01'", "2026-04\n"),
    ]);
    for (words, printed, phrase) in [
        ("--where 'ts>=2026-10-25 02:15' json", "1\n4\n", "offsets of the times differ"),
        ("--where 'ts>14:05' --where 'n<3' json", "1\n2\n", "could not compare 3 values"),
        ("--where 'n<2026-10-25' json", "1\n2\n", "could not compare 4 values"),
    ] {
        let (output, notice) =
            shell.output_and_notice(&format!("linemill select --json -f n {words}"));
        assert!(output == printed && notice.contains(phrase), "{words}: {output} {notice}");
    }
    shell.assert_refuses(
        "linemill select --log --where 'time>2026-10-25 02:15' --tz Europe/Berlin log",
        &["twice", "+01:00"],
    );
}

#[test]
fn the_extremes_of_times_are_shown_as_written() {
    let shell = shell();
    let times = "linemill summarize --json --where 'n!=3' json";
    shell.assert_prints(&[
        (
            &format!("{times} -a min:ts,max:ts,count:ts"),
            "2026-10-25T02:30:00+02:00\t25/Oct/2026:04:00:00 +0100\t3\n",
        ),
        (
            &format!("{times} -a max:ts -f n -n 2 --least --format csv"),
            "max:ts,n\n2026-10-25T02:30:00+02:00,1\n\"2026-10-25 01:10:00,5 Z\",2\n",
        ),
        (
            "linemill summarize --log -a min:time,max:time --format json log",
            "{\"min:time\":\"2026-10-25T02:30:00\",\"max:time\":\"2026-10-25T02:10:00\"}\n",
        ),
        (
            "linemill summarize --json -a max:ts:1s --where 'n<4' --tz UTC json",
            "2026-10-25T02:00:00\n",
        ),
    ]);
    assert!(
        shell
            .output(&format!("{times} -a min:ts --format table"))
            .contains("2026-10-25T02:30:00+02:00")
    );
    shell.assert_refuses("linemill summarize --json -a max:ts json", &["line 3", "line 1", ":1s"]);
    shell.assert_refuses(&format!("{times} -a max:ts,mean:ts"), &["not a number"]);
    shell.write("late", "5\n".repeat(5000) + "2026-03-03\n");
    shell.assert_refuses("linemill summarize -a min:1 late", &["line 5001"]);
}
