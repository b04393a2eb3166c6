//! Tells what a person wrote from the notices that the host also puts in the user's role.

use serde::Deserialize;

/// How the paragraph starts that host 0.2.1 appends to a subagent's task.
const RETURN_GUIDANCE: &str = "Your parent agent id is ";

/// What a person said in a message with this `source.kind` and these blocks of text. `None` for a notice.
///
/// Hosts keep adding kinds of notice, so only the kinds that are known to be a person's count.
pub fn words_of_person(kind: &str, texts: &[impl AsRef<str>]) -> Option<String> {
    let texts = texts.iter().map(|text| text.as_ref().trim()).filter(|text| !text.is_empty());
    match kind {
        // `im` comes from a chat program outside the host.
        "user" | "im" => Some(texts.collect::<Vec<_>>().join("\n")),
        "user-question-reply" => late_answer(&texts.collect::<String>()),
        _ => None,
    }
}

/// What a subagent is asked to do in such a message, without the host's own words around it.
pub(crate) fn task_of_subagent(kind: &str, texts: &[String]) -> Option<String> {
    match (kind, texts) {
        ("agent-message", [_sender, task @ ..]) => Some(task.join("\n")),
        ("user", [task @ .., last]) if !task.is_empty() && last.starts_with(RETURN_GUIDANCE) => Some(task.join("\n")),
        _ => words_of_person(kind, texts),
    }
}

/// An answer to `ask_user_question` that came after the tool had stopped waiting.
#[derive(Deserialize)]
struct LateAnswer {
    questions: Vec<Question>,
    answers: Vec<Answer>,
}

#[derive(Deserialize)]
struct Question {
    id: String,
    question: String,
}

#[derive(Deserialize)]
struct Answer {
    id: String,
    #[serde(default)]
    selected: Vec<String>,
    custom: Option<String>,
}

/// A line for each answer, after its question: "yes" alone would mean nothing.
fn late_answer(json: &str) -> Option<String> {
    let LateAnswer { questions, answers } = serde_json::from_str(json).ok()?;
    let line = |answer: Answer| {
        let question = questions.iter().find(|question| question.id == answer.id);
        let question = question.map_or("", |question| &question.question);
        let given: Vec<_> = answer.selected.into_iter().chain(answer.custom).collect();
        format!("{question} {}", given.join(", ")).trim().to_owned()
    };
    Some(answers.into_iter().map(line).collect::<Vec<_>>().join("\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_relayed_chat_and_late_answers_are_a_persons() {
        assert_eq!(words_of_person("user", &["a ", "", "b"]).unwrap(), "a\nb");
        assert_eq!(words_of_person("im", &["from the phone"]).unwrap(), "from the phone");
        let reply = r#"{"callId": "c", "questions": [{"id": "1", "question": "Which store?"}],
            "answers": [{"id": "1", "selected": ["Redis"], "custom": "with a TTL"}]}"#;
        assert_eq!(words_of_person("user-question-reply", &[reply]).unwrap(), "Which store? Redis, with a TTL");
        for kind in ["user-question-reply", "plugin", "plugin:x", "agent-message", "working-directory"] {
            assert_eq!(words_of_person(kind, &["text"]), None, "{kind}");
        }
    }

    #[test]
    fn a_task_is_without_the_hosts_words() {
        let task = |kind, texts: &[&str]| task_of_subagent(kind, &texts.iter().map(|&t| t.into()).collect::<Vec<_>>());
        assert_eq!(task("user", &["Find it", "Your parent agent id is \"a\"."]).unwrap(), "Find it");
        assert_eq!(task("user", &["Find it", "and this"]).unwrap(), "Find it\nand this");
        assert_eq!(task("agent-message", &["Agent a sent a message: ", "Find it"]).unwrap(), "Find it");
    }
}
