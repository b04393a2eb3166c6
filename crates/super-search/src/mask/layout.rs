//! Finds the values that stand below their name: in a table's column, or in a block of YAML.

use std::sync::LazyLock;

use regex::Regex;

use super::patterns::labelled;

static HEADINGS: LazyLock<Regex> = LazyLock::new(|| labelled("headings"));
static OPENING: LazyLock<Regex> = LazyLock::new(|| labelled("opening"));
static MANIFEST: LazyLock<Regex> = LazyLock::new(|| labelled("manifest"));
static DATA: LazyLock<Regex> = LazyLock::new(|| labelled("data"));
static PUBLIC: LazyLock<Regex> = LazyLock::new(|| labelled("public"));

/// The cells below a name, if it heads a column. `line` ends with the name, and `after` follows it.
pub fn column<'t>(line: &str, after: &'t str) -> Option<Vec<&'t str>> {
    let mut rows = after.lines().peekable();
    let rest_of_line = rows.next()?;
    let is_rule = |row: &&str| row.contains("--") && row.chars().all(|c| "|-+: ".contains(c));
    let header = format!("{line}{rest_of_line}");
    let separator = if header.contains('|') && rows.next_if(is_rule).is_some() {
        '|'
    } else {
        let ends_cell = rest_of_line.is_empty() || rest_of_line.starts_with([',', ';', '\t', '"']);
        header.chars().find(|c| ",;\t".contains(*c)).filter(|_| ends_cell && HEADINGS.is_match(&header))?
    };
    let is_row = |row: &&str| !is_rule(row) && row.matches(separator).count() >= header.matches(separator).count();
    let column = line.matches(separator).count();
    let cells = rows.take_while(is_row).filter_map(|row| row.split(separator).nth(column));
    Some(cells.map(|cell| cell.trim_start_matches([' ', '*'])).collect())
}

/// The lines of the block scalar, or the values of the list, that a key opens.
pub fn block<'t>(line: &str, after: &'t str) -> Vec<&'t str> {
    let Some(opening) = OPENING.captures(after) else { return Vec::new() };
    let lines = after[opening[0].len()..].lines();
    // Under `password`, a map or a list in brackets rather describes a field.
    let holds_several = line.to_ascii_lowercase().ends_with("passwords");
    if opening.name("scalar").is_some() {
        return deeper(line, lines).map(str::trim).collect();
    }
    if let Some(inline) = opening.name("inline") {
        return inline.as_str().split(',').filter(|_| holds_several).map(unquoted).collect();
    }
    let entries = deeper(line, lines.clone()).filter(|_| holds_several).filter_map(|entry| entry.split_once(": "));
    let items = lines.take_while(|item| depth(item) >= depth(line));
    let items = items.map_while(|item| item.trim_start().strip_prefix("- ").filter(|item| !item.contains(": ")));
    items.chain(entries.map(|(_, value)| value)).map(unquoted).collect()
}

/// The values of a Kubernetes Secret, whatever their keys are called.
pub fn manifest_values(text: &str) -> Vec<&str> {
    let mut values = Vec::new();
    for document in text.split("\n---").filter(|document| MANIFEST.is_match(document)) {
        for opening in DATA.find_iter(document) {
            let lines = deeper(opening.as_str(), document[opening.end()..].lines());
            let entries = lines.filter_map(|line| line.split_once(": ")).filter(|(key, _)| !PUBLIC.is_match(key));
            values.extend(entries.map(|(_, value)| unquoted(value)));
        }
    }
    values
}

fn deeper<'t>(key: &str, lines: impl Iterator<Item = &'t str>) -> impl Iterator<Item = &'t str> {
    // The key may follow the dash of a list.
    let start = key.len() - key.trim_start_matches([' ', '\t', '-']).len();
    lines.take_while(move |line| depth(line) > start)
}

fn unquoted(value: &str) -> &str {
    value.trim().trim_matches(['"', '\''])
}

fn depth(line: &str) -> usize {
    line.len() - line.trim_start().len()
}
