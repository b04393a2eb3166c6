//! edit-suggester: how often its notes are right, and what its hook adds to an edit.

mod quality;
mod repository;
mod speed;

fn main() -> anyhow::Result<()> {
    quality::measure()?;
    speed::measure()
}
