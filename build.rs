//! The translations are compiled in, and cargo can't see that by itself.

fn main() {
    println!("cargo::rerun-if-changed=locales");
}
