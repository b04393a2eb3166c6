//! Gives each DeepSeek Harness agent Serena's symbol tools, and steers it to use them.
//!
//! `plugin` holds the rules. `pool` keeps one Serena for each workspace, and `serena` starts and speaks to one.
//! `lsp` runs our own language servers. `calls` takes the model's calls to `lookup` or `edit`.
//! `toolbox`, `guide`, `guard` and `errors` are what the model meets.

mod calls;
mod doctor;
mod edit;
mod errors;
mod files;
mod guard;
mod guide;
mod health;
mod languages;
mod lookup;
mod lsp;
mod place;
mod plugin;
mod policy;
mod pool;
mod recovery;
mod schema;
mod seen;
mod serena;
mod settings;
mod survey;
mod toolbox;
mod tree;
mod words;

pub use plugin::SerenaGuide;

/// Twelve hexadecimal digits that stand for the text in a name.
fn short_hash(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
