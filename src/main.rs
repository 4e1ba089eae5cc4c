//! The `linemill` command.

#[global_allocator]
static HEAP: linemill::cli::Heap = linemill::cli::Heap;

fn main() -> std::process::ExitCode {
    linemill::cli::main()
}
