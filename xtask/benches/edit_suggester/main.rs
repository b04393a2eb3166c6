//! edit-suggester: how often its notes are right, and what its hooks add to an edit and to a step.

mod quality;
mod repository;
mod speed;

fn main() -> anyhow::Result<()> {
    quality::measure()?;
    speed::measure()
}
