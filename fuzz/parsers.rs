//! Fuzzes the parser that the environment variable `TARGET` names.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<String> = LazyLock::new(|| std::env::var("TARGET").expect("set TARGET"));

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| linemill::testing::fuzz::run(&TARGET, bytes));
