//! Files that exist to hold secrets. Their values are dropped as the text is read, so no later code can quote one.

use std::sync::LazyLock;

use globset::{GlobBuilder, GlobSet};
use regex::Regex;

/// These hold named settings. The names are kept, since a renamed variable has to be renamed there too.
const SETTINGS: [&str; 12] = [
    ".env{,.*,-*,_*,rc,rc.*}",
    "*.env{,.local,.dev*,.prod*,.staging,.test}",
    ".{dev.vars,flaskenv,secrets,Renviron}{,.*}",
    ".{npmrc,yarnrc,yarnrc.yml,pypirc,my.cnf,s3cfg,boto,terraformrc,dockercfg}",
    "*.tfvars{,.json}",
    "{,.,*[-_.]}{secret,secrets,credential,credentials,creds,password,passwords}",
    "{,*[-_.]}{secret,secrets,credential,credentials,creds}{,[-_.]*}.{json,yml,yaml,toml,ini,cfg,conf,properties,xml}",
    "{auth,token,local.settings,service[-_]account*,serviceaccount*}.json",
    "{local,key,keystore,signing}.properties",
    "{wp-config.php,local_settings.py,kubeconfig,*.kubeconfig}",
    "{secrets,.secrets}/**/*.{json,yml,yaml,toml,ini,cfg,conf,properties}",
    ".{aws,kube,docker,azure}/{config,config.json}",
];
/// In these, anything may be secret.
const KEYS: [&str; 7] = [
    "*.{pem,key,p8,p12,pfx,ppk,jks,keystore,gpg,asc,token,secret,tfstate,tfstate.backup}",
    "id_{rsa,dsa,ecdsa,ed25519}*",
    "{.netrc,_netrc,.pgpass,.htpasswd,.git-credentials,.vault-token,.vault[-_]pass*}",
    "{,*[-_.]}{secret,secrets,credentials,password,passwords,token,apikey,api[-_]key}.txt",
    ".{ssh,gnupg}/**",
    "secrets/**/*.txt",
    ".secrets/**",
];
/// A file with one of these endings is written to be shared.
const SAMPLES: [&str; 1] = ["*.{example,sample,template,dist}"];

static SETTINGS_FILES: LazyLock<GlobSet> = LazyLock::new(|| in_any_folder(&SETTINGS));
static KEY_FILES: LazyLock<GlobSet> = LazyLock::new(|| in_any_folder(&KEYS));
static SAMPLE_FILES: LazyLock<GlobSet> = LazyLock::new(|| in_any_folder(&SAMPLES));

/// Whether this file exists to hold secrets.
pub fn are_in(path: &str) -> bool {
    has_settings(path) || KEY_FILES.is_match(path)
}

/// What may be known of a file's text: all of an ordinary file, and of one that holds secrets at most the names of its
/// settings. Lines keep their numbers.
pub fn without_values(path: &str, text: String) -> String {
    if has_settings(path) {
        names_only(&text)
    } else if KEY_FILES.is_match(path) {
        String::new()
    } else {
        text
    }
}

fn has_settings(path: &str) -> bool {
    SETTINGS_FILES.is_match(path) && !SAMPLE_FILES.is_match(path)
}

fn in_any_folder(patterns: &[&str]) -> GlobSet {
    let glob = |pattern: &&str| {
        let pattern = format!("**/{pattern}");
        let mut builder = GlobBuilder::new(&pattern);
        builder.literal_separator(true).empty_alternates(true).case_insensitive(true);
        builder.build().expect("it is fixed")
    };
    GlobSet::new(patterns.iter().map(glob)).expect("they are fixed")
}

fn names_only(text: &str) -> String {
    // The last line of a Base64 value, such as `cGFzcw==`, must not pass for a name.
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        let name = r#"[ \t]*(?:export )?["']?[A-Za-z_][0-9A-Za-z_.-]*["']?[ \t]*"#;
        Regex::new(&format!(r#"^(?:({name}:)(?:[ \t"]|$)|({name}=)[ \t]*["']?[^="' \t]|([A-Z]+_[0-9A-Z_]*=))"#))
            .expect("it is fixed")
    });
    let mut names = String::new();
    let mut long_value: Option<LongValue> = None;
    for line in text.lines() {
        if let Some(value) = long_value.take_if(|value| value.holds(line)) {
            long_value = value.after(line);
        } else {
            names.push_str(NAME.captures(line).map_or("", |found| found.extract::<1>().1[0]));
            long_value = LongValue::opened_by(line);
        }
        names.push('\n');
    }
    names
}

/// A value that goes on over several lines.
enum LongValue {
    Quoted(char),
    /// A YAML block under a key of this indentation.
    Block(usize),
}

impl LongValue {
    fn opened_by(line: &str) -> Option<Self> {
        let value = line.split_once(['=', ':'])?.1.trim();
        match value.chars().next()? {
            '|' | '>' => Some(Self::Block(indentation(line))),
            quote @ ('"' | '\'' | '`') if value.matches(quote).count() % 2 == 1 => Some(Self::Quoted(quote)),
            _ => None,
        }
    }

    fn holds(&self, line: &str) -> bool {
        match self {
            Self::Quoted(_) => true,
            Self::Block(key) => line.trim().is_empty() || indentation(line) > *key,
        }
    }

    /// `None` if this line of it was its last.
    fn after(self, line: &str) -> Option<Self> {
        match self {
            Self::Quoted(quote) if line.trim_end().ends_with(quote) => None,
            other => Some(other),
        }
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_of_secrets_keeps_at_most_its_names() {
        let text = "# Was tulip\r\nexport DB_PASS=tulip\nKEY=\"a\ntulip_b=c\n\"\ndHVsaXA=\n  \"pin\": \"tulip\",\nk: |\n  tulip: x\nEMPTY_ONE=";
        let names = "\nexport DB_PASS=\nKEY=\n\n\n\n  \"pin\":\nk:\n\nEMPTY_ONE=\n";
        for path in
            [".env", "api/.ENV.local", "prod.env", ".envrc", ".npmrc", "conf/secrets.prod.yaml", ".aws/credentials"]
        {
            assert_eq!(without_values(path, text.into()), names, "{path}");
        }
        for path in ["tls/server.pem", "id_ed25519", ".netrc", "secrets/db.txt", "terraform.tfstate"] {
            assert_eq!(without_values(path, text.into()), "", "{path}");
        }
        for path in [".env.example", "src/secrets.rs", "env.py", "docs/credentials.md", "secretary.json"] {
            assert_eq!(without_values(path, text.into()), text, "{path}");
        }
    }
}
