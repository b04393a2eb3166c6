//! The `dsh-edit-suggester` program.

fn main() -> std::process::ExitCode {
    dsh_edit_suggester::main()
}
