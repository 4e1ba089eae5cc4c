//! `linemill join`

use crate::shell::Shell;

fn shell() -> Shell {
    let shell = Shell::new();
    shell.write("orders", "\u{feff}n,user,note\r\n1,ann,\"a,b\"\r\n2,bob\r\n3,,x\r\n");
    shell.write("users", "\"note\",user,note_2\nold,bob,\"two\nlines\"\nnew,\"ann\"\nlone,cy,z\n");
    shell
}

#[test]
fn every_cell_stays_under_its_name() {
    let shell = shell();
    let header = "n,user,note,\"note_3\",note_2\r\n";
    let pairs = "1,ann,\"a,b\",new,\r\n2,bob,,old,\"two\nlines\"\r\n";
    shell.assert_notes(
        "linemill join --csv -f user orders users",
        &format!("{header}{pairs}"),
        &["left out 1 record", "line 4 of 'orders'"],
    );
    shell.assert_notes(
        "gzip < users | linemill join --csv -f user --full orders -",
        &format!("{header}{pairs}3,,x,,\r\n,cy,,lone,z\r\n"),
        &["passed through 1 record"],
    );
    shell.assert_notes(
        "linemill join --csv -f k <(printf 'k,a\\n1,2,surplus\\n') <(printf 'k,b\\n1,3\\n')",
        "k,a,b\n1,2,3,surplus\n",
        &["more cells than the header"],
    );
    shell.assert_prints(&[
        ("linemill join --csv -f k <(printf 'a, k\\n2, 1\\n') <(printf 'b,k\\n 3,1\\n')", "a, k, b\n2, 1,  3\n"),
        ("linemill join --csv -f k <(printf 'a;k\\n2;1\\n') <(printf 'k\\n1\\n')", "a;k\n2;1\n"),
        ("linemill join --tsv -f a,b --other-field 3,1 --full <(printf 'a\\tv\\tb\\n1\\t\"\\t2\\n') <(printf 'y\\tv\\tx\\n2\\tp\\t1\\n4\\tq\\t3\\n')", "a\tv\tb\tv_2\n1\t\"\t2\tp\n3\t\t4\tq\n"),
        ("linemill join --csv --header=0 -f 1 --full <(printf '1,a\\n2,b\\n') <(printf '1,x,y\\n3,z,w\\n')", "1,a,x,y\n2,b,,\n3,,z,w\n"),
    ]);
}

#[test]
fn an_empty_input_has_no_partners() {
    let shell = Shell::new();
    shell.write("table", "v,k\na,1\n");
    shell.assert_prints(&[
        ("linemill join --csv -f k /dev/null table", ""),
        ("linemill join --csv -f k --full /dev/null table", "v,k\na,1\n"),
    ]);
    shell.assert_notes("linemill join --csv -f k table /dev/null", "v,k\n", &["has a partner"]);
    shell.assert_notes(
        "linemill join --csv -f k --left table /dev/null",
        "v,k\na,1\n",
        &["has a partner"],
    );
}

#[test]
fn a_join_without_a_single_pair_gets_a_notice() {
    let shell = Shell::new();
    shell.output("printf 'k,a\\n1,2\\n' > a; printf 'k,b\\n1,3\\n' > b");
    shell.assert_notes_unless_strict(
        "linemill join a b",
        "",
        &["none of 2 records of 'a' has a partner"],
    );
    shell.assert_refuses("linemill join a b -o a", &["cannot replace the input 'a'"]);
}

#[test]
fn json_members_keep_their_spelling() {
    let shell = Shell::new();
    shell.write("a", "{\"u\": {\"id\": 1}, \"v\": 1.50 } \n");
    shell.write(
        "b",
        "{ \"id\": \"1\", \"\\u0076\" : [ 1 ], \"v_2\": null }\n{\"id\":\"\\n\",\"u\":2}\n",
    );
    shell.assert_prints(&[(
        "linemill join --json -f u.id --other-field id --full a b",
        "{\"u\": {\"id\": 1}, \"v\": 1.50 ,\"\\u0076_3\" : [ 1 ],\"v_2\": null} \n{\"u\":{\"id\":\"\\n\"},\"u_2\":2}\n",
    )]);
    shell.assert_refuses(
        "linemill join --json -f 0 <(echo '[1]') <(echo '[1,2]')",
        &["no JSON object"],
    );
}

#[test]
fn lines_are_joined_on_their_first_field_unless_another_is_named() {
    let shell = Shell::new();
    shell.write("a", "name n\nFig 2\npear 5\n");
    shell.write("b", "name price\nfig   9  red\n");
    shell.assert_prints(&[
        ("linemill join --header -i --left a b", "name n price\nFig 2 9 red\npear 5\n"),
        ("linemill join -f 1:fold --where '2=2' a b", "Fig 2 9 red\n"),
        ("linemill join -e 'ig' --header --match ig a b", "name n name price\nFig 2 fig 9 red\n"),
        ("linemill join -d : -f 2 --other-field -1 --full <(echo a:k) <(printf 'x:y:k\\nz:m\\n')", "a:k:x:y\n:m:z\n"),
        ("linemill join -z <(printf 'k a\\0') <(printf 'k b\\0')", "k a b\0"),
    ]);
}

#[test]
fn what_cannot_be_joined_is_refused_before_any_work() {
    let shell = shell();
    shell.write("semicolons", "user;plan\nann;pro\n");
    shell.write("json", "{\"user\":\"ann\",\"plan\":\"pro\"}\n");
    shell.output("linemill count json --save tally");
    for (arguments, phrase) in [
        ("--csv -f user orders semicolons", "their delimiters differ"),
        ("--csv -f user orders json", "has no column 'user'"),
        ("--csv -f 2 orders json", "'json' holds JSON"),
        ("-f 1 json semicolons", "'json' holds JSON"),
        ("--json -f user json users", "'users' holds no JSON"),
        ("--json -f user json <(echo '[{\"user\":1}]')", "JSON Lines"),
        ("--csv orders users", "there is no key"),
        ("--csv -f user,n --other-field user orders users", "different numbers of fields"),
        ("--log -f ip orders users", "only lines, --csv, --tsv and --json"),
        ("orders", "it takes two inputs"),
        ("orders users users", "it takes two inputs"),
        ("json tally", "it is a tally"),
    ] {
        shell.assert_refuses(&format!("linemill join {arguments}"), &[phrase]);
    }
}
