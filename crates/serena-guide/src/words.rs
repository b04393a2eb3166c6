//! Names and lines in source text.

/// The text as Serena reads it, with `\n` for every line end.
pub(crate) fn unify(text: &str) -> String {
    text.replace("\r\n", "\n").replace('\r', "\n")
}

pub(crate) fn is_letter(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Where `word` stands in the text, other than as part of a longer name.
pub(crate) fn find<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_whole =
        move |at: &usize| !text[..*at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter);
    text.match_indices(word).map(|(at, _)| at).filter(is_whole)
}

pub(crate) fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_letter(character)).filter(|word| !word.is_empty())
}

/// The characters that take two UTF-16 units, between the start of its line and a place.
pub(crate) fn wide_characters_before(text: &str, at: usize) -> usize {
    text[..at].chars().rev().take_while(|c| *c != '\n').filter(|c| c.len_utf16() == 2).count()
}

/// How many of its lines begin a Python function of that name.
pub(crate) fn python_defs(code: &str, name: &str) -> usize {
    let defined = |line: &str| split(line).skip_while(|word| *word == "async").take(2).eq(["def", name]);
    code.lines().filter(|line| !line.trim_start().starts_with('#') && defined(line)).count()
}

/// A symbol's own name, from a name path such as `Cart/total[1]`, `total(int)` or `(*Cart).total`.
pub(crate) fn own_name(name_path: &str) -> &str {
    let last = name_path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let without_receiver = last.rsplit(").").next().unwrap_or(last);
    without_receiver.split(['[', '(', '<']).next().unwrap_or_default().trim()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_whole() {
        assert_eq!(find("total subtotal total_due 合total (total)", "total").collect::<Vec<_>>(), [0, 35]);
        for name_path in ["total", "/Cart/total[1]", "Cart/total(int)", "(*Cart).total", "total<T>"] {
            assert_eq!(own_name(name_path), "total");
        }
    }
}
