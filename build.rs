//! The translations are compiled in, and cargo can't see that by itself.

fn main() {
    println!("cargo::rerun-if-changed=locales");
    // Windows gives the main thread an eighth of the stack that Unix does.
    if std::env::var_os("CARGO_CFG_WINDOWS").is_some() {
        let is_msvc = std::env::var("CARGO_CFG_TARGET_ENV").is_ok_and(|name| name == "msvc");
        println!("cargo::rustc-link-arg-bins={}{}", if is_msvc { "/STACK:" } else { "-Wl,--stack," }, 8 << 20);
    }
}
