//! Keys from fields, logs and patterns; filters, sums and groups.

use crate::shell::Shell;

const LOG: &str = r#"10.0.0.1 - ann [25/Dec/2026:14:05:01 +0100] "GET /a?x=1 HTTP/1.1" 200 10 "https://Ann@Shop.example:8080/cart#top" "Say \"hi\"" extra
10.0.0.2 - - [25/Dec/2026:15:00:00 +0100] "POST /b HTTP/2.0" 404 - "http://shop.example" "curl"
10.0.0.1 - - [01/Jan/2027:00:00:59 +0100] "\x16\x03" 400 5 "http://other.example/" "curl"
10.0.0.1 - - [01/Jan/2027:00:01:00 +0100] "GET /a?x=2 HTTP/1.1" 200 7 "http://other.example/" "curl"
"#;

fn with_files() -> Shell {
    let shell = Shell::new();
    shell.write("log", LOG);
    shell.write("words", " a  b c\nd b e f\n");
    shell.write(
        "sales",
        "land,item,price\nno,fig,1.50\nse,\"a\tb\",-3\nno,fig,0.5\nno,pear,\nse,Fig,1e3\n",
    );
    shell
}

#[test]
fn fields_count_from_either_end_and_print_in_the_order_written() {
    with_files().assert_prints(&[
        ("linemill count -f 2 words", "2\tb\n"),
        ("linemill count -f -1,1 words", "1\tc\ta\n1\tf\td\n"),
        ("linemill count -f 3- words", "1\tc\n1\te\tf\n"),
        ("linemill count -f 1-2 -d ' ' words", "1\t\ta\n1\td\tb\n"),
        (r"printf '1,23\n12,3\n' | linemill count -d, -f 1,2", "1\t1\t23\n1\t12\t3\n"),
        (r"printf '2024,b\nx,y\n' | linemill count --csv -f =2024,b", "1\tx\ty\n"),
        (r#"echo '{"a.b":[0,{"c":1.0}]}' | linemill count --json -f 'a\.b.1.c'"#, "1\t1.0\n"),
        (
            r"printf '# x\nh\na\n' | linemill first --comment '#' --header --position",
            "-\t3\t6\ta\n",
        ),
    ]);
}

#[test]
fn a_log_has_its_fields_by_name() {
    with_files().assert_prints(&[
        ("linemill top -n 1 --log -f ip log", "3\t10.0.0.1\n"),
        (
            "head -1 log | linemill count --log -f user,time,day,hour,minute",
            "1\tann\t2026-12-25T14:05:01\t2026-12-25\t2026-12-25T14\t2026-12-25T14:05\n",
        ),
        ("linemill count --log -f method,path:no-query log", "1\t\t\n2\tGET\t/a\n1\tPOST\t/b\n"),
        ("linemill count --log -f referer --url host log", "2\tother.example\n2\tshop.example\n"),
        ("linemill count --log -f agent log", "1\tSay \\\"hi\\\"\n3\tcurl\n"),
        ("linemill top --log -f status --sum bytes log", "17\t200\n5\t400\n0\t404\n"),
        (
            "linemill top -n 1 --log -f ip --per day log",
            "1\t2026-12-25\t10.0.0.1\n2\t2027-01-01\t10.0.0.1\n",
        ),
    ]);
}

#[test]
fn filters_come_first_and_then_the_regex_and_the_normalisers() {
    with_files().assert_prints(&[
        (
            "linemill count --log -f status --where 'status>=400' --where 'method!=POST' log",
            "1\t400\n",
        ),
        (
            "linemill count --log -f status --where 'day<2027-01' --where 'path!~^/b' log",
            "1\t200\n",
        ),
        (
            "linemill count --log -f bytes --match POST --match GET --exclude ann log",
            "1\t-\n1\t7\n",
        ),
        (
            r"printf 'k= Straße ;1\nk=STRASSE;1\n' | linemill count -e '=(.*);(\d)' --trim -i",
            "2\tstrasse\t1\n",
        ),
        (
            "linemill dedup --csv -f item -i --where land=no sales",
            "land,item,price\nno,fig,1.50\nno,pear,\n",
        ),
    ]);
}

#[test]
fn sums_and_groups_show_in_every_format() {
    with_files().assert_prints(&[
        ("linemill count --csv -f item --sum price sales", "1000\tFig\n-3\ta\\tb\n2\tfig\n0\tpear\n"),
        ("linemill count --csv -f item --sum price --min-count 0 --max-count 2 --by count sales", "2\tfig\n0\tpear\n"),
        ("linemill top -n 1 --csv -f item --per land --format json sales", "{\"count\":2,\"group\":\"no\",\"key\":[\"fig\"]}\n{\"count\":1,\"group\":\"se\",\"key\":[\"Fig\"]}\n"),
        ("linemill top -n 1 --csv -f item --per land --format csv sales", "count,land,item\n2,no,fig\n1,se,Fig\n"),
        ("linemill top -n 1 --csv -f land,item --format uniq sales", "      2 no\tfig\n"),
        (r"printf 'a 1500.25\nb -500\n' | linemill count -f 1 --sum 2 --format table | cut -c -17", "      sum   share\n 1,500.25  75.00%\n  -500     25.00%\n"),
        ("yes 'a 0.1' | head -30 | linemill top -f 1 --sum 2", "3\ta\n"),
    ]);
}

#[test]
fn a_tally_keeps_its_fields_filters_and_sums() {
    let shell = with_files();
    shell.output("linemill count --csv -f land,item -i --sum price --exclude 'a.b' sales --save t");
    shell.assert_prints(&[
        ("linemill top -n 2 t sales", "2000\tse\tfig\n4\tno\tfig\n"),
        ("linemill top -n 1 --per land t", "2\tno\tfig\n1000\tse\tfig\n"),
        (r"linemill lookup t $'NO\tPear'", "0\tno\tpear\n"),
        ("linemill subtract sales t", "land,item,price\nse,\"a\tb\",-3\n"),
    ]);
    shell.assert_refuses("linemill top --csv -f item t", &["--fields=land,item", "--fields=item"]);
    shell.assert_refuses("linemill top --per item t", &["not the first of several fields"]);
}

#[test]
fn the_sets_may_be_keyed_in_another_way() {
    let shell = with_files();
    shell.write("list", "PEAR\n");
    shell.write("stock", "name\nFig\n");
    shell.assert_prints(&[
        (
            "linemill intersect --csv -f item -i sales list --other-lines",
            "land,item,price\nno,pear,\n",
        ),
        (
            "linemill intersect --csv -f item sales stock --other-field name",
            "land,item,price\nse,Fig,1e3\n",
        ),
    ]);
    shell.assert_refuses(
        "linemill subtract --csv -f 1,2 sales stock --other-field 1",
        &["numbers of fields"],
    );
}

#[test]
fn records_without_a_key_are_told_once_with_the_first_of_them() {
    let shell = Shell::new();
    shell.output("seq 200000 | sed '0~50000!s/$/ x/' > some");
    for (job, printed, fate) in [
        ("top -n 1", "199996\tx\n", "left out"),
        ("dedup --keep none", "50000\n100000\n150000\n200000\n", "passed through"),
    ] {
        let notice = format!(
            "linemill: {fate} 4 records without a key; the first is at line 50000 of 'some': it has no field '2'\n"
        );
        assert_eq!(
            shell.output_and_notice(&format!("linemill {job} -f 2 some")),
            (printed.into(), notice)
        );
    }
    shell.assert_refuses("linemill top -f 2 --strict some", &["line 50000 of 'some'", "--strict"]);
    shell.assert_refuses("linemill top -f 3 some", &["no record has the key", "'1 x'"]);
}

#[test]
fn a_bad_option_or_term_names_its_cause() {
    let shell = with_files();
    for (flags, phrase) in [
        ("-f 0 words", "count from 1"),
        ("-f name words", "--json, --log, or --csv"),
        ("--log -f url log", "ip user time"),
        ("--log --where status log", "quote"),
        ("-e '(' words", "unclosed group"),
        ("--csv --json sales", "cannot be used with"),
        ("-d ab words", "one byte"),
        (
            "--csv -f land --sum item sales",
            "line 2 of 'sales': 'fig' in its field 'item' is not a number",
        ),
        ("--csv -f land --sum price sales", "is negative"),
        ("-f 1 --sum 2 <(echo a 1e20)", "overflows"),
        ("-f 1 --sum 2 <(echo a NaN)", "--null"),
    ] {
        shell.assert_refuses(&format!("linemill top {flags}"), &[phrase]);
    }
}
