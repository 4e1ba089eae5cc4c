//! Saving, merging and querying tallies.

use crate::shell::{Shell, text};

fn with_tallies() -> Shell {
    let shell = Shell::new();
    shell.write("monday", "pear\nfig\npear\n");
    shell.write("tuesday", "fig\r\n\nplum\nfig");
    shell.output("linemill count monday --save mon; linemill count tuesday --save tue");
    shell.output("linemill count tuesday --raw --save raw");
    shell
}

#[test]
fn a_tally_stands_for_its_text_however_it_arrives() {
    let shell = with_tallies();
    shell.output("mkdir days; cp mon tuesday days; mkfifo a b");
    for job in ["top", "top --least -n 1", "count", "count --totals", "count --save -"] {
        let run = |inputs: &str| {
            shell.output(&format!("set -o pipefail; linemill {job} {inputs} | cksum"))
        };
        let expected = run("monday tuesday");
        for inputs in ["mon tue", "monday tue", "days", "- tue < mon", "<(cat monday) <(cat tue)"] {
            assert_eq!(run(inputs), expected, "{job} {inputs}");
        }
    }
    let one_writer =
        "seq 99999 > n; { cat n > a; cat tue > b; } & timeout 60 linemill top -n 1 a b";
    assert_eq!(shell.output(one_writer), "2\tfig\n");
}

#[test]
fn a_tally_can_be_merged_into_itself_and_into_its_directory() {
    let shell = with_tallies();
    assert_eq!(
        shell.output("linemill count --save mon mon tue; linemill count mon"),
        "3\tfig\n2\tpear\n1\tplum\n"
    );
    shell.output(
        "mkdir days; cp tue days; for _ in 1 2; do linemill count days --save days/all; done",
    );
    assert_eq!(shell.output("linemill count days/all"), "2\tfig\n1\tplum\n");
}

#[test]
fn text_beside_a_tally_is_keyed_as_the_tally_was() {
    let shell = with_tallies();
    let rows = "2\t\n2\tfig\n2\tfig\r\n2\tplum\n";
    assert_eq!(shell.output("linemill count tuesday raw"), rows);
    assert_eq!(shell.output("cat raw | linemill count --raw tuesday -"), rows);
    assert_eq!(shell.output("cat raw | linemill count tuesday -"), rows);
    assert_eq!(
        shell.output(r"printf 'a\nb\0' | linemill count -z --save z; linemill top z"),
        "1\ta\nb\0"
    );
}

#[test]
fn different_keys_are_refused_with_both_descriptions() {
    let shell = with_tallies();
    let both = ["'mon' (whole lines)", "'raw' (whole lines, with --raw)"];
    shell.assert_refuses("linemill top mon raw", &both);
    shell.assert_refuses("linemill count --save all raw mon", &both);
    shell.assert_refuses("linemill count -z mon", &[both[0], "(whole lines, with -z)"]);
    shell.assert_refuses("linemill count <(echo a) <(cat raw)", &["(whole lines)", "with --raw"]);
}

#[test]
fn info_tells_what_a_tally_holds() {
    let shell = with_tallies();
    let bytes = shell.path("raw").metadata().unwrap().len();
    let report = format!(
        "format\t1\nkey\twhole lines, with --raw\nrecords\t4\ndistinct\t4\nonce\t4\nbytes\t{bytes}\n"
    );
    assert_eq!(shell.output("linemill info raw"), report);
    assert_eq!(shell.output("cat raw | linemill info --verify -"), report + "verified\tyes\n");
}

#[test]
fn lookup_normalises_keys_and_exits_1_if_one_is_absent() {
    let shell = with_tallies();
    assert_eq!(
        shell.output(r"linemill lookup tue plum $'fig\r' plum"),
        "1\tplum\n2\tfig\n1\tplum\n"
    );
    assert_eq!(
        shell.output(r"linemill lookup raw $'fig\r' '' --format uniq"),
        "      1 fig\r\n      1 \n"
    );
    shell.output("linemill count --save empty");
    for (arguments, rows) in
        [("tue fi fig -1 -- -x", "0\tfi\n2\tfig\n0\t-1\n0\t-x\n"), ("empty a", "0\ta\n")]
    {
        let output = shell.run(&format!("linemill lookup {arguments}"));
        assert_eq!((output.status.code(), &*text(output.stdout)), (Some(1), rows));
    }
}

#[test]
fn what_is_not_a_whole_tally_is_refused() {
    let shell = with_tallies();
    shell.output("mkdir folder; cp mon folder; : > empty; head -c -1 mon > cut");
    shell.output("cp mon changed; printf X | dd of=changed bs=1 seek=60 conv=notrunc status=none");
    for name in ["monday", "folder", "empty"] {
        shell.assert_refuses(&format!("linemill info {name}"), &[name, "not a tally", "--save"]);
    }
    for job in
        ["top {}", "count {}", "count {} tue --save tue", "info --verify {}", "lookup {} fig"]
    {
        for (name, fault) in [("cut", "is cut short"), ("changed", "is damaged")] {
            shell.assert_refuses(&format!("linemill {}", job.replace("{}", name)), &[name, fault]);
        }
    }
    assert_eq!(shell.output("linemill count tue"), "2\tfig\n1\tplum\n");
}

#[test]
fn a_key_too_long_for_the_cap_is_refused_with_a_cap_that_holds_it() {
    let shell = Shell::new();
    shell.write("wide", vec![b'x'; 3 << 20]);
    shell.output("linemill count wide --memory 24M --save t");
    shell.assert_refuses("linemill count t --memory 16M", &["'t'", "3.00 MiB", "--memory 24M"]);
    assert_eq!(
        shell.output("linemill count t --memory 24M | wc -c").trim(),
        ((3 << 20) + 3).to_string()
    );
}

#[test]
fn more_tallies_than_descriptors_are_merged() {
    let shell = with_tallies();
    shell.output("mkdir all; for n in $(seq 100); do cp mon all/$n; done");
    assert_eq!(shell.output("ulimit -n 20; linemill count all"), "100\tfig\n200\tpear\n");
}
