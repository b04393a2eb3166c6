//! Saves the form: judges what was typed, has the profile's editor write it, and waits for the host to apply it.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use tokio::sync::Mutex;

use super::reporter::{Reporter, SettingsInForce};
use crate::config::{objection, schemas};
use crate::form::{Control, is_whole, settings};
use crate::profile::editor::{Setup, Wanted};
use crate::{Config, Plugin, Words, blocking, words};

/// The host notices a change of the file within two seconds.
const APPLY_WAIT: Duration = Duration::from_secs(8);

/// Held until a save is in force, since the next one is compared with what is.
static SAVING: Mutex<()> = Mutex::const_new(());

/// A field that the person has changed.
#[derive(Deserialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
pub struct Edit {
    pub name: String,
    /// The value in force when the person began to change it.
    #[serde(default)]
    pub over: Value,
    /// What its control holds: a boolean for a switch, and else text.
    pub entry: Value,
}

#[derive(Serialize)]
#[cfg_attr(test, derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Saved {
    pub is_written: bool,
    /// Why a field was refused, by its name. Nothing is written then.
    pub refused: BTreeMap<String, Words>,
    /// Why the file was not written, or is not in force.
    pub problem: Option<Words>,
    /// Those in force now.
    #[cfg_attr(test, ts(type = "Record<string, unknown>"))]
    pub settings: Map<String, Value>,
}

pub async fn save<P: Plugin>(reporter: &Reporter<P>, edits: Vec<Edit>) -> Saved {
    let _only_one = SAVING.lock().await;
    let in_force = || reporter.settings.borrow().shown.clone();
    let mut values = Vec::new();
    let mut refused = BTreeMap::new();
    for edit in edits {
        match judge::<P::Config>(&edit, &in_force()) {
            Ok(value) => values.push((edit.name, value)),
            Err(why) => _ = refused.insert(edit.name, why),
        }
    }
    if !refused.is_empty() {
        return Saved { is_written: false, refused, problem: None, settings: in_force() };
    }
    if let Err(problem) = write(reporter, values.clone()).await {
        return Saved { is_written: false, refused, problem: Some(problem), settings: in_force() };
    }
    let is_applied = is_applied(reporter, &values).await;
    let problem = (!is_applied).then(|| {
        words!(
            "It is in the file, but not in force yet. If that lasts, restart the app, with no `--patch` for this plugin.",
            "已写入文件，但尚未生效。如果一直如此，请重启应用，且不要用 `--patch` 设置本插件。",
        )
    });
    Saved { is_written: true, refused, problem, settings: in_force() }
}

/// The value to write. `null` asks for the default.
fn judge<C: Config>(Edit { name, over, entry }: &Edit, in_force: &Map<String, Value>) -> Result<Value, Words> {
    let control = settings::<C>().into_iter().find(|setting| setting.name == *name).and_then(|setting| setting.control);
    let control = control.ok_or_else(only_in_the_file)?;
    let now = in_force.get(name).unwrap_or(&Value::Null);
    let value = match (control, entry) {
        (Control::Switch, Value::Bool(_)) | (Control::Choice { .. }, Value::String(_)) => entry.clone(),
        (Control::Number { .. }, Value::String(text)) if text.trim().is_empty() => Value::Null,
        (Control::Number { .. }, Value::String(text)) => {
            text.trim().parse().map_or_else(|_| entry.clone(), Value::Number)
        }
        (Control::List, Value::String(text)) => list_of(text, now)?,
        _ => {
            return Err(words!(
                "The page sent the wrong kind of value. Reload it.",
                "页面发送的值类型不对，请刷新页面。"
            ));
        }
    };
    if !value.is_null()
        && let Some(Words { en, zh }) = objection::<C>(name, &value, &schemas::<C>()[name])
    {
        return Err(words!("Not saved: {en}.", "未保存：{zh}。"));
    }
    if !is_same(now, over) && !is_same(now, &value) {
        return Err(words!(
            "Not saved: meanwhile it was changed to {now} elsewhere. Save again to replace that.",
            "未保存：此项刚刚在别处被改成了 {now}。再次保存即可覆盖。",
        ));
    }
    Ok(value)
}

/// An entry a line. A line that shows a member of the list in force stands for that member, be it a number or padded.
fn list_of(text: &str, in_force: &Value) -> Result<Value, Words> {
    let members = in_force.as_array().map_or(std::slice::from_ref(in_force), Vec::as_slice);
    let line_of = |member: &Value| member.as_str().map_or_else(|| member.to_string(), str::to_owned);
    // The form has not shown such a list as it is, and would save what it has shown.
    if !is_whole(in_force) || members.iter().any(|member| line_of(member).contains(['\r', '\n'])) {
        return Err(only_in_the_file());
    }
    let entry = |line: &str| {
        let untouched = members.iter().find(|member| !member.is_null() && line_of(member) == line);
        untouched.cloned().unwrap_or_else(|| line.trim().into())
    };
    Ok(text.lines().filter(|line| !line.trim().is_empty()).map(entry).collect())
}

fn only_in_the_file() -> Words {
    words!("It can be set only in the file.", "此项只能在配置文件中设置。")
}

async fn write<P: Plugin>(reporter: &Reporter<P>, values: Vec<(String, Value)>) -> Result<(), Words> {
    let unknown = || {
        words!(
            "This version of the app does not say which profile it runs.",
            "此版本的应用没有说明它运行的是哪个配置。"
        )
    };
    let profile = reporter.profile.clone().ok_or_else(unknown)?;
    let home = reporter.home.clone();
    let written = blocking(move || {
        let wanted: Vec<_> = values.iter().map(|(name, value)| (name.as_str(), Wanted::Value(value.clone()))).collect();
        Setup::<P::Config>::of_row(P::ID, &home, Some(&profile))?.write(&wanted)
    });
    written.await.map(drop).map_err(|error| Words::of_error(&error))
}

async fn is_applied<P: Plugin>(reporter: &Reporter<P>, values: &[(String, Value)]) -> bool {
    let schemas = schemas::<P::Config>();
    let has_them = |in_force: &SettingsInForce| {
        values.iter().all(|(name, value)| {
            let wanted = if value.is_null() { &schemas[name]["default"] } else { value };
            is_same(in_force.shown.get(name).unwrap_or(&Value::Null), wanted)
        })
    };
    let mut changes = reporter.settings.subscribe();
    tokio::time::timeout(APPLY_WAIT, changes.wait_for(has_them)).await.is_ok()
}

/// JavaScript makes `25` of `25.0`.
fn is_same(one: &Value, other: &Value) -> bool {
    one == other || (one.is_number() && one.as_f64() == other.as_f64())
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::form::tests::Sample;

    /// While `limit` is 3, and no other setting has a value.
    fn judged(name: &str, over: Value, entry: Value) -> Result<Value, String> {
        let in_force = Map::from_iter([("limit".to_owned(), json!(3))]);
        judge::<Sample>(&Edit { name: name.to_owned(), over, entry }, &in_force).map_err(|why| why.en)
    }

    #[test]
    fn a_number_has_to_be_in_its_range_and_an_emptied_one_asks_for_the_default() {
        let limit = |text: &str| judged("limit", json!(3), json!(text));
        assert_eq!((limit(" 9 "), limit(" ")), (Ok(json!(9)), Ok(Value::Null)));
        for text in ["0", "10", "-1", "1e9"] {
            assert_eq!(limit(text).unwrap_err(), "Not saved: it has to be from 1 to 9.");
        }
        for text in ["2.5", "five", "1,000"] {
            assert_eq!(limit(text).unwrap_err(), "Not saved: it has to be a whole number.");
        }
    }

    #[test]
    fn only_what_has_a_control_is_set_and_only_to_its_kind_of_value() {
        assert_eq!(judged("names", Value::Null, json!("a, b\r\n\n c \n")), Ok(json!(["a, b", "c"])));
        for name in ["args", "env", "url", "URL", "unknown"] {
            assert!(judged(name, Value::Null, json!("x")).unwrap_err().contains("only in the file"), "{name}");
        }
        assert!(judged("enabled", Value::Null, json!({"a": 1})).is_err());
        assert!(judged("pace", Value::Null, json!("warp")).is_err());
    }

    #[test]
    fn a_line_that_was_not_touched_is_the_member_that_it_was() {
        assert_eq!(list_of("2024\n a \n b ", &json!([2024, " a "])), Ok(json!([2024, " a ", "b"])));
        for not_shown_as_it_is in [json!(["https://host/…"]), json!(["a\nb"])] {
            assert_eq!(list_of("c", &not_shown_as_it_is), Err(only_in_the_file()));
        }
    }

    #[test]
    fn what_was_changed_elsewhere_meanwhile_is_not_overwritten_unseen() {
        assert!(judged("limit", json!(2), json!("5")).unwrap_err().contains("changed to 3 elsewhere"));
        assert_eq!(judged("limit", json!(2), json!("3")), Ok(json!(3)));
    }
}
