//! Finds Chinese characters by how they are typed.

use std::ops::Range;
use std::sync::LazyLock;

use foldhash::HashSet;
use pinyin::ToPinyinMulti;

/// A character's later readings are so rare that they would only bring false hits.
const READINGS: usize = 3;
/// Bounds the search through readings.
const MAX_LETTERS: usize = 48;

static SYLLABLES: LazyLock<Vec<String>> = LazyLock::new(|| {
    let all: HashSet<_> = ('\u{4e00}'..='\u{9fff}').flat_map(readings).collect();
    all.into_iter().map(|reading| reading.replace('ü', "v")).collect()
});

/// Whether this could be pinyin for two or more characters.
pub fn is_plausible(typed: &str) -> bool {
    (2..=MAX_LETTERS).contains(&typed.len()) && typed.bytes().all(|byte| byte.is_ascii_lowercase())
}

/// A bit for each letter that starts a reading of one of the text's characters.
pub fn initials(text: &str) -> u32 {
    text.chars().flat_map(readings).fold(0, |bits, reading| bits | initial(reading))
}

/// The [`initials`] that a text has to have for `typed` to be found in it. Most English words rule out nearly every title.
pub fn needed_initials(typed: &str) -> u32 {
    // For each offset at which a syllable can start, the initials that every way to get there has.
    let mut ways = vec![None; typed.len() + 1];
    ways[0] = Some(0);
    // Every letter may be an initial.
    let mut needed = (0..typed.len()).fold(0, |bits, at| bits | initial(&typed[at..]));
    for at in 0..typed.len() {
        let Some(before) = ways[at] else { continue };
        let so_far = before | initial(&typed[at..]);
        for syllable in SYLLABLES.iter().filter(|syllable| syllable.as_bytes()[0] == typed.as_bytes()[at]) {
            if at > 0 && syllable.starts_with(&typed[at..]) {
                needed &= so_far;
            } else if typed[at..].starts_with(syllable.as_str()) {
                *ways[at + syllable.len()].get_or_insert(so_far) &= so_far;
            }
        }
    }
    needed
}

/// The bit of the first letter.
fn initial(typed: &str) -> u32 {
    typed.bytes().next().filter(u8::is_ascii_lowercase).map_or(0, |letter| 1 << (letter - b'a'))
}

/// The first run of two or more characters that `typed` spells, in whole syllables or in initials.
pub fn find(text: &str, typed: &str) -> Option<Range<usize>> {
    text.char_indices().filter(|(_, c)| !c.is_ascii()).find_map(|(start, first)| {
        readings(first).find(|reading| reading.as_bytes()[0] == typed.as_bytes()[0])?;
        let rest = &text[start..];
        let length = by_syllables(rest, typed).or_else(|| by_initials(rest, typed))?;
        Some(start..start + length)
    })
}

fn by_initials(text: &str, typed: &str) -> Option<usize> {
    let mut characters = text.chars();
    typed.chars().try_fold(0, |length, letter| {
        let c = characters.next()?;
        readings(c).any(|reading| reading.starts_with(letter)).then_some(length + c.len_utf8())
    })
}

/// The last syllable may be unfinished, as it is while someone types.
fn by_syllables(text: &str, typed: &str) -> Option<usize> {
    // Bit `n`: the characters so far can spell the first `n` letters.
    let mut reached = 1u64;
    for (at, c) in text.char_indices() {
        let mut next = 0;
        while reached != 0 {
            let used = reached.trailing_zeros() as usize;
            reached &= reached - 1;
            for reading in readings(c) {
                let letters = reading.chars().map(|letter| if letter == 'ü' { 'v' } else { letter });
                if letters.zip(typed[used..].chars()).all(|(letter, typed)| letter == typed) {
                    match used + reading.chars().count() {
                        end if end < typed.len() => next |= 1 << end,
                        _ if at > 0 => return Some(at + c.len_utf8()),
                        _ => {}
                    }
                }
            }
        }
        reached = (next != 0).then_some(next)?;
    }
    None
}

fn readings(c: char) -> impl Iterator<Item = &'static str> {
    c.to_pinyin_multi().into_iter().flatten().take(READINGS).map(|reading| reading.plain())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn syllables_and_initials_find_their_characters() {
        let title = "v2 数据库迁移, 重构策略";
        let found = |typed| find(title, typed).map(|range| &title[range]);
        assert_eq!(found("sjkqy"), Some("数据库迁移"));
        assert_eq!(found("shujuku"), Some("数据库"));
        assert_eq!(found("kuqi"), Some("库迁"));
        assert_eq!(found("chonggou"), Some("重构"));
        assert_eq!(found("celve"), Some("策略"));
        for miss in ["shu", "huju", "skq", "yichong"] {
            assert_eq!(found(miss), None, "{miss}");
        }
        for typed in ["sjkqy", "shujuku", "kuqi", "kuq", "chonggou", "celve"] {
            assert_eq!(needed_initials(typed) & !initials(title), 0, "{typed}");
        }
        assert_ne!(needed_initials("session") & !initials(title), 0);
    }
}
