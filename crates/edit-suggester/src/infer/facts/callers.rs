//! Calls whose arguments no longer fit a function's changed parameters.

use std::collections::BTreeSet;

use super::rows::MIN_FOLDED_OTHERS;
use super::{Fact, Kind, MAX_CLUES};
use crate::files;
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::calls::{Call, Signature};
use crate::infer::syntax::members::{opens_type, owner_of};
use crate::infer::syntax::symbols::Language;
use crate::infer::syntax::tokens::{holds, is_comment, is_distinctive, offset_in, tokens};
use crate::role::{Role, stem_and_extension};

/// Of the files that have a function's name, so many are read.
const MAX_HOLDERS: usize = 4000;
const MAX_OVERLOADS: usize = 60;
/// A list of parameters starts at most this many lines above a changed one.
const MAX_SIGNATURE_LINES: usize = 20;
const CONSTRUCTORS: [&str; 2] = ["__init__", "constructor"];

struct Function<'a> {
    edit: &'a Edit<'a>,
    /// As calls spell it: for a constructor, the name of its class.
    name: &'a str,
    /// The class or type that it belongs to.
    owner: Option<&'a str>,
    old: Signature<'a>,
    /// With its overloads.
    new: Vec<Signature<'a>>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let code = search.edits.iter().filter(|edit| edit.language != Language::Other && !edit.is_deleted);
    code.flat_map(changed_functions).flat_map(|function| function.misfits(search)).collect()
}

fn changed_functions<'a>(edit: &'a Edit<'a>) -> Vec<Function<'a>> {
    let mut names = functions_above(edit.language, &edit.old, &edit.removed);
    names.extend(functions_above(edit.language, &edit.new, &edit.added));
    let mut functions = Vec::new();
    for name in names.into_iter().take(4 * MAX_CLUES) {
        let now = definitions(edit.language, edit.after, name);
        for (number, old) in definitions(edit.language, edit.before, name) {
            let owner = owner_of(edit.language, &edit.old, number);
            let of_owner = now.iter().filter(|(number, _)| owner_of(edit.language, &edit.new, *number) == owner);
            let new: Vec<_> = of_owner.map(|(_, signature)| with_guards(edit, signature)).collect();
            let called = if CONSTRUCTORS.contains(&name) { owner } else { Some(name) };
            let old = with_guards(edit, &old);
            // In JavaScript only the number of parameters is sure, and not which of them are optional.
            let is_alike =
                |new: &Signature| *new == old || (is_untyped(edit) && new.parameters.len() == old.parameters.len());
            if let Some(name) = called.filter(|_| !new.is_empty() && !new.iter().any(is_alike)) {
                functions.push(Function { edit, name, owner, old, new });
            }
        }
    }
    functions.truncate(MAX_CLUES);
    functions
}

/// The functions in whose list of parameters these lines may be.
fn functions_above<'a>(language: Language, lines: &[&'a str], changed: &[usize]) -> BTreeSet<&'a str> {
    let mut names = BTreeSet::new();
    for &number in changed {
        let continues = |line: &&&str| line.trim_end().ends_with(['(', ',']);
        let above = lines[..number].iter().rev().take(MAX_SIGNATURE_LINES).take_while(continues);
        let openers = [&lines[number]].into_iter().chain(above).filter(|line| line.contains('('));
        names.extend(openers.filter_map(|line| language.symbol(line)));
    }
    names
}

/// Each with the number of its line.
fn definitions<'t>(language: Language, text: &'t str, name: &str) -> Vec<(usize, Signature<'t>)> {
    let definition = |(number, line): (usize, &'t str)| {
        let found = language.symbol(line).filter(|found| *found == name)?;
        // What follows the name of a Python class is its bases.
        if language == Language::Python && opens_type(line) {
            return None;
        }
        Some((number, Signature::parse(language, &text[offset_in(text, found) + found.len()..])?))
    };
    lines_with(text, name).filter_map(definition).take(MAX_OVERLOADS).collect()
}

fn is_untyped(edit: &Edit) -> bool {
    edit.path.ends_with("js") || edit.path.ends_with("jsx")
}

/// JavaScript has no mark for an optional parameter, other than that the code tests for it.
fn with_guards<'a>(edit: &Edit, signature: &Signature<'a>) -> Signature<'a> {
    let mut signature = signature.clone();
    if is_untyped(edit) {
        for parameter in &mut signature.parameters {
            let name = parameter.name;
            let after_name =
                [" ||", " ??", " &&", "?.", " ? ", " === undefined", " !== undefined", " == null", " != null"];
            let mut tests = after_name.iter().map(|test| format!("{name}{test}")).chain([
                format!("if ({name})"),
                format!("(!{name})"),
                format!("typeof {name}"),
            ]);
            parameter.is_required &= !tests.any(|test| edit.after.contains(&test));
        }
    }
    signature
}

impl Function<'_> {
    fn misfits(&self, search: &Search) -> Vec<Fact> {
        let language = self.edit.language;
        let is_plain = !is_distinctive(self.name);
        let scope = self.owner.filter(|_| is_plain);
        let wanted: Vec<_> = [self.name].into_iter().chain(scope).collect();
        let mut holders = search.index.holders_of_all(&wanted, MAX_HOLDERS).unwrap_or_default();
        holders.retain(|path| {
            let path = search.typed_path(path);
            Language::of(&path) == language && Role::of(&path).is_code()
        });
        if Role::of(self.edit.path) == Role::Test {
            // A test's helper has many namesakes, and serves the files that import it.
            holders.retain(|path| self.is_in_reach(path, &search.text(path)));
        }
        let texts: Vec<_> = holders.iter().map(|path| (*path, search.text(path))).collect();

        // A call that fits another function of this name may well mean that one.
        let mut namesakes = Vec::new();
        let mut facts = Vec::new();
        for (path, text) in &texts {
            for (number, signature) in definitions(language, text, self.name) {
                if self.is_other_half(path, text, number, &signature) {
                    let says = format!("still declares {} as it was; {}", self.name, self.now_takes());
                    facts.push(Fact::new(Kind::Caller, self.edit, self.name, path, &[number], says));
                } else {
                    namesakes.push(signature);
                }
            }
        }
        let mut callers = Vec::new();
        for (path, text) in texts.iter().filter(|(path, text)| !is_plain || self.is_in_reach(path, text)) {
            let misfits: Vec<_> = self.calls(text).filter(|(_, call)| self.no_longer_fits(call, &namesakes)).collect();
            let Some((_, first)) = misfits.first() else { continue };
            let mut lines: Vec<_> =
                misfits.iter().map(|(number, call)| number + self.new[0].lines_to_mistake(call)).collect();
            lines.sort_unstable();
            lines.dedup();
            callers.push((path, lines, first.len()));
        }
        // Many are folded into one line, which has to be true of all.
        let is_mixed = callers.len() >= MIN_FOLDED_OTHERS && callers.iter().any(|(.., count)| *count != callers[0].2);
        for (path, lines, count) in callers {
            let arguments = match count {
                _ if is_mixed => "arguments that no longer fit".to_owned(),
                1 => "1 argument".to_owned(),
                _ => format!("{count} arguments"),
            };
            let says = format!("calls {} with {arguments}; {}", self.name, self.now_takes());
            facts.push(Fact::new(Kind::Caller, self.edit, self.name, path, &lines, says));
        }
        facts
    }

    fn now_takes(&self) -> String {
        format!("in {} it now takes ({})", self.edit.path, self.new[0].names())
    }

    fn no_longer_fits(&self, call: &Call, namesakes: &[Signature]) -> bool {
        self.old.accepts(call) && !self.new.iter().chain(namesakes).any(|signature| signature.accepts(call))
    }

    /// Whether this is the header's line for a C function that changed, or the other way round, and was left as it was.
    fn is_other_half(&self, path: &str, text: &str, number: usize, signature: &Signature) -> bool {
        let is_header = |path: &str| stem_and_extension(path).1.starts_with('h');
        let count = signature.parameters.len();
        let is_as_it_was =
            count == self.old.parameters.len() && self.new.iter().all(|new| new.parameters.len() != count);
        let is_pair = self.edit.language == Language::C && is_header(path) != is_header(self.edit.path);
        is_pair && is_as_it_was && owner_of(Language::C, &text.lines().collect::<Vec<_>>(), number) == self.owner
    }

    /// Whether a file that calls a function of this common name is likely to mean this one.
    fn is_in_reach(&self, path: &str, text: &str) -> bool {
        let (folder, name) = files::split(self.edit.path);
        let module = match stem_and_extension(name).0 {
            "index" | "mod" | "__init__" | "lib" => files::split(folder).1,
            _ if self.edit.language == Language::Go => files::split(folder).1,
            stem => stem,
        };
        let shares_package = self.edit.language == Language::Go && files::split(path).0 == folder;
        self.owner.is_some() || path == self.edit.path || shares_package || holds(text, module)
    }

    fn calls<'t>(&self, text: &'t str) -> impl Iterator<Item = (usize, Call<'t>)> {
        let language = self.edit.language;
        let is_code = move |(_, line): &(usize, &str)| !is_comment(line) && language.symbol(line) != Some(self.name);
        lines_with(text, self.name).filter(is_code).flat_map(move |(number, line)| {
            let places =
                tokens(line).filter(move |&(at, token)| token == self.name && self.is_called_after(&line[..at]));
            let rests = places.map(move |(_, token)| &text[offset_in(text, token) + token.len()..]);
            rests.filter_map(move |rest| Some((number, Call::parse(language, rest)?)))
        })
    }

    /// Whether the name means this function, given the text before it on its line.
    fn is_called_after(&self, head: &str) -> bool {
        let is_in_string = ['"', '`'].iter().any(|quote| head.matches(*quote).count() % 2 == 1) && !head.contains('{');
        if is_in_string || head.ends_with('~') || head.contains("// ") || head.contains(" # ") {
            return false;
        }
        let qualifier = ["::", ".", "->"].iter().find_map(|joint| head.strip_suffix(joint));
        let qualifier =
            qualifier.map(|rest| rest.rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or(rest));
        let has_implicit_this = matches!(self.edit.language, Language::C | Language::Java | Language::CSharp);
        let is_constructor = self.owner == Some(self.name);
        match (self.owner, qualifier) {
            _ if is_constructor => true,
            (Some(_), None) => has_implicit_this || !self.old.has_receiver && self.edit.language == Language::Python,
            // `Kiln.fire(kiln)` passes the receiver as an argument.
            (Some(owner), Some(qualifier)) if qualifier == owner || qualifier == "Self" => !self.old.has_receiver,
            (Some(_), Some(qualifier)) => !head.ends_with("::") && !qualifier.starts_with(char::is_uppercase),
            (None, None) => true,
            (None, Some(qualifier)) => is_distinctive(self.name) || holds(self.edit.path, qualifier),
        }
    }
}
