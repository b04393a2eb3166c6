//! Recognises a text that Serena's own rename has written, and mends one in which it landed beside the name.
//!
//! Language servers count columns in UTF-16 units, and Serena takes them for characters. So each emoji before a name
//! on its line makes Serena write one character too far to the right.

use crate::words;

#[derive(Clone)]
pub(super) struct Rename {
    pub old: String,
    pub new: String,
}

impl Rename {
    /// What `after` should be, if it differs from `before` only by this rename. Both have `\n` for line ends.
    pub fn intended(&self, before: &str, after: &str) -> Option<String> {
        self.follow(before, after, false).or_else(|| self.follow(before, after, true))
    }

    /// Walks both texts from one use of the old name to the next, and decides at each what was written there.
    fn follow(&self, before: &str, after: &str, is_shifted: bool) -> Option<String> {
        let uses: Vec<_> = words::find(before, &self.old).collect();
        let written_at = |&start: &usize| {
            let shift = if is_shifted { words::wide_characters_before(before, start) } else { 0 };
            let start = advance(before, start, shift);
            start..advance(before, start, self.old.chars().count())
        };
        let places: Vec<_> = uses.iter().map(written_at).collect();
        let text_up_to =
            |from: usize, next: usize| before.get(from..places.get(next).map_or(before.len(), |p| p.start));

        let forms = self.forms();
        let mut rest = after.strip_prefix(text_up_to(0, 0)?)?;
        let mut intended = String::new();
        let mut copied = 0;
        for (index, place) in places.iter().enumerate() {
            let following = text_up_to(place.end, index + 1)?;
            let is_last = index + 1 == places.len();
            let rest_after = |written: &str| {
                let rest = rest.strip_prefix(written)?.strip_prefix(following)?;
                (!is_last || rest.is_empty()).then_some(rest)
            };
            let renamed = forms.iter().find_map(|form| Some((form, rest_after(form)?)));
            if let Some((form, remaining)) = renamed {
                intended.push_str(&before[copied..uses[index]]);
                intended.push_str(form);
                copied = uses[index] + self.old.len();
                rest = remaining;
            } else {
                rest = rest_after(&before[place.clone()])?;
            }
        }
        rest.is_empty().then(|| intended + &before[copied..])
    }

    /// What a language server may write for the old name. The longer forms keep a shorthand field or an export as it was.
    fn forms(&self) -> [String; 5] {
        let Self { old, new } = self;
        [
            format!("{old}: {new}"),
            format!("{new}: {old}"),
            format!("{old} as {new}"),
            format!("{new} as {old}"),
            new.clone(),
        ]
    }
}

/// The place that many characters further on.
fn advance(text: &str, at: usize, characters: usize) -> usize {
    text[at..].char_indices().nth(characters).map_or(text.len(), |(offset, _)| at + offset)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rename(old: &str, new: &str) -> Rename {
        Rename { old: old.into(), new: new.into() }
    }

    #[test]
    fn a_clean_rename_stands() {
        for (old, new, before, after) in [
            ("total", "sum", "total(subtotal) # total\n", "sum(subtotal) # total\n"),
            ("total", "total_due", "total, total_due, total", "total, total_due, total_due"),
            ("total_due", "total", "total_due + total_due", "total_due + total"),
            ("total", "sum", "f({ total }); export { total }", "f({ total: sum }); export { sum as total }"),
            ("total", "sum", "{ total: total }", "{ total: sum }"),
            ("合计", "总计", "f('🚀', 合计)", "f('🚀', 总计)"),
        ] {
            assert_eq!(rename(old, new).intended(before, after).as_deref(), Some(after));
        }
    }

    /// oraios/serena#2064
    #[test]
    fn a_rename_after_an_emoji_is_mended() {
        for (before, after, intended) in [
            ("f('🚀', total())\n", "f('🚀', tsum))\n", "f('🚀', sum())\n"),
            ("a = total, '🚀🚀', total\nb = 1\n", "a = sum, '🚀🚀', tosum = 1\n", "a = sum, '🚀🚀', sum\nb = 1\n"),
            ("'🚀 total' + total", "'🚀 total' + tsum", "'🚀 total' + sum"),
        ] {
            assert_eq!(rename("total", "sum").intended(before, after).as_deref(), Some(intended));
        }
    }

    #[test]
    fn any_other_change_is_not_the_renames() {
        let rename = rename("total", "sum");
        let before = "a = total\nb = 1\nc = total\n";
        let after = "a = sum\nb = 2\nadded = 3\nc = sum\n";
        assert_eq!(rename.intended(before, after), None);
        assert_eq!(rename.intended("subtotal", "subsum"), None);
    }
}
