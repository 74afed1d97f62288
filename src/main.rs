fn main() -> std::process::ExitCode {
    paicli::run()
}
