//! What the arguments of the usual search and read programs mean.

use std::path::PathBuf;

use super::Search;

/// The options of a program that take a value. Any other option is a switch.
struct Grammar {
    short: &'static str,
    long: &'static str,
}

const GREP: Grammar = Grammar {
    short: "efmABCdD",
    long: "regexp file max-count after-context before-context context include exclude exclude-dir exclude-from \
           directories devices binary-files label max-depth",
};
const UGREP: Grammar = Grammar { short: "efmABCdDgtOMNJK", long: GREP.long };
const RIPGREP: Grammar = Grammar {
    short: "efmABCgtTjMdEr",
    long: "regexp file max-count after-context before-context context glob iglob type type-not type-add threads \
           max-columns max-depth max-filesize encoding replace color colors sort sortr engine ignore-file pre pre-glob \
           context-separator path-separator",
};
const AG: Grammar = Grammar {
    short: "mABCGgp",
    long: "max-count after before ignore ignore-dir ignore-file depth file-search-regex match type",
};
const ACK: Grammar = Grammar { short: "mABCgtT", long: AG.long };

/// Operands that stand for standard input, and for the files of `find` or `xargs`.
const PLACEHOLDERS: [&str; 2] = ["-", "{}"];

/// The files that a `find` hands to another program.
#[derive(Default)]
pub(super) struct Listing {
    folders: Vec<PathBuf>,
    names: Vec<String>,
}

impl Listing {
    pub fn of_find(words: &[String]) -> Self {
        let operands = words.iter().skip_while(|word| matches!(word.as_str(), "-H" | "-L" | "-P"));
        let folders = operands.take_while(|word| !word.starts_with(['-', '(', '!'])).map(PathBuf::from).collect();
        let is_wanted_name = |&at: &usize| {
            let is_negated = at >= 2 && matches!(words[at - 2].as_str(), "!" | "-not");
            let is_pruned = words.get(at + 1).is_some_and(|next| next == "-prune");
            matches!(words[at - 1].as_str(), "-name" | "-iname") && !is_negated && !is_pruned
        };
        Self { folders, names: (1..words.len()).filter(is_wanted_name).map(|at| words[at].clone()).collect() }
    }
}

#[derive(Default)]
struct Arguments<'a> {
    /// Names without their dashes. A switch has an empty value.
    options: Vec<(&'a str, &'a str)>,
    operands: Vec<&'a str>,
}

impl<'a> Arguments<'a> {
    fn parse(words: &'a [String], grammar: &Grammar) -> Self {
        let mut parsed = Self::default();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            if word == "--" {
                parsed.operands.extend(words.by_ref());
            } else if let Some(name) = word.strip_prefix("--") {
                parsed.options.push(name.split_once('=').unwrap_or_else(|| {
                    let takes_value = grammar.long.split(' ').any(|long| long == name);
                    (name, if takes_value { words.next().unwrap_or_default() } else { "" })
                }));
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                for (at, letter) in letters.char_indices() {
                    let (name, rest) = letters[at..].split_at(letter.len_utf8());
                    if grammar.short.contains(letter) {
                        let value = if rest.is_empty() { words.next().unwrap_or_default() } else { rest };
                        parsed.options.push((name, value));
                        break;
                    }
                    parsed.options.push((name, ""));
                }
            } else {
                parsed.operands.push(word);
            }
        }
        parsed
    }

    fn has(&self, names: &[&str]) -> bool {
        self.options.iter().any(|(name, _)| names.contains(name))
    }

    fn values(&self, names: &[&str]) -> Vec<String> {
        let named = self.options.iter().filter(|(name, value)| names.contains(name) && !value.is_empty());
        named.map(|(_, value)| (*value).to_owned()).collect()
    }
}

/// The search that `program` makes, with its paths as typed. `fed` says that its input is a pipe.
pub(super) fn search(program: &str, words: &[String], fed: bool, listed: Listing) -> Option<Search> {
    let grammar = match program {
        "grep" | "egrep" | "fgrep" | "git grep" => &GREP,
        "ugrep" | "ug" => &UGREP,
        "rg" => &RIPGREP,
        "ag" => &AG,
        "ack" => &ACK,
        _ => return None,
    };
    let arguments = Arguments::parse(words, grammar);
    let is_perl_like = matches!(program, "ag" | "ack");
    if arguments.has(&["files", "type-list", "help", "version"]) || (!is_perl_like && arguments.has(&["f", "file"])) {
        return None;
    }
    let mut operands = arguments.operands.iter();
    let mut patterns = arguments.values(&["e", "regexp", "match"]);
    if patterns.is_empty() {
        patterns.push((*operands.next()?).to_owned());
    }
    let fixed = program == "fgrep" || arguments.has(&["F", "fixed-strings", "Q", "literal"]);
    if matches!(program, "grep" | "git grep") && !fixed && !arguments.has(&["E", "P", "extended-regexp", "perl-regexp"])
    {
        patterns = patterns.iter().map(|pattern| basic_to_extended(pattern)).collect();
    }
    let named = operands.filter(|path| !PLACEHOLDERS.contains(path)).map(PathBuf::from);
    let paths: Vec<PathBuf> = named.chain(listed.folders).collect();
    let walks = program == "git grep" || (program.ends_with("grep") && arguments.has(&["r", "R", "recursive"]));
    let mut includes = arguments.values(&["include", "g", "glob", "iglob"]);
    includes.retain(|glob| !glob.starts_with('!'));
    includes.extend(listed.names);
    let types = arguments.values(&["t", "type"]);
    let filters_pipe = fed && paths.is_empty() && !walks;
    Some(Search { patterns, fixed, paths, directory: PathBuf::new(), includes, types, filters_pipe })
}

/// In a basic regular expression these characters are operators only after a backslash.
fn basic_to_extended(pattern: &str) -> String {
    const SWAPPED: &str = "|(){}+?";
    let mut extended = String::with_capacity(pattern.len());
    let mut chars = pattern.chars();
    while let Some(c) = chars.next() {
        match c {
            '\\' => match chars.next() {
                Some(operator) if SWAPPED.contains(operator) => extended.push(operator),
                escaped => extended.extend(std::iter::once('\\').chain(escaped)),
            },
            _ if SWAPPED.contains(c) => extended.extend(['\\', c]),
            _ => extended.push(c),
        }
    }
    extended
}

/// The files that `program` shows, as typed; `None` when it is no reader, or edits them.
pub(super) fn read(program: &str, words: &[String]) -> Option<Vec<PathBuf>> {
    let (short, long) = match program {
        "cat" | "less" | "more" | "nl" => ("", ""),
        "head" | "tail" => ("ncs", "lines bytes"),
        "bat" | "batcat" => ("lrHm", "language line-range highlight-line style theme color paging"),
        "sed" => ("efl", "expression file"),
        "awk" | "gawk" => ("Fvfei", "field-separator assign file source include"),
        _ => return None,
    };
    let arguments = Arguments::parse(words, &Grammar { short, long });
    let is_scripted = matches!(program, "sed" | "awk" | "gawk");
    if is_scripted && arguments.has(&["i", "I", "in-place"]) {
        return None;
    }
    let script_is_operand = is_scripted && !arguments.has(&["e", "f", "expression", "file", "source"]);
    let files = arguments.operands.iter().skip(usize::from(script_is_operand));
    Some(files.filter(|file| !PLACEHOLDERS.contains(file) && !file.starts_with('+')).map(PathBuf::from).collect())
}
