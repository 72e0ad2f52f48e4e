//! The `sidestep` command.

fn main() -> std::process::ExitCode {
    sidestep::main(std::env::args_os().skip(1).collect(), None).into()
}
