//! Removes the differences that a search ignores: case, width, accents, Traditional forms, Markdown's inline marks and
//! the amount of space.

use std::ops::{Range, RangeInclusive};
use std::sync::LazyLock;

use hanconv::RawDictionary;
use unicode_normalization::char::{compose, decompose_compatible};

use super::markup::inline_marks;

const COMMON_HAN: RangeInclusive<char> = '\u{3400}'..='\u{9fff}';

/// For each of [`COMMON_HAN`], its Simplified form.
static SIMPLIFIED: LazyLock<Vec<char>> = LazyLock::new(|| {
    let mut table: Vec<char> = COMMON_HAN.collect();
    let slot = |c: char| COMMON_HAN.contains(&c).then(|| c as usize - *COMMON_HAN.start() as usize);
    let regional = [RawDictionary::TWVariants.inv_iter(), RawDictionary::HKVariants.inv_iter()].into_iter().flatten();
    for (from, to) in regional.chain(RawDictionary::TSCharacters.iter()) {
        if let (Some(from), Ok(to)) = (from.parse().ok().and_then(slot), to.parse()) {
            table[from] = to;
        }
    }
    // A regional form leads to a Traditional one, and that to a Simplified one, which may be where it began.
    let onward = |&c: &char| slot(c).map(|at| table[at]);
    let settled = |c: char| {
        let path: Vec<_> = std::iter::successors(Some(c), onward).take(8).collect();
        path.iter().skip(4).copied().min().unwrap_or(path[path.len() - 1])
    };
    COMMON_HAN.map(settled).collect()
});

/// The text, folded. Each run of white space is one space.
pub fn fold(text: &str) -> String {
    let mut folded = String::with_capacity(text.len());
    walk(text, |_, c| folded.push(c));
    folded
}

/// A text and its [`fold`], with the way back from one to the other.
pub struct Folded<'a> {
    original: &'a str,
    pub text: String,
    /// Each folded offset from which the two are apart by a new amount, with its offset in the original.
    shifts: Vec<(usize, usize)>,
}

impl<'a> Folded<'a> {
    pub fn new(original: &'a str) -> Self {
        let mut text = String::with_capacity(original.len());
        let mut shifts = vec![(0, 0)];
        let mut distance = 0;
        walk(original, |at, c| {
            if at.wrapping_sub(text.len()) != distance {
                distance = at.wrapping_sub(text.len());
                shifts.push((text.len(), at));
            }
            text.push(c);
        });
        Self { original, text, shifts }
    }

    /// The bytes of the original that a range of the folded text came from. The range must not be empty.
    pub fn unfold(&self, range: &Range<usize>) -> Range<usize> {
        let last = self.origin(range.end - 1);
        // An accent stays with its letter, and a Korean letter with its syllable.
        let mut following = self.original[last..].char_indices().skip(1);
        let next = following.find(|&(_, c)| !is_ignored(c) && !continues_syllable(c));
        self.origin(range.start)..next.map_or(self.original.len(), |(length, _)| last + length)
    }

    /// Where the character starts that gave this folded byte.
    fn origin(&self, offset: usize) -> usize {
        let start = self.text.floor_char_boundary(offset);
        let (folded, original) = self.shifts[self.shifts.partition_point(|&(folded, _)| folded <= start) - 1];
        original + (start - folded)
    }
}

/// Gives each folded character, with the offset of the one that it came from.
fn walk(text: &str, mut emit: impl FnMut(usize, char)) {
    let simplified = SIMPLIFIED.as_slice();
    let simplify = |c: char| *simplified.get((c as usize).wrapping_sub(*COMMON_HAN.start() as usize)).unwrap_or(&c);
    let mut after_space = false;
    let mut push = |at: usize, c: char| {
        if !(after_space && c == ' ') {
            emit(at, c);
        }
        after_space = c == ' ';
    };
    let mut start = 0;
    for mark in inline_marks(text).into_iter().chain(std::iter::once(text.len()..text.len())) {
        let mut characters = text[start..mark.start].char_indices();
        while let Some((offset, c)) = characters.next() {
            let at = start + offset;
            match c {
                ' '..='~' => push(at, c.to_ascii_lowercase()),
                '\u{4e00}'..='\u{9fff}' => push(at, simplify(c)),
                // A Korean syllable in a circle would come apart into its letters.
                '\u{3200}'..='\u{327f}' => push(at, c),
                // Korean is compared in whole syllables.
                '\u{1100}'..='\u{1112}' | '\u{ac00}'..='\u{d7a3}' => {
                    let mut syllable = c;
                    while let Some(longer) = characters.as_str().chars().next().and_then(|next| compose(syllable, next))
                    {
                        syllable = longer;
                        characters.next();
                    }
                    push(at, syllable);
                }
                _ => decompose_compatible(c, |part| {
                    for lower in part.to_lowercase().filter(|&lower| !is_ignored(lower)) {
                        if lower == 'ß' {
                            push(at, 's');
                        }
                        push(at, simplify(plain(lower)));
                    }
                }),
            }
        }
        start = mark.end;
    }
}

/// Accents, and what is not seen: soft hyphens, zero-width spaces and variation selectors.
fn is_ignored(c: char) -> bool {
    matches!(c, '\u{300}'..='\u{36f}' | '\u{ad}' | '\u{200b}' | '\u{fe00}'..='\u{fe0f}' | '\u{feff}')
        || is_vowel_point(c)
}

/// The optional marks of Hebrew and Arabic, and the stroke that stretches an Arabic word.
fn is_vowel_point(c: char) -> bool {
    matches!(c as u32, 0x591..=0x5BD | 0x5BF | 0x5C1 | 0x5C2 | 0x5C4 | 0x5C5 | 0x5C7
        | 0x610..=0x61A | 0x640 | 0x64B..=0x65F | 0x670)
}

/// The vowels and final consonants of Korean that is stored as separate letters.
fn continues_syllable(c: char) -> bool {
    matches!(c, '\u{1161}'..='\u{11c2}')
}

/// What Unicode's decompositions leave out.
fn plain(c: char) -> char {
    match c {
        'ß' => 's',
        'ς' => 'σ',
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ı' => 'i',
        // Arabic and Persian keyboards give other codes for letters and digits that look alike.
        'ک' | 'ڪ' => 'ك',
        'ی' | 'ى' | 'ې' => 'ي',
        'ہ' | 'ھ' | 'ە' => 'ه',
        '٠'..='٩' => char::from(b'0' + (c as u32 - '٠' as u32) as u8),
        '۰'..='۹' => char::from(b'0' + (c as u32 - '۰' as u32) as u8),
        '‘' | '’' | '`' => '\'',
        '“' | '”' => '"',
        _ if c.is_whitespace() || c.is_control() => ' ',
        _ => c,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_looks_alike_folds_alike() {
        let alike = [
            ("Ｎｇｉｎｘ　１", "nginx 1"),
            ("Café Straße", "cafe\u{301} STRASSE"),
            ("數據庫遷移", "数据库迁移"),
            ("這裡為什麼", "这里为什么"),
            ("a \r\n\t b", "a b"),
            ("don’t ❤️", "don't ❤"),
            ("ｶﾞ", "ガ"),
            ("ΟΔΟΣ", "οδος"),
            ("الرِّسَالَةَ", "الرسالة"),
            ("שָׁלוֹם", "שלום"),
            ("کتاب فارسی ۴۲", "كتاب فارسي ٤٢"),
            ("\u{1106}\u{1165}\u{11b7}\u{110e}\u{116f}\u{11bb}", "멈췄"),
        ];
        for (one, other) in alike {
            assert_eq!(fold(one), fold(other));
        }
        assert_eq!(fold("數據 한글 Ａ"), "数据 한글 a");
    }

    #[test]
    fn folding_twice_changes_nothing() {
        for c in '\0'..='\u{2ffff}' {
            let once = fold(c.encode_utf8(&mut [0; 4]));
            assert_eq!(fold(&once), once, "{c:?}");
        }
    }

    #[test]
    fn ranges_lead_back_to_the_original() {
        let text = "Ｘ  ﬁn cafe\u{301}!";
        assert_eq!(fold(text), "x fin cafe!");
        let folded = Folded::new(text);
        assert_eq!([0..1, 3..5, 6..10].map(|range| &text[folded.unfold(&range)]), ["Ｘ", "ﬁn", "cafe\u{301}"]);
    }
}
