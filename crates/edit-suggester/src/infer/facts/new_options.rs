//! A flag, variable, setting or error that the change added, and a doc that has those around it and lacks this one.

use std::collections::{BTreeSet, HashSet};

use indexmap::{IndexMap, IndexSet};

use super::{Fact, Kind, MAX_CLUES};
use crate::infer::edit::Edit;
use crate::infer::mentions::{FORMS, docs_with_any, forms, lines_naming, naming};
use crate::infer::search::Search;
use crate::infer::syntax::naming::is_plain;
use crate::infer::syntax::options::{Declared, Sort};
use crate::infer::syntax::tokens::{is_distinctive, offset_in};

/// A doc is compared with this many options, those declared nearest to the new one.
const NEAREST: usize = 8;
const MIN_PEERS: usize = 2;
/// The strict rule: of so many peers, a doc may lack a quarter. Of fewer it has to have all.
const MANY_PEERS: usize = 4;
/// An entry has no more letters than `.. attribute::` before its name.
const MAX_LEAD: usize = 10;
const DECLARATION_LINES: usize = 6;
const HIDING: [&str; 7] =
    ["hide = true", "hide(true)", "hidden(true)", "hidden=True", "SUPPRESS", "MarkHidden", "hideHelp"];
const MAX_QUOTED: usize = 3;
const MAX_DOCS: usize = 40;

/// A doc that lacks a new option.
struct Gap {
    /// The option and the peers that the doc has, as it spells them.
    name: String,
    peers: Vec<String>,
    /// That of the nearest peer.
    line: usize,
    is_certain: bool,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let earlier: HashSet<_> = search.edits.iter().flat_map(Edit::lost_options).map(|option| &option.name).collect();
    let mut facts = Vec::new();
    for edit in search.edits {
        let mut gaps: IndexMap<(&str, bool), Vec<Gap>> = IndexMap::new();
        // One that has moved from another file is not new, and one in place of another is told as a rename.
        let is_new = |option: &&Declared| {
            !earlier.contains(&option.name) && !replaces_another(edit, option) && !is_hidden(edit, option)
        };
        let mut seen = HashSet::new();
        for option in edit.new_options().filter(is_new).filter(|option| seen.insert(&option.name)).take(MAX_CLUES) {
            let peers = peers(edit, option);
            let docs: BTreeSet<_> = peers.iter().flat_map(|peer| docs_with_any(peer, search)).collect();
            let found = docs.into_iter().filter_map(|path| Some((path, gap_in(path, option, &peers, search)?)));
            found.take(MAX_DOCS).for_each(|(path, gap)| gaps.entry((path, gap.is_certain)).or_default().push(gap));
        }
        facts.extend(gaps.iter().map(|((path, _), gaps)| fact(edit, path, gaps, search)));
    }
    facts
}

fn replaces_another(edit: &Edit, option: &Declared) -> bool {
    edit.lost_options().any(|lost| lost.sort == option.sort && edit.rewritten.contains(&(lost.line, option.line)))
}

/// Whether its declaration keeps it out of the help.
fn is_hidden(edit: &Edit, option: &Declared) -> bool {
    let around = (option.line.saturating_sub(DECLARATION_LINES)..option.line + DECLARATION_LINES)
        .filter(|&number| edit.is_added(number));
    around.map(|number| edit.new[number]).any(|line| HIDING.iter().any(|mark| line.contains(mark)))
}

/// The nearest first.
fn peers<'a>(edit: &'a Edit, option: &Declared) -> Vec<&'a str> {
    let options = edit.options();
    let is_peer = |other: &&Declared| (other.sort, other.group) == (option.sort, option.group) && options.had(other);
    let mut peers: Vec<_> = options.after.iter().filter(is_peer).collect();
    peers.sort_by_key(|peer| peer.line.abs_diff(option.line));
    peers.into_iter().map(|peer| peer.name.as_str()).collect::<IndexSet<_>>().into_iter().take(NEAREST).collect()
}

fn gap_in(path: &str, option: &Declared, peers: &[&str], search: &Search) -> Option<Gap> {
    let held = |respell: &fn(&str) -> String| -> Vec<_> {
        let spelled = peers.iter().map(|peer| respell(peer)).filter(|peer| search.index.holds(path, peer));
        spelled.collect()
    };
    let enough = MIN_PEERS.max(peers.len().div_ceil(2));
    let likely = FORMS.iter().map(|respell| (respell, held(respell))).filter(|(_, held)| held.len() >= enough);
    let with_lines = likely.map(|(respell, held)| {
        let text = search.text(path);
        (respell, held.iter().filter_map(|peer| entry(&text, peer, option.sort)).collect::<Vec<_>>())
    });
    let (respell, entries) = with_lines.rev().max_by_key(|(_, entries)| entries.len())?;
    let text = search.text(path);
    let has_it = |form: &String| {
        let is_word = !is_distinctive(form) && option.sort != Sort::Setting;
        search.index.holds(path, form) && (!is_word || lines_naming(&text, form).next().is_some())
    };
    if entries.len() < enough || forms(&option.name).iter().any(has_it) {
        return None;
    }
    let allowed_gaps = if peers.len() >= MANY_PEERS { peers.len() / 4 } else { 0 };
    let is_telling = peers.len() > MIN_PEERS || is_distinctive(peers[0]);
    // A variable of the system, such as `LANG`, lacks the prefix of the program's own.
    let is_foreign = option.sort == Sort::Variable && option.name.split('_').next() != peers[0].split('_').next();
    // A setting's flag may have another name, and is told by itself.
    let is_guessed_flag = option.sort == Sort::Setting && respell(&option.name).starts_with("--");
    let is_certain = is_telling && !is_foreign && !is_guessed_flag && peers.len() - entries.len() <= allowed_gaps;
    let line = entries[0].0;
    Some(Gap {
        name: respell(&option.name),
        peers: entries.into_iter().map(|(_, peer)| peer).collect(),
        line,
        is_certain,
    })
}

/// The line that is most like an option's own entry, which has its name first, and the name as it stands there.
fn entry(text: &str, spelling: &str, sort: Sort) -> Option<(usize, String)> {
    let named = lines_naming(text, spelling).filter_map(|(number, line)| Some((number, line, naming(line, spelling)?)));
    let words_before = |line: &str, token: &str| line[..offset_in(line, token)].matches(char::is_alphabetic).count();
    // A guide speaks of many settings in passing, and is no list of them.
    let entries = named.filter(|(_, line, token)| sort != Sort::Setting || words_before(line, token) <= MAX_LEAD);
    entries
        .min_by_key(|(_, line, token)| words_before(line, token))
        .map(|(number, _, token)| (number, token.to_owned()))
}

fn fact(edit: &Edit, path: &str, gaps: &[Gap], search: &Search) -> Fact {
    let source = edit.path;
    let names: Vec<_> = gaps.iter().map(|gap| gap.name.clone()).collect();
    let peers = &gaps[0].peers[..gaps[0].peers.len().min(MAX_QUOTED)];
    let says = if names.iter().chain(peers).all(|name| is_plain(name) || search.may_quote(name, source)) {
        let names = dsh_core::text::brief_list(names.clone(), MAX_QUOTED);
        format!("lists {} but not {names}, which {source} added", peers.join(", "))
    } else {
        format!("lacks what was added at {}, and lists those beside it", edit.place_of(&names[0]))
    };
    Fact { is_certain: gaps[0].is_certain, ..Fact::new(Kind::NewOption, edit, &names[0], path, &[gaps[0].line], says) }
}
