//! Compiles the one function that needs C's `long double`, and chooses the vector kernels.

use std::env;

/// The environment variable that leaves out every vector kernel, so that any machine can test the portable code.
const NO_VECTORS: &str = "LINEMILL_NO_VECTORS";

fn main() {
    println!("cargo::rerun-if-changed=src/order/code/float.c");
    cc::Build::new().file("src/order/code/float.c").compile("linemill_float");

    println!("cargo::rerun-if-env-changed={NO_VECTORS}");
    println!(r#"cargo::rustc-check-cfg=cfg(vectors, values("x86_64", "aarch64", "none"))"#);
    let architecture = env::var("CARGO_CFG_TARGET_ARCH").expect("Cargo sets it");
    let vectors = match architecture.as_str() {
        known @ ("x86_64" | "aarch64") if env::var_os(NO_VECTORS).is_none() => known,
        _ => "none",
    };
    println!(r#"cargo::rustc-cfg=vectors="{vectors}""#);
}
