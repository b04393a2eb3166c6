//! The plugin's engine and command line.

fn main() -> std::process::ExitCode {
    dsh_qmd_autosearch::main()
}
