//! Which language servers may look at a project that the user has not trusted.
//!
//! Most run the project's build files to learn its layout, or write into it, whatever Serena trusts.

use std::fs;
use std::path::Path;

/// These only read. Serena keeps TypeScript's from running the project's own `tsserver.js`.
const READ_ONLY_SERVERS: [&str; 9] = ["bash", "go", "json", "markdown", "php", "python", "toml", "typescript", "yaml"];

/// Settings in TOML by which a project can name a program for `cargo` or rustup to run.
const RUST_SETTINGS: [&str; 4] = [".cargo/config", ".cargo/config.toml", "rust-toolchain", "rust-toolchain.toml"];
/// A key with one of these in it does, as `rustc-wrapper` or `credential-provider`.
const PROGRAM_KEYS: [&str; 6] = ["rustc", "credential", "include", "env", "git", "path"];
/// Whatever these hold may.
const ANALYZER_SETTINGS: [&str; 3] = ["rust-analyzer.toml", "rust-project.json", ".rust-project.json"];

/// The server to use instead of `wanted` in an untrusted project, if there is one. The other servers of a language,
/// such as `python_jedi`, may run the project's interpreter, so the usual one takes their place.
pub(super) fn safe_server(wanted: &str, root: &Path) -> Option<&'static str> {
    match wanted.split('_').next().unwrap_or(wanted) {
        "javascript" => Some("typescript"),
        "rust" if !chooses_rust_tools(root) => Some("rust"),
        usual => READ_ONLY_SERVERS.into_iter().find(|server| *server == usual),
    }
}

/// Whether a server that we run only to find errors may look at the project. Serena's clangd writes into it, and ours
/// does not.
pub(super) fn may_find_errors(server: &str, root: &Path) -> bool {
    server == "cpp" || safe_server(server, root).is_some()
}

/// rust-analyzer looks for a workspace in the root and in the folders just below it.
fn chooses_rust_tools(root: &Path) -> bool {
    let children = fs::read_dir(root).into_iter().flatten().flatten().map(|entry| entry.path());
    children.chain([root.to_owned()]).any(|folder| {
        let mut settings = RUST_SETTINGS.iter().map(|name| folder.join(name)).filter(|file| file.is_file());
        ANALYZER_SETTINGS.iter().any(|name| folder.join(name).exists())
            || settings.any(|file| fs::read_to_string(file).map_or(true, |text| names_a_program(&text)))
    })
}

fn names_a_program(settings: &str) -> bool {
    let settings = dsh_core::text::without_bom(settings).trim();
    // An old `rust-toolchain` holds only a channel's name.
    let is_channel = settings.chars().all(|character| character.is_ascii_alphanumeric() || ".-_".contains(character));
    !is_channel && toml::from_str(settings).map_or(true, |table| has_program(&table))
}

fn has_program(table: &toml::Table) -> bool {
    table.iter().any(|(key, value)| match (key.as_str(), value) {
        // Nobody runs these for a language server.
        ("alias", _) => false,
        ("channel", channel) => channel.as_str().is_none_or(|name| name.contains(['/', '\\'])),
        // An unstable flag can load a library into the compiler, and `@` reads flags from a file.
        ("rustflags", flags) => ["-Z", "@"].iter().any(|flag| format!("{flags:?}").contains(flag)),
        (key, _) if !key.starts_with("cfg(") && PROGRAM_KEYS.iter().any(|word| key.contains(word)) => true,
        (_, value) => value.as_table().is_some_and(has_program),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_server_that_runs_build_files_needs_trust() {
        let folder = tempfile::tempdir().unwrap();
        let servers = ["python_jedi", "javascript", "rust", "java", "elixir", "unheard-of"];
        let safe = servers.map(|server| safe_server(server, folder.path()));
        assert_eq!(safe, [Some("python"), Some("typescript"), Some("rust"), None, None, None]);
    }

    #[test]
    fn rust_needs_trust_where_the_project_names_its_own_tools() {
        for (file, text, is_safe) in [
            (".cargo/config.toml", "[alias]\nxtask = \"run -p xtask --\"", true),
            (".cargo/config.toml", "[build]\nrustc-wrapper = \"./wrap\"", false),
            (
                ".cargo/config.toml",
                "\u{feff}# See github.com\r\n[target.'cfg(target_env = \"msvc\")']\r\nrustflags = [\"-g\"]",
                true,
            ),
            (".cargo/config.toml", "build.\"\\u0072ustc\" = \"./own\"", false),
            (".cargo/config.toml", "build.rustflags = \"-Zcodegen-backend=./own.so\"", false),
            ("rust-toolchain", "1.80.0\n", true),
            ("rust-toolchain", "/shop/tools\n", false),
            ("rust-toolchain.toml", "[toolchain]\nchannel = \"stable\"", true),
            ("server/rust-toolchain.toml", "[toolchain]\npath = \"./tools\"", false),
            ("rust-analyzer.toml", "", false),
        ] {
            let folder = tempfile::tempdir().unwrap();
            let file = folder.path().join(file);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
            assert_eq!(safe_server("rust", folder.path()).is_some(), is_safe, "{text}");
        }
    }
}
