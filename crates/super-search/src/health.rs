//! The plugin's state in a sentence, for the Plugins page, the slash command and `doctor`.

use dsh_core::{Health, Words};

use crate::index::State;

/// `failure` is why the last refresh failed, if it did.
pub fn of(state: &State, failure: Option<&str>) -> Health {
    if let Some(failure) = failure {
        return Health::faulty(
            Words::new(format!("The sessions cannot be listed: {failure}."), format!("无法列出会话：{failure}。")),
            Words::new("Make the host's sessions readable.", "请确保宿主的会话可以读取。"),
        );
    }
    // The cause names a temporary file, and so would differ each time. The ledger has it.
    if state.unsaved.is_some() {
        return Health::faulty(
            Words::new(
                "The index cannot be saved, so each start reads every log.",
                "索引无法保存，每次启动都要重新读取全部日志。",
            ),
            Words::new(
                "Make cache/super-search in the harness home writable, with free space.",
                "请确保宿主主目录下的 cache/super-search 可写，且有剩余空间。",
            ),
        );
    }
    let total = state.total;
    let indexed = total - state.behind;
    let kept_out = state.view.sessions.iter().filter(|session| session.is_excluded && !session.is_gone).count();
    let kept = total.saturating_sub(kept_out);
    Health::working(match state.behind {
        0 if !state.view.exclusions.written.is_empty() => Words::new(
            format!("Conversations in the index: {kept}. Kept out: {kept_out}."),
            format!("已索引 {kept} 个会话，排除了 {kept_out} 个。"),
        ),
        0 => Words::new(format!("Conversations in the index: {total}."), format!("已索引 {total} 个会话。")),
        _ => Words::new(
            format!("Indexing: {indexed} of {total} conversations."),
            format!("正在索引：{indexed} / {total} 个会话。"),
        ),
    })
}

#[cfg(test)]
mod tests {
    use dsh_core::State::{Faulty, Working};

    use super::*;

    #[test]
    fn an_index_that_cannot_be_saved_or_refreshed_is_a_fault() {
        let indexing = State { total: 9, behind: 2, ..State::default() };
        assert_eq!(
            (of(&indexing, None).state, of(&indexing, None).says.en),
            (Working, "Indexing: 7 of 9 conversations.".into())
        );
        assert_eq!(of(&indexing, Some("the database is locked")).state, Faulty);
        assert_eq!(of(&State { unsaved: Some("the disk is full".into()), ..indexing }, None).state, Faulty);
    }
}
