//! Tells which commands of a `bash` call search files, and which read them.
//!
//! Nothing is run, and only `~` is expanded: a path may still hold `*` or `$name`. Commands inside `$(…)` or `sh -c` are
//! not looked at.
//!
//! ```
//! use dsh_core::shell::{self, Access};
//!
//! let [Access::Search(search)] = &shell::accesses("cd notes && rg -i 'pool size' | head")[..] else { panic!() };
//! assert_eq!(search.patterns, ["pool size"]);
//! assert_eq!(search.paths, [std::path::Path::new("notes")]);
//! ```

mod powershell;
mod programs;
mod split;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

pub use powershell::powershell_accesses;
use programs::Listing;
use split::Token;

/// A longer command line is a script or a file being written, and is not looked at.
const MAX_LINE_BYTES: usize = 64 * 1024;
/// Each word or bracket may get a copy of the directory, so their number bounds the memory.
const MAX_TOKENS: usize = 4096;
/// No system opens a longer path. It also bounds what a chain of `cd` can add to every path after it.
const MAX_DIRECTORY_BYTES: usize = 4096;

/// What one simple command does with files. Paths are absolute, or relative to where the command line starts.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Access {
    /// `rg`, `grep`, `egrep`, `fgrep`, `git grep`, `ag`, `ack` or `ugrep`.
    Search(Search),
    /// `cat`, `head`, `tail`, `sed`, `awk`, `less`, `more`, `nl` or `bat` on these files: at least one, not edited in
    /// place, and not redirected into another file.
    Read(Vec<PathBuf>),
}

/// A search for text.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Search {
    /// At least one. Unless `fixed`, in the extended syntax: plain grep's `a\|b` is given as `a|b`.
    pub patterns: Vec<String>,
    /// The patterns are literal text.
    pub fixed: bool,
    /// Where it looks: the current directory when it names no path. Empty only when it `filters_pipe`.
    pub paths: Vec<PathBuf>,
    /// Where it runs, and so where the paths that it prints start from.
    pub directory: PathBuf,
    /// Globs that files must match, as in `--include`, `-g` and the `-name` of a `find` that feeds it. Exclusions are
    /// left out.
    pub includes: Vec<String>,
    /// File types, as in `rg -t`.
    pub types: Vec<String>,
    /// It looks at another command's output, and at no file.
    pub filters_pipe: bool,
}

/// The searches and reads of a command line, in order. None for one that a shell would refuse, or that is over 64 KiB
/// or 4,096 words and operators.
pub fn accesses(line: &str) -> Vec<Access> {
    if line.len() > MAX_LINE_BYTES {
        return Vec::new();
    }
    let tokens = split::tokens(line).filter(|tokens| tokens.len() <= MAX_TOKENS).unwrap_or_default();
    let mut accesses = Vec::new();
    let mut directories = Directories::default();
    let mut outer_directories = Vec::new();
    let mut command = Command::default();
    for token in tokens.into_iter().chain([Token::End]) {
        match token {
            Token::Word(word) => command.words.push(word),
            Token::Input(file) => command.input = Some(file.into()),
            Token::InlineInput => command.fed = true,
            Token::Output => command.redirected = true,
            Token::Pipe | Token::End | Token::Open | Token::Close => {
                let fed = token == Token::Pipe;
                let next = Command { fed, listed: command.listing().filter(|_| fed), ..Command::default() };
                accesses.extend(std::mem::replace(&mut command, next).access(&mut directories));
                if directories.current.as_os_str().len() > MAX_DIRECTORY_BYTES {
                    break;
                } else if token == Token::Open {
                    outer_directories.push(directories.clone());
                } else if token == Token::Close {
                    directories = outer_directories.pop().unwrap_or(directories);
                }
            }
        }
    }
    accesses
}

#[derive(Clone, Default)]
struct Directories {
    current: PathBuf,
    /// Where `cd -` and `popd` lead.
    previous: PathBuf,
}

impl Directories {
    fn change(&mut self, program: &str, arguments: &[String]) {
        let target = match arguments.iter().find(|word| *word == "-" || !word.starts_with('-')).map(String::as_str) {
            target if target == Some("-") || program == "popd" => self.previous.clone(),
            target => locate(&self.current, Path::new(target.unwrap_or("~"))),
        };
        self.previous = std::mem::replace(&mut self.current, target);
    }
}

#[derive(Default)]
struct Command {
    words: Vec<String>,
    input: Option<PathBuf>,
    /// Its standard input is a pipe or a here-document.
    fed: bool,
    /// What a `find` pipes into it.
    listed: Option<Listing>,
    redirected: bool,
}

impl Command {
    fn listing(&self) -> Option<Listing> {
        let (program, arguments) = self.words[program_position(&self.words)?..].split_first()?;
        (program_name(program) == "find").then(|| Listing::of_find(arguments))
    }

    fn access(self, directories: &mut Directories) -> Option<Access> {
        let (wrappers, words) = self.words.split_at(program_position(&self.words)?);
        let has_xargs = wrappers.iter().any(|word| word == "xargs");
        let fed = self.fed && self.input.is_none() && !has_xargs;
        let listed = self.listing().or(self.listed.filter(|_| has_xargs)).unwrap_or_default();
        let mut program = program_name(&words[0]);
        let mut arguments = &words[1..];
        let mut base = directories.current.clone();
        match program {
            "cd" | "pushd" | "popd" => {
                directories.change(program, arguments);
                return None;
            }
            "find" => {
                let executed = arguments.split(|word| word == "-exec").nth(1)?;
                let (first, rest) = executed.split(|word| word == ";" || word == "+").next()?.split_first()?;
                (program, arguments) = (program_name(first), rest);
            }
            "git" => {
                let grep = arguments.iter().position(|word| word == "grep")?;
                let mut options = arguments[..grep].iter();
                while let Some(option) = options.next() {
                    match option.as_str() {
                        "-C" => base = locate(&base, Path::new(options.next()?)),
                        "-c" => drop(options.next()),
                        _ if option.starts_with('-') => {}
                        _ => return None,
                    }
                }
                (program, arguments) = ("git grep", &arguments[grep + 1..]);
            }
            _ => {}
        }
        let located = |paths: Vec<PathBuf>| paths.iter().chain(&self.input).map(|path| locate(&base, path)).collect();
        if let Some(mut search) = programs::search(program, arguments, fed, listed) {
            (search.paths, search.directory) = (located(search.paths), base.clone());
            if search.paths.is_empty() && !search.filters_pipe {
                search.paths.push(if base.as_os_str().is_empty() { ".".into() } else { base });
            }
            return Some(Access::Search(search));
        }
        let files: Vec<PathBuf> = located(programs::read(program, arguments)?);
        (!files.is_empty() && !self.redirected).then_some(Access::Read(files))
    }
}

/// Skips assignments, keywords, and programs that only run another, with their options.
fn program_position(words: &[String]) -> Option<usize> {
    const WRAPPERS: &str = "! { if then elif else while until do time command exec env nice nohup sudo timeout xargs";
    words.iter().position(|word| {
        let is_assignment = word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        let is_option = word.starts_with(|c: char| c == '-' || c.is_ascii_digit()) || word == "{}";
        !is_assignment && !is_option && !WRAPPERS.split(' ').any(|wrapper| wrapper == word)
    })
}

fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    name.strip_suffix(".exe").unwrap_or(name)
}

fn locate(directory: &Path, path: &Path) -> PathBuf {
    let below_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok());
    below_home.and_then(|rest| Some(std::env::home_dir()?.join(rest))).unwrap_or_else(|| directory.join(path))
}
