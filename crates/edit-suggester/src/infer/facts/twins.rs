//! A line that the change rewrote, and that another file has a copy of.

use super::{Fact, Kind, MAX_CLUES};
use crate::infer::edit::{Edit, likeness};
use crate::infer::history::History;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::symbols::{Language, is_import};
use crate::infer::syntax::tokens::{is_comment, tokens};
use crate::role::Role;

/// A shorter line is often the same by chance.
const MIN_CHARS: usize = 30;
const MAX_HOLDERS: usize = 12;
/// The share of the changed file's commits that have to have changed its twin too.
const MIN_TIE: f64 = 0.25;
const MIN_LIKENESS: f64 = 0.5;
const MIN_NEIGHBOUR_BYTES: usize = 4;

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits.iter().filter(|edit| edit.role != Role::Changelog) {
        let is_telling = |&&(old, new): &&(usize, usize)| {
            let line = edit.old[old].trim();
            let words = |line| tokens(line).map(|(_, word)| word);
            let is_reworded = !words(line).eq(words(edit.new[new]));
            is_reworded
                && line.chars().count() >= MIN_CHARS
                && !is_import(line)
                && likeness(line, edit.new[new]) >= MIN_LIKENESS
        };
        for &(old, new) in edit.rewritten.iter().filter(is_telling).take(2 * MAX_CLUES) {
            facts.extend(twins(edit, old, new, search));
        }
    }
    // One twin is enough to send the reader to a file.
    facts.sort_by(|a, b| (&a.path, !a.is_certain).cmp(&(&b.path, !b.is_certain)));
    facts
}

fn twins(edit: &Edit, old: usize, new: usize, search: &Search) -> Vec<Fact> {
    let line = edit.old[old].trim();
    let holders = search.index.holders(line, MAX_HOLDERS).unwrap_or_default();
    if holders.is_empty() {
        return Vec::new();
    }
    let rewrites_it = |other: &&Edit| other.rewritten_lines().any(|(before, _)| before.trim() == line);
    let rewrites = search.edits.iter().filter(rewrites_it).count();
    let mut facts = Vec::new();
    for path in holders.iter().filter(|path| **path != edit.path) {
        let text = search.text(path);
        let theirs: Vec<_> = text.lines().collect();
        let copies =
            lines_with(&text, line).filter(|&(number, found)| found.trim() == line && !search.wrote(path, number));
        let copies: Vec<_> = copies.map(|(number, _)| number).collect();
        let Some(neighbours) = copies.iter().map(|&copy| shared_neighbours(&edit.old, old, &theirs, copy)).max() else {
            continue;
        };
        let is_tied = is_tied(search.history, edit.known_path(), path, neighbours);
        // A line that a file has several times is an idiom, and tests repeat each other's lines without being copies.
        let may_be_chance = copies.len() > 1 || Role::of(path) == Role::Test;
        let is_twin = (rewrites == 2 || (holders.len() == 1 && neighbours > 0)) && !may_be_chance;
        // Code repeats a signature or a statement by chance, but seldom with the lines on both of its sides.
        let is_code = Language::of(path) != Language::Other && !is_comment(line);
        let is_certain =
            ((rewrites > 2 && Role::of(path) != Role::Test) || (is_twin && is_tied)) && (!is_code || neighbours == 2);
        let says = format!("still has a copy of the line that was changed at {}:{}", edit.path, new + 1);
        facts.push(Fact { is_certain, ..Fact::new(Kind::Twin, edit, line, path, &copies, says) });
    }
    facts
}

/// Whether history says that the two files belong together. In a new repository it cannot, and the lines around do.
fn is_tied(history: &History, source: &str, path: &str, neighbours: usize) -> bool {
    let has_tie = history.tie(source, path) >= MIN_TIE;
    if !history.is_young(source) {
        return has_tie;
    }
    if history.is_short() { has_tie || neighbours == 2 } else { has_tie && history.together(source, path) > 0 }
}

/// On how many of its two sides a line has the same neighbour in both files.
fn shared_neighbours(ours: &[&str], at: usize, theirs: &[&str], copy: usize) -> usize {
    let is_telling = |line: &&str| line.len() >= MIN_NEIGHBOUR_BYTES;
    let above = |lines: &[&str], at: usize| {
        lines[..at].iter().rev().map(|line| line.trim()).find(is_telling).map(str::to_owned)
    };
    let below =
        |lines: &[&str], at: usize| lines[at + 1..].iter().map(|line| line.trim()).find(is_telling).map(str::to_owned);
    let sides = [(above(ours, at), above(theirs, copy)), (below(ours, at), below(theirs, copy))];
    sides.iter().filter(|(ours, theirs)| ours.is_some() && ours == theirs).count()
}
