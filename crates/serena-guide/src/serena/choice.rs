//! Which of a project's languages are served, where its settings do not say.

use crate::languages::Languages;

/// Each costs a language server's memory and start.
pub(crate) const MAX_LANGUAGES: usize = 3;
/// A language has a real share of the code if it has one file in this many,
const SHARE: usize = 10;
/// or this many files.
const FILES: usize = 100;

/// What a workspace keeps from one start of Serena to the next, so that its guide and tools stay the same.
#[derive(Clone, Debug, Default)]
pub(crate) struct Choice {
    /// The languages with a real share, the commonest first.
    pub(super) languages: Vec<String>,
    /// The language servers that could not start, each with the reason.
    pub(super) failed: Vec<(String, super::Problem)>,
}

impl Choice {
    /// `shares` has each language with its number of files, the commonest first.
    pub fn new(shares: &[(Languages, usize)]) -> Self {
        // Nearly every project has some shell scripts, and nobody looks up symbols in them.
        let mut shares = shares.to_vec();
        if shares.len() > 1 {
            shares.retain(|(language, _)| *language != Languages::of_ending("sh"));
        }
        let total: usize = shares.iter().map(|(_, files)| files).sum();
        let is_real =
            |(rank, (_, files)): &(usize, &(Languages, usize))| *rank == 0 || files * SHARE >= total || *files >= FILES;
        let languages = shares.iter().enumerate().filter(is_real).map(|(_, (language, _))| language.names()).collect();
        Self { languages, failed: Vec::new() }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_needs_a_real_share() {
        for (shares, expected) in [
            (&[("py", 60), ("ts", 30), ("go", 9), ("rs", 1)][..], "python typescript"),
            (&[("ts", 5000), ("py", 100), ("go", 99)], "typescript python"),
            (&[("sh", 9), ("py", 1)], "python"),
            (&[("sh", 9)], "bash"),
        ] {
            let shares: Vec<_> = shares.iter().map(|(ending, files)| (Languages::of_ending(ending), *files)).collect();
            assert_eq!(Choice::new(&shares).languages.join(" "), expected);
        }
    }
}
