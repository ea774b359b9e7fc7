fn main() -> std::process::ExitCode {
    socratic::cli::main()
}
