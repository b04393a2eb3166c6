//! A secret that is given anywhere in the history shows in nothing that the tools say.

use std::path::Path;

use proptest::prelude::*;
use serde_json::{Value, from_value, json};

use super::tools::{ask, caller};
use super::{Home, seeded, snapshot};
use crate::search::Question;
use crate::tools::{read, search};

const CWD: &str = "/work/app";

fn url_encoded(text: &str) -> String {
    text.bytes()
        .map(|byte| if byte.is_ascii_alphanumeric() { char::from(byte).into() } else { format!("%{byte:02X}") })
        .collect()
}

/// The secret is named once, in another workspace. Everywhere else it stands with no name.
fn history_with(secret: &str, giving: &str, padding: usize) -> Home {
    let home = Home::new();
    home.log_with("given", json!({"cwd": "/work/other"})).user(&giving.replace('§', secret));
    // It moves the secret across the places where snippets, titles, answers and lines are cut.
    let lead = "kiln ".repeat(padding);
    let escaped = secret.replace('!', "\\!").replace('(', "\\(");
    let command = format!("{lead}./login -x{escaped} 'https://db/?q={}'", url_encoded(secret));
    let mut log = home.log("used");
    log.title(&format!("{lead}{secret}")).user(&format!("{lead}try {secret}, please"));
    log.call("bash", json!({"command": command}), &format!("{secret} was refused {lead}\n[exit code: 1]"), false);
    log.call("write", json!({"file_path": format!("kiln/{secret}.txt")}), "ok", false);
    log.assistant(&format!("{lead}试了{secret}，不行"));
    home.log_with("folder", json!({"cwd": format!("{CWD}/的{secret}")})).user("kiln");
    // The reason why this log is skipped quotes its header.
    home.log_with("broken", json!({"delegationDepth": secret}));
    home
}

fn everything_said(home: &Home, secret: &str, words: &[&str]) -> Vec<String> {
    let snapshot = snapshot(&home.index());
    let said = |answer: anyhow::Result<String>| answer.unwrap_or_else(|error| format!("{error:#}"));
    let mut queries = vec![String::new(), "kiln".into(), format!("\"{secret}\""), format!("kiln -{secret}")];
    queries.extend(words.iter().map(|word| format!("{}q{}", &word[..2], &word[3..])));
    let mut searches: Vec<Value> =
        vec![json!({"after": secret}), json!({"role": secret}), json!({"sessionId": secret})];
    for role in ["", "user,assistant,title,file,command,error"] {
        searches.extend(queries.iter().map(|query| json!({"query": query, "role": role, "workspace": "all"})));
    }
    searches.extend([json!({"query": "kiln"}), json!({"query": "kiln", "role": "file"}), json!({"workspace": secret})]);
    let mut reads = Vec::from(["given", "used", "folder", secret].map(|id| json!({"sessionId": id})));
    reads.extend((1..7).map(|seq| json!({"sessionId": "used", "seq": seq, "offset": seq * 9})));

    let caller = caller(Path::new(CWD));
    let searched = searches.into_iter().map(|asked| search::answer(&snapshot, &caller, &from_value(asked).unwrap()));
    let read = reads.into_iter().map(|asked| read::answer(&snapshot, &from_value(asked).unwrap()));
    let by_slash = queries.iter().map(|query| crate::slash::answer(&snapshot, Question::new(query)).en);
    searched.chain(read).map(said).chain(by_slash).collect()
}

proptest! {
    #![proptest_config(seeded(32))]

    #[test]
    fn a_planted_secret_is_in_nothing_that_the_tools_say(
        secret in "[jvxz]{3}[aiou][JVXZ]?[jvxz]{3}([(<.!@#+/][JVXZ][jvxz]{4}[0-9]{2}!?|[0-9]{1,3}|horse)",
        giving in prop::sample::select(vec![
            "DB_PASSWORD=§", "I set the password to §", "<password>§</password>", "使用当前的密码（§）", "mysql -p'§' shop",
        ]),
        padding in 0..70usize,
    ) {
        let words: Vec<_> = secret.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let answers = everything_said(&history_with(&secret, giving, padding), &secret, &words);
        for answer in &answers {
            let shows = |word: &&str| answer.to_lowercase().contains(&word[..4].to_lowercase());
            prop_assert!(!words.iter().any(shows), "{}", answer);
        }
        let all = answers.concat();
        for expected in ["try [masked], please", "./login -x[masked]", "app/的[masked]", "header is wrong", "Left out:"] {
            prop_assert!(all.contains(expected), "nothing says {}", expected);
        }
    }
}

#[test]
fn a_typo_is_not_mended_to_a_secret() {
    let home = Home::with(&["I set the password to juniperhorse", "the bucket is teal"]);
    let answer = ask(&home, Path::new(CWD), json!({"query": "juniperhouse"}));
    assert!(answer.starts_with("No matches for \"juniperhouse\""), "{answer}");
}

#[test]
fn a_common_word_is_hidden_only_after_its_name() {
    let given = "DB_PASSWORD=postgres\nADMIN_PASSWORD=development\nPIN_PASSWORD=8080\nSHOP_PASSWORD=kilnshop";
    let used = "run postgres for development on 8080 in kilnshop";
    let read = |home: &Home| ask(home, Path::new(CWD), json!({"query": "postgres"}));
    let home = Home::with(&[given, used]);
    let answer = read(&home);
    assert!(answer.contains("DB_PASSWORD=[masked] ADMIN_PASSWORD=[masked]"), "{answer}");
    assert!(answer.contains("run postgres for development on 8080 in [masked]"), "{answer}");

    (0..12).for_each(|number| _ = home.log(&format!("talk{number}")).user("deploy kilnshop"));
    let answer = read(&home);
    assert!(answer.contains(used) && answer.contains("SHOP_PASSWORD=[masked]"), "{answer}");
}

#[test]
fn a_secret_is_known_from_when_it_is_given_however_often_it_is_used() {
    let home = Home::with(&["try juniperhorse"; 20]);
    let running = home.index();
    let arguments = from_value(json!({"sessionId": "s0"})).unwrap();
    assert!(read::answer(&snapshot(&running), &arguments).unwrap().contains("try juniperhorse"));
    home.log("later").call("bash", json!({"command": "echo juniperhorse | sudo -S true"}), "", false);
    assert!(read::answer(&snapshot(&running), &arguments).unwrap().contains("try [masked]"));
}

#[test]
fn a_name_that_code_declares_is_not_hidden_elsewhere() {
    let home = Home::with(&["connect({ password: shopPass3 })", "const shopPass3 = read(); check(shopPass3)"]);
    let answer = ask(&home, Path::new(CWD), json!({"query": "check"}));
    assert!(answer.contains("const shopPass3 = read(); check(shopPass3)"), "{answer}");
}

#[test]
fn a_title_that_is_cut_inside_a_secret_does_not_show_its_start() {
    let home = Home::with(&["DB_PASSWORD=juniper-quince-58"]);
    home.log("address").title("kiln at mysql://app:Medlar90").user("kiln at\n mysql://app:Medlar9034@db hangs");
    home.log("known").title("kiln takes juniper-qui").user("kiln takes juniper-quince-58 now");
    for asked in [json!({}), json!({"query": "kiln"}), json!({"query": "kiln", "role": "title"})] {
        let answer = ask(&home, Path::new(CWD), asked);
        assert!(!answer.contains("Medlar") && !answer.contains("juniper"), "{answer}");
        assert!(answer.contains("kiln at mysql://app:[masked]") && answer.contains("kiln takes [masked]"), "{answer}");
    }
}

#[test]
fn a_known_secret_is_hidden_in_base64() {
    // These are `ann:quince58` and `ann:nothing`.
    let home = Home::with(&["DB_PASSWORD=quince58", "send YW5uOnF1aW5jZTU4 or YW5uOm5vdGhpbmc="]);
    let answer = ask(&home, Path::new(CWD), json!({"query": "send"}));
    assert!(answer.contains("send [masked] or YW5uOm5vdGhpbmc="), "{answer}");
}
