//! The `unstuck` program. Everything that it does is in the library.

fn main() -> std::process::ExitCode {
    unstuck::cli::main()
}
