//! Gives each DeepSeek Harness agent Serena's symbol tools, and steers it to use them.
//!
//! `plugin` holds the rules. `pool` keeps one Serena for each workspace, and `serena` starts and speaks to one.
//! `toolbox`, `guide` and `guard` are what the model meets; they know no process.

mod doctor;
mod guard;
mod guide;
mod languages;
mod plugin;
mod policy;
mod pool;
mod serena;
mod settings;
mod survey;
mod toolbox;

pub use plugin::SerenaGuide;

/// Twelve hexadecimal digits that stand for the text in a name.
fn short_hash(text: &str) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(text)[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
