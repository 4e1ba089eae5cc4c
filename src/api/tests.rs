//! What a Rust caller is told when a job fails or has a notice.

use std::error::Error as _;
use std::io::{self, Cursor};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::{Count, Error, ErrorKind, Input, Key, Resources, Sets, Sort, Tally, Top};

fn text(bytes: impl Into<Vec<u8>>) -> Input {
    Input::reader(Cursor::new(bytes.into()))
}

fn least_cap() -> Resources {
    Resources::new().memory(16 << 20)
}

/// Returns the notices of a count, and then its error if it fails.
fn messages(key: Key, input: Input, resources: Resources) -> String {
    let told = Arc::new(Mutex::new(String::new()));
    let notices = told.clone();
    let resources = resources.notice(move |notice| notices.lock().push_str(notice));
    let failure = Count::new().key(key).resources(resources).totals([input]).err();
    let notices = told.lock().clone();
    notices + &failure.map(|error| format!("{error} {error:?}")).unwrap_or_default()
}

#[track_caller]
fn assert_advises(message: &str, method: &str) {
    assert!(message.contains(method), "{message}");
    let has_flag = [" --", " -d", " -f"].iter().any(|flag| message.contains(flag));
    assert!(!has_flag && !message.contains(char::is_control), "{message:?}");
}

#[test]
fn advice_about_keys_names_methods_and_no_flags() {
    let by_name = || Key::csv().fields("a");
    let cases = [
        (Key::record().fields("a"), "x\n", "Key::json, Key::log"),
        (Key::json().delimiter(b','), "{}\n", "leave out Key::delimiter"),
        (Key::json().fields("a"), "[\n", "Key::json takes JSON Lines"),
        (Key::record().fields("2"), "a b\tc\n", r"Key::delimiter(b'\t') or Key::blanks"),
        (Key::record().fields("2").strict(true), "a b\nc\n", "leave out Key::strict"),
        (Key::csv().fields("2"), "a;b\n1;2\n", "use Key::delimiter(b';')"),
        (by_name(), "b,c\n1,2\n", "Key::header(N)"),
        (by_name(), "a,b\n\"1,2\n", "without Key::csv"),
        (by_name(), "a,b\n1,2\na,b\n", "use Key::excluding"),
        (by_name(), "a,b\n1,2\n,\n", r#"Key::matching(r"\w")"#),
        (by_name().matching("z"), "a,b\n1,2\n", "Key::matching finds nothing"),
        (by_name().condition("b"), "a,b\n1,2\n", "as in \"status>=500\""),
        (by_name().condition("b<>1"), "a,b\n1,2\n", ".condition(\"b!=1\")"),
        (by_name().condition("b>1"), "a,b\n1,2\n1,x\n", "the condition 'b>1'"),
    ];
    for (key, input, method) in cases {
        assert_advises(&messages(key, text(input), least_cap()), method);
    }
    let error = Sets::subtract().other_fields("1,2").run(text("a\n"), [text("a b\n")]).unwrap_err();
    assert_advises(&error.to_string(), "Sets::other_fields");
    let error = Sort::new().key("1,1nM").sorter().unwrap_err();
    assert_advises(&error.to_string(), "both n and M");
    let error = Tally::open(text("a\n"), least_cap()).unwrap_err();
    assert_advises(&error.to_string(), "Count::save");
}

#[test]
fn advice_about_resources_names_methods_and_no_flags() {
    let many_keys = String::from_iter((0..2_000_000).map(|number| format!("{number}\n")));
    let cases = [
        (text(""), Resources::new().memory(1024), "use Resources::memory(16 << 20)"),
        (text(vec![b'x'; 3 << 20]), least_cap(), "use Resources::memory(24 << 20)"),
        (text(many_keys), least_cap().temp_dir("/dev/null"), "Resources::temp_dir"),
        (text("a\rb\r"), least_cap().deny_notices(true), "under Resources::deny_notices"),
    ];
    for (input, resources, method) in cases {
        assert_advises(&messages(Key::record(), input, resources), method);
    }
}

#[test]
fn text_that_looks_like_a_flag_is_quoted_as_it_is() {
    let message =
        messages(Key::record().fields("3").strict(true), Input::path("--csv \u{1}-d"), least_cap());
    assert!(message.contains(r"'--csv \x01-d'"), "{message}");
}

#[test]
fn an_error_tells_its_file_and_line() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("input");
    let place = |key: Key, content: &[u8]| {
        std::fs::write(&path, content).unwrap();
        let error =
            Top::new(1).key(key).resources(least_cap()).run([Input::path(&path)]).unwrap_err();
        assert_eq!(error.path(), Some(&*path), "{error}");
        assert!(error.source().is_none(), "{error}");
        error.line()
    };
    assert_eq!(place(Key::csv().fields("a").sum("b"), b"a,b\nx,1\ny,z\n"), Some(3));
    assert_eq!(place(Key::csv().fields("a"), b"a,b\n1,2\n\"3,4\n"), Some(3));
    assert_eq!(place(Key::json().fields("a"), b"\n{\"b\":1}\n"), Some(2));
    assert_eq!(place(Key::record(), &[&b"a\n"[..], &[b'x'; 3 << 20]].concat()), Some(2));
    assert_eq!(place(Key::csv().fields("c"), b"a,b\n1,2\n"), None);
    assert_eq!(place(Key::record(), b"\x1f\x8b\x08\x00"), None);

    let unwritable = directory.path().join("missing/out.tally");
    let error = Count::new().save([text("a\n")], &unwritable).unwrap_err();
    assert_eq!(error.path(), Some(&*unwritable));
    assert!(error.source().unwrap().is::<io::Error>());
}

#[test]
fn an_error_survives_its_conversion_to_an_io_error() {
    let error = Top::new(1).key(Key::record().regex("(")).run([]).unwrap_err();
    let message = error.to_string();
    let converted = io::Error::from(error);
    assert_eq!((converted.kind(), converted.to_string()), (io::ErrorKind::InvalidInput, message));
    assert_eq!(converted.downcast::<Error>().unwrap().kind(), ErrorKind::Invalid);
}
