//! `LINT.IfChange` and `LINT.ThenChange`, with which authors tie a block of one file to other files.

use std::path::Path;

use dsh_core::paths;

use super::tokens::is_comment;
use crate::files;

const IF: &str = "LINT.IfChange";
const THEN: &str = "LINT.ThenChange(";
const MAX_TARGET_LINES: usize = 50;

struct Block<'a> {
    /// Of its `IfChange`.
    line: usize,
    body: &'a str,
    targets: Vec<&'a str>,
}

/// The paths that the changed blocks name, each with its reason. With no earlier text, every block counts.
pub fn tied_files(edited: &str, before: Option<&str>, after: &str) -> Vec<(String, String)> {
    let earlier = before.filter(|text| !text.is_empty()).map(blocks);
    let has_changed = |block: &Block| {
        let Some(earlier) = &earlier else { return true };
        let same_tie = || earlier.iter().filter(|old| old.targets == block.targets);
        same_tie().next().is_some()
            && same_tie().all(|old| !old.body.split_whitespace().eq(block.body.split_whitespace()))
    };
    let mut tied = Vec::new();
    for block in blocks(after).into_iter().filter(has_changed) {
        let reason = format!("LINT.IfChange at {edited}:{} names it", block.line);
        tied.extend(block.targets.iter().flat_map(|target| places(edited, target)).map(|path| (path, reason.clone())));
    }
    tied
}

/// `//a/b` and `/a/b` start at the root. Tools differ on where `a/b` starts, so both places are tried.
fn places(edited: &str, target: &str) -> Vec<String> {
    let path = target.split(':').next().unwrap_or_default();
    let (root, folder) = (Path::new("root"), files::split(edited).0);
    let bases = if path.starts_with('/') { vec![root.to_owned()] } else { vec![root.join(folder), root.to_owned()] };
    let place = |base: &Path| files::relative(root, &paths::resolve(base, path.trim_start_matches('/')));
    bases.iter().filter(|_| !path.is_empty()).filter_map(|base| place(base)).collect()
}

fn blocks(text: &str) -> Vec<Block<'_>> {
    let (mut blocks, mut open) = (Vec::new(), Vec::new());
    let mut offset = 0;
    for (number, line) in (1..).zip(text.split_inclusive('\n')) {
        // Only in a comment of its own: documentation and code may speak of the markers too.
        let marker =
            line.find("LINT.").filter(|&at| is_comment(line) || line[..at].trim().chars().all(|c| "#;%-".contains(c)));
        let marker = marker.filter(|&at| !line[..at].contains(|c: char| c.is_alphanumeric() || c == '`'));
        match marker.map(|at| &text[offset + at..]) {
            Some(rest) if rest.starts_with(IF) => open.push((number, offset + line.len())),
            Some(rest) if rest.starts_with(THEN) && blocks.len() < 1000 => {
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
        targets.extend(items.map(|item| item.trim().trim_matches(['"', '\''])).filter(|item| !item.is_empty()));
        if line.contains(')') {
            break;
        }
    }
    targets
}
