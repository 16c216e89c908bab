fn main() -> std::process::ExitCode {
    flapwatch::run()
}
