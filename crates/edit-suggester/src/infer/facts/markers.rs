//! `LINT.IfChange` and `LINT.ThenChange`, with which authors tie a block of one file to other files.

use super::{Fact, Kind};
use crate::files;
use crate::infer::search::{Search, lines_with};
use crate::infer::syntax::tokens::is_comment;

const IF: &str = "LINT.IfChange";
const THEN: &str = "LINT.ThenChange(";
const MAX_BLOCKS: usize = 1000;
const MAX_TARGET_LINES: usize = 50;

struct Block<'a> {
    /// Of its `IfChange`.
    line: usize,
    body: &'a str,
    targets: Vec<&'a str>,
}

pub fn find(search: &Search) -> Vec<Fact> {
    let mut facts = Vec::new();
    for edit in search.edits.iter().filter(|edit| !edit.is_cosmetic && !edit.is_deleted) {
        let text = search.text(edit.path);
        for block in changed_blocks(edit.before, &text) {
            for target in &block.targets {
                let (written, label) = target.split_once([':', '#']).unwrap_or((target, ""));
                let untouched =
                    places(edit.path, written).filter(|path| search.exists(path) && search.edit(path).is_none());
                for path in untouched {
                    let opening = format!("{IF}({label})");
                    let line = lines_with(&search.text(&path), &opening).next().map_or(0, |(number, _)| number);
                    let says = format!("has not changed, though {IF} at {}:{} names it", edit.path, block.line);
                    facts.push(Fact::new(Kind::Marker, edit, target, &path, &[line], says));
                }
            }
        }
    }
    facts
}

/// With no earlier text, every block counts.
fn changed_blocks<'a>(before: &str, after: &'a str) -> Vec<Block<'a>> {
    if !after.contains(THEN) {
        return Vec::new();
    }
    let earlier = blocks(before);
    let has_changed = |block: &Block| {
        let mut same_tie = earlier.iter().filter(|old| old.targets == block.targets).peekable();
        same_tie.peek().is_some() && same_tie.all(|old| !old.body.split_whitespace().eq(block.body.split_whitespace()))
    };
    blocks(after).into_iter().filter(|block| before.is_empty() || has_changed(block)).collect()
}

/// `//a/b` and `/a/b` start at the root. Tools differ on where `a/b` starts, so both places are tried.
fn places(edited: &str, written: &str) -> impl Iterator<Item = String> {
    let beside = (!written.starts_with('/')).then(|| files::split(edited).0);
    beside.into_iter().chain([""]).filter_map(|base| files::resolve(base, written))
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let mut blocks = Vec::new();
    let mut open = Vec::new();
    let mut offset = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        // Only in a comment of its own: documentation and code may speak of the markers too.
        let marker =
            line.find("LINT.").filter(|&at| is_comment(line) || line[..at].trim().chars().all(|c| "#;%-".contains(c)));
        let marker = marker.filter(|&at| !line[..at].contains(|c: char| c.is_alphanumeric() || c == '`'));
        match marker.map(|at| &text[offset + at..]) {
            Some(rest) if rest.starts_with(IF) => open.push((number, offset + line.len())),
            Some(rest) if rest.starts_with(THEN) && blocks.len() < MAX_BLOCKS => {
                let block =
                    |(line, start)| Block { line, body: &text[start..offset], targets: targets(&rest[THEN.len()..]) };
                blocks.extend(open.pop().map(block));
            }
            _ => {}
        }
        offset += line.len();
    }
    blocks
}

/// The list may go on over several comment lines.
fn targets(list: &str) -> Vec<&str> {
    let mut targets = Vec::new();
    for (number, line) in list.lines().take(MAX_TARGET_LINES).enumerate() {
        let line = line.trim_start();
        let line = if number == 0 {
            line
        } else {
            ["// ", "# ", "* ", "-- "].iter().find_map(|mark| line.strip_prefix(mark)).unwrap_or(line)
        };
        let items = line.split(')').next().unwrap_or_default().split(',');
        targets.extend(
            items.map(|item| item.trim().trim_matches(['"', '\'', '[', ']', ' '])).filter(|item| !item.is_empty()),
        );
        if line.contains(')') {
            break;
        }
    }
    targets
}
