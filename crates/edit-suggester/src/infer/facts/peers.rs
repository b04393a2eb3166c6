//! A member that the change added beside its peers, such as an enum's case, and a file that lists the peers without it.

use std::collections::HashSet;

use super::{Fact, Kind, MAX_CLUES};
use crate::infer::edit::Edit;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::members::{outer_line, owner_of, type_with_field};
use crate::infer::syntax::symbols::{Language, is_import};
use crate::infer::syntax::tokens::{
    CASES, MIN_TOKEN_BYTES, holds, indentation, is_comment, is_quoted, is_version, spellings, tokens,
};
use crate::role::{Role, is_doc, is_leaf};

const MIN_PEERS: usize = 2;
const MAX_PEERS: usize = 4;
/// How far from the new line its peers may stand.
const PEER_REACH: usize = 30;
/// How far apart they may stand in another file, for each of them.
const LIST_REACH: usize = 40;
const MAX_HOLDERS: usize = 40;
/// The least share of the changed file's commits that changed the other too.
const MIN_TIE: f64 = 0.3;
const FIRM_TIE: f64 = 0.5;
const FEW_HOLDERS: usize = 3;
/// In a list, the peers are at most this many lines away.
const LIST_LINES: usize = 8;
const MAX_IMPORT_LINES: usize = 200;
const KEYWORDS: [&str; 18] = [
    "return", "const", "let", "var", "int", "char", "void", "struct", "static", "while", "for", "assert", "self",
    "this", "with", "await", "else", "def",
];

struct Member<'a> {
    edit: &'a Edit<'a>,
    name: &'a str,
    /// Counted from 1.
    line: usize,
    /// The nearest first.
    peers: Vec<&'a str>,
    /// Whether they stand right around it, as in a list, and are not spread over a body of code.
    is_in_list: bool,
}

/// How a name stands on its line.
#[derive(PartialEq)]
struct Position {
    /// The text before it, with one letter for each word.
    lead: String,
    /// The punctuation that follows it, if any.
    follower: Option<char>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let lists = search.edits.iter().filter(|edit| edit.old_path.is_some() && edit.role != Role::Changelog);
    lists.flat_map(members).flat_map(|member| member.lists_without_it(search)).collect()
}

fn members<'a>(edit: &'a Edit<'a>) -> Vec<Member<'a>> {
    if edit.added.is_empty() {
        return Vec::new();
    }
    let known: HashSet<_> = tokens(edit.before).map(|(_, name)| name).collect();
    let is_new = |name: &str| name.len() >= MIN_TOKEN_BYTES && !known.contains(name);
    let mut members: Vec<Member> = Vec::new();
    for &number in &edit.added {
        let line = edit.new[number];
        if members.len() >= MAX_CLUES
            || is_import(line)
            || (is_comment(line) && !edit.role.is_prose())
            || is_argument(edit, number)
        {
            continue;
        }
        let earlier = edit.rewritten.iter().find(|(_, new)| *new == number).map(|(old, _)| edit.old[*old]);
        // A line that has lost a word was changed, and is no addition.
        if earlier.is_some_and(|earlier| tokens(earlier).any(|(_, word)| !holds(line, word))) {
            continue;
        }
        for (at, name) in tokens(line).filter(|(_, name)| is_new(name)).take(2) {
            let mut peers =
                if earlier.is_some() { peers_in_line(line, at) } else { peers_in_lines(edit, number, at, name) };
            peers.retain(|peer| {
                known.contains(peer) && peer.len() >= MIN_TOKEN_BYTES && is_version(peer) == is_version(name)
            });
            // Statements stand alike too, but are no list.
            if peers.iter().take(MAX_PEERS).any(|peer| KEYWORDS.contains(peer)) {
                continue;
            }
            peers.truncate(MAX_PEERS);
            if peers.len() >= MIN_PEERS && members.iter().all(|member| member.name != name) {
                let around =
                    &edit.new[number.saturating_sub(LIST_LINES)..(number + LIST_LINES + 1).min(edit.new.len())];
                let is_in_list = peers.iter().all(|peer| around.iter().any(|line| holds(line, peer)));
                members.push(Member { edit, name, line: number + 1, peers, is_in_list });
            }
        }
    }
    members
}

/// Whether a line is one of a function's parameters or of a call's arguments. Those are no list for others to follow.
fn is_argument(edit: &Edit, number: usize) -> bool {
    let opens_call = |line: &str| {
        line.trim_end().strip_suffix('(').is_some_and(|head| head.ends_with(|c: char| c.is_alphanumeric() || c == '_'))
    };
    edit.language != Language::Other && outer_line(&edit.new, number).is_some_and(|outer| opens_call(edit.new[outer]))
}

impl Position {
    fn of(line: &str, at: usize, name: &str) -> Self {
        let mut lead = String::new();
        let mut end = 0;
        for (start, word) in tokens(&line[..at]) {
            lead.push_str(&line[end..start]);
            lead.push('w');
            end = start + word.len();
        }
        lead.push_str(&line[end..at]);
        lead.retain(|letter| !letter.is_whitespace());
        // A member may have data or a value, and the last of a list has no comma.
        let follower = line[at + name.len()..].trim_start().chars().next();
        Self { lead, follower: follower.filter(|letter| letter.is_ascii_punctuation() && !",;({=".contains(*letter)) }
    }
}

/// The names that stand as this one does on the lines around it, within the same block.
fn peers_in_lines<'a>(edit: &Edit<'a>, number: usize, at: usize, name: &str) -> Vec<&'a str> {
    let line = edit.new[number];
    let position = Position::of(line, at, name);
    let place = tokens(&line[..at]).count();
    let first_word = |line| tokens(line).next().map(|(_, word)| word).filter(|_| place > 0);
    let is_in_block =
        |other: &usize| edit.new[*other].trim().is_empty() || indentation(edit.new[*other]) >= indentation(line);
    let was_there = |other: usize| !edit.is_added(other) || edit.rewritten.iter().any(|(_, new)| *new == other);
    let above = (0..number).rev().take(PEER_REACH).take_while(is_in_block);
    let below = (number + 1..edit.new.len()).take(PEER_REACH).take_while(is_in_block);
    let mut near: Vec<_> = above.chain(below).filter(|&other| was_there(other)).collect();
    near.sort_by_key(|other| other.abs_diff(number));
    let mut peers = Vec::new();
    for other in near.into_iter().map(|other| edit.new[other]).filter(|other| indentation(other) == indentation(line)) {
        let Some((at, peer)) = tokens(other).nth(place) else { continue };
        let starts_alike = first_word(other) == first_word(line)
            || first_word(line).is_some_and(|word| word.eq_ignore_ascii_case(name));
        if starts_alike && Position::of(other, at, peer) == position && !peers.contains(&peer) {
            peers.push(peer);
        }
    }
    peers
}

/// The names in the same list on one line, as in `'new' | 'paid' | 'sent'`.
fn peers_in_line(line: &str, at: usize) -> Vec<&str> {
    let words: Vec<_> = tokens(line).collect();
    let Some(place) = words.iter().position(|(start, _)| *start == at) else { return Vec::new() };
    let is_joined = |left: usize| is_separator(&line[words[left].0 + words[left].1.len()..words[left + 1].0]);
    let before = (0..place).rev().take_while(|&left| is_joined(left));
    let after = (place + 1..words.len()).take_while(|&right| is_joined(right - 1));
    let mut near: Vec<_> = before.chain(after).collect();
    near.sort_by_key(|other| other.abs_diff(place));
    near.into_iter().map(|other| words[other].1).collect()
}

fn is_separator(text: &str) -> bool {
    matches!(text.trim_matches([' ', '"', '\'', '`']), "," | "|" | "、")
}

impl Member<'_> {
    /// The strict rule: there are enough peers, and history says that the two files belong together.
    fn belongs_in(&self, path: &str, holders: usize, search: &Search) -> bool {
        let source = self.edit.known_path();
        // Each package has dependencies of its own.
        if is_leaf(source) || self.edit.role == Role::Manifest || !self.is_in_list {
            return false;
        }
        // A new repository's history cannot tell.
        if search.history.is_short() && search.history.is_young(source) {
            return true;
        }
        // Two names stand alike by chance, a test picks what it tests, and code does not follow its docs.
        let role = Role::of(path);
        if self.peers.len() <= MIN_PEERS || role == Role::Test || (role.is_code() && is_doc(source)) {
            return false;
        }
        if search.history.is_young(source) {
            return search.is_new(self.name);
        }
        let tie = search.history.tie(source, path);
        if !search.is_new(self.name) {
            return tie >= FIRM_TIE;
        }
        // If few files have these peers, a commit that changed both has most likely brought one of them.
        let got_a_peer = holders <= FEW_HOLDERS && search.history.together(source, path) > 0;
        tie >= MIN_TIE || got_a_peer
    }

    /// Whether code that has the peers alike lists them, and neither just uses them nor has members of the same names.
    fn is_list_in_code(&self, text: &str, number: usize, peer: &str) -> bool {
        let line = text.lines().nth(number).unwrap_or_default();
        let Some((at, _)) = tokens(line).find(|(_, token)| *token == peer) else { return false };
        let head = &line[..at];
        if is_comment(line) || is_quoted(peer, line) {
            return !is_comment(line);
        }
        let is_item = !head.contains(char::is_alphanumeric) || !peers_in_line(line, at).is_empty();
        // `Status::Paid` and `case PAID` are cases of a type, while `raise TooHot` and `order.paid` are uses.
        let is_definition = self.edit.language.symbol(self.edit.new[self.line - 1]) == Some(self.name);
        let is_use = is_definition || (head.ends_with('.') && self.is_field());
        (is_item || !is_use) && (peer == self.peers[0] || self.may_be_respelled_in(text, peer))
    }

    /// In another spelling the peers are the same things only where their type is named too, and a field is no case.
    fn may_be_respelled_in(&self, text: &str, peer: &str) -> bool {
        let owner = owner_of(self.edit.language, &self.edit.new, self.line - 1);
        let has_become_case = self.is_field() && peer.starts_with(char::is_uppercase);
        !has_become_case && owner.is_none_or(|owner| holds(text, owner))
    }

    fn is_field(&self) -> bool {
        let is_constant = !self.name.contains(char::is_lowercase);
        !is_constant && type_with_field(self.edit.language, &self.edit.new, self.line - 1, self.name).is_some()
    }

    fn lists_without_it(&self, search: &Search) -> Vec<Fact> {
        let mut facts: Vec<Fact> = Vec::new();
        let spellings = spellings(self.name);
        let mut tried = Vec::new();
        for respell in CASES {
            let peers: Vec<_> = self.peers.iter().map(|peer| respell(peer)).collect();
            if tried.contains(&peers) {
                continue;
            }
            let wanted: Vec<_> = peers.iter().map(String::as_str).collect();
            let holders = search.index.holders_of_all(&wanted, MAX_HOLDERS).unwrap_or_default();
            for path in holders.iter().filter(|path| **path != self.edit.path) {
                let name = respell(self.name);
                if spellings.iter().any(|spelling| search.index.holds(path, spelling)) {
                    continue;
                }
                let text = search.text(path);
                let Some(line) = list_in(&text, &wanted) else { continue };
                let is_list = !Role::of(path).is_code() || self.is_list_in_code(&text, line, wanted[0]);
                let is_certain = is_list && self.belongs_in(path, holders.len(), search);
                let source = self.edit.path;
                let says = if self.peers.iter().chain([&self.name]).all(|member| search.may_quote(member, source)) {
                    format!("lists {} but not {name}, which {source} added", wanted.join(", "))
                } else {
                    format!("lacks the value that was added at {source}:{}, and lists those beside it", self.line)
                };
                facts.push(Fact {
                    is_certain,
                    ..Fact::new(Kind::Peer, self.edit, &self.name.to_lowercase(), path, &[line], says)
                });
            }
            tried.push(peers);
        }
        facts
    }
}

/// The line of the first peer, where all stand near each other in like positions, or in one list.
fn list_in(text: &str, peers: &[&str]) -> Option<usize> {
    let all: Vec<_> = text.lines().collect();
    // An import may have each name on a line of its own.
    let is_imported = |number: usize| {
        let above = &all[number.saturating_sub(MAX_IMPORT_LINES)..=number];
        let opener = outer_line(above, above.len() - 1).map(|outer| above[outer]);
        is_import(all[number]) || opener.is_some_and(|opener| is_import(opener) && !opener.contains("mod "))
    };
    let places_of = |peer: &str| -> Vec<_> {
        let lines = lines_with(text, peer).take(LIST_REACH).filter(|(number, _)| !is_imported(*number));
        let places = lines.flat_map(|(number, line)| {
            tokens(line).filter(|(_, word)| *word == peer).map(move |(at, _)| (number, line, at))
        });
        places.map(|(number, line, at)| (number, Position::of(line, at, peer), peers_in_line(line, at))).collect()
    };
    let others: Vec<_> = peers[1..].iter().map(|peer| places_of(peer)).collect();
    let spans = places_of(peers[0]).into_iter().filter_map(|(number, position, in_line)| {
        if peers[1..].iter().all(|peer| in_line.contains(peer)) {
            return Some((number, 0));
        }
        let mut span = 0;
        for places in &others {
            let alike = places.iter().filter(|(other, theirs, _)| *other != number && *theirs == position);
            span = alike.map(|(other, ..)| other.abs_diff(number)).min()?.max(span);
        }
        (span <= LIST_REACH * peers.len()).then_some((number, span))
    });
    spans.min_by_key(|(_, span)| *span).map(|(number, _)| number)
}
