//! The `dsh-super-search` program.

fn main() -> std::process::ExitCode {
    dsh_super_search::main()
}
