//! Which files are code, and in which language.

use std::path::Path;

/// The programming languages that Serena has a language server for. Data and markup are left out, and so are endings
/// that mostly mean something else, such as `.config`.
const TABLE: &[(&str, &str)] = &[
    ("ada", "ada adb ads"),
    ("al", "al dal"),
    ("astro", "astro"),
    ("bash", "sh bash"),
    ("bsl", "bsl"),
    ("clojure", "clj cljc cljs"),
    ("cpp", "c h cc cpp cxx c++ hh hpp hxx cppm ixx cu ino inl ipp tpp m mm"),
    ("crystal", "cr"),
    ("csharp", "cs"),
    ("cue", "cue"),
    ("dart", "dart"),
    ("elixir", "ex exs"),
    ("elm", "elm"),
    ("erlang", "erl hrl escript"),
    ("fortran", "f f90 f95 f03 f08 for fpp"),
    ("fsharp", "fs fsi fsx"),
    ("gdscript", "gd"),
    ("gleam", "gleam"),
    ("go", "go"),
    ("groovy", "groovy gvy"),
    ("haskell", "hs lhs"),
    ("haxe", "hx"),
    ("hlsl", "hlsl hlsli glsl wgsl vert frag"),
    ("java", "java"),
    ("julia", "jl"),
    ("kotlin", "kt kts"),
    ("lean4", "lean"),
    ("lua", "lua"),
    ("luau", "luau"),
    ("msl", "mrc"),
    ("nextflow", "nf"),
    ("nix", "nix"),
    ("ocaml", "ml mli re rei"),
    ("pascal", "pas pp dpr lpr"),
    ("perl", "pl pm"),
    ("php", "php phtml"),
    ("powershell", "ps1 psm1"),
    ("python", "py pyi"),
    ("qml", "qml"),
    ("r", "r"),
    ("rego", "rego"),
    ("ruby", "rb erb"),
    ("rust", "rs"),
    ("scala", "scala sbt"),
    ("solidity", "sol"),
    ("svelte", "svelte"),
    ("swift", "swift"),
    ("systemverilog", "sv svh v vh"),
    ("terraform", "tf"),
    ("typescript", "ts tsx mts cts js jsx mjs cjs"),
    ("vbnet", "vb"),
    ("vue", "vue"),
    ("wolfram", "wl wls"),
    ("zig", "zig"),
];
const _: () = assert!(TABLE.len() <= u64::BITS as usize);

/// A set of languages.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Languages(u64);

impl Languages {
    pub const ALL: Self = Self(u64::MAX);
    pub const NONE: Self = Self(0);

    pub fn of_file(file: &Path) -> Self {
        file.extension().and_then(|ending| ending.to_str()).map_or(Self::NONE, Self::of_ending)
    }

    pub fn of_ending(ending: &str) -> Self {
        Self::first(|_, endings| endings.split(' ').any(|known| known.eq_ignore_ascii_case(ending)))
    }

    /// A file type of `rg -t`, which is a language's name or its ending.
    pub fn of_type(name: &str) -> Self {
        Self::first(|known, _| known == name).with(Self::of_ending(name))
    }

    /// What a glob such as `src/**/*.{ts,md}` can match.
    pub fn of_glob(glob: &str) -> Self {
        let name = glob.rsplit('/').next().unwrap_or(glob);
        match name.split_once('.') {
            _ if name.ends_with('*') => Self::ALL,
            Some((_, endings)) => endings.split(['.', '{', ',', '}', '*', '?', '[']).map(Self::of_ending).collect(),
            None => Self::NONE,
        }
    }

    pub fn with(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn among(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Such as `python, rust`.
    pub fn names(self) -> String {
        let members = TABLE.iter().enumerate().filter(|(index, _)| self.0 >> index & 1 == 1);
        members.map(|(_, (name, _))| *name).collect::<Vec<_>>().join(", ")
    }

    fn first(matches: impl Fn(&str, &str) -> bool) -> Self {
        TABLE.iter().position(|(name, endings)| matches(name, endings)).map_or(Self::NONE, |index| Self(1 << index))
    }
}

impl FromIterator<Self> for Languages {
    fn from_iter<I: IntoIterator<Item = Self>>(sets: I) -> Self {
        sets.into_iter().fold(Self::NONE, Self::with)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_ending_has_one_language() {
        for (name, endings) in TABLE {
            endings.split(' ').for_each(|ending| assert_eq!(Languages::of_ending(ending).names(), *name));
        }
    }

    #[test]
    fn globs_name_their_languages() {
        for (glob, names) in [
            ("**/*.PY", "python"),
            ("src.v2/*.{ts,md,rs}", "rust, typescript"),
            ("{*.go,*.txt}", "go"),
            ("*.test.ts", "typescript"),
            ("*.md", ""),
            ("**/Makefile", ""),
        ] {
            assert_eq!(Languages::of_glob(glob).names(), names, "{glob}");
        }
        assert_eq!(Languages::of_glob("src/**/*"), Languages::ALL);
    }
}
