//! What a pack or the evidence has to say about an edit, before noise control.

use std::fmt;

use globset::GlobBuilder;

/// A file that may need the same change.
#[derive(Clone, Debug)]
pub struct Companion {
    /// From the repository's root, with `/`. A pack may also name a folder, or an example such as `docs/<name>.md`.
    pub path: String,
    pub reason: String,
    pub ground: Ground,
    /// A pack's prior, a guess's probability, or 1 for a fact.
    pub prior: f64,
}

/// What names a companion. The surest comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ground {
    Fact,
    Pack,
    Guess,
}

/// Whether editing any of these files follows a suggestion of `companion`.
pub fn covers(companion: &str, edited: impl IntoIterator<Item = impl AsRef<str>>) -> bool {
    let companion = companion.trim_end_matches('/');
    let mut edited = edited.into_iter().peekable();
    if !is_example(companion) || edited.peek().is_none() {
        let is_within = |rest: &str| rest.is_empty() || rest.starts_with('/');
        return edited.any(|path| path.as_ref().strip_prefix(companion).is_some_and(is_within));
    }
    let like =
        companion.split(['<', '>']).step_by(2).map(|part| part.replace('[', "[[]")).collect::<Vec<_>>().join("?*");
    let glob = GlobBuilder::new(&format!("**/{like}{{,/**}}")).literal_separator(true).empty_alternates(true).build();
    glob.map(|glob| glob.compile_matcher()).is_ok_and(|glob| edited.any(|path| glob.is_match(path.as_ref())))
}

/// Whether the path has a `<placeholder>`.
pub fn is_example(path: &str) -> bool {
    path.split_once('<').is_some_and(|(_, rest)| rest.contains('>'))
}

/// Why there is no note. A later variant got further.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Abstention {
    ForeignWorkspace,
    Excluded,
    NoSignal,
    Cosmetic,
    /// The turn has changed too many files to judge.
    TooLarge,
    NoCompanions,
    LowConfidence,
    /// The history has not been read yet.
    NotReady,
    AlreadyTouched,
    /// Earlier notes of this turn have named them all.
    AlreadyNamed,
    Ignored,
}

impl fmt::Display for Abstention {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::ForeignWorkspace => "foreign-workspace",
            Self::Excluded => "excluded",
            Self::NoSignal => "no-signal",
            Self::Cosmetic => "cosmetic",
            Self::NoCompanions => "no-companions",
            Self::LowConfidence => "low-confidence",
            Self::NotReady => "not-ready",
            Self::AlreadyTouched => "already-touched",
            Self::AlreadyNamed => "already-named",
            Self::TooLarge => "too-large",
            Self::Ignored => "ignored",
        })
    }
}

#[derive(Clone, Debug, Default)]
pub struct Proposal {
    /// The edited file.
    pub edited: String,
    pub family: String,
    pub confidence: f64,
    pub inferred: bool,
    pub companions: Vec<Companion>,
    pub abstention: Option<Abstention>,
}

impl Proposal {
    pub fn silent(abstention: Abstention) -> Self {
        Self { abstention: Some(abstention), ..Self::default() }
    }

    /// Drops companions. If that leaves none, it abstains for this reason.
    pub fn drop_companions(&mut self, reason: Abstention, mut unwanted: impl FnMut(&str) -> bool) {
        self.companions.retain(|companion| !unwanted(&companion.path));
        if self.companions.is_empty() {
            self.abstention.get_or_insert(reason);
        } else if self.inferred {
            self.confidence = self.companions.iter().map(|companion| companion.prior).fold(0.0, f64::max);
        }
    }

    /// One proposal for a whole call. It has the companions of all that stand, under the family of the surest; a pack
    /// goes before inference. If none stands, it is the one that got furthest.
    pub fn combine(mut proposals: Vec<Self>) -> Self {
        let standing = |proposal: &Self| (proposal.abstention.is_none(), proposal.abstention, !proposal.inferred);
        proposals.sort_by(|a, b| standing(b).cmp(&standing(a)).then(b.confidence.total_cmp(&a.confidence)));
        let mut proposals = proposals.into_iter();
        let mut leader = proposals.next().unwrap_or_else(|| Self::silent(Abstention::NoSignal));
        for other in proposals.filter(|other| other.abstention.is_none()) {
            other.companions.into_iter().for_each(|companion| leader.add(companion));
        }
        leader
    }

    fn add(&mut self, companion: Companion) {
        let Some(known) = self.companions.iter_mut().find(|known| known.path == companion.path) else {
            return self.companions.push(companion);
        };
        let backs_a_pack = known.ground == Ground::Pack && companion.ground != Ground::Pack;
        if backs_a_pack && known.reason != companion.reason {
            known.reason = format!("{}; {}", known.reason, companion.reason);
        }
        if companion.ground == Ground::Fact {
            known.ground = Ground::Fact;
            known.prior = companion.prior;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_folder_or_an_example_is_followed_by_a_file_under_or_like_it() {
        for (companion, edited, expected) in [
            ("src/a.rs", "src/a.rs", true),
            ("README.md", "docs/README.md", false),
            ("docs", "docs/a/b.md", true),
            ("docs/", "docs/a.md", true),
            ("docs", "docs2/a.md", false),
            ("docs/<table>.md", "docs/users.md", true),
            ("docs/<table>.md", "crates/db/docs/users.md", true),
            ("docs/<table>.md", "docs/old/users.md", false),
            ("app/[id]/<name>.tsx", "app/[id]/page.tsx", true),
            ("tests/<case>/", "tests/login/input.json", true),
        ] {
            assert_eq!(covers(companion, [edited]), expected, "{companion} {edited}");
        }
    }
}
