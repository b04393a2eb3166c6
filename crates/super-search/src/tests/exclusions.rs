//! What the `exclude` setting keeps out.

use serde_json::json;

use super::indexing::holds;
use super::logs::fork;
use super::{Home, snapshot, sorted, texts};
use crate::index::Pace;
use crate::search::{Request, Snapshot};

#[test]
fn what_is_excluded_is_hidden_at_once_leaves_the_files_and_can_come_back() {
    let home = Home::with(&["kiln public"]);
    home.log_with("beside", json!({"cwd": "/work/私 notes2"})).user("kiln beside");
    let mut inside = home.log_with("inside", json!({"cwd": "/work/私 notes/2026"}));
    inside.user("kiln hazel");
    let mut named = home.log("session-4099ab12-7777");
    named.user("kiln quince");
    fork(&home, &named, "fork", json!({"seedLength": 1})).user("kiln almond");
    home.log_with("helper", json!({"parentSession": "fork"})).assistant("kiln walnut");
    let private = ["hazel", "quince", "almond", "walnut", "medlar"];
    let found = |snapshot: Snapshot| sorted(texts(snapshot.search(&Request::new("kiln"))));

    for list in [["/work/私 notes", "session-4099ab12-7777"], [" 私 Notes/ ", "4099AB12"]] {
        let running = home.index();
        assert_eq!(found(snapshot(&running)).len(), if holds(&home, "medlar") { 7 } else { 6 });
        running.exclude(&list.map(str::to_owned));
        let before_any_refresh = Snapshot::default().next(running.state().view, Default::default(), str::to_owned);
        assert_eq!(found(before_any_refresh), ["kiln beside", "kiln public"]);
        running.refresh(Pace::Hurried).unwrap();
        assert!(!private.iter().any(|word| holds(&home, word)));
        assert!(crate::health::of(&running.state(), None).says.en.ends_with("index: 2. Kept out: 4."));
        if inside.seq == 1 {
            inside.user("kiln medlar");
        }
        assert_eq!(running.refresh(Pace::Thorough).unwrap().decoded_logs, 0);

        running.clear().unwrap();
        assert_eq!(found(snapshot(&running)), ["kiln beside", "kiln public"]);
        assert!(!private.iter().any(|word| holds(&home, word)));
    }
}
