//! Which language servers may look at a project that the user has not trusted.
//!
//! Most run the project's build files to learn its layout, or write into it, whatever Serena trusts.

use std::fs;
use std::path::Path;

/// These only read. Serena keeps TypeScript's from running the project's own `tsserver.js`.
const READ_ONLY_SERVERS: [&str; 9] = ["bash", "go", "json", "markdown", "php", "python", "toml", "typescript", "yaml"];

/// Files by which a project can name a program for `cargo` or rust-analyzer to run, each with the words that would.
/// A backslash could spell any word, and the empty word is in every file.
const RUST_TOOL_FILES: [(&str, &[&str]); 7] = [
    (".cargo/config", CARGO_WORDS),
    (".cargo/config.toml", CARGO_WORDS),
    ("rust-toolchain", &["path", "/", "\\"]),
    ("rust-toolchain.toml", &["path", "\\"]),
    ("rust-analyzer.toml", &[""]),
    ("rust-project.json", &[""]),
    (".rust-project.json", &[""]),
];
const CARGO_WORDS: &[&str] = &["rustc", "credential", "include", "env", "git", "\\"];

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
        RUST_TOOL_FILES.into_iter().any(|(name, words)| {
            let file = folder.join(name);
            file.is_file() && fs::read_to_string(file).map_or(true, |text| words.iter().any(|word| text.contains(word)))
        })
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
