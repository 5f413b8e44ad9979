//! The `longhouse` command.

fn main() -> std::process::ExitCode {
    longhouse_cli::main(longhouse::registry)
}
