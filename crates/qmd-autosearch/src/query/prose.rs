//! Whether a person's message names a topic, and that topic in a form that QMD accepts.

use std::fmt;
use std::sync::LazyLock;

use regex::Regex;

/// A longer message keeps its start and its end: what lies between is most often pasted material.
const MAX_CHARS: usize = 600;
const MIN_TOPIC_WORDS: usize = 2;

/// Words that steer a conversation or hold a sentence together, and name no topic.
const FILLER: &str = "a about again agreed ahead all alright also an and any anything are as at awesome be but by can \
    carry check continue cool correct could did do does doing don done else exactly find fine finish first for from \
    further get go going good got great have hello here hey hi hm hmm how i idea if in is it its just keep know let \
    lets lgtm like ll look looking looks lot makes maybe me more much my need next nice no nope not now of oh ok okay \
    on once one or other out perfect please pls proceed re really rest resume retry right same search searching second \
    see sense should show so sounds start step still sure tell thank thanks that the them then there these this those \
    thx time to too try up us ve very want was way we well what when where which why will with work works would yeah \
    yep yes you your";
/// The same for Chinese, longest first, since it has no spaces to split at.
const CHINESE_FILLER: &str = "没问题 下一步 为什么 继续 接着 然后 可以 谢谢 多谢 麻烦 一下 一次 一遍 下去 这个 那个 这样 那样 什么 \
    怎么 看看 试试 找找 搜索 查找 开始 明白 知道 不错 没错 收到 重试 现在 其他 别的 还有 往下 如何 多少 多久 哪些 需要";
/// These count as filler only at the ends of a run: within one they are part of a word, as in 申请 or 测试.
const CHINESE_PARTICLES: &str = "好的了吧吗呢啊嗯哦请帮我你再就是对行那做试找查看搜很";
/// With one of these, a single word is a topic.
const QUESTION_WORDS: &str = "what how why where when who 什么 怎么 如何 哪";

/// A word that is nothing without its punctuation, such as `8.8.8.8`, `9:30`, `C++` or `F#`.
pub static PUNCTUATED: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"[0-9]+(?:[.:/][0-9]+)+|(?-u:\b)[a-zA-Z](?:\+\+|#)").expect("the pattern is valid"));

/// A message with something to search for, on one line.
#[derive(Clone, Debug, PartialEq)]
pub struct Topic(String);

impl Topic {
    /// `None` for a message that is too short or beside the point, such as "ok, go on".
    pub fn of(typed: &str) -> Option<Self> {
        let text = acceptable(typed);
        (topic_words(&text) + usize::from(is_question(&text)) >= MIN_TOPIC_WORDS).then_some(Self(text))
    }
}

impl fmt::Display for Topic {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

/// QMD refuses a line break, and takes a hyphen for an exclusion, which it also refuses.
pub fn acceptable(typed: &str) -> String {
    let words = typed.split(|c: char| c.is_whitespace() || c.is_control() || matches!(c, '-' | '\u{feff}'));
    shorten(words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
}

/// Whether it belongs to a script that puts no spaces between words.
pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{0e00}'..='\u{0e7f}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}')
}

/// For a word in lower case.
pub fn is_filler(word: &str) -> bool {
    FILLER.split(' ').any(|filler| filler == word)
}

/// In lower case.
pub fn without_chinese_filler(text: &str) -> String {
    CHINESE_FILLER.split(' ').fold(text.to_lowercase(), |text, filler| text.replace(filler, " "))
}

fn shorten(text: String) -> String {
    let starts = || text.char_indices().map(|(at, _)| at);
    match (starts().nth(MAX_CHARS), starts().nth(MAX_CHARS / 2), starts().nth_back(MAX_CHARS / 2 - 2)) {
        (Some(_), Some(head), Some(tail)) => format!("{}…{}", &text[..head], &text[tail..]),
        _ => text,
    }
}

fn topic_words(text: &str) -> usize {
    let text = without_chinese_filler(&PUNCTUATED.replace_all(text, " word "));
    let words = text.split(|c: char| !c.is_alphanumeric() || is_unspaced(c));
    let spaced = words.filter(|word| word.chars().nth(1).is_some() && !is_filler(word));
    let runs = text.split(|c| !is_unspaced(c)).map(|run| run.trim_matches(|c| CHINESE_PARTICLES.contains(c)));
    // Most Chinese words have two characters, and trimming may have taken one.
    spaced.count() + runs.flat_map(str::chars).count().div_ceil(2)
}

fn is_question(text: &str) -> bool {
    let text = text.to_lowercase();
    let has = |asks: &str| text.split(|c: char| !c.is_alphabetic()).any(|word| word == asks);
    QUESTION_WORDS.split(' ').any(|asks| if asks.is_ascii() { has(asks) } else { text.contains(asks) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn steering_names_no_topic() {
        for typed in [
            "",
            "ok, go on",
            "Yes please, let's do that!",
            "thanks, that looks good. Try again",
            "好的，请继续吧",
            "帮我再查一下看看",
            "what now?",
            "pool?",
            "👍",
        ] {
            assert_eq!(Topic::of(typed), None, "{typed}");
        }
    }

    #[test]
    fn a_question_does() {
        for typed in [
            "burn rate?",
            "what is C++?",
            "ok, now the pool size",
            "如何扩大内需",
            "Nginx 证书",
            "Wie groß ist der Pool?",
            "What is Kubernetes?",
            "how do I get time off?",
            "请假流程是什么？",
            "测试计划",
            "怎么申请年假",
            "银行对账怎么做",
            "帮我查一下面试安排",
            "什么是内需",
        ] {
            assert_eq!(Topic::of(typed).unwrap().0, typed);
        }
    }

    #[test]
    fn qmds_syntax_is_taken_out() {
        let topic = Topic::of("\u{feff}what does `ls -la` print\r\n\r\nin a multi-agent \"run?").unwrap();
        assert_eq!(topic.0, "what does `ls la` print in a multi agent \"run?");
    }

    #[test]
    fn a_long_message_keeps_both_ends() {
        let Topic(text) = Topic::of(&format!("this log: {} why the timeout?", "日志".repeat(100_000))).unwrap();
        assert!(text.starts_with("this log: 日志") && text.ends_with("日志 why the timeout?"));
        assert_eq!(text.chars().count(), MAX_CHARS);
    }
}
