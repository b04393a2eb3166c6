//! The docs that describe what the change has touched: an option, a definition, or the wording of a help text.

use foldhash::HashMap;
use indexmap::IndexSet;

use super::hints::definition_around;
use crate::infer::edit::Edit;
use crate::infer::mentions::{docs_with_any, forms, lines_naming};
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::naming::is_plain;
use crate::infer::syntax::options::{Declared, Sort};
use crate::infer::syntax::tokens::is_distinctive;
use crate::role::is_doc;

/// For each changed file.
const MAX_SUBJECTS: usize = 12;
const MAX_PHRASES: usize = 24;
/// A changed line belongs to an option that is declared this near it.
const REACH: usize = 6;
/// So many words in a row are seldom the same by chance.
const PHRASE_WORDS: usize = 5;
/// A phrase that more docs have the words of is not looked for.
const MAX_HOLDERS: usize = 12;

#[derive(Default)]
pub struct Docs<'a> {
    pub by_file: HashMap<&'a str, Described>,
    pub new_options: usize,
    /// The added lines of code that read as sentences.
    pub help_lines: usize,
}

/// What one doc says of the change.
#[derive(Default)]
pub struct Described {
    /// The sum over the names that it has of one by the number of docs that have the name.
    pub strength: f64,
    /// How many removed lines have a phrase of its.
    pub phrases: usize,
    pub reason: Option<String>,
}

impl<'a> Docs<'a> {
    pub fn of(edits: &[&'a Edit<'a>], search: &Search<'a>) -> Self {
        let mut docs = Self::default();
        for edit in edits.iter().filter(|edit| edit.may_declare()) {
            docs.new_options += edit.new_options().count();
            docs.help_lines += edit.added_lines().filter(|line| phrase(line).is_some()).count();
            let reworded = edit.removed_lines().filter_map(phrase).take(MAX_PHRASES);
            reworded.for_each(|words| docs.add_phrase(&words, edit, search));
            subjects(edit).into_iter().take(MAX_SUBJECTS).for_each(|name| docs.add_subject(name, edit, search));
        }
        docs
    }

    fn add_phrase(&mut self, words: &[&str], edit: &Edit, search: &Search<'a>) {
        let phrase = words.join(" ");
        for path in search.index.holders_of_all(words, MAX_HOLDERS).into_iter().flatten().filter(|path| is_doc(path)) {
            let Some(number) = lines_with(&search.text(path), &phrase).next().map(|(number, _)| number) else {
                continue;
            };
            let described = self.by_file.entry(path).or_default();
            described.phrases += 1;
            if !edit.after.contains(&phrase) {
                described
                    .reason
                    .get_or_insert_with(|| format!("line {} has words that {} no longer has", number + 1, edit.path));
            }
        }
    }

    fn add_subject(&mut self, name: &str, edit: &Edit, search: &Search<'a>) {
        let spellings = forms(name);
        let place = |path: &'a str| {
            let text = search.text(path);
            let line_of = |spelling: &String| Some((lines_naming(&text, spelling).next()?.0 + 1, spelling.clone()));
            Some((path, spellings.iter().find_map(line_of)?))
        };
        let mut docs = docs_with_any(name, search);
        docs.retain(|path| is_doc(path));
        let places: Vec<_> = docs.iter().filter(|_| docs.len() <= MAX_HOLDERS).filter_map(|path| place(path)).collect();
        for (path, (line, spelling)) in &places {
            let described = self.by_file.entry(path).or_default();
            described.strength += 1.0 / places.len() as f64;
            if is_plain(spelling) && is_distinctive(spelling) {
                described
                    .reason
                    .get_or_insert_with(|| format!("line {line} has {spelling}, whose code in {} changed", edit.path));
            }
        }
    }
}

/// The options and definitions that the changed lines belong to.
fn subjects<'e>(edit: &'e Edit) -> IndexSet<&'e str> {
    let options = edit.options();
    let starts = || edit.added.chunk_by(|a, b| a + 1 == *b).take(MAX_SUBJECTS).map(|run| run[0]);
    let nearest = |number: usize| {
        // A variable is read on one line, and those around it are about other things.
        let reach = |option: &Declared| if option.sort == Sort::Variable { 0 } else { REACH };
        options
            .after
            .iter()
            .filter(|option| option.line.abs_diff(number) <= reach(option))
            .min_by_key(|option| option.line.abs_diff(number))
    };
    let of_options =
        starts().filter_map(nearest).filter(|option| options.had(option)).map(|option| option.name.as_str());
    of_options.chain(starts().filter_map(|number| definition_around(edit, &edit.new, number))).collect()
}

/// The first words in a row that read as a part of a sentence.
fn phrase(line: &str) -> Option<Vec<&str>> {
    let words: Vec<_> = line.split(' ').collect();
    let is_word = |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphabetic());
    words.windows(PHRASE_WORDS).find(|run| run.iter().all(is_word)).map(<[_]>::to_vec)
}
