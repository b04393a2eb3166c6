//! `/super-search <words>`: the best few hits, as text for a chat.

use std::sync::Arc;

use anyhow::Result;
use dsh_core::text::one_line;
use dsh_core::{Words, words};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use crate::answers::Hit;
use crate::refresher::Refresher;
use crate::{api, mask};

const HITS: usize = 5;

pub async fn search(refresher: &Arc<Refresher>, query: &str) -> Result<Words> {
    let results = api::search(refresher, json!({"query": query, "limit": HITS, "snippetRadius": 60})).await?;
    let total = results.total;
    let mut count = match (total, results.loose) {
        (0, _) => words!("No matches.", "没有匹配的结果。"),
        (1, false) => words!("1 match.", "1 条结果。"),
        (_, false) => words!("{total} matches.", "{total} 条结果。"),
        (_, true) => words!("Only near matches: {total}.", "只有相近结果：{total} 条。"),
    };
    if !results.mended.is_empty() {
        count = count.then(words!("A word was taken for a typo, and mended.", "有词被当作拼写错误，已自动纠正。"));
    }
    if !results.index.complete {
        count = count.then(words!("Indexing is not finished, so there may be more.", "索引尚未完成，可能还有更多。"));
    }
    let mut parts = vec![count];
    parts.extend(results.hits.iter().map(entry));
    if total > 0 {
        parts.push(words!("To read or open one, use Search in the sidebar.", "要阅读或打开，请使用侧栏中的“搜索”。"));
    }
    Ok(Words::join(&parts, &Words::new("\n\n", "\n\n")))
}

/// The host keeps the answer in this conversation's log, which may be shared. A snippet may have cut a secret from its
/// name, so a message that shows one is not quoted at all.
fn entry(hit: &Hit) -> Words {
    let day =
        Timestamp::from_millisecond(hit.anchor.time).unwrap_or_default().to_zoned_datetime(TimeZone::system()).date();
    let title = one_line(&mask::hide_recognised(hit.session.title.as_deref().unwrap_or_default()), 80);
    let heading = format!("{day}  {title}");
    if hit.text.as_deref().is_none_or(|text| mask::hide_recognised(text) != text) {
        return words!("{heading}\n(Not quoted, since it may hold a secret.)", "{heading}\n（可能含有密钥，未引用。）");
    }
    let snippet = one_line(&hit.snippet, 400);
    words!("{heading}\n{snippet}", "{heading}\n{snippet}")
}
