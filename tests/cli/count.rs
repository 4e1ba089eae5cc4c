//! `linemill count` on text.

use crate::shell::{Shell, text};

fn with_fruit() -> Shell {
    let shell = Shell::new();
    shell.write("fruit", "pear\nfig\npear\napple\npear\nfig\nZest\n");
    shell
}

#[test]
fn prints_every_line_in_either_order_within_bounds() {
    let shell = with_fruit();
    for (flags, rows) in [
        ("", "1\tZest\n1\tapple\n2\tfig\n3\tpear\n"),
        ("--by count", "3\tpear\n2\tfig\n1\tZest\n1\tapple\n"),
        ("--min-count 2", "2\tfig\n3\tpear\n"),
        ("--max-count 2 --by count", "2\tfig\n1\tZest\n1\tapple\n"),
        ("--min-count 2 --max-count 2 --format csv", "count,key\n2,fig\n"),
        ("--min-count 4 --format csv", ""),
        ("--min-count 3 --format json", "{\"count\":3,\"key\":[\"pear\"]}\n"),
        ("--totals", "records\t7\ndistinct\t4\nonce\t2\n"),
        ("--totals --min-count 2", "records\t5\ndistinct\t2\nonce\t0\n"),
    ] {
        assert_eq!(shell.output(&format!("linemill count {flags} fruit")), rows, "{flags}");
    }
    let table = shell.output("linemill count --format table fruit | sort");
    assert_eq!(table, shell.output("linemill top --format table fruit | sort"));
}

#[test]
fn an_empty_input_has_no_rows_and_zero_totals() {
    let shell = Shell::new();
    assert_eq!(shell.output("linemill count --format table"), "");
    assert_eq!(shell.output("linemill count --totals"), "records\t0\ndistinct\t0\nonce\t0\n");
}

#[test]
fn raw_counts_are_those_of_sort_and_uniq_beyond_memory() {
    let shell = Shell::new();
    shell.output(
        r"{ seq 900000; yes | head -12345; seq 1 7 900000; printf '\n\r\n\377\0'; } > lines",
    );
    for zero in ["", "-z"] {
        let ours = format!("linemill count {zero} --raw --memory 16M --format uniq lines | cksum");
        let theirs = format!("sort {zero} lines | uniq {zero} -c | cksum");
        assert_eq!(shell.output(&ours), shell.output(&theirs));
        shell.output(r"tr '\n\0' '\0\n' < lines > swapped; mv swapped lines");
    }
}

#[test]
fn a_file_as_people_save_it_counts_the_same() {
    let shell = with_fruit();
    let clean = shell.output("linemill count fruit");
    for saved in [
        r"printf '\357\273\277'; sed 's/$/\r/' fruit",
        r"printf '\377\376'; iconv -t UTF-16LE fruit",
        "sed G fruit | head -c -2",
    ] {
        assert_eq!(shell.output(&format!("{{ {saved}; }} > saved; linemill count saved")), clean);
        assert_eq!(shell.output("linemill count --save - saved | linemill count"), clean);
    }
}

#[test]
fn a_closed_pipe_ends_it_silently() {
    let output =
        Shell::new().run("set -o pipefail; seq 2000000 | linemill count --memory 32M | head -1");
    assert_eq!(
        (output.status.code(), text(output.stdout), text(output.stderr)),
        (Some(0), "1\t1\n".into(), "".into())
    );
}

#[test]
fn refuses_flags_that_contradict() {
    let shell = with_fruit();
    for (flags, phrase) in [
        ("--min-count 3 --max-count 2", "at least 3 and at most 2"),
        ("--min-count -1", "whole number"),
        ("--save t --min-count 2", "only some keys"),
        ("--save t --totals", "cannot be used with"),
        ("--save t -o u", "cannot be used with"),
        ("--totals --format json", "cannot be used with"),
    ] {
        shell.assert_refuses(&format!("linemill count {flags} fruit"), &[phrase]);
    }
}

#[test]
fn a_full_output_is_an_error() {
    let shell = Shell::new();
    for flags in ["> /dev/full", "--save /dev/full"] {
        shell.assert_refuses(
            &format!("seq 900000 | linemill count {flags}"),
            &["cannot write to", "No space"],
        );
    }
}
