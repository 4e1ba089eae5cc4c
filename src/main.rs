//! The `linemill` command.

fn main() -> std::process::ExitCode {
    linemill::cli::main()
}
