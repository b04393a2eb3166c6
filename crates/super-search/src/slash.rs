//! `/super-search <words>`: the best few hits, as text for a chat.

use std::sync::Arc;

use anyhow::Result;
use dsh_core::text::one_line;
use dsh_core::{Words, words};

use crate::answers::{Hit, Mended, Reading};
use crate::mask::Mask;
use crate::query::period::shown;
use crate::refresher::{MAX_WAIT, Refresher};
use crate::search::{Question, Request, Snapshot};
use crate::tools::{self, search::readable_search};

const HITS: usize = 5;
const RADIUS: usize = 60;
const MAX_WORD: usize = 80;

pub async fn search(refresher: &Arc<Refresher>, query: &str) -> Result<Words> {
    let question = Question::new(query);
    refresher.answer(MAX_WAIT, None, move |snapshot| answer(snapshot, question.clone())).await
}

/// The host keeps it in this conversation's log, which may be shared, so it is masked.
pub fn answer(snapshot: &Snapshot, question: Question) -> Words {
    let mask = Arc::new(Mask::of(snapshot));
    let mut request = Request { limit: HITS, radius: RADIUS, rewrite: Some(tools::rewrite(&mask)), ..question.into() };
    let (_, mut results) = readable_search(snapshot, &request);
    // The command has no filter with which the person could ask for those.
    let is_only_in_actions = results.total == 0 && !results.other_roles.is_empty();
    if is_only_in_actions {
        request.question.scope.roles = results.other_roles;
        (_, results) = readable_search(snapshot, &request);
    }
    let total = results.total;
    let mut count = match (total, results.loose) {
        (0, _) => words!("No matches.", "没有匹配的结果。"),
        (1, false) => words!("1 match.", "1 条结果。"),
        (_, false) => words!("{total} matches.", "{total} 条结果。"),
        (_, true) => words!("Only near matches: {total}.", "只有相近结果：{total} 条。"),
    };
    if is_only_in_actions {
        count = count.then(words!(
            "No message has it, so the agent's files, commands and errors were searched.",
            "消息中没有匹配，因此搜索了智能体的文件、命令和报错。",
        ));
    } else if !results.other_roles.is_empty() {
        count = count.then(words!(
            "The agent's files, commands or errors have matches too.",
            "智能体的文件、命令或报错中也有匹配。",
        ));
    }
    for Mended { typed, used } in &results.mended {
        let [typed, used] = [typed, used].map(|word| mask.line(word, MAX_WORD));
        count = count.then(words!("“{typed}” was taken for “{used}”.", "已把“{typed}”当作“{used}”。"));
    }
    if results.readings.iter().any(|reading| matches!(reading, Reading::Period { .. })) {
        count =
            count.then(words!("Those from the days that you named come first.", "你提到的那段时间的结果排在最前。"));
    }
    if !results.excluded.is_empty() {
        count = count.then(words!("A word after a dash was taken as an exclusion.", "横线后的词被当作排除条件。"));
    }
    if !results.index.complete {
        count = count.then(words!("Indexing is not finished, so there may be more.", "索引尚未完成，可能还有更多。"));
    }
    let mut parts = vec![count];
    parts.extend(results.hits.iter().map(|hit| entry(&mask, hit)));
    if total > 0 {
        parts.push(words!("To read or open one, use Search in the sidebar.", "要阅读或打开，请使用侧栏中的“搜索”。"));
    }
    Words::join(&parts, &Words::new("\n\n", "\n\n"))
}

fn entry(mask: &Mask, Hit { session, anchor, snippet, .. }: &Hit) -> Words {
    let title = one_line(&mask.title(&session.session_id, session.title.as_deref().unwrap_or_default()), 80);
    let entry = format!("{}  {title}\n{}", shown(anchor.time, "%Y-%m-%d"), one_line(snippet, 400));
    Words::new(entry.clone(), entry)
}
