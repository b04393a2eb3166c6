//! Dates and times: those that narrow a search, and those that a query names in words.

use std::ops::Range;
use std::sync::LazyLock;

use anyhow::{Context, Result};
use jiff::civil::{Date, DateTime, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::Regex;

use super::items::QUOTES;

const HOUR: i64 = 3_600_000;
const MONTHS: &str = "january february march april may june july august september october november december";
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const NUMBERS: [&str; 2] = ["a two three four five six seven eight nine ten", "一 两 三 四 五 六 七 八 九 十"];
/// What [`days_named`] reads, by the Chinese words for it. Of two that start alike, the longer comes first.
const CHINESE: [(&str, &str); 7] = [
    ("今天|今早|今晚", "today"),
    ("昨天|昨晚|昨日", "yesterday"),
    ("前天", "2 days ago"),
    ("(?:本|这|這)[个個]?(?:周|週|星期|礼拜)", "this week"),
    ("上[个個]?(?:周|週|星期|礼拜)", "last week"),
    ("(?:本|这|這)[个個]?月", "this month"),
    ("上[个個]?月", "last month"),
];

/// What may name some days. In English it stands alone: `date.today()` names none.
static NAME: LazyLock<Regex> = LazyLock::new(|| {
    let [months, weekdays, numbers] = [MONTHS, WEEKDAYS, NUMBERS[0]].map(|words| words.replace(' ', "|"));
    let units = "(?:day|week|month)";
    let short_months = MONTHS.split(' ').map(|month| &month[..3]).collect::<Vec<_>>().join("|");
    let (month, day) = (format!("(?:{months}|{short_months})"), "[0-9]{1,2}(?:st|nd|rd|th)?");
    let english = [
        "today|yesterday|(?:this|last) (?:week|month|year)".to_owned(),
        format!("(?:last|on) (?:{weekdays})"),
        format!("(?:the )?past (?:week|month)|(?:the )?(?:past|last) (?:[0-9]+|{numbers}) {units}s"),
        format!("(?:[0-9]+|{numbers}) {units}s? ago"),
        // With a year it names none: such a date tells when something happened, more often than when it was said.
        format!("(?:on |in )?(?:{month} {day}|{day} {month})(?:,? [0-9]+)?|in {month}(?:,? [0-9]+)?"),
        // With a time it is a line of a log.
        "[0-9]{4}-[0-9]{2}-[0-9]{2}(?: [0-9:]+)?".to_owned(),
    ];
    let english = english.join("|");
    let chinese = CHINESE.map(|(words, _)| words).join("|");
    let counted = "[0-9一两三四五六七八九十]{1,3}";
    let dated = "(?:[0-9]{4}年)?[0-9]{1,2}月(?:[0-9]{1,2}[日号號]|份)?";
    let chinese = format!(
        "最近{counted}天|{counted}(?:天|周|[个個]月)前|上(?:周|週|星期)[一二三四五六日]|{dated}|今年|去年|{chinese}"
    );
    Regex::new(&format!(r"(?:^| )((?i-u:{english}))[?.,!]?(?: |$)|({chinese})")).expect("the pattern is valid")
});

/// A moment, as `after` or `before` names it.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    /// In epoch milliseconds.
    pub time: i64,
    /// Where the day, week or month ends, if it names one.
    end: Option<i64>,
    /// What was given, if the caller should be told how it was read.
    pub wording: Option<String>,
}

impl Moment {
    pub fn at(time: i64) -> Self {
        Self { time, end: None, wording: None }
    }

    /// Epoch milliseconds; an ISO month, date or time, which is local without an offset; `7d`; or words such as `last week`.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        Self::exact(text).or_else(|| Some(Self { wording: Some(text.to_owned()), ..Self::worded(text)? })).with_context(
            || {
                let text = dsh_core::text::clip(text, 40);
                format!("{text:?} is not a date such as 2026-01-31, 2026-01, yesterday, last week or 7d")
            },
        )
    }

    fn exact(text: &str) -> Option<Self> {
        if let Ok(number) = text.parse::<i64>() {
            // `20260131` is a date, and `202601311` a mistyped one rather than a moment in January 1970.
            if number == 0 || text.len() > 10 {
                return Some(Self::at(number));
            }
        }
        if text.len() <= "2026-01-31".len() {
            return Self::of_days(day(text.parse().ok()?)?);
        }
        let with_offset = text.parse::<Timestamp>().ok().map(|time| time.as_millisecond());
        with_offset.or_else(|| local(text.parse().ok()?)).map(Self::at)
    }

    fn worded(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let hours = match text.split_at_checked(text.len().saturating_sub(1)) {
            Some((count, "h")) => count.parse::<u16>().ok().map(i64::from),
            Some((count, "d")) => count.parse::<u16>().ok().map(|days| i64::from(days) * 24),
            Some((count, "w")) => count.parse::<u16>().ok().map(|weeks| i64::from(weeks) * 24 * 7),
            _ => None,
        };
        if let Some(hours) = hours {
            // From the full hour, so that the pages of one search have the same filter.
            return Some(Self::at((Timestamp::now().as_millisecond() / HOUR - hours) * HOUR));
        }
        let iso_month = format!("{text}-01").parse().ok().filter(|_| text.len() == "2026-01".len());
        Self::of_days(iso_month.and_then(month).or_else(|| days_named(&text, today()))?)
    }

    fn of_days(days: Range<Date>) -> Option<Self> {
        let [start, end] = [days.start, days.end].map(|day| local(day.at(0, 0, 0, 0)));
        Some(Self { time: start?, end, wording: None })
    }
}

/// From `after` on and up to, but without, `before`.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Period {
    pub after: Option<i64>,
    pub before: Option<i64>,
}

impl Period {
    /// The same day, week or month for both means all of it.
    pub fn between(after: Option<&Moment>, before: Option<&Moment>) -> Self {
        let is_same = |before: &Moment| after.is_some_and(|after| (after.time, after.end) == (before.time, before.end));
        let end = before.map(|before| before.end.filter(|_| is_same(before)).unwrap_or(before.time));
        Self { after: after.map(|after| after.time), before: end }
    }

    pub fn contains(self, time: i64) -> bool {
        self.after.is_none_or(|after| time >= after) && self.before.is_none_or(|before| time < before)
    }

    /// The first days that a query names outside its quotes, and where it does.
    pub fn named_in(query: &str) -> Option<(Self, Range<usize>)> {
        if !may_name_days(query) {
            return None;
        }
        let names = NAME.captures_iter(query).filter_map(|found| found.get(1).or(found.get(2)));
        // As in `sign in may fail`.
        let names = names.filter(|name| !name.as_str().contains("may"));
        names.filter(|name| query[..name.start()].matches(QUOTES).count().is_multiple_of(2)).find_map(|name| {
            let days = Moment::of_days(days_named(&name.as_str().to_lowercase(), today())?)?;
            Some((Self { after: Some(days.time), before: days.end }, name.range()))
        })
    }
}

/// A quick test, since compiling [`NAME`] takes longer than many a search.
fn may_name_days(query: &str) -> bool {
    let query = query.to_lowercase();
    let starts_date =
        |word: &str| word.starts_with("20") || MONTHS.split(' ').any(|month| word.starts_with(&month[..3]));
    let has_unit = ["day", "week", "month", "year"].into_iter().any(|unit| query.contains(unit));
    has_unit
        || query.split(' ').any(starts_date)
        || query.contains(['天', '日', '早', '晚', '周', '週', '期', '拜', '月', '年'])
}

/// In local time, as a person reads it.
pub fn shown(time: i64, format: &str) -> String {
    let time = Timestamp::from_millisecond(time).unwrap_or_default();
    time.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}

fn today() -> Date {
    Timestamp::now().to_zoned_datetime(TimeZone::system()).date()
}

fn local(time: DateTime) -> Option<i64> {
    Some(time.to_zoned_datetime(TimeZone::system()).ok()?.timestamp().as_millisecond())
}

/// Takes lower case. A week starts on Monday.
fn days_named(name: &str, today: Date) -> Option<Range<Date>> {
    let name = in_english(name).unwrap_or_else(|| name.replace(',', ""));
    let words: Vec<_> = name.split_whitespace().filter(|word| !matches!(*word, "the" | "in" | "on")).collect();
    let place_in = |list: &str, word: &str| list.split(' ').position(|known| known == word).map(|at| at as i8 + 1);
    let count = |word: &str| {
        word.parse::<u8>().ok().or_else(|| NUMBERS.iter().find_map(|list| place_in(list, word).map(i8::cast_unsigned)))
    };
    let ago = |count: u8, unit: &str| match unit.trim_end_matches('s') {
        "day" => day(today.checked_sub(i64::from(count).days()).ok()?),
        "week" => week(today.checked_sub(i64::from(count).weeks()).ok()?),
        "month" => month(today.checked_sub(i64::from(count).months()).ok()?),
        "year" => year(today.checked_sub(i64::from(count).years()).ok()?),
        _ => None,
    };
    let past = |count: u8, unit: &str| {
        let days = [("day", 1), ("week", 7), ("month", 30)].into_iter().find(|(name, _)| unit.starts_with(name))?.1;
        Some(today.checked_sub((days * i64::from(count)).days()).ok()?..today.tomorrow().ok()?)
    };
    // The last time that it was that day of that month.
    let latest = |name: &str, day: i8| {
        let month = MONTHS.split(' ').position(|month| name.len() >= 3 && month.starts_with(name))? as i8 + 1;
        let year = if (month, day) > (today.month(), today.day()) { today.year() - 1 } else { today.year() };
        Date::new(year, month, day).ok()
    };
    match words[..] {
        ["today"] => ago(0, "day"),
        ["yesterday"] => ago(1, "day"),
        ["this", unit] => ago(0, unit),
        ["last", name] | [name] if name.ends_with("day") => {
            let weekday = Weekday::from_monday_one_offset(place_in(WEEKDAYS, name)?).ok()?;
            day(today.nth_weekday(-1, weekday).ok()?)
        }
        ["last", unit] => ago(1, unit),
        ["past", unit] => past(1, unit),
        ["past" | "last", number, unit] => past(count(number)?, unit),
        [number, unit, "ago"] => ago(count(number)?, unit),
        [weekday, "of", "last", "week"] => {
            day(ago(1, "week")?.start.checked_add((place_in(WEEKDAYS, weekday)? - 1).days()).ok()?)
        }
        [name] => name.parse().ok().and_then(day).or_else(|| month(latest(name, 1)?)),
        [one, other] => {
            let number = |word: &str| word.trim_end_matches(char::is_alphabetic).parse().ok();
            day(number(other).and_then(|number| latest(one, number)).or_else(|| latest(other, number(one)?))?)
        }
        _ => None,
    }
}

fn in_english(name: &str) -> Option<String> {
    if name.is_ascii() {
        return None;
    }
    let is_it = |words: &str| Regex::new(&format!("^(?:{words})$")).is_ok_and(|words| words.is_match(name));
    let fixed =
        CHINESE.into_iter().chain([("今年", "this year"), ("去年", "last year")]).find(|(words, _)| is_it(words));
    let ago = [("天前", "days"), ("周前", "weeks"), ("个月前", "months"), ("個月前", "months")];
    let ago = || ago.into_iter().find_map(|(ending, unit)| Some(format!("{} {unit} ago", name.strip_suffix(ending)?)));
    let past = || Some(format!("past {} days", name.strip_prefix("最近")?.strip_suffix('天')?));
    let weekday = || {
        let weekday = "一二三四五六日".chars().position(|day| name.starts_with('上') && name.ends_with(day))?;
        Some(format!("{} of last week", WEEKDAYS.split(' ').nth(weekday)?))
    };
    let dated = || {
        let (month, day) = name.split_once('月')?;
        let month = MONTHS.split(' ').nth(month.parse::<usize>().ok()?.checked_sub(1)?)?;
        Some(format!("{month} {}", day.trim_end_matches(|c: char| !c.is_ascii_digit())))
    };
    fixed.map(|(_, english)| english.to_owned()).or_else(ago).or_else(past).or_else(weekday).or_else(dated)
}

fn day(date: Date) -> Option<Range<Date>> {
    Some(date..date.tomorrow().ok()?)
}

fn week(date: Date) -> Option<Range<Date>> {
    let monday = date.checked_sub(date.weekday().to_monday_zero_offset().days()).ok()?;
    Some(monday..monday.checked_add(1.week()).ok()?)
}

fn month(date: Date) -> Option<Range<Date>> {
    Some(date.first_of_month()..date.last_of_month().tomorrow().ok()?)
}

fn year(date: Date) -> Option<Range<Date>> {
    Some(date.first_of_year()..date.last_of_year().tomorrow().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_name_days() {
        let thursday = Date::constant(2026, 3, 12);
        let cases = [
            ("yesterday 昨天", "2026-03-11..2026-03-12"),
            ("last-week 上周 上个星期 a-week-ago 一周前", "2026-03-02..2026-03-09"),
            ("this-month 本月 in-march", "2026-03-01..2026-04-01"),
            ("in-May 5月", "2025-05-01..2025-06-01"),
            ("the-past-week last-7-days 最近七天", "2026-03-05..2026-03-13"),
            ("on-march-9th 9-mar 3月9日 on-monday last-monday three-days-ago 3天前", "2026-03-09..2026-03-10"),
            ("上周三", "2026-03-04..2026-03-05"),
            ("去年", "2025-01-01..2026-01-01"),
        ];
        for (names, expected) in cases {
            for name in names.split(' ').map(|name| name.replace('-', " ")) {
                let days = days_named(&name.to_lowercase(), thursday).unwrap_or_else(|| panic!("{name}"));
                assert_eq!(format!("{}..{}", days.start, days.end), expected, "{name}");
                assert!(Period::named_in(&format!("kiln {name}?")).is_some(), "{name}");
            }
        }
        for query in [
            "date.today()",
            "\"seen last week\"",
            "the last weekend",
            "sign in may fail",
            "due in May 2031",
            "2026-03-02 12:00 ERROR",
            "2023年5月",
        ] {
            assert!(Period::named_in(query).is_none(), "{query}");
        }
    }
}
