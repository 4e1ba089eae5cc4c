//! Compiles the one function that needs C's `long double`.

fn main() {
    println!("cargo::rerun-if-changed=src/order/float.c");
    cc::Build::new().file("src/order/float.c").compile("linemill_float");
}
