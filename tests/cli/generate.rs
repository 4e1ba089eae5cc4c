//! The data that `linemill generate` writes.

use std::collections::HashSet;

use crate::shell::Shell;

#[test]
fn the_seed_decides_the_bytes_and_the_threads_do_not() {
    let shell = Shell::new();
    let urls = shell.output("linemill generate urls 2M -j 1");
    assert!(urls == shell.output("linemill generate urls 2M -j 5"));
    assert!(urls != shell.output("linemill generate urls 2M --seed 2"));
}

#[test]
fn it_ends_with_the_line_that_reaches_the_size() {
    let shell = Shell::new();
    let urls = shell.output("linemill generate urls 1000000");
    let last = urls.split_inclusive('\n').next_back().unwrap();
    assert!(last.starts_with("https://") && last.ends_with('\n'));
    assert!((1_000_000..1_000_000 + last.len()).contains(&urls.len()));
    assert_eq!(shell.output("linemill generate urls 0"), "");
}

#[test]
fn distinct_and_skew_shape_the_counts() {
    let shell = Shell::new();
    let even = shell.output("linemill generate urls 1M --distinct 50 --skew 0");
    assert_eq!(even.lines().collect::<HashSet<_>>().len(), 50);
    let largest_count = |skew| -> u64 {
        let script =
            format!("linemill generate urls 1M --distinct 50 --skew {skew} | linemill top");
        shell.output(&script).split('\t').next().unwrap().parse().unwrap()
    };
    assert!(largest_count(1) > 5 * largest_count(0));
}

#[test]
fn words_are_as_many_as_asked_for_any_threads() {
    let shell = Shell::new();
    let words = shell.output("linemill generate words 2M --distinct 7000 --skew 0 -j 1");
    assert!(words == shell.output("linemill generate words 2M --distinct 7000 --skew 0 -j 5"));
    assert_eq!(words.split_whitespace().collect::<HashSet<_>>().len(), 7000);
    assert!(words.lines().all(|line| line.split(' ').count() == 8));
}

#[test]
fn a_log_is_sound_in_every_field_and_in_order_of_time_for_any_threads() {
    let shell = Shell::new();
    shell.output("linemill generate log 3M --distinct 40 -j 1 > log; linemill generate log 3M --distinct 40 -j 5 | cmp - log");
    assert_eq!(shell.output("linemill count --log -f path --strict log | wc -l"), "40\n");
    shell.output(
        "linemill count --log -f ip,user,time,method,status,referer,agent --sum bytes --strict log",
    );
    shell.output("cut -d' ' -f4 log | sort -c");
}

#[test]
fn rows_are_a_number_a_dot_and_a_phrase() {
    let rows = Shell::new().output("linemill generate rows 1M --distinct 300 --skew 0");
    let mut phrases = HashSet::new();
    for (number, phrase) in rows.lines().map(|row| row.split_once(". ").unwrap()) {
        assert!(number.parse::<u32>().is_ok() && phrase.starts_with(char::is_uppercase));
        phrases.insert(phrase);
    }
    assert_eq!(phrases.len(), 300);
}
