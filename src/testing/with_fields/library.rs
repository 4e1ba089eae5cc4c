//! Tests the features that only the Rust library offers, such as a function that computes keys.

use std::sync::Arc;

use parking_lot::Mutex;

use crate::api::{Count, Dedup, Ranking, Top};
use crate::context::Resources;
use crate::error::ErrorKind;
use crate::input::Input;
use crate::key::Key;
use crate::testing::setup::{Arrival, Setup, collect, lines, model_counts};

fn words() -> Key {
    Key::record().function(|line, emit| line.split(|&byte| byte == b'/').for_each(emit))
}

#[test]
fn a_function_may_give_many_keys_to_count_in_any_plan() {
    let text = lines(30_000, |line| (line * line % 9973) as u64);
    let split = text.iter().map(|&byte| if byte == b'/' { b'\n' } else { byte }).collect();
    let mut expected = model_counts(&[split], &Key::record());
    expected.sort_by_key(|(count, _)| !count);
    for (arrival, structure_limit) in
        [(Arrival::Files, usize::MAX), (Arrival::Files, 4096), (Arrival::Pipes, 4096)]
    {
        let mut setup = Setup::new(arrival);
        setup.tuning.structure_limit = structure_limit;
        let (top, _) = setup.run(std::slice::from_ref(&text), &words(), |context, inputs| {
            collect(Ranking(Top::new(20).key(words()).spec.run(context, inputs)?))
        });
        assert_eq!(top, expected[..20]);
    }
}

#[test]
fn a_function_is_refused_where_it_has_no_meaning() {
    let (input, directory) = (|| [Input::reader(&b"a/b\n"[..])], tempfile::tempdir().unwrap());
    let saved = Count::new().key(words()).save(input(), directory.path().join("tally"));
    let kept = Dedup::new().key(words()).run(input()).unwrap().next().unwrap();
    assert_eq!([saved.unwrap_err().kind(), kept.unwrap_err().kind()], [ErrorKind::Invalid; 2]);
}

#[test]
fn records_come_whole_and_apart_from_their_header_and_skipped_ones_are_told() {
    let notices = Arc::new(Mutex::new(Vec::new()));
    let told = notices.clone();
    let resources = Resources::new().notice(move |notice| told.lock().push(notice.to_owned()));
    let input = Input::reader(&b"a,b\n\"1\n2\",x\n3,x\n4\n"[..]);
    let records =
        Dedup::new().key(Key::csv().fields("b")).resources(resources).run([input]).unwrap();
    assert_eq!(records.header(), b"a,b\n");
    assert_eq!(Vec::from_iter(records.map(Result::unwrap)), [&b"\"1\n2\",x"[..], b"4"]);
    assert!(matches!(&notices.lock()[..], [notice] if notice.contains("line 5")));
}
