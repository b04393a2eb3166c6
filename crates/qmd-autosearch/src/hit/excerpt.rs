//! Chooses the passage that a hit quotes, from the file as it is on disk.

use std::borrow::Cow;
use std::sync::LazyLock;

use dsh_core::text;
use regex::Regex;

use crate::query::Terms;

const MAX_CHARS: usize = 240;
/// In a long line, how much is shown before the first word that matched.
const LEAD_CHARS: usize = 60;

/// A link, a wiki link with an alias, or an address alone. One of its groups holds the part that a reader sees.
static LINK: LazyLock<Regex> = LazyLock::new(|| {
    let inline = r"(?-u:\B)!?\[([^\[\]]*)\]\((?:[^()]|\([^()]*\))*\)";
    let wiki = r"!?\[\[[^\[\]|]*\|([^\[\]]*)\]\]";
    let html = r#"</a>|<(?:a|img) [^<>]*>"#;
    let definition = r"^\[[^\[\]^]+\]: \S+$";
    let address = r"https?://(?:[^\s/]*@)?([a-zA-Z0-9.:-]+)(?:/[[:graph:]&&[^<>)|]]*)?";
    Regex::new(&[inline, wiki, html, definition, address].join("|")).expect("the pattern is valid")
});

struct Line<'a> {
    /// As the host's `read` tool counts.
    number: u64,
    /// Without the addresses of its links.
    text: Cow<'a, str>,
}

/// A file's lines that have text, without its front matter.
pub struct Body<'a> {
    lines: Vec<Line<'a>>,
    /// That of its front matter, or else its first heading.
    pub title: Option<String>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Excerpt {
    /// The line that it starts in.
    pub line: Option<u64>,
    pub text: String,
}

/// The few lines that QMD quotes from the file as it was indexed.
pub struct Snippet<'a> {
    lines: Vec<Line<'a>>,
    /// The number of the line that QMD found best.
    best: Option<u64>,
    has_numbers: bool,
}

impl<'a> Body<'a> {
    pub fn of(file: &'a str) -> Self {
        // A lone CR ends a line too, though `read` does not count it.
        let numbered =
            (1..).zip(file.lines()).flat_map(|(number, line)| line.split('\r').map(move |part| (number, part)));
        let mut lines = Line::all(numbered.clone());
        // A first `---` that is never closed is a rule.
        let closing = lines.drain(..front_matter_length(&lines).unwrap_or(0)).next_back();
        let is_inside = |line: &&str| closing.as_ref().is_some_and(|closing| closing.text != trim(line));
        let front_matter = numbered.skip(1).map(|(_, line)| line).take_while(is_inside);
        let title = front_matter
            .filter_map(stated_title)
            .next()
            .or_else(|| lines.iter().find_map(Line::heading).map(String::from));
        Self { lines, title }
    }

    /// From the line that has the query's rarest words. Where none has any, from the line that QMD chose, if the file
    /// still has it, or else from the start.
    pub fn excerpt(&self, terms: &Terms, snippet: &Snippet) -> Excerpt {
        // The title is shown anyway.
        let has_title = self.lines.len() > 1 && self.lines[0].heading().is_some();
        let lines = if has_title { &self.lines[1..] } else { &self.lines[..] };
        let of_qmd = snippet.position_in(lines).unwrap_or(0);
        let weights = terms.weights(lines.iter().map(|line| &line.text));
        let best = (0..lines.len()).max_by_key(|&index| (weights[index], index == of_qmd, std::cmp::Reverse(index)));
        quote(&lines[best.unwrap_or(0)..], terms)
    }
}

impl<'a> Snippet<'a> {
    /// It opens with `@@ -<first line>,<count> @@`. The numbers before its lines are wrong.
    pub fn parse(snippet: &'a str, best: Option<u64>) -> Self {
        let mut lines = snippet.lines().map(without_number).peekable();
        let header = lines.next_if(|line| line.starts_with("@@ -"));
        let first = header.and_then(|header| header["@@ -".len()..].split(',').next()?.parse::<u32>().ok());
        let numbers = first.map(u64::from).or(best).unwrap_or(1)..=u64::MAX;
        let lines = Line::all(numbers.zip(lines));
        Self { lines, best, has_numbers: first.is_some() || best.is_some() }
    }

    /// For a file that is not on this machine.
    pub fn excerpt(&self, terms: &Terms) -> Excerpt {
        let in_front_matter = match self.lines.first() {
            Some(first) if first.opens_front_matter() => front_matter_length(&self.lines).unwrap_or(self.lines.len()),
            _ => 0,
        };
        let excerpt = quote(&self.lines[self.best_index().max(in_front_matter)..], terms);
        Excerpt { line: excerpt.line.filter(|_| self.has_numbers), ..excerpt }
    }

    /// QMD may have cut the snippet before its best line.
    fn best_index(&self) -> usize {
        self.lines.iter().position(|line| Some(line.number) >= self.best).unwrap_or(0)
    }

    /// Where its best line is now.
    fn position_in(&self, lines: &[Line]) -> Option<usize> {
        let best = self.lines.get(self.best_index())?;
        let start = best.text.strip_suffix("...").unwrap_or(&best.text);
        let alike = (0..lines.len()).filter(|&index| lines[index].text.starts_with(start));
        alike.min_by_key(|&index| lines[index].number.abs_diff(best.number))
    }
}

impl<'a> Line<'a> {
    /// Those that have text.
    fn all(numbered: impl Iterator<Item = (u64, &'a str)>) -> Vec<Self> {
        let lines = numbered.map(|(number, text)| Line { number, text: without_addresses(trim(text)) });
        lines.filter(|line| !line.text.trim().is_empty()).collect()
    }

    fn heading(&self) -> Option<&str> {
        self.text.strip_prefix('#')?.trim_start_matches('#').strip_prefix([' ', '\t']).map(str::trim)
    }

    fn opens_front_matter(&self) -> bool {
        self.number == 1 && matches!(&*self.text, "---" | "+++")
    }
}

/// How many of the lines are front matter, if it ends within them.
fn front_matter_length(lines: &[Line]) -> Option<usize> {
    let fence = &lines.first().filter(|first| first.opens_front_matter())?.text;
    let closing = lines[1..].iter().position(|line| line.text == *fence || line.text == "...")?;
    Some(closing + 2)
}

/// In YAML or TOML.
fn stated_title(line: &str) -> Option<String> {
    let (key, value) = line.split_once([':', '='])?;
    let value = value.trim();
    // People also write titles that are no valid YAML, as with a colon in them.
    let title = serde_yaml::from_str(value).unwrap_or_else(|_| value.to_owned());
    (key.trim_end().eq_ignore_ascii_case("title") && !title.is_empty()).then_some(title)
}

fn without_addresses(line: &str) -> Cow<'_, str> {
    const VISIBLE: &str = "$1$2$3";
    match LINK.replace_all(line, VISIBLE) {
        // A link may hold an image.
        Cow::Owned(once) => LINK.replace_all(&once, VISIBLE).trim().to_owned().into(),
        unchanged => unchanged,
    }
}

/// The first line and those after it, as far as they fit and the section goes.
fn quote(lines: &[Line], terms: &Terms) -> Excerpt {
    let Some(first) = lines.first() else { return Excerpt::default() };
    let mut quoted = from_near_first_match(&first.text, terms);
    let mut has_prose = first.heading().is_none();
    for line in &lines[1..] {
        let is_heading = line.heading().is_some();
        if (has_prose && is_heading) || quoted.chars().nth(MAX_CHARS).is_some() {
            break;
        }
        has_prose |= !is_heading;
        quoted.extend([" ", &line.text]);
    }
    Excerpt { line: Some(first.number), text: text::one_line(&quoted, MAX_CHARS) }
}

/// Many editors keep a whole paragraph on one line.
fn from_near_first_match(line: &str, terms: &Terms) -> String {
    let matched = terms.first_in(line).unwrap_or(0);
    let before = &line[..matched];
    if before.chars().nth(MAX_CHARS - LEAD_CHARS).is_none() {
        return line.to_owned();
    }
    let lead = before.char_indices().nth_back(LEAD_CHARS).map_or(0, |(offset, _)| offset);
    let whole_word = before[lead..].find(' ').map_or(lead, |space| lead + space + 1);
    format!("…{}", &line[whole_word..])
}

fn without_number(line: &str) -> &str {
    line.split_once(':').filter(|(number, _)| number.parse::<u64>().is_ok()).map_or(line, |(_, rest)| rest.trim_start())
}

fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn terms(query: &str) -> Terms {
        Terms::of([&query.to_owned()])
    }

    /// As `<line>: <text>`.
    fn quoted(file: &str, query: &str, snippet: &str) -> String {
        let Excerpt { line, text } = Body::of(file).excerpt(&terms(query), &Snippet::parse(snippet, None));
        format!("{}: {text}", line.unwrap_or(0))
    }

    const NOTE: &str = "---\ntitle: Pool\n# a comment\ntags: [pool, size]\ndate: 2024\n---\n\n# Tuning\n\n\
        The pool is shared.\n\n## Limits\n\nThe pool has a size of ten.\nIt was five.\n\n## Later\n\nWait and see.\n";

    #[test]
    fn the_excerpt_is_the_passage_that_matched_however_the_file_was_saved() {
        for file in [NOTE.to_owned(), format!("\u{feff}{}", NOTE.replace('\n', "\r\n")), NOTE.replace("---", "+++")] {
            assert_eq!(Body::of(&file).title.as_deref(), Some("Pool"));
            assert_eq!(quoted(&file, "pool sizes", ""), "14: The pool has a size of ten. It was five.");
            assert_eq!(quoted(&file, "limit", ""), "12: ## Limits The pool has a size of ten. It was five.");
            assert_eq!(quoted(&file, "date tags", "@@ -1,3 @@\n---\ntitle: Pool"), "10: The pool is shared.");
        }
    }

    #[test]
    fn a_lone_cr_ends_a_line_and_keeps_its_number() {
        let file = NOTE.replace('\n', "\r");
        assert_eq!(Body::of(&file).title.as_deref(), Some("Pool"));
        assert_eq!(Body::of("# Old\rThe tuba.").title.as_deref(), Some("Old"));
        assert_eq!(quoted(&file, "pool sizes", ""), "1: The pool has a size of ten. It was five.");
    }

    #[test]
    fn qmds_line_counts_only_where_the_file_still_has_it() {
        assert_eq!(quoted(NOTE, "patience", "@@ -3,1 @@\n4: Wait and..."), "19: Wait and see.");
        assert_eq!(quoted(NOTE, "patience", "@@ -19,1 @@\n20: A sentence that is gone."), "10: The pool is shared.");
    }

    #[test]
    fn front_matter_gives_the_title_and_markup_only_its_words() {
        for (front_matter, title) in [
            ("title: 'It''s a pool' # mine", "It's a pool"),
            ("Title: Pools: a guide", "Pools: a guide"),
            ("title = \"2024\"", "2024"),
            ("title:\nseo:\n  title: Nested", "Heading"),
        ] {
            assert_eq!(Body::of(&format!("---\n{front_matter}\n---\n# Heading")).title.as_deref(), Some(title));
        }
        let file = "[x](https://a.io/pool)\n[![](b.png)](c)\n见[the pool](<a b_(1).md>), [[d#e|f]] or https://g.io/h?i 的 a[0](j)";
        assert_eq!(quoted(file, "pool", ""), "3: 见the pool, f or g.io 的 a[0](j)");
    }

    #[test]
    fn odd_files_give_what_they_have() {
        assert_eq!(quoted("---\ntitle: Pool\n---\n", "pool", ""), "0: ");
        assert_eq!(quoted("---\nA rule, then the pool.", "pool", ""), "2: A rule, then the pool.");
        assert_eq!(quoted("# Pool", "pool", ""), "1: # Pool");
        let long = quoted(&format!("{}the pool is small.", "Filler sentence. ".repeat(99)), "pool", "");
        assert!(long.starts_with("1: …") && long.ends_with("the pool is small."), "{long}");
    }

    #[test]
    fn a_remote_excerpt_starts_at_the_line_that_is_given() {
        let remote = |snippet, best| {
            let Excerpt { line, text } = Snippet::parse(snippet, best).excerpt(&Terms::default());
            (line, text)
        };
        let snippet = "8: @@ -7,4 @@ (6 before, 2 after)\n9: Before.\r\n10: 12: a size\r\n11: \r\n12: After.\r";
        assert_eq!(remote(snippet, Some(8)), (Some(8), "12: a size After.".into()));
        assert_eq!(remote(snippet, None), (Some(7), "Before. 12: a size After.".into()));
        assert_eq!(remote("2: @@ -1,3 @@\n3: ---\n4: title: a\n5: date: b", Some(1)), (None, String::new()));
        assert_eq!(remote("bare", None), (None, "bare".into()));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn every_excerpt_starts_in_the_line_that_it_names(
            file in "(---|# |pool|内需|x{70}| |\r\n|\n|é){0,40}",
            snippet in "(@@ -3,1 @@|pool|x|\n){0,6}",
        ) {
            let Excerpt { line, text } = Body::of(&file).excerpt(&terms("pool 内需"), &Snippet::parse(&snippet, None));
            let Some(line) = line else { return Ok(()) };
            let start = text.trim_matches('…').split(' ').next().unwrap();
            prop_assert!(file.lines().nth(line as usize - 1).unwrap().contains(start));
            prop_assert!(text.chars().count() <= MAX_CHARS);
        }
    }
}
